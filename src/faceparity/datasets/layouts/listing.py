"""Recognise how a dataset is laid out, and list its images as a manifest."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.datasets.manifest import MASKS, MODALITIES, as_text, complete, read_manifest
from faceparity.datasets.sources import Source
from faceparity.errors import InputError
from faceparity.faces.images import SUFFIXES
from faceparity.tables.reading import column_name
from faceparity.tables.subjects import natural

SPEAKING_FACES, SF_TL54, THERMAL_MASK = PUBLISHED = "SpeakingFaces", "SF-TL54", "Thermal-Mask"
SPEAKING_FACES_NAME = re.compile(
    r"(?:^|/)(\d{1,3})_([12])_(?:1_([1-9])|2_([1-9])_(\d{1,5}))_(\d{1,5})_([123])\.[A-Za-z]+$", re.ASCII
)
THERMAL_MASK_NAME = re.compile(r"(unmasked|masked)_(visual|thermal)(?:\.zip)?/(\d+)_(\d+)\.\w+$", re.IGNORECASE)
TRIAL_FOLDER = re.compile(r"(?:trial|session)_?(\d+)")
FILLER_FOLDERS = {"train", "val", "test", "images"}
UNALIGNED_STREAM = 2
CHUNK = 100_000


@dataclass(frozen=True)
class Listing:
    layout: str
    manifest: pd.DataFrame
    source: Source


class FrameName(NamedTuple):
    subject: int
    trial: int
    pose: int
    moment: int  # orders the frames of one position: session 1 first, then by command and frame
    stream: int


def parse_frame_name(name: str) -> FrameName | None:
    match = SPEAKING_FACES_NAME.search(name[name.rfind("/") + 1 :])
    if not match:
        return None
    subject, trial, still, speaking, command, frame, stream = match.groups()
    moment = int(frame) + (0 if still else (int(command) + 1) * 100_000)
    return FrameName(int(subject), int(trial), int(still or speaking), moment, int(stream))


def list_dataset(path: Path, labelled: Iterable[str] = ()) -> Listing:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if (path / "manifest.csv").is_file():
        path /= "manifest.csv"
    source = Source(path)
    if path.is_file() and path.suffix.lower() != ".zip":
        return Listing("a manifest", read_manifest(path, labelled).drop(columns="digest", errors="ignore"), source)

    others: list[str] = []
    frames = speaking_faces_frames(source.names(), others)
    images = sorted((name for name in others if name.lower().endswith(SUFFIXES)), key=natural)
    annotations = [name for name in others if name.endswith("labels.jsonl") or parse_frame_name(name)]
    if len(frames) > len(images) and annotations:
        layout, rows = SF_TL54, _sf_tl54(frames, annotations, source)
    elif len(frames) > len(images):
        layout, rows = SPEAKING_FACES, speaking_faces(frames, source.skipped)
    elif not (rows := _thermal_mask(images, path.name)).empty:
        layout = THERMAL_MASK
    else:
        layout, rows = "a folder for each person", _person_folders(images)
    if rows.empty:
        raise InputError(
            f"{path} holds {len(images):,} images and {len(others) - len(images):,} other files, in no known layout. "
            "Expected SpeakingFaces names (1_1_1_4_450_1.png), Thermal-Mask folders (masked_visual/1_0.png), "
            "a folder for each person, or a manifest with the columns path and subject."
        )
    named = len(frames) if layout in (SPEAKING_FACES, SF_TL54) else len(rows)
    source.skipped["images outside the layout"] += len(frames) + len(images) - named
    source.skipped["files that are not images"] += len(others) - len(images) - len(annotations)
    return Listing(layout, complete(rows, labelled), source)


def speaking_faces_frames(names: Iterable[str], others: list[str]) -> pd.DataFrame:
    """Parse the images with SpeakingFaces names, and put all other names in `others`."""

    def parsed() -> Iterator[tuple[str | int, ...]]:
        for name in names:
            if name.lower().endswith(SUFFIXES) and (frame := parse_frame_name(name)):
                yield name, *frame
            else:
                others.append(name)

    # In chunks, since millions of names take several times the memory as Python objects.
    rows, columns = parsed(), ["path", *FrameName._fields]
    chunks = [pd.DataFrame(chunk, columns=columns) for chunk in iter(lambda: list(islice(rows, CHUNK)), [])]
    return pd.concat(chunks, ignore_index=True) if chunks else pd.DataFrame(columns=columns)


def speaking_faces(frames: pd.DataFrame, skipped: Counter[str]) -> pd.DataFrame:
    unaligned = frames["stream"] == UNALIGNED_STREAM
    if (frames["stream"] == 3).any():
        skipped["unaligned copies of visual frames (stream 2)"] += int(unaligned.sum())
        frames = frames[~unaligned]
    fields = list(FrameName._fields)
    unique = frames.sort_values([*fields, "path"]).drop_duplicates(fields)
    skipped["second copies of a frame"] += len(frames) - len(unique)
    text = unique[fields[:4]].astype("int64[pyarrow]").astype("str")
    modality = pd.Series("visual", index=unique.index).mask(unique["stream"] == 1, "thermal")
    frame = text["trial"] + "_" + text["pose"] + "_" + text["moment"]
    return text[["subject", "trial", "pose"]].assign(path=unique["path"], modality=modality, frame=frame)


def _sf_tl54(frames: pd.DataFrame, annotations: list[str], source: Source) -> pd.DataFrame:
    grey = frames["path"].str.contains("(?:^|/)gray/")
    if frames["path"].str.contains("(?:^|/)iron/").any():
        source.skipped["grey copies of iron-palette frames"] += int(grey.sum())
        frames, annotations = frames[~grey], [name for name in annotations if "/gray/" not in f"/{name}"]
    # Some pairs were cut from different moments, so a position is the frame.
    rows = speaking_faces(frames.assign(moment=0), source.skipped)
    faces = dict(face for name in annotations for face in _annotated_faces(name, source))
    found = [faces.get(PurePosixPath(path).stem, ("", "")) for path in rows["path"]]
    return rows.assign(box=[box for box, _ in found], landmarks=[landmarks for _, landmarks in found])


def _annotated_faces(name: str, source: Source) -> Iterator[tuple[str, tuple[str, str]]]:
    try:
        if name.endswith(".jsonl"):
            faces = [json.loads(line) for line in source.read(name).splitlines() if line.strip()]
        elif name.lower().endswith(".json"):
            shapes = json.loads(source.read(name))["shapes"]
            faces = [{"image": name, **{shape["label"]: shape["points"] for shape in shapes}}]
        else:
            return
        for face in faces:
            eyes = [np.mean(face[eye], axis=0) for eye in ("left_eye", "right_eye")]
            middles = [face[part][len(face[part]) // 2] for part in ("nose_tip", "chin")]
            box = np.sort(np.reshape(face["face"], (2, 2)), axis=0)
            yield PurePosixPath(face["image"]).stem, (as_text(box), as_text(np.array([*eyes, *middles])))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(
            f"{name} is not an SF-TL54 annotation ({type(error).__name__}: {error}). "
            "Expected points for face, left_eye, right_eye, nose_tip and chin."
        ) from None


def _thermal_mask(images: list[str], folder: str) -> pd.DataFrame:
    matches = ((name, THERMAL_MASK_NAME.search(f"{folder}/{name}".lower())) for name in images)
    rows = [(name, *match.groups()) for name, match in matches if match]
    return pd.DataFrame(rows, columns=["path", "mask", "modality", "subject", "frame"], dtype="str")


def _person_folders(images: list[str]) -> pd.DataFrame:
    """The subject is the first folder that tells images apart and names no condition, trial or split."""
    rows, folders = [], []
    for name in images:
        row, rest = {"path": name, "modality": "visual", "mask": "unmasked", "trial": ""}, []
        for folder in name.split("/")[:-1]:
            word = column_name(folder)
            if word in MODALITIES:
                row["modality"] = MODALITIES[word]
            elif word in MASKS:
                row["mask"] = MASKS[word]
            elif trial := TRIAL_FOLDER.fullmatch(word):
                row["trial"] = trial[1]
            elif word not in FILLER_FOLDERS:
                rest.append(folder)
        if rest:
            rows.append(row)
            folders.append(rest)
    # A picture beside the people's folders, such as a cover, must not make their parent a person.
    parents = {tuple(rest[:-1]) for rest in folders}
    leaves = [rest for rest in folders if tuple(rest) not in parents]
    depth = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, zip(*leaves, strict=False)))
    people = [
        row | {"subject": rest[depth].removesuffix(".zip")}
        for row, rest in zip(rows, folders, strict=True)
        if len(rest) > depth
    ]
    return pd.DataFrame(people, dtype="str")
