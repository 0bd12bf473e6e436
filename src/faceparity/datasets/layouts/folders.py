"""Layouts whose folders tell: Thermal-Mask's four, or one for each person."""

import re
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from faceparity.datasets.manifest import MASKS, MODALITIES
from faceparity.tables.reading import column_name
from faceparity.tables.subjects import subject_key

THERMAL_MASK_NAME = re.compile(r"(unmasked|masked)_(visual|thermal)(?:\.zip)?/(\d+)_(\d+)\.\w+$", re.IGNORECASE)
TRIAL_FOLDER = re.compile(r"(?:trial|session)_?(\d+)")
FILLER_FOLDERS = {"train", "val", "test", "images"}
Folders = tuple[str, ...]  # from the top down


def thermal_mask(images: list[str], folder: str) -> pd.DataFrame:
    matches = ((name, THERMAL_MASK_NAME.search(f"{folder}/{name}".lower())) for name in images)
    rows = [(name, *match.groups()) for name, match in matches if match]
    return pd.DataFrame(rows, columns=["path", "mask", "modality", "subject", "frame"], dtype="str")


def person_folders(images: list[str], labelled: frozenset[str]) -> pd.DataFrame:
    """The subject is the first folder that tells images apart and names no condition, trial or split."""
    places = {name: _folders(name) for name in images}
    namesakes = _people_named_like_words(set(places.values()), labelled)
    names = {folders: _names(folders, namesakes) for folders in set(places.values())}
    depth = _shared_depth([found for found in names.values() if found])
    rows = [
        (name, names[folders][depth].removesuffix(".zip"))
        for name, folders in places.items()
        if len(names[folders]) > depth
    ]
    return pd.DataFrame(rows, columns=["path", "subject"], dtype="str")


def with_folder_words(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the modality, mask and trial that folders name, where the rows have no such column."""
    cells = [
        {column: cell for folder in _folders(path) if folder != subject for column, cell in _meaning(folder).items()}
        for path, subject in zip(rows["path"], rows["subject"], strict=True)
    ]
    words = pd.DataFrame(cells, index=rows.index, columns=["modality", "mask", "trial"], dtype="str").fillna("")
    return rows.assign(**{column: words[column] for column in words if column not in rows})


def _folders(path: str) -> Folders:
    return tuple(path.split("/")[:-1])


def _meaning(folder: str) -> dict[str, str]:
    """The manifest's cell that a folder's name gives, if any."""
    word = column_name(folder)
    if word in MODALITIES:
        return {"modality": MODALITIES[word]}
    if word in MASKS:
        return {"mask": MASKS[word]}
    trial = TRIAL_FOLDER.fullmatch(word)
    return {"trial": trial[1]} if trial else {}


def _is_word(folder: str) -> bool:
    return bool(_meaning(folder)) or column_name(folder) in FILLER_FOLDERS


def _names(folders: Folders, namesakes: set[Folders]) -> Folders:
    return tuple(name for depth, name in enumerate(folders, 1) if not _is_word(name) or folders[:depth] in namesakes)


def _people_named_like_words(places: Iterable[Folders], labelled: frozenset[str]) -> set[Folders]:
    """Folders such as `Val` that lie among people's, and are labelled or hold what those hold."""
    children: dict[Folders, set[str]] = defaultdict(set)
    for folders in places:
        for depth, name in enumerate(folders):
            children[folders[:depth]].add(name)

    namesakes = set()
    for parent, names in list(children.items()):
        words = {name for name in names if _is_word(name)}
        if words and 2 * len(words) <= len(names):
            in_others = set().union(*(children[(*parent, name)] for name in names - words))
            for word in words:
                inside = children[(*parent, word)]
                if subject_key(word) in labelled or not inside or inside & in_others:
                    namesakes.add((*parent, word))
    return namesakes


def _shared_depth(paths: list[Folders]) -> int:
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
