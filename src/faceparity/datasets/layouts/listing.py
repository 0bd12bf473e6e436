"""Recognise how a dataset is laid out, and list its images as a manifest."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from faceparity.datasets.layouts.folders import person_folders, thermal_mask, with_folder_words
from faceparity.datasets.layouts.patterns import EXAMPLE
from faceparity.datasets.layouts.sf_tl54 import sf_tl54
from faceparity.datasets.layouts.speaking_faces import parse_frame_name, speaking_faces, speaking_faces_frames
from faceparity.datasets.layouts.subjects import by_guess, by_pattern
from faceparity.datasets.manifest import complete, read_manifest, with_known_words
from faceparity.datasets.sources import Source
from faceparity.errors import InputError
from faceparity.faces.images import SUFFIXES
from faceparity.tables.subjects import natural, subject_key

SPEAKING_FACES, SF_TL54, THERMAL_MASK = PUBLISHED = "SpeakingFaces", "SF-TL54", "Thermal-Mask"


@dataclass(frozen=True)
class Listing:
    layout: str
    manifest: pd.DataFrame  # An image's modality is empty where nothing says it.
    source: Source


def list_dataset(path: Path, labelled: Collection[str] = (), pattern: str | None = None) -> Listing:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if (path / "manifest.csv").is_file() and pattern is None:
        path /= "manifest.csv"
    source = Source(path)
    if path.is_file() and path.suffix.lower() != ".zip":
        if pattern is not None:
            raise InputError(f"--pattern describes a folder or a zip, and {path} is a manifest.")
        manifest = read_manifest(path, labelled, usual_modality="")
        return Listing("a manifest", manifest.drop(columns="digest", errors="ignore"), source)

    others: list[str] = []
    frames = speaking_faces_frames(source.names(), others)
    if pattern is not None:
        others, frames = [*others, *frames["path"]], frames.head(0)
    images = sorted((name for name in others if name.lower().endswith(SUFFIXES)), key=natural)
    annotations = [name for name in others if name.endswith("labels.jsonl") or parse_frame_name(name)]
    if len(frames) > len(images) and annotations:
        layout, rows = SF_TL54, sf_tl54(frames, annotations, source)
    elif len(frames) > len(images):
        layout, rows = SPEAKING_FACES, speaking_faces(frames, source.skipped)
    elif pattern is None and not (rows := thermal_mask(images, path.name)).empty:
        layout = THERMAL_MASK
    else:
        layout, rows = _by_paths(path.resolve().name, images, frozenset(map(subject_key, labelled)), pattern)
    if rows.empty:
        raise InputError(
            f"{path} holds {len(images):,} images and {len(others) - len(images):,} other files, in no known layout. "
            "Expected SpeakingFaces names (1_1_1_4_450_1.png), Thermal-Mask folders (masked_visual/1_0.png), "
            "a folder for each person, or a manifest with the columns path and subject. "
            f"Describe any other with --pattern, as in --pattern {EXAMPLE}."
        )
    named = len(frames) if layout in (SPEAKING_FACES, SF_TL54) else len(rows)
    source.skipped["images outside the layout"] += len(frames) + len(images) - named
    source.skipped["files that are not images"] += len(others) - len(images) - len(annotations) * (layout == SF_TL54)
    return Listing(layout, complete(rows, labelled), source)


def _by_paths(top: str, images: list[str], labelled: frozenset[str], pattern: str | None) -> tuple[str, pd.DataFrame]:
    if pattern is not None:
        rows = with_known_words(by_pattern(pattern, images, labelled), "--pattern", usual_modality="")
        return f"the pattern {pattern}", with_folder_words(rows)
    if subject_key(top) in labelled and not any("/" in name for name in images):
        return "one person's folder", with_folder_words(pd.DataFrame({"path": images, "subject": top}, dtype="str"))
    in_folders = person_folders(images, labelled)
    rows = by_guess(in_folders, images, labelled) if images else in_folders
    layout = "a folder for each person" if rows is in_folders else "the labels' IDs in the images' paths"
    return layout, with_folder_words(rows)
