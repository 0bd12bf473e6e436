"""Off-the-shelf recognizers, from `import` to a served gallery, on real faces."""

import base64
import json
import re
import shutil
from pathlib import Path

import cv2
import dlib
import numpy as np
import pandas as pd
import pytest
import trees
from helpers import Study, free_port, invoke, server, write

from faceparity.study.runs.outputs import RunOutputs
from faceparity.weights import installed_dlib_model

NO_HUB = {"HF_HUB_OFFLINE": "1"}
# It notes each face that it is given, in the study's folder.
FUNCTION = """
import pathlib, cv2, numpy
SIDE = int((pathlib.Path(__file__).parent / "side.txt").read_text())
def embed(faces):
    assert faces.dtype == numpy.uint8 and faces.shape[1:] == (112, 112, 3)
    with open("seen.txt", "a") as seen:
        seen.write("." * len(faces))
    small = numpy.array([cv2.resize(face, (SIDE, SIDE), interpolation=cv2.INTER_AREA).ravel() for face in faces], float)
    return small - small.mean(axis=1, keepdims=True)
"""


def views(shared, folder, query):
    manifest = pd.read_csv(shared / "london/manifest.csv", dtype=str).query(query)
    manifest.assign(path=[shared / "london" / path for path in manifest["path"]]).to_csv(
        folder / "views.csv", index=False
    )
    return folder / "views.csv", "--subjects", shared / "london/subjects.csv"


@pytest.fixture(scope="module")
def london(shared, models, tmp_path_factory):
    """All 80 people without their full profiles. The tiny crops must not reach the models."""
    folder = tmp_path_factory.mktemp("london")
    study = Study.new(folder / "study")
    source = views(shared, folder, "~pose.str.contains('profile')")
    options = ("--model", models / "sface.onnx", "--model", "dlib", "--detector", models / "yunet.onnx", "--size", 16)
    study.imported = study.run("faceparity", "import", *source, *options, **NO_HUB)
    study.set(
        {
            "conditions": ["visual-unmasked"],
            "recipes.usual": {"model": "sface", "path": "models/sface.onnx", "threshold": 0.363},
        }
    )
    study.output = study.repro(**NO_HUB)
    return study


def test_import_sets_the_recipes_and_says_what_it_assumed(london):
    assert set(london.results()) == {f"{name}-visual-unmasked" for name in ("sface", "dlib", "usual")}
    assert "the graph scales pixels itself" in london.imported and "found by models/yunet.onnx" in london.imported
    assert "sface: {model: onnx, path: models/sface.onnx}" in (london / "params.yaml").read_text()
    london.run("git", "add", "--all")
    assert [name for name in london.run("git", "ls-files").split() if "onnx" in name] == [
        "models/sface.onnx.dvc",
        "models/yunet.onnx.dvc",
    ]


def test_vectors_agree_with_opencv_and_with_dlib_called_directly(london, models):
    sface = cv2.FaceRecognizerSF.create(str(models / "sface.onnx"), "")
    yunet = cv2.FaceDetectorYN.create(str(models / "yunet.onnx"), "", (192, 192), 0.6)
    landmarks = dlib.shape_predictor(installed_dlib_model("shape_predictor_5_face_landmarks.dat"))
    network = dlib.face_recognition_model_v1(installed_dlib_model("dlib_face_recognition_resnet_model_v1.dat"))
    ours = {name: RunOutputs(london / f"build/runs/{name}-visual-unmasked").embedded for name in ("sface", "dlib")}
    for row, path in ours["sface"].rows["path"].iloc[::23].items():
        bgr = cv2.imread(path)
        face = yunet.detect(cv2.resize(bgr, (192, 192), interpolation=cv2.INTER_AREA))[1][0] * (400 / 192)
        theirs, mine = sface.feature(sface.alignCrop(bgr, face))[0], ours["sface"].vectors[row]
        assert theirs @ mine / np.linalg.norm(theirs) / np.linalg.norm(mine) > 0.999
        rgb, middle, half = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), face[:2] + face[2:4] / 2, face[2:4].prod() ** 0.5 / 2
        corners = np.r_[middle - half, middle + half].round().astype(int)
        theirs = network.compute_face_descriptor(rgb, landmarks(rgb, dlib.rectangle(*corners.tolist())))
        assert np.linalg.norm(np.array(theirs) - ours["dlib"].vectors[row]) < 0.01


@pytest.mark.parametrize("name", ["sface", "dlib"])
def test_both_name_everybody_and_falsely_match_black_people_more(london, name):
    result = london.result(f"{name}-visual-unmasked")
    found = result["attributes"]["ethnicity"]
    assert result["overall"]["accuracy"] == result["identification"]["overall"]["rank_1"] == 1
    assert (found["verdict"], found["errors"]["fmr"]["worst_group"]) == ("disparity", "black")
    (logged,) = (run.data for run in london.runs() if run.info.run_name == result["run"])
    assert (logged.tags["verdict.ethnicity"], logged.metrics["fmr"]) == (
        "disparity",
        result["verification"]["overall"]["fmr"],
    )
    assert f"{result['run']} has a disparity by ethnicity" in (london / "reports/index.html").read_text()


def test_the_usual_threshold_gives_the_reference_rates(london):
    verification = london.result("usual-visual-unmasked")["verification"]
    groups = verification["attributes"]["ethnicity"]["groups"]
    assert verification["threshold"] == 0.363 and verification["overall"]["eer"] < 0.001
    assert (groups["black"]["fmr"], groups["white"]["fmr"]) == pytest.approx((0.049, 0.0075), rel=0.1)


