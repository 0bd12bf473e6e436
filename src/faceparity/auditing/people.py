"""Whom each row is about: subject IDs, or the names of images whose folder or stem is one."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from faceparity.auditing.options import Options
from faceparity.errors import InputError, listing
from faceparity.tables.reading import reject_cells, require
from faceparity.tables.subjects import one_spelling_each, subject_key

MAX_DEPTH = 4
SEPARATOR = re.compile(r"[_\-. ]")
Reading = Callable[[str], str]  # from an image's name to a subject


def _folder(name: str, up: int) -> str:
    folders = name.replace("\\", "/").split("/")[:-1]
    return folders[-up] if up <= len(folders) else ""


def _stem(name: str) -> str:
    file = PurePosixPath(name.replace("\\", "/"))
    return file.stem if re.fullmatch(r"\.[A-Za-z][A-Za-z\d]{1,3}", file.suffix) else file.name


def _stem_up_to(name: str, separator: int) -> str:
    """The stem up to one of its separators, counted as list items are."""
    stem = _stem(name)
    places = [match.start() for match in SEPARATOR.finditer(stem)]
    return stem[: places[separator]] if -len(places) <= separator < len(places) else ""


READINGS: list[Reading] = [
    str,
    *(partial(_folder, up=up) for up in range(1, MAX_DEPTH + 1)),
    _stem,
    *(partial(_stem_up_to, separator=place) for place in (-1, 0, -2, 1, -3)),
]


def choose_reading(names: Sequence[str], labelled: Sequence[str], are_images: bool, source: str) -> Reading:
    """The one way to read all these names as labelled subjects.

    A trial's folder or an image's number can match a subject's ID by chance, but then matches few of them.
    """
    keys = {subject_key(subject) for subject in labelled}
    if not are_images and all(subject_key(name) in keys for name in names):
        return str
    if are_images and not keys:
        raise InputError(
            f"{source} names images, and only labels could tell whose they are. Give --subjects, or add the columns "
            "subject_a and subject_b, or subject."
        )
    sample = list(pd.Series(names).sample(min(len(names), 5000), random_state=0))
    found = [[subject_key(reading(name)) for name in sample] for reading in READINGS]
    shares = [np.mean([key in keys for key in subjects]) for subjects in found]
    if not are_images and (shares[0] > 0 or max(shares) < 0.5):
        return str  # They are IDs, and those without a row are named later.
    if max(shares) == 0:
        raise InputError(
            f"{source}: no image's folder or name matches a subject. Images look like {listing(names, 2)}, and "
            f"subjects like {listing(labelled, 2)}. Add the columns subject_a and subject_b, or subject."
        )
    merits = [(len(keys.intersection(subjects)), share) for subjects, share in zip(found, shares, strict=True)]
    best, *tied = (place for place, merit in enumerate(merits) if merit == max(merits))
    for rival in tied:
        for name, first, second in zip(sample, found[best], found[rival], strict=True):
            if first != second:
                raise InputError(f"{source}: {name} could be of subject {first} or {second}. Add columns of subjects.")
    return READINGS[best]


def subjects_in(columns: Sequence[pd.Series], reading: Reading, labelled: Sequence[str]) -> list[pd.Categorical]:
    """The same columns as subjects, with one spelling for each person across all of them."""
    categorical = [column.astype("category").cat for column in columns]
    factorized = [(column.codes.to_numpy(), column.categories.tolist()) for column in categorical]
    read = [[reading(name) or name for name in names] for _, names in factorized]
    spelling = one_spelling_each((name for names in read for name in names), labelled)
    subjects = []
    for (codes, _), names in zip(factorized, read, strict=True):
        merged, people = pd.factorize(pd.Index([spelling[name] for name in names], dtype="str"))
        subjects.append(pd.Categorical.from_codes(merged.astype(np.int32)[codes], people))
    return subjects


def numbered(subjects: pd.Categorical, people: pd.Index) -> np.ndarray:
    """Each subject's position in `people`, or −1."""
    return people.get_indexer(subjects.categories).astype(np.int32)[subjects.codes]


def number_subjects(
    table: pd.DataFrame, also: Sequence[str], labels: pd.DataFrame, options: Options, source: str
) -> tuple[str, pd.DataFrame, list[np.ndarray]]:
    """For a table with a row an image: the column that says whose it is, those subjects' groups, and the number of
    each row's subject in that column and in the columns `also`."""
    who = "path" if "path" in table and "subject" not in table else "subject"
    require(table, [who, *also], source)
    reject_cells(table[who], table[who] == "", source, "cannot be empty")
    labelled = labels["subject"].tolist()
    reading = choose_reading(list(table[who].unique()), labelled, who == "path", source)
    columns = subjects_in([table[name] for name in (who, *also)], reading, labelled)
    groups = options.groups(labels, columns[0].categories)
    return who, groups, [numbered(column, groups.index) for column in columns]
