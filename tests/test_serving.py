"""A real `mlflow models serve`, and the recognizer behind it."""

import base64
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import encoded, invoke, noise, run, server, write
from non_faces import non_faces

from faceparity.faces.images import decode
from faceparity.serving.identifier import Identifier, Query

RUN = "net-visual-masked"


def text(content):
    return base64.b64encode(content).decode()


@pytest.fixture(scope="module")
def address(finished):
    command = ("mlflow", "models", "serve", "-m", f"models:/faceparity-{RUN}/latest", "--env-manager", "local")
    with server(*command, cwd=finished.root) as address:
        yield address


@pytest.fixture(scope="module")
def evaluated(finished):
    rows = pd.read_parquet(finished / f"build/runs/{RUN}/seed-0/predictions.parquet").query(
        "condition == 'visual-masked'"
    )
    return rows.assign(content=[finished.image(row.subject, row.path) for row in rows.itertuples()])


def test_the_server_answers_as_evaluate_and_predict_do(finished, address, evaluated, tmp_path):
    status, body = invoke(address, {"inputs": list(map(text, evaluated["content"]))})
    assert status == 200
    answers = pd.DataFrame(body["predictions"])
    first = pd.DataFrame(candidates[0] for candidates in answers["candidates"])
    assert list(answers) == ["subject", "confidence", "candidates", "box", "faces"]
    assert first["subject"].tolist() == evaluated["predicted"].tolist()
    np.testing.assert_allclose(first["confidence"], evaluated["confidence"], atol=0.02)
    is_named = answers["subject"].notna()
    assert is_named.tolist() == evaluated["enrolled"].tolist() and is_named.mean() >= 0.98
    assert answers[first.columns][is_named].equals(first[is_named])
    assert "male" not in json.dumps(body)

    image = write(tmp_path / "face.png", evaluated["content"].iloc[0])
    (local,) = json.loads(finished.run("faceparity", "predict", RUN, image, "--json"))["predictions"]
    assert (local["subject"], local["confidence"]) == (
        answers["subject"][0],
        pytest.approx(answers["confidence"][0], abs=0.02),
    )


def test_a_papers_network_names_nothing_that_is_not_a_face(address):
    status, body = invoke(address, {"inputs": [text(encoded(image)) for image in non_faces(32)]})
    assert status == 200 and {(answer["subject"], answer["confidence"]) for answer in body["predictions"]} == {
        (None, None)
    }


BAD_IMAGES = {
    "empty": "",
    "not base64": "no*base64",
    "not a PNG": text(b"plain text"),
    "damaged": text(encoded(noise(0))[:200]),
    "more than the limit": text(b"P5 20000 20000 255 "),
    "not shaped like": text(encoded(noise(0, 60)[:20])),
}


@pytest.mark.parametrize("why", BAD_IMAGES)
def test_a_bad_image_gets_a_400_that_says_which_and_why(address, evaluated, why):
    good = text(evaluated["content"].iloc[0])
    status, body = invoke(address, {"inputs": [good, BAD_IMAGES[why]]})
    assert status == 400 and body["message"].startswith("image 1:") and why in body["message"]


def test_requests_past_the_limits_are_refused(address):
    assert "1 to 256 images" in invoke(address, {"inputs": ["AAAA"] * 257})[1]["message"]
    assert "limit of 64 MiB" in invoke(address, {"inputs": ["A" * (64 * 2**20 + 4)]})[1]["message"]


def test_a_box_picks_the_face_out_of_a_frame(address, evaluated):
    face = evaluated["content"].iloc[0]
    frame = np.pad(decode(face), ((10, 20), (50, 30), (0, 0)))
    half = 16 / 1.3
    boxed = invoke(
        address, {"inputs": [text(encoded(frame))], "params": {"box": [66 - half, 26 - half, 66 + half, 26 + half]}}
    )
    (found,), (whole,) = boxed[1]["predictions"], invoke(address, {"inputs": [text(face)]})[1]["predictions"]
    assert found["candidates"] == whole["candidates"] and whole["box"] == [0, 0, 32, 32]
    assert found["box"] == pytest.approx([66 - half, 26 - half, 66 + half, 26 + half], abs=0.1)
    assert invoke(address, {"inputs": [text(face)], "params": {"box": [500, 500, 600, 600]}})[0] == 400


