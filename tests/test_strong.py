"""The pretrained recipe, on real faces."""

import json

import httpx2
import numpy as np
import pandas as pd
import pytest
import timm
import torch
from helpers import encoded, write
from huggingface_hub import snapshot_download
from non_faces import non_faces
from timm.models._hub import save_for_hf

from faceparity import InputError
from faceparity.recognizers.trained.device import pick_device
from faceparity.recognizers.trained.inference import Predictor, load_predictor
from faceparity.recognizers.trained.networks import Architecture, backbone_name, build_network, save_tensors
from faceparity.recognizers.trained.training import Schedule, TrainingSet, train
from faceparity.serving.identifier import Identifier, Query
from faceparity.study.runs.outputs import RunOutputs

BACKBONE = "resnet18.a1_in1k"
RUN = "strong-visual-unmasked"


def test_a_backbone_from_a_folder_learns_masks_and_refuses_strangers(shared, models, study):
    london = shared / "london"
    snapshot_download(f"timm/{BACKBONE}", allow_patterns=["config.json", "*.safetensors"], local_dir=study / "weights")
    study.run(
        "faceparity",
        "import",
        london,
        "--subjects",
        london / "subjects.csv",
        "--only",
        "1-27",
        "--size",
        96,
        "--detector",
        models / "yunet.onnx",
    )
    recipe = {
        "model": "strong",
        "split": "trial",
        "backbone": "weights",
        "learning_rate": 0.002,
        "batch_size": 16,
    }
    study.set({"recipes": {"strong": recipe}})
    study.repro(f"train@{RUN}", HF_HUB_OFFLINE="1")

    (study / "weights").rename(study / "gone")  # A stored model needs neither the folder nor the hub.
    enrolled = sorted(london.glob("images/*/*_08.jpg"))[:6]
    strangers = sorted(london.glob("images/1*/*_08.jpg"))[:20]
    output = study.run("faceparity", "predict", RUN, *enrolled, *strangers, "--json", HF_HUB_OFFLINE="1")
    named = [answer["subject"] for answer in json.loads(output)["predictions"]]
    assert sum(name == path.parent.name for name, path in zip(named, enrolled, strict=False)) >= 5
    assert named[len(enrolled) :].count(None) >= 14

    nobody = [Query("", encoded(image), cropped=True) for image in non_faces(96)]
    assert {
        answer["subject"] for answer in Identifier(RunOutputs(study / f"build/runs/{RUN}").model).identify(nobody)
    } == {None}

    predictions = pd.read_parquet(study / f"build/runs/{RUN}/seed-0/predictions.parquet").query(
        "condition == 'visual-masked'"
    )
    assert (predictions["subject"] == predictions["predicted"]).mean() > 0.85
    strangers = RunOutputs(study / f"build/runs/{RUN}").strangers
    assert strangers.groupby("subject").size().tolist() == [5] * (predictions["subject"].nunique() // 4)


def test_only_a_backbones_first_use_goes_online(monkeypatch):
    first = build_network(Architecture("strong", 2, BACKBONE))
    requests = []
    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", lambda _, request: requests.append(request))
    again = build_network(Architecture("strong", 2, BACKBONE))
    assert requests == [] and all(map(torch.equal, first.parameters(), again.parameters()))


def test_an_unknown_backbone_is_explained():
    with pytest.raises(InputError, match="backbone 'resnet19' cannot be loaded"):
        build_network(Architecture("strong", 2, "resnet19"))


@pytest.mark.parametrize(
    "name", ["vit_tiny_patch16_224", "vit_small_patch14_dinov2", "swin_tiny_patch4_window7_224", "mixer_s32_224"]
)
def test_a_transformer_from_a_folder_trains_and_loads_without_it(tmp_path, name):
    save_for_hf(timm.create_model(name), tmp_path / "folder", safe_serialization=True)
    network, device = build_network(Architecture("strong", 2, str(tmp_path / "folder"), 96)), pick_device("cpu")
    pixels = np.random.default_rng(0).integers(256, size=(4, 48, 48, 3), dtype=np.uint8)
    data = TrainingSet.plain(pixels, np.arange(4), np.array([0, 0, 1, 1]))
    before = next(network.backbone.parameters()).clone()
    train(network, data, Schedule(epochs=1, batch_size=4), device, 0)
    assert not next(network.backbone.parameters()).equal(before)
    save_tensors(network.state_dict(), tmp_path / "weights")
    loaded = load_predictor(Architecture("strong", 2, backbone_name(network), 96), tmp_path / "weights", "cpu")
    np.testing.assert_allclose(loaded.embed(pixels), Predictor(network, device).embed(pixels))


def test_a_folder_in_another_librarys_format_is_explained(tmp_path):
    write(tmp_path / "config.json", '{"architectures": ["Dinov2Model"], "model_type": "dinov2"}')
    with pytest.raises(InputError, match="not in timm's format"):
        build_network(Architecture("strong", 2, str(tmp_path)))
