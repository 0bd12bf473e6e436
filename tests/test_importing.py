"""Each layout from import to results, and what import does with faults."""

import json
import os
import signal

import numpy as np
import pandas as pd
import pytest
import trees
from helpers import encoded, noise, started, wait_until, write, zipped

from faceparity.files import folder_key
from faceparity.reporting.wording import percent

QUICK = {"recipes": {"net": {"model": "cnn2", "split": "paper", "epochs": 1}}}


def speaking_faces_mixture():
    """Subject 1 in folders, 2 with an empty first archive, and 3 zipped."""
    return trees.speaking_faces_subject(1) | {
        "image_only/sub_2_io.zip": b"",
        "image_audio/sub_2_ia.zip": zipped(trees.speaking_faces_subject(2, session=2)),
        "image_only/sub_3_io.zip": zipped(trees.speaking_faces_subject(3)),
    }


@pytest.mark.parametrize(
    ("files", "source", "said", "conditions", "images", "crop"),
    [
        (speaking_faces_mixture, "", ["SpeakingFaces", "archive (image_only/sub_2_io.zip)", "stream 2"], 4, 24, True),
        (lambda: trees.sf_tl54("original"), "", ["SF-TL54", "grey copies"], 4, 18, True),
        (lambda: {"sftl.zip": zipped(trees.sf_tl54("hub"))}, "sftl.zip", ["SF-TL54"], 4, 18, True),
        (trees.thermal_mask, "", ["Thermal-Mask"], 4, 12, False),
        (trees.person_folders, "", ["each person", "Skipped 2: hidden", "1: images outside"], 2, 12, False),
    ],
    ids=["speakingfaces", "sftl54-original", "sftl54-hub", "thermal-mask", "folders"],
)
def test_a_layout_goes_through_the_pipeline(shared, study, tmp_path, files, source, said, conditions, images, crop):
    for name, content in files().items():
        write(tmp_path / "tree" / name, content)
    study.set(QUICK)
    labels = shared / "speakingfaces/subjects.csv"
    output = study.run("faceparity", "import", tmp_path / "tree" / source, "--subjects", labels, "--size", 24)
    assert all(words in output for words in said), output
    study.repro()
    assert len(study.results()) == conditions
    prepared = pd.read_parquet(study / "build/prepared/images.parquet")
    assert prepared[prepared["lost"] == ""].groupby("condition").size().tolist() == [images] * conditions
    assert (prepared.groupby(["subject", "frame"])["condition"].size() == conditions).all()
    assert json.loads((study / "build/prepared/prepared.json").read_text())["params"]["crop"] == crop


def test_london_has_faces_in_its_views_and_is_recognised(shared, study):
    study.run(
        "faceparity",
        "import",
        shared / "london/manifest.csv",
        "--subjects",
        shared / "london/subjects.csv",
        "--size",
        48,
    )
    study.set({"recipes": {"cnn3_trial": {"model": "cnn3", "split": "trial"}}})
    study.repro()
    assert (pd.read_parquet(study / "build/prepared/images.parquet")["lost"] == "").mean() >= 0.99
    assert set(study.results()) == {"cnn3_trial-visual-unmasked", "cnn3_trial-visual-masked"}
    result = study.result("cnn3_trial-visual-unmasked")
    assert result["overall"]["accuracy"] >= 0.7 and not result["rendered"]
    assert result["attributes"]["age"]["groups"]["unknown"]["subjects"] == 1

    # Recall shows nothing here. False matches do, and every output gives the same verdict.
    found = result["attributes"]["ethnicity"]
    assert found["verdict"] == found["fmr_verdict"] and found["errors"]["fmr"]["p_value_uncorrected"] < 0.05
    black, white = (found["errors"]["fmr"]["groups"][label]["mean"] for label in ("black", "white"))
    said = f"{percent(black)}% for black (ratio {black / white:.0f})"
    first_lines = study.run("faceparity", "results", "--fail-on", "inconclusive", status=1).splitlines()[:3]
    (logged,) = (run.data.tags for run in study.runs() if run.info.run_name == "cnn3_trial-visual-unmasked")
    for text in (" ".join(first_lines), logged["mlflow.note.content"], (study / "reports/index.html").read_text()):
        assert found["verdict"] in text and said in text and f"{percent(white)}% for white" in text
    metrics = json.loads(study.run("dvc", "metrics", "show", "--json"))[""]["data"]
    shown = metrics["reports/metrics/cnn3_trial-visual-unmasked.json"]["data"]["verdict_ethnicity"]
    assert (
        shown
        == logged["verdict.ethnicity"]
        == result["verification"]["attributes"]["ethnicity"]["verdict"]
        == found["verdict"]
    )
    overall = result["verification"]["overall"]
    assert (overall["genuine_pairs"], overall["impostor_pairs"]) == (80 * 5 * 5, 80 * 79 * 5 * 5)

    # A whole photograph is cropped as `prepare` cropped it.
    row = pd.read_parquet(study / "build/runs/cnn3_trial-visual-unmasked/seed-0/predictions.parquet").iloc[0]
    answer = study.run("faceparity", "predict", "cnn3_trial-visual-unmasked", shared / "london" / row["path"], "--json")
    answer = json.loads(answer)["predictions"][0]
    assert (answer["subject"], answer["confidence"]) == (row["predicted"], pytest.approx(row["confidence"], abs=0.02))

    study.run("git", "add", "--all")
    shared_files = study.run("git", "ls-files").split() + [str(path) for path in (study / "mlartifacts").rglob("*")]
    assert not [name for name in shared_files if name.endswith((".jpg", ".png", ".npy", ".zip"))]