@pytest.mark.parametrize("name", ["sface", "dlib"])
def test_the_served_gallery_answers_as_evaluate_did(london, name):
    rows = pd.read_parquet(london / f"build/runs/{name}-visual-unmasked/seed-0/predictions.parquet").iloc[::12]
    command = (
        "mlflow",
        "models",
        "serve",
        "-m",
        f"models:/faceparity-{name}-visual-unmasked/latest",
        "--env-manager",
        "local",
    )
    with server(*command, cwd=london.root, **NO_HUB) as address:
        status, body = invoke(
            address, {"inputs": [base64.b64encode(Path(path).read_bytes()).decode() for path in rows["path"]]}
        )
    assert status == 200
    first = pd.DataFrame(answer["candidates"][0] for answer in body["predictions"])
    assert first["subject"].tolist() == rows["predicted"].tolist()
    np.testing.assert_allclose(first["confidence"], rows["confidence"], atol=0.001)
    assert [answer["subject"] is not None for answer in body["predictions"]] == rows["enrolled"].tolist()
    assert "torch" not in Path(london.latest(f"{name}-visual-unmasked").source, "requirements.txt").read_text()


def test_a_function_on_folders_without_trials_embeds_each_image_once(shared, models, study, tmp_path):
    """Eight people have three images, and four have one."""
    for number, person in enumerate(sorted((shared / "london/images").iterdir())[:12]):
        for view in ("03", "08", "02")[: 3 if number < 8 else 1]:
            write(tmp_path / "faces" / person.name / f"{view}.jpg", (person / f"{person.name}_{view}.jpg").read_bytes())
    write(study / "mine.py", FUNCTION)
    write(study / "side.txt", "8")
    options = ("--model", "mine.py:embed", "--detector", models / "yunet.onnx")
    study.run("faceparity", "import", tmp_path / "faces", "--subjects", shared / "london/subjects.csv", *options)
    study.set({"recipes.mine.files": ["side.txt"], "evaluate.fmr": 0.02})

    def faces_embedded_by_repro():
        write(study / "seen.txt", "")
        stages = re.findall(r"Running stage '(\w+)", study.repro())
        return len((study / "seen.txt").read_text()), set(stages)

    assert faces_embedded_by_repro()[0] == 28 * 2
    result = study.result("mine-visual-unmasked")
    pairs, masked = result["verification"]["overall"], result["transfer"]["visual-masked"]
    assert (pairs["genuine_pairs"], pairs["impostor_pairs"]) == (8 * 3, 28 * 27 // 2 - 8 * 3)
    assert (result["overall"]["images"], result["identification"]["gallery_subjects"]) == (16, 12)
    assert masked["verification"]["threshold"] == result["verification"]["threshold"]
    assert masked["verification"]["overall"]["genuine_pairs"] == 16 and masked["attributes"]["gender"]["groups"]
    assert masked["verification"]["overall"]["eer"] != pairs["eer"]
    assert "every two images" in (study / "reports/index.html").read_text()
    study.run("dvc", "plots", "show")

    assert faces_embedded_by_repro() == (0, {"plan", "publish"})
    study.set({"recipes.mine.threshold": 0.9})
    assert faces_embedded_by_repro()[0] == 0
    write(study / "side.txt", "6")
    assert "out of date" in study.run("faceparity", "results", "--fail-on", "disparity", status=2)
    count, stages = faces_embedded_by_repro()
    assert count == 56 and "prepare" not in stages
    with (study / "models/yunet.onnx").open("ab") as weights:
        weights.write(b"\x32\x01x")  # Sets the model's doc string, which keeps it a model.
    count, stages = faces_embedded_by_repro()
    assert count == 56 and "prepare" in stages

    stored = shutil.copytree(study / "build/runs/mine-visual-unmasked/seed-0/model", tmp_path / "stored")
    write(study / "mine.py", FUNCTION.replace("return small", "small[-1] = numpy.nan\n    return small"))
    assert re.search(r"mine.py:embed gave a vector with NaN or infinity for 001/\d+.jpg", study.repro(status=None))
    answer = study.run("faceparity", "predict", stored, tmp_path / "faces/002/02.jpg", "--json")
    assert json.loads(answer)["predictions"][0]["subject"] == "002"


def test_dlib_needs_no_hub_and_an_edited_recipe_stays(shared, study, tmp_path):
    hubless = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path / "hub")}
    source = views(shared, tmp_path, "subject < '006' and pose == 'front'")
    study.set({"recipes.cnn2.epochs": 1})
    assert "huggingface.co/opencv/face_recognition_sface" in study.run(
        "faceparity", "import", *source, "--model", "sface", status=2, **hubless
    )
    assert "Did you mean 'dlib'" in study.run("faceparity", "import", *source, "--model", "dilb", status=2)
    assert not (study / "data").exists()
    assert "found by dlib, as the hub" in study.run(
        "faceparity", "import", *source, "--model", "dlib", "--size", 16, **hubless
    )
    output = study.repro(**hubless)
    assert {name.partition("-")[0] for name in study.results()} == {"cnn2", "dlib"}
    assert study.result("dlib-visual-unmasked")["overall"]["accuracy"] == 1
    assert "Enrolled visual-unmasked and probed visual-masked, dlib's recall goes from 100.0%" in output


def test_a_visual_gallery_is_probed_in_all_four_conditions(shared, models, study, tmp_path):
    for name, content in trees.sf_tl54("original").items():
        write(tmp_path / "tree" / name, content)
    options = ("--model", models / "sface.onnx", "--detector", "dlib", "--size", 16)
    study.run("faceparity", "import", tmp_path / "tree", "--subjects", shared / "speakingfaces/subjects.csv", *options)
    study.repro()
    assert len(study.results()) == 4
    transfer = study.result("sface-visual-unmasked")["transfer"]
    assert [found["overall"]["images"] for found in transfer.values()] == [9] * 4
