"""Layouts whose folders tell: Thermal-Mask's four, or one for each person."""

import re

import pandas as pd

from faceparity.datasets.manifest import MASKS, MODALITIES
from faceparity.tables.reading import column_name

THERMAL_MASK_NAME = re.compile(r"(unmasked|masked)_(visual|thermal)(?:\.zip)?/(\d+)_(\d+)\.\w+$", re.IGNORECASE)
TRIAL_FOLDER = re.compile(r"(?:trial|session)_?(\d+)")
FILLER_FOLDERS = {"train", "val", "test", "images"}


def thermal_mask(images: list[str], folder: str) -> pd.DataFrame:
    matches = ((name, THERMAL_MASK_NAME.search(f"{folder}/{name}".lower())) for name in images)
    rows = [(name, *match.groups()) for name, match in matches if match]
    return pd.DataFrame(rows, columns=["path", "mask", "modality", "subject", "frame"], dtype="str")


def person_folders(images: list[str]) -> pd.DataFrame:
    """The subject is the first folder that tells images apart and names no condition, trial or split."""
    read = [_read_folders(name) for name in images]
    depth = _shared_depth([folders for _, folders in read if folders])
    rows = [row | {"subject": folders[depth].removesuffix(".zip")} for row, folders in read if len(folders) > depth]
    return pd.DataFrame(rows, dtype="str")


def _read_folders(name: str) -> tuple[dict[str, str], tuple[str, ...]]:
    """The manifest's cells that an image's folders give, and the folders that are left."""
    row, others = {"path": name, "modality": "visual", "mask": "unmasked", "trial": ""}, []
    for folder in name.split("/")[:-1]:
        word = column_name(folder)
        if word in MODALITIES:
            row["modality"] = MODALITIES[word]
        elif word in MASKS:
            row["mask"] = MASKS[word]
        elif trial := TRIAL_FOLDER.fullmatch(word):
            row["trial"] = trial[1]
        elif word not in FILLER_FOLDERS:
            others.append(folder)
    return row, tuple(others)


def _shared_depth(paths: list[tuple[str, ...]]) -> int:
    """How many folders all the images lie under."""
    # A picture beside the people's folders, such as a cover, must not make their parent a person.
    parents = {path[:-1] for path in paths}
    deepest = [path for path in paths if path not in parents]
    depth = 0
    for names in zip(*deepest, strict=False):
        if len(set(names)) > 1:
            break
        depth += 1
    return depth
