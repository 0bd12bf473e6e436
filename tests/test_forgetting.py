"""A person withdraws, and every byte of the study is searched for them."""

import hashlib
import io
import os
import signal
import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
from helpers import encoded, noise, started, wait_until, write

from faceparity.files import folder_key
from faceparity.study.forgetting.dvc_cache import DvcCache
from faceparity.study.runs.outputs import RunOutputs

LEAVER, MARK = "Quillon_Vexmoor", "zeta-seven"  # their ID, and a label that only they have
STAYERS = ("ann", "bob", "cy")
MODEL = "def embed(faces):\n    return faces.reshape(len(faces), -1)[:, ::601].astype('float32')\n"


def picture(subject, number):
    return encoded(noise([number, *subject.encode()], 16))


def import_people(study, folder, people, *options):
    for subject in people:
        for number in range(4):
            write(folder / f"{subject}/{subject}_{number}.png", picture(subject, number))
    rows = "".join(f"{subject},{MARK if subject == LEAVER else 'usual'}\n" for subject in people)
    labels = write(folder / "labels.csv", f"subject,ethnicity\n{rows}")
    return study.run("faceparity", "import", folder, "--subjects", labels, "--detector", "dlib", *options)


def holders(study, needles):
    """The files that hold any of these bytes, in their name or content, or packed in a table."""
    found = []
    for path in (path for folder in (study.root, DvcCache.of(study.root).index) for path in folder.rglob("*")):
        content = os.fsencode(path.relative_to(path.parents[1]))
        if path.is_file():
            content += path.read_bytes()
            if content.endswith(b"PAR1"):
                content += pd.read_parquet(io.BytesIO(path.read_bytes())).to_csv().encode()
        if any(needle in content for needle in needles):
            found.append(path)
    return found


def traces(subject):
    photographs = [picture(subject, number) for number in range(4)]
    crops = [noise([number, *subject.encode()], 16).tobytes() for number in range(4)]
    digests = [hashlib.sha256(content).hexdigest()[:12].encode() for content in photographs]
    return [subject.encode(), subject.lower().encode(), *photographs, *crops, *digests]


def test_nothing_is_left_of_a_person_who_joined_was_deleted_and_withdrew(study, tmp_path):
    model = write(tmp_path / "mine.py", MODEL)
    import_people(study, tmp_path / "first", [*STAYERS, "dropped"], "--model", model, "--size", 16)
    study.set({"conditions": ["visual-unmasked"]})
    study.repro()
    (innocent,) = study.runs()
    import_people(study, tmp_path / "first", STAYERS, "--only", "ann,bob,cy", "--replace", "--size", 16)
    import_people(study, tmp_path / "later", [LEAVER], "--add")
    study.set({"conditions": ["visual-unmasked"], "recipes.net": {"model": "cnn2", "split": "paper", "epochs": 1}})
    write(study / "weights.bin", b"the first weights")
    study.run("dvc", "add", "weights.bin")
    study.repro()
    study.run("git", "add", "--all")
    study.run("git", "commit", "--message", "With everybody")
    write(study / "weights.bin", b"the second weights")
    study.run("dvc", "add", "weights.bin")

    theirs = [*traces(LEAVER), MARK.encode()]
    embedded = RunOutputs(study / "build/runs/mine-visual-unmasked").embedded
    theirs += [vector.tobytes() for vector in embedded.vectors[embedded.rows["subject"] == LEAVER]]
    erased_runs = [run.info.run_id for run in study.runs() if run.info.run_id != innocent.info.run_id]
    assert len(erased_runs) == 2
    places = {path.relative_to(study.root).parts[0] for path in holders(study, theirs) if study.root in path.parents}
    assert places >= {"data", "build", "reports", ".dvc", ".cache", "mlartifacts"}

    for name in ("manifest", "subjects"):
        table = pd.read_csv(study / f"data/{name}.csv", dtype=str)
        table[table["subject"] != LEAVER].to_csv(study / f"data/{name}.csv", index=False)
    advice = study.repro("validate").partition("`faceparity forget ")[2].partition("`")[0]
    study.run("dvc", "remote", "add", "lab", tmp_path / "remote")
    write(study / "reports/draft.md", "My paper")

    before = folder_key(study.root / "data"), folder_key(study.root / "build")
    offer = study.run("sh", "-c", f"echo n | faceparity forget {advice}", status=1)
    assert all(words in offer for words in ("4 photographs", "2 MLflow runs", "DVC remote lab", "reports/draft.md"))
    assert (folder_key(study.root / "data"), folder_key(study.root / "build")) == before

    with started("faceparity", "forget", LEAVER.lower(), "--yes", cwd=study.root) as process:
        wait_until(lambda: not (study / "build").exists(), process)
        os.killpg(process.pid, signal.SIGKILL)
    assert f"faceparity forget {LEAVER.lower()}" in study.repro(status=None)
    study.run("faceparity", "forget", LEAVER, "--yes")
    assert holders(study, [*theirs, *(run_id.encode() for run_id in erased_runs)]) == []
    with closing(sqlite3.connect(study / "mlflow.db")) as database:
        assert database.execute("PRAGMA freelist_count").fetchone() == (0,)
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []

    assert [run.info.run_id for run in study.runs()] == [innocent.info.run_id]
    for needle in (picture("dropped", 0), b"the first weights", b"the second weights", b"My paper"):
        assert holders(study, [needle])
    assert all(study.image(name, f"{name}_3.png") == picture(name, 3) for name in STAYERS)
    study.repro()
    assert [result["subjects"]["id"] for result in study.results().values()] == [list(STAYERS)] * 2
    assert holders(study, theirs) == []
    assert "holds nothing of" in study.run("faceparity", "forget", LEAVER, "--yes", status=2)


