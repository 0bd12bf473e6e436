"""`fetch` with the real huggingface_hub client, against a loopback hub that holds archives in the real layout."""

import io

import pandas as pd
import pytest
import trees
from helpers import zipped
from hubs import loopback_hub

LABELS = "metadata/subjects.csv"


@pytest.fixture
def hub(tmp_path, shared):
    with loopback_hub() as state:
        state.environment = {"HF_ENDPOINT": state.address, "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": "hf_test"}
        state.files[LABELS] = (shared / "speakingfaces/subjects.csv").read_bytes()
        yield state


def test_speakingfaces_is_sampled_by_exact_ranges_and_resumes(study, hub):
    hub.files |= {
        "image_only/sub_1_io.zip": zipped(trees.speaking_faces_subject(1, frames=20)),
        "image_only/sub_2_io.zip": b"",
        "image_audio/sub_2_ia.zip": zipped(trees.speaking_faces_subject(2, session=2, frames=20)),
    }
    command = ("faceparity", "fetch", "speakingfaces", "--frames", 4, "--size", 24, "--detector", "dlib")
    offer = study.run("sh", "-c", 'echo n | "$@"', "sh", *command, status=1, **hub.environment)
    assert "CC BY 4.0" in offer and "GB" in offer and hub.sent == 0

    hub.allowance = 1_500_000
    stop = study.run(*command, "--yes", status=2, **hub.environment)
    early = {path: path.stat().st_mtime_ns for path in (study / ".cache/downloads").rglob("*.png")}
    assert "resume" in stop and "HF_TOKEN" in stop and 0 < len(early) < 16 and not (study / "data").exists()

    hub.allowance, hub.sent, hub.resolved, hub.quota = 10**12, 0, [], 1
    assert "Empty archives: sub_2_io.zip" in study.run(*command, "--yes", **hub.environment)
    assert all(path.stat().st_mtime_ns == time for path, time in early.items())
    assert len(hub.resolved) == len(set(hub.resolved)) and hub.refused == 1 and hub.tokens == {None}
    late = [path for path in (study / ".cache/downloads").rglob("*.png") if path not in early]
    lists_of_files = 2 * 30_000
    assert hub.sent < sum(path.stat().st_size for path in late) + lists_of_files + len(hub.files[LABELS])
    manifest = pd.read_csv(study / "data/manifest.csv")
    assert manifest.groupby(["subject", "modality", "trial", "pose"]).size().tolist() == [1] * 16
    assert "Prepared 32 images" in study.run("faceparity", "prepare")


def test_an_expired_link_is_renewed(study, hub):
    archive = trees.speaking_faces_subject(1, frames=2)
    hub.files |= {"image_only/sub_1_io.zip": zipped(archive), "image_audio/readme.md": b""}
    hub.link_life = 5
    study.run("faceparity", "fetch", "speakingfaces", "--yes", "--detector", "dlib", **hub.environment)
    assert hub.resolved.count("image_only/sub_1_io.zip") == 4  # for 2 reads of its list of files, and 16 frames
    name = next(name for name in archive if name.endswith("_3.png"))
    assert study.image(1, name) == archive[name]


def test_sftl54_has_speakingfaces_labels_first_and_resumes(study, hub):
    workbook = io.BytesIO()
    pd.DataFrame([["ID", "Gender", "Accessories", ""], ["", "", "Trial_1", "Trial_2"], [1, "Male", "", ""]]).to_excel(
        workbook, index=False, header=False
    )
    hub.files["sftl.zip"] = zipped(trees.sf_tl54("hub") | {"sftl/metadata.xlsx": workbook.getvalue()})
    command, labels = ("faceparity", "fetch", "sftl54", "--yes", "--detector", "dlib"), len(hub.files[LABELS])
    assert "no column 'height'" in study.run(*command, "--attribute", "height", status=2, **hub.environment)
    assert hub.sent == labels

    hub.sent, hub.allowance = 0, len(hub.files["sftl.zip"]) // 2
    assert "resume" in study.run(*command, status=2, **hub.environment)
    hub.allowance = 10**12
    output = study.run(*command, **hub.environment)
    assert "MIT" in output and "Took 36 images of 3 subjects" in output and "age, gender, ethnicity" in output
    assert hub.sent == len(hub.files["sftl.zip"]) + 2 * labels
    assert pd.read_csv(study / "data/subjects.csv").iloc[1][["age", "gender"]].tolist() == [37, "male"]
