"""Datasets as they are downloaded: who is who, which spectrum, and what is kept of the labels."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
import trees
from helpers import encoded, noise, write

from faceparity import InputError
from faceparity.datasets.layouts.listing import list_dataset
from faceparity.files import folder_key

VIEWS = {"neutral_front": 3, "neutral_left_3quarter": 2, "smiling_front": 8, "smiling_left_3quarter": 7}
LONDON = [f"{view}/{person:03}_{code:02}.jpg" for view, code in VIEWS.items() for person in range(1, 13)]
NUMBERS = [f"{person:03}" for person in range(1, 13)]


def listed(folder, names, labelled=(), pattern=None):
    for name in names:
        write(folder / name, b"")
    return list_dataset(folder, labelled, pattern).manifest.set_index("path")


@pytest.mark.parametrize(
    ("path", "people"),
    [
        ("neutral_front/{person}_03.jpg", NUMBERS),
        ("{person}/frontal/01.jpg", NUMBERS),
        ("flat/{person}_0001.jpg", ["Aaron_Eckhart", "Zico", "Juan_Pablo_Montoya"]),
        ("African/{person}/a.jpg", ["m.0bx", "m.0cz"]),
        ("IMG_{person}-left.png", NUMBERS),
        ("day_{person}_front.png", ["ann", "bob"]),
    ],
)
def test_the_labels_tell_where_the_id_is(tmp_path, path, people):
    variants = [path, path.replace("neutral", "smiling").replace("African", "Asian").replace("day", "night")]
    expected = {name.format(person=person): person for name in variants for person in people}
    assert listed(tmp_path, expected, [person.lstrip("0") for person in people])["subject"].to_dict() == expected


def test_one_persons_numbered_pictures_are_not_given_to_others(tmp_path):
    names = ["1.jpg", "2.jpg"]
    assert set(listed(tmp_path / "alone/012", names, NUMBERS)["subject"]) == {"012"}
    assert set(listed(tmp_path / "newcomers", [f"012/{name}" for name in names], NUMBERS)["subject"]) == {"012"}


def test_a_few_people_are_not_taken_for_their_view_numbers(tmp_path):
    names = [f"view{code}/{person}_{code:02}.jpg" for person in ("021", "022") for code in range(1, 11)]
    assert set(listed(tmp_path, names, [*map(str, range(1, 103))])["subject"]) == {"021", "022"}


@pytest.mark.parametrize(
    ("names", "labelled", "pattern", "message"),
    [
        (LONDON, ["ann", "bob"], None, r"No part of.*--pattern '\{subject\}_\*'"),
        (LONDON, [], None, r"look like views.*--pattern '\{subject\}_\*'"),
        ([f"{day}/{name}_x.jpg" for day in (1, 2) for name in NUMBERS], NUMBERS, None, "could be 1, 2, or 001"),
        (LONDON, [], "{pose}/*.jpg", "has no {subject}"),
        (LONDON, [], "{subject/*.jpg", "brace without"),
        (LONDON, [], "{subject}/*.png", "matches none of the 48"),
        (LONDON, NUMBERS, "{subject}/*.jpg", "the labels have none"),
        (LONDON, [], "{modality}_*/{subject}_*", "must be visual or thermal"),
        (["Aaron_Eckhart_0001.jpg"], [], "{subject}_*.jpg", "could be Aaron or Aaron_Eckhart"),
    ],
)
def test_where_the_id_is_unclear_import_says_what_to_try(tmp_path, names, labelled, pattern, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, names, labelled, pattern)


def test_a_pattern_gives_every_field(tmp_path):
    names = ["set/IR/Cam2/Smiling_left_profile/Ann_Lee_07.JPG", "set/cover.jpg"]
    rows = listed(tmp_path, names, pattern="{Camera}/{trial}_{pose}/{subject}_#.jpg")
    assert rows[["subject", "modality", "trial", "pose", "camera"]].to_numpy().tolist() == [
        ["Ann_Lee", "thermal", "smiling", "left_profile", "Cam2"]
    ]


@pytest.mark.parametrize("labelled", [(), ("Ann", "Bob", "Val", "Mask")])
@pytest.mark.parametrize("path", ["{}/1.png", "{}/frontal/1.png", "val/{}/1.png", "{}/masked/1.png"])
def test_a_person_called_val_is_a_person(tmp_path, path, labelled):
    people = {path.format(person): person for person in ("Ann", "Bob", "Val", "Mask")}
    rows = listed(tmp_path, people, labelled)
    assert rows["subject"].to_dict() == people and set(rows["mask"]) == {"masked" if "masked" in path else "unmasked"}


def london_portraits(shared, people):
    manifest = pd.read_csv(shared / "london/manifest.csv", dtype=str)
    chosen = manifest[manifest["subject"].isin(manifest["subject"].unique()[:people])]
    return chosen.assign(content=[(shared / "london" / path).read_bytes() for path in chosen["path"]])


@pytest.fixture
def sface(study, models):
    def import_(*arguments, **options):
        files = ("--model", models / "sface.onnx", "--detector", models / "yunet.onnx")
        return study.run("faceparity", "import", *arguments, *files, **options)

    return import_


def test_london_as_downloaded(shared, study, sface, tmp_path):
    for image in london_portraits(shared, 6).itertuples():
        expression = {"1": "neutral", "2": "smiling"}[image.trial]
        write(tmp_path / f"london/{expression}_{image.pose}/{image.path.rpartition('/')[2]}", image.content)
    source = (tmp_path / "london", "--subjects", shared / "london/subjects.csv")
    assert "60 images of 6 subjects" in sface(*source)

    before = folder_key(study / "data")
    assert "--pattern" in sface(tmp_path / "london", "--replace", status=2)
    assert folder_key(study / "data") == before

    sface(*source, "--replace", "--pattern", "{trial}_{view}/{subject}_*.jpg", "--enrol-trial", "Smiling")
    study.set({"conditions": ["visual-unmasked"], "evaluate.adjust": ["view"]})
    study.repro()
    embedded = pd.read_parquet(study / "build/runs/sface-visual-unmasked/seed-0/embedded.parquet")
    assert embedded.groupby("trial")["enrols"].mean().to_dict() == {"neutral": 0, "smiling": 1}
    assert study.result("sface-visual-unmasked")["overall"]["accuracy"] >= 0.95
    assert "smiling" in (study / "reports/index.html").read_text()


def test_lfw_loses_a_picture_under_two_names_and_needs_no_labels(shared, study, sface, tmp_path):
    for subject, images in london_portraits(shared, 20).query("~pose.str.contains('profile')").groupby("subject"):
        for number, content in enumerate(images["content"][: 1 if subject > "010" else 6], 1):
            write(tmp_path / f"lfw/Person_{subject}/Person_{subject}_{number:04}.jpg", content)
    twin = (tmp_path / "lfw/Person_001/Person_001_0002.jpg").read_bytes()
    write(tmp_path / "lfw/Person_002/Person_002_0009.jpg", twin)
    assert "no verdicts" in sface(tmp_path / "lfw")
    study.set({"conditions": ["visual-unmasked"]})
    assert "Lost 2 filed under two subjects or trials" in study.repro()
    lost = pd.read_csv(study / "build/lost-images.csv")
    assert list(lost["subject"]) == ["Person_001", "Person_002"] and lost["detail"].str.contains("_0009").all()
    result = study.result("sface-visual-unmasked")
    assert result["overall"]["accuracy"] >= 0.9 and result["attributes"] == {}
    assert "label" in study.run("faceparity", "results", "--fail-on", "inconclusive", status=1)


def test_cfp_with_other_people_in_thermal(shared, study, sface, tmp_path):
    images = london_portraits(shared, 4)
    for number, image in enumerate(images.itertuples()):
        view = "profile" if "profile" in image.pose else "frontal"
        write(tmp_path / f"cfp/Data/Images/{image.subject}/{view}/{number % 10 + 1:02}.jpg", image.content)
    labels = "id,sex\n" + "".join(
        f"{name},{'MF'[at % 2]}\n" for at, name in enumerate([*images["subject"].unique(), 91, 92])
    )
    source = ("--subjects", write(tmp_path / "labels.csv", labels))
    assert "40 images of 4 subjects" in sface(tmp_path / "cfp", *source)

    for subject, number in product((91, 92), range(3)):
        write(tmp_path / f"night/{subject}/{number}.png", trees.frame("thermal"))
    assert "--modality thermal" in study.run("faceparity", "import", tmp_path / "night", *source, "--add", status=2)
    command = ("faceparity", "import", tmp_path / "night", *source, "--add", "--modality", "thermal")
    assert "2 of these subjects, and 6 images" in study.run(*command)
    assert "0 of these subjects, and 0 images" in study.run(*command)
    study.set({"conditions": ["visual-unmasked", "thermal-masked"]})
    study.repro()
    people = {run: result["subjects"]["id"] for run, result in study.results().items()}
    assert people == {"sface-visual-unmasked": list(images["subject"].unique()), "sface-thermal-masked": ["91", "92"]}


@pytest.mark.parametrize("detector", ["dlib", "yunet.onnx"])
def test_a_folder_called_thermal_holds_thermal_frames(shared, models, study, tmp_path, detector):
    write(tmp_path / "thermal faces/a/1.png", trees.frame("thermal"))
    write(tmp_path / "thermal faces/b/1.png", (shared / "speakingfaces/frames/103_1_1_4_450_1.png").read_bytes())
    detector = detector if detector == "dlib" else models / detector
    output = study.run("faceparity", "import", tmp_path / "thermal faces", "--detector", detector, "--size", 32)
    assert "thermal-unmasked: 2" in output and "thermal-masked: masks will be drawn" in output and "cropped" in output
    study.run("faceparity", "prepare")
    heads = pd.read_parquet(study / "build/prepared/images.parquet").groupby("subject")["face"].first()
    # The base of the nose: on the aligned visual frame by YuNet, and on the other frame model-labelled.
    for (x, y), face in zip([(234, 185), (292, 165)], heads, strict=True):
        assert np.hypot(face[14] - x, face[15] - y) < 0.6 * face[16]


def test_only_what_could_be_audited_is_kept(study, tmp_path):
    people = [f"p{number}" for number in range(12)]
    labels = pd.DataFrame(
        {"ID": people, "E-mail": [f"{name}@example.org" for name in people], "Glasses": ["y", "n"] * 6}
    )
    labels.assign(Race=["A", "B"] * 5 + ["C"] * 2, Note=["lives next door"] + [""] * 11).to_csv(
        tmp_path / "labels.csv", index=False
    )
    rows = [(f"{name}_{shot}.png", name, f"cam{shot}", f"Dr {name}") for name in people[:10] for shot in range(2)]
    for number, (path, *_) in enumerate(rows):
        write(tmp_path / path, encoded(noise(number)))
    pd.DataFrame(rows, columns=["path", "subject", "Camera", "Full name"]).to_csv(tmp_path / "list.csv", index=False)
    study.run(
        "faceparity", "import", tmp_path / "list.csv", "--subjects", tmp_path / "labels.csv", "--detector", "dlib"
    )

    kept = pd.read_csv(study / "data/subjects.csv")
    assert list(kept) == ["subject", "glasses", "ethnicity"] and list(kept["subject"]) == people[:10]
    manifest = pd.read_csv(study / "data/manifest.csv")
    assert list(manifest["camera"]) == ["cam0", "cam1"] * 10 and "full_name" not in manifest
    # The group that has no images is still known, so the study cannot pass without it.
    assert json.loads((study / "data/dataset.json").read_text())["absent_labels"] == {"ethnicity": ["C"]}
    assert "A 5, B 5, C 0 (too small to test)" in study.run("faceparity", "validate")


def test_adding_refuses_an_id_that_may_be_another_persons(study, tmp_path):
    for seed, (folder, gender) in enumerate((("first", "f"), ("second", "m"))):
        write(tmp_path / f"{folder}/1/a.png", encoded(noise(seed)))
        write(tmp_path / f"{folder}/2/a.png", encoded(noise(seed + 2)))
        write(tmp_path / f"{folder}.csv", f"id,gender\n1,f\n2,{gender}\n")
    study.run("faceparity", "import", tmp_path / "first", "--subjects", tmp_path / "first.csv", "--detector", "dlib")
    before = folder_key(study / "data")
    more = ("faceparity", "import", tmp_path / "second", "--add")
    assert "other labels for 2." in study.run(*more, "--subjects", tmp_path / "second.csv", status=2)
    assert folder_key(study / "data") == before

    study.run(*more)
    manifest = pd.read_csv(study / "data/manifest.csv")
    assert not manifest.duplicated(["subject", "path"]).any() and not manifest.duplicated(["subject", "frame"]).any()
    assert "Prepared 8 images" in study.run("faceparity", "prepare")
    assert list(pd.read_csv(study / "data/subjects.csv")["gender"]) == ["female"] * 2
