"""Recognise how a dataset is laid out, and list its images as a manifest."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from faceparity.datasets.layouts.folders import person_folders, thermal_mask
from faceparity.datasets.layouts.sf_tl54 import sf_tl54
from faceparity.datasets.layouts.speaking_faces import parse_frame_name, speaking_faces, speaking_faces_frames
from faceparity.datasets.manifest import complete, read_manifest
from faceparity.datasets.sources import Source
from faceparity.errors import InputError
from faceparity.faces.images import SUFFIXES
from faceparity.tables.subjects import natural

SPEAKING_FACES, SF_TL54, THERMAL_MASK = PUBLISHED = "SpeakingFaces", "SF-TL54", "Thermal-Mask"


@dataclass(frozen=True)
class Listing:
    layout: str
    manifest: pd.DataFrame
    source: Source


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
        layout, rows = SF_TL54, sf_tl54(frames, annotations, source)
    elif len(frames) > len(images):
        layout, rows = SPEAKING_FACES, speaking_faces(frames, source.skipped)
    elif not (rows := thermal_mask(images, path.name)).empty:
        layout = THERMAL_MASK
    else:
        layout, rows = "a folder for each person", person_folders(images)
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