class Pictures:
    """A manifest of small noise pictures: subjects a, b and c, with eight each."""

    def __init__(self, folder):
        self.folder = folder
        self.rows = [(f"{name}/{index}.png", name, "thermal", 1) for name in "abc" for index in range(8)]
        for number, (path, *_) in enumerate(self.rows):
            write(folder / path, encoded(noise(number)))
        write(folder / "labels.csv", "subject,gender\na,F\nb,M\nc,F\nd,M\n")

    def command(self, *options):
        pd.DataFrame(self.rows, columns=["path", "subject", "modality", "trial"]).to_csv(self.folder / "manifest.csv")
        return "faceparity", "import", self.folder, "--subjects", self.folder / "labels.csv", "--size", 16, *options


@pytest.fixture
def pictures(tmp_path):
    return Pictures(tmp_path / "pictures")


def test_losses_are_counted_by_group_and_a_single_trial_runs_what_it_can(study, pictures):
    write(pictures.folder / "a/0.png", b"broken")
    (pictures.folder / "a/1.png").unlink()
    write(pictures.folder / "b/1.png", encoded(noise(8), "BMP"))
    study.set({"recipes": QUICK["recipes"] | {"later": {"model": "cnn2", "split": "trial"}}})
    study.run(*pictures.command())
    study.set({"conditions": ["thermal-unmasked"]})
    output = study.repro(status=None)
    assert "12.5% of the thermal-unmasked images are unusable" in output
    assert "gender female 2 of 16; gender male 1 of 8" in output and "a/0.png" in output

    study.set({"prepare.max_lost": 0.2})
    assert "Left out later-thermal-unmasked: the trial split needs subjects with two trials" in study.repro()
    assert set(study.results()) == {"net-thermal-unmasked"}
    assert pd.read_csv(study / "reports/tables/census.csv")["Lost, thermal-unmasked"].tolist() == ["2 of 16", "1 of 8"]
    # The packed pixels still line up with their rows.
    kept = pd.read_parquet(study / "build/prepared/images.parquet").set_index("path")["row"]
    packed = np.load(study / "build/prepared/thermal-unmasked.npy")
    assert len(packed) == 21 and packed[kept["c/7.png"]].mean() == pytest.approx(noise(23).mean(), abs=0.3)


@pytest.mark.parametrize(("subject", "trial", "kind"), [("b", 1, "PNG"), ("a", 2, "BMP")])
def test_one_picture_in_two_places_is_lost_from_both(study, pictures, subject, trial, kind):
    write(pictures.folder / "again.png", encoded(noise(0), kind))
    pictures.rows.append(("again.png", subject, "thermal", trial))
    study.run(*pictures.command())
    output = study.run("faceparity", "prepare", status=2)
    assert "8.0% of the" in output and "a/0.png (subject a, trial 1) = again.png" in output
    study.set({"prepare.max_lost": 0.1})
    study.run("faceparity", "prepare")
    prepared = pd.read_parquet(study / "build/prepared/images.parquet")
    assert set(prepared["path"][prepared["row"] < 0]) == {"a/0.png", "again.png"}


def test_adding_a_subject_redoes_only_that_subject(study, pictures):
    study.run(*pictures.command())
    assert "3 of 3 subjects anew" in study.run("faceparity", "prepare")
    write(pictures.folder / "d/0.png", encoded(noise(100)))
    pictures.rows.insert(0, ("d/0.png", "d", "thermal", 1))
    study.run(*pictures.command("--replace"))
    assert "1 of 4 subjects anew" in study.run("faceparity", "prepare")


def test_users_data_is_never_overwritten_unasked(study, pictures):
    study.run("faceparity", "demo", "--subjects", 3, "--frames", 1, "--no-run")
    labels = (study / "data/subjects.csv").read_bytes()
    study.relabel(["1"], "age", "99")
    assert "--replace" in study.run(*pictures.command(), status=2)
    write(study / "data/subjects.csv", labels)
    study.run(*pictures.command())  # Untouched demo faces are nobody's data.

    before = folder_key(study / "data")
    assert "--replace" in study.run("faceparity", "demo", status=2)
    assert "--replace" in study.run(*pictures.command(), status=2)
    assert "inside data/" in study.run(
        "faceparity", "import", "data", "--subjects", "data/subjects.csv", "--replace", status=2
    )
    assert folder_key(study / "data") == before
    (study / "data").rename(study / "elsewhere")
    assert "dvc pull" in study.run("faceparity", "demo", status=2)


def test_a_killed_import_leaves_the_old_data_whole(study, pictures):
    study.run(*pictures.command())
    before = folder_key(study / "data"), (study / "params.yaml").read_text()
    pictures.rows += [("a/0.png", f"extra{number}", "thermal", 1) for number in range(3000)]
    with started(*pictures.command("--replace"), cwd=study.root) as process:
        wait_until((study / ".cache/incoming-data/images").exists, process)
        os.killpg(process.pid, signal.SIGKILL)
    assert (folder_key(study / "data"), (study / "params.yaml").read_text()) == before
    del pictures.rows[24:]
    study.run(*pictures.command("--replace"))
    assert folder_key(study / "data") == before[0]