def test_mixed_requests_from_eight_clients_never_get_a_500(address, evaluated):
    good = [{"inputs": [text(content)]} for content in evaluated["content"][:10]]
    malformed = [
        b"{",
        b"[]",
        {},
        {"inputs": []},
        {"inputs": [1]},
        {"inputs": [None]},
        {"inputs": [["a"]]},
        {"inputs": {"x": 1}},
    ]
    malformed += [good[0] | {"params": {"box": "wide"}}, good[0] | {"params": {"box": [1]}}]
    cases = [(body, 200) for body in good] + [(body, 400) for body in malformed]
    cases += [({"inputs": [image]}, 400) for image in BAD_IMAGES.values()]
    with ThreadPoolExecutor(8) as clients:
        statuses = list(clients.map(lambda case: (case[0], invoke(address, case[0])[0]), cases * 10))
    assert statuses == cases * 10


def test_a_model_of_whole_thermal_frames_finds_no_face_in_a_blank_one(done, evaluated):
    folder = done / f"build/runs/{RUN}/seed-0/model"
    card = json.loads((folder / "model.json").read_text())
    write(folder / "model.json", json.dumps(card | {"modality": "thermal", "crop": True}))
    recognizer, row = Identifier(folder), evaluated.iloc[0]
    (blank,) = recognizer.identify([Query("frame", encoded(np.zeros((348, 464), np.uint8)))])
    assert blank == {"subject": None, "confidence": None, "candidates": [], "box": None, "faces": 0}
    assert recognizer.identify([Query("crop", row["content"], cropped=True)])[0]["subject"] == row["predicted"]


def test_the_logged_model_needs_only_its_own_code_and_requirements(finished, evaluated, tmp_path):
    """In an interpreter that cannot see this checkout, nor the libraries that only studies use."""
    script = """
import sys
sys.path = [path for path in sys.path if not path.endswith("src")]
sys.modules.update(dict.fromkeys(["dvc", "fairlearn", "great_expectations", "ruamel", "openpyxl", "timm", "bs4"]))
import mlflow, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
print(model.predict(pandas.DataFrame({"image": [sys.argv[2]]}))[0]["subject"], sys.modules["faceparity"].__file__)
"""
    source = finished.latest(RUN).source
    output = run(
        sys.executable,
        "-c",
        script,
        source,
        text(evaluated["content"].iloc[0]),
        cwd=tmp_path,
        MLFLOW_DISABLE_TELEMETRY="true",
    )
    assert f"{evaluated['predicted'].iloc[0]} {source}/code/faceparity" in output
    logged = {path.name for path in Path(source, "code/faceparity").iterdir()}
    assert "serving" in logged and logged.isdisjoint({"study", "cli", "datasets", "reporting", "auditing", "fairness"})


@pytest.mark.skipif(torch.cuda.is_available(), reason="it asks for a device that is absent")
def test_a_model_runs_on_the_studys_device(done, evaluated):
    command = ("faceparity", "predict", RUN, write(done / "face.png", evaluated["content"].iloc[0]))
    done.set({"compute.device": "cuda"})
    assert "compute.device is cuda, which this machine lacks" in done.run(*command, status=2)
    done.run(*command, FACEPARITY_DEVICE="cpu")
    script = "import sys, mlflow\ntry: mlflow.pyfunc.load_model(sys.argv[1])\nexcept ValueError as error: print(error)"
    assert "this machine lacks" in done.run(
        sys.executable, "-c", script, done.latest(RUN).source, MLFLOW_DISABLE_TELEMETRY="true"
    )