def test_a_corrected_picture_goes_with_its_right_owner_and_another_dataset_is_left(study, tmp_path):
    write(tmp_path / "other/ann/stranger.png", encoded(noise(1)))
    write(tmp_path / "other/dee/stranger.png", encoded(noise(2)))
    study.run("faceparity", "import", tmp_path / "other", "--detector", "dlib")
    import_people(study, tmp_path / "people", STAYERS, "--replace", "--size", 16)
    manifest = pd.read_csv(study / "data/manifest.csv", dtype=str).set_index("path")
    manifest.loc[["ann/ann_0.png", "bob/bob_0.png"], "subject"] = "cy", "ann"
    manifest.to_csv(study / "data/manifest.csv")
    assert "and 0 images" in import_people(study, tmp_path / "people", STAYERS, "--add")
    study.run("faceparity", "prepare")
    prepared = pd.read_parquet(study / "build/prepared/images.parquet").query("condition == 'visual-unmasked'")
    assert prepared[prepared["lost"] == ""].groupby("subject").size().to_dict() == {"ann": 4, "bob": 3, "cy": 5}

    output = study.run("faceparity", "forget", "ann", "--yes")
    assert "4 photographs" in output and "other, another dataset" in output
    assert holders(study, [picture("bob", 0), *(picture("ann", number) for number in (1, 2, 3))]) == []
    assert study.image("cy", "ann_0.png") == picture("ann", 0) and holders(study, [encoded(noise(1))])
    assert len(zipfile.ZipFile(study / "data/images/bob.zip").namelist()) == 3
    assert "Prepared 16 images" in study.run("faceparity", "prepare")


def test_a_shared_cache_is_named_and_not_touched(study, tmp_path):
    folder = "elsewhere"
    study.run("dvc", "cache", "dir", tmp_path / folder)
    import_people(study, tmp_path / "people", STAYERS)
    cached = {path for path in (tmp_path / folder).rglob("*") if path.is_file()}
    assert f"shared DVC cache {tmp_path / folder}" in study.run("faceparity", "forget", "bob", "--yes")
    assert all(path.exists() for path in cached) and holders(study, traces("bob")[2:]) == []
