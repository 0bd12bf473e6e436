"""A study that the release of format 1 really wrote opens, whole, in this one."""

import base64
import io
import json
import os
import shutil
import signal
import subprocess
import tarfile

import pandas as pd
import pytest
from helpers import REPOSITORY, Study, encoded, invoke, noise, run, server, started, wait_until, write

from faceparity.study import methods

FORMAT_1 = "69e00b0"
RUN = "net-visual-unmasked"
MINE = """  mine:  # my own stage
    cmd: cp reports/study.json mine.json
    deps: [reports/study.json]
    outs: [mine.json]

plots:"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone does not have the commit {FORMAT_1}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "release", filter="data")
    release = {"PYTHONPATH": str(folder / "release/src")}
    run("faceparity", "init", folder / "study", **release)
    study = Study(folder / "study")
    net = {"model": "cnn2", "epochs": 3}
    recipes = {
        "net": net | {"split": "trial", "seeds": 2},
        "paper": net | {"split": "paper", "balance": "resample", "balance_by": "gender"},
    }
    study.set({"conditions": ["visual-unmasked", "visual-masked"], "recipes": recipes, "evaluate.tolerance": 0.07})
    write(study / "dvc.yaml", (study / "dvc.yaml").read_text().replace("plots:\n  - rep", f"{MINE}\n  - rep"))
    study.run("faceparity", "demo", "--subjects", 14, "--frames", 1, **release)
    assert study.result(RUN)["format"] == 1
    return study


@pytest.fixture
def old(written, tmp_path):
    return Study(shutil.copytree(written.root, tmp_path / "old study", symlinks=True))


def stored(study, pattern):
    return {path.relative_to(study.root): path.read_bytes() for path in study.root.glob(pattern)}


def test_an_upgrade_keeps_models_edits_and_runs_and_recomputes_the_verdicts(old, written):
    image = write(old / "face.png", old.image(1, "1_2_1_0_visual_unmasked.png"))
    answer = old.run("faceparity", "predict", RUN, image, "--json")
    assert "faceparity upgrade" in old.run("faceparity", "results", status=2)
    old.relabel(["1"], "age", "21")
    assert "faceparity upgrade" in old.repro(status=None)

    with started("faceparity", "upgrade", cwd=old.root) as process:
        wait_until(lambda: '"format": 2' in (old / f"build/runs/{RUN}/run.json").read_text(), process)
        os.killpg(process.pid, signal.SIGKILL)
    assert "faceparity upgrade" in old.run("faceparity", "results", status=2)
    output = old.run("faceparity", "upgrade") + old.repro() + old.run("faceparity", "sweep")
    assert "Trained" not in output and "Prepared" not in output and "Swept 0" in output
    assert "up to date" in old.run("faceparity", "upgrade")
    assert (old / "MLproject").read_text() == (REPOSITORY / "MLproject").read_text()

    for pattern in ("build/runs/*/seed-0/model/[mw]*", "build/prepared/*.npy", "mlartifacts/*/artifacts/model/MLmodel"):
        assert stored(old, pattern) == stored(written, pattern) != {}
    for name, before in written.results().items():
        after = old.result(name)
        assert after["tolerance"] == 0.07
        for key, value in before["overall"].items():
            assert after["overall"][key] == pytest.approx(value)
        assert after["subjects"]["recall"] == pytest.approx(before["subjects"]["recall"])
        assert after["attributes"]["gender"]["fmr_verdict"] and after["transfer"]["visual-masked"]["verification"]
    assert (
        "# my own stage" in (old / "dvc.yaml").read_text()
        and json.loads((old / "mine.json").read_text())["format"] == 2
    )
    assert {found.info.run_id for found in old.runs()} == {found.info.run_id for found in written.runs()}
    (logged,) = (found.data.tags for found in old.runs() if found.info.run_name == RUN)
    assert logged["method"] == str(methods.EVALUATE)
    assert int(old.latest(RUN).version) == 2  # The same weights, with a guard. The first is as it was.
    assert old.run("faceparity", "predict", RUN, image, "--json") == answer
    with server(
        "mlflow", "models", "serve", "-m", f"models:/faceparity-{RUN}/latest", "--env-manager", "local", cwd=old.root
    ) as address:
        sent = [base64.b64encode(content).decode() for content in (image.read_bytes(), encoded(noise(0, 32)))]
        served = invoke(address, {"inputs": sent})[1]["predictions"]
    assert [each["subject"] for each in served] == [json.loads(answer)["predictions"][0]["subject"], None]
    assert old.run("faceparity", "predict", f"models:/faceparity-{RUN}/1", image, "--json") == answer

    # A pretrained recipe can join it, on crops that kept no landmarks.
    write(old / "mine.py", "def embed(faces):\n    return faces[:, ::8, ::8].reshape(len(faces), -1) - 128.0")
    old.set({"recipes.mine": {"model": "python", "path": "mine.py:embed"}})
    assert "Trained" not in old.repro() and old.result("mine-visual-unmasked")["overall"]["accuracy"] > 0.3


def test_what_was_stale_before_an_upgrade_is_not_blessed_by_it(old):
    old.set({"recipes.paper.epochs": 1})
    shutil.copyfile(REPOSITORY / "dvc.yaml", old / "dvc.yaml")  # as `git pull` does in a checkout
    assert "faceparity upgrade" in old.repro(status=None)
    assert "keeping 2 runs" in old.run("faceparity", "upgrade")
    output = old.repro()
    assert output.count("Trained paper-") == 2 and "Trained net" not in output


def test_changed_images_are_prepared_again_after_an_upgrade(old):
    manifest = pd.read_csv(old / "data/manifest.csv", dtype=str)
    manifest.query("subject != '3'").to_csv(old / "data/manifest.csv", index=False)
    assert "keeping 0 runs" in old.run("faceparity", "upgrade")
    assert "Prepared" in old.repro("prepare")


def test_results_of_an_older_method_are_made_again(done, tmp_path):
    newer = shutil.copytree(REPOSITORY / "src", tmp_path / "src")
    with (newer / "faceparity/study/methods.py").open("a") as methods:
        methods.write("EVALUATE += 1\n")
    assert "another release's method" in done.run("faceparity", "results", status=2, PYTHONPATH=str(newer))
    output = done.repro(PYTHONPATH=str(newer))
    assert "Evaluated" in output and "Trained" not in output
