"""Names, manifests, archives and sampling."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import write, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from faceparity import InputError
from faceparity.datasets.layouts.listing import list_dataset
from faceparity.datasets.layouts.speaking_faces import parse_frame_name
from faceparity.datasets.manifest import read_manifest
from faceparity.datasets.sampling import even_quotas, sample_frames
from faceparity.tables.subjects import choose_subjects

seeded = settings(derandomize=True, deadline=None)


@given(
    st.integers(1, 142),
    st.integers(1, 2),
    st.integers(1, 9),
    st.none() | st.integers(1, 1500),
    st.integers(1, 900),
    st.integers(1, 3),
)
@seeded
def test_names_of_both_sessions_are_parsed(subject, trial, position, command, frame, stream):
    middle = f"1_{position}" if command is None else f"2_{position}_{command}"
    parsed = parse_frame_name(f"sub_9/any folder/{subject}_{trial}_{middle}_{frame}_{stream}.PNG")
    assert (parsed.subject, parsed.trial, parsed.pose, parsed.stream) == (subject, trial, position, stream)
    assert parsed.moment != parse_frame_name(f"{subject}_{trial}_2_{position}_1501_{frame}_{stream}.png").moment


@pytest.mark.parametrize(
    "name",
    [
        "1_1_1_4_450.png",  # no stream
        "1_1_1_4_450_4.png",  # There are three streams,
        "1_3_1_4_450_1.png",  # two trials,
        "1_1_3_4_450_1.png",  # two sessions
        "1_1_1_0_450_1.png",  # and positions 1 to 9.
        "1_1_1_4_7_450_1.png",  # a command in the still session
        "1_1_2_4_450_1.png",  # none in the spoken one
        "copy of 1_1_1_4_450_1.png",
        "1_1_1_4_450_1 (2).png",
        "٣_1_1_4_450_1.png",
        "1_1_1_4_450_1.png/notes.txt",
    ],
)
def test_near_misses_are_not_frames(name):
    assert parse_frame_name(name) is None


@given(st.lists(st.integers(1, 50), min_size=1, max_size=18), st.integers(1, 600))
@seeded
def test_quotas_are_as_even_as_the_cells_allow(sizes, total):
    available = np.array(sizes)
    quotas = even_quotas(available, total)
    assert quotas.sum() == min(total, available.sum()) and (quotas <= available).all()
    assert (quotas[quotas < available] >= quotas.max() - 1).all()


def test_a_sample_is_spread_over_trials_positions_and_time_in_whole_pairs(tmp_path):
    names = [
        f"7_{trial}_1_{position}_{frame}_{stream}.png"
        for trial in (1, 2)
        for position in range(1, 10)
        for frame in range(1, 91)
        for stream in (1, 2, 3)
    ]
    listing = list_dataset(write(tmp_path / "sub_7_io.zip", zipped(dict.fromkeys(names, b""))))
    sample = sample_frames(listing.manifest, 54)
    assert set(sample.groupby(["trial", "pose", "modality"]).size()) == {3} and len(sample) == 108
    assert {path.split("_")[-2] for path in sample["path"]} == {"16", "46", "76"}
    assert listing.source.skipped["unaligned copies of visual frames (stream 2)"] == 1620


def test_folders_give_subject_condition_and_trial(tmp_path):
    for name in ("set/RGB/Zoë K/session 1/a.JPG", "set/thermal/masked/bo/trial_2/b.tiff", "set/notes.txt"):
        write(tmp_path / name, b"")
    rows = list_dataset(tmp_path).manifest[["subject", "modality", "mask", "trial"]].to_numpy().tolist()
    assert rows == [["Zoë K", "visual", "unmasked", "1"], ["bo", "thermal", "masked", "2"]]


def test_an_unknown_layout_says_what_was_found_and_expected(tmp_path):
    write(tmp_path / "a.png", b"")
    with pytest.raises(InputError, match=r"1 images and 0 other files.*Expected"):
        list_dataset(tmp_path)


def test_a_manifest_as_people_type_it(tmp_path):
    text = r"""Path;Subject;Modality;Mask;Trial;X;Y;W;H
rgb\a_rgb.png;001;RGB;No;1.0;1;2;10;20
ir/a_ir.png;1;Thermal;;1;;;;"""
    visual, thermal = read_manifest(write(tmp_path / "manifest.csv", text)).to_dict("records")
    assert (visual["path"], visual["box"], thermal["box"]) == ("rgb/a_rgb.png", "1.0 2.0 11.0 22.0", "")
    assert (thermal["modality"], thermal["mask"]) == ("thermal", "unmasked")
    assert (visual["subject"], visual["frame"]) == (thermal["subject"], thermal["frame"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,subject,modality\na.png,1,depth", "must be visual or thermal, but row 2 has 'depth'"),
        ("path,subject,x0,y0,x1,y1\na.png,1,1,2,,4", "must be 4 numbers"),
        ("path,subject,x0,y0\na.png,1,1,2", "part of a face box"),
    ],
)
def test_bad_manifests_are_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_manifest(write(tmp_path / "manifest.csv", text))


@pytest.mark.parametrize("name", ["../outside/a.png", "/etc/a.png", "a/..\\..\\b.png"])
def test_paths_cannot_leave_an_archive(tmp_path, name):
    with pytest.raises(InputError, match="leaves the archive's folder"):
        list_dataset(write(tmp_path / "faces.zip", zipped({name: b""})))


def test_an_archive_that_expands_absurdly_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "faces.zip", "w") as archive:
        archive.writestr("anna/a.png", b"x")
        archive.getinfo("anna/a.png").file_size = 2**31 - 1
    with pytest.raises(InputError, match=r"expands to 2\.0 GiB"):
        list_dataset(tmp_path / "faces.zip")


def test_subjects_are_chosen_by_range_or_name():
    available = pd.Series(["001", "002", "010", "Anna", "3-4"])
    assert choose_subjects("1-2, anna,3-4", available) == ["001", "002", "Anna", "3-4"]
    with pytest.raises(InputError, match="99 matches none"):
        choose_subjects("1,99", available)
