"""The pretrained recipe, on real faces."""

import json

import pandas as pd
import pytest
from huggingface_hub import snapshot_download

from faceparity import InputError
from faceparity.recognizers.trained.networks import Architecture, build_network

BACKBONE = "resnet18.a1_in1k"
RUN = "strong-visual-unmasked"


def test_a_backbone_from_a_folder_learns_masks_and_refuses_strangers(shared, study):
    london = shared / "london"
    snapshot_download(f"timm/{BACKBONE}", allow_patterns=["config.json", "*.safetensors"], local_dir=study / "weights")
    study.run("faceparity", "import", london, "--subjects", london / "subjects.csv", "--only", "1-16", "--size", 96)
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

    predictions = pd.read_parquet(study / f"build/runs/{RUN}/seed-0/predictions.parquet").query(
        "condition == 'visual-masked'"
    )
    assert (predictions["subject"] == predictions["predicted"]).mean() > 0.85


def test_an_unknown_backbone_is_explained():
    with pytest.raises(InputError, match="backbone 'resnet19' cannot be loaded"):
        build_network(Architecture("strong", 2, "resnet19"))
