"""Decide which part of a path names the person, by checking each reading against the labels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from faceparity.datasets.layouts.patterns import EXAMPLE, Pattern
from faceparity.errors import InputError, listing
from faceparity.tables.subjects import in_order, subject_key

ENOUGH, NEARLY_ALL = 0.5, 0.9
SEPARATORS = "_- ."
VIEW_WORD = re.compile(
    r"(?<![a-z])(front(al)?|profile|left|right|neutral|smil(e|ing)|pose|view|cam(era)?|gallery|probe)(?![a-z])", re.I
)


@dataclass(frozen=True)
class Reading:
    """One way to tell each image's subject."""

    rows: pd.DataFrame
    pattern: str  # the --pattern that asks for it
    images: int  # in the dataset
    labelled: frozenset[str]  # the keys of the IDs in the labels

    @cached_property
    def _known(self) -> pd.Series:
        """How many images each labelled person has."""
        counts = self.rows["subject"].value_counts()
        by_key = counts.groupby(counts.index.map(subject_key)).sum()
        return by_key[by_key.index.isin(self.labelled)]

    @property
    def of_images(self) -> float:
        """The share that it gives to labelled people."""
        return self._known.sum() / max(self.images, 1)

    @property
    def of_people(self) -> float:
        """The share of labelled people that it finds."""
        return len(self._known) / max(len(self.labelled), 1)

    @property
    def examples(self) -> str:
        return listing(in_order(self.rows["subject"]), 3)


def by_pattern(text: str, images: Sequence[str], labelled: frozenset[str]) -> pd.DataFrame:
    short, long = (Reading(Pattern(text, greedy).rows(images), text, len(images), labelled) for greedy in (False, True))
    if short.rows.empty:
        raise InputError(f"--pattern {text!r} matches none of the {len(images):,} images: {listing(images, 3)}.")
    if labelled and not (short.of_images or long.of_images):
        raise InputError(
            f"With --pattern {text!r} the subjects are {short.examples}, and the labels have none of them."
        )
    if not labelled and not short.rows.equals(long.rows):
        differing = (short.rows != long.rows).any(axis=1).idxmax()
        raise InputError(
            f"In {short.rows['path'][differing]} the subject could be {short.rows['subject'][differing]} or "
            f"{long.rows['subject'][differing]}. Give --subjects, or make the pattern exact: # stands for digits."
        )
    return (long if long.of_images > short.of_images else short).rows


def by_guess(in_folders: pd.DataFrame, images: Sequence[str], labelled: frozenset[str]) -> pd.DataFrame:
    """`in_folders` takes a folder for the person. It stands unless the labels or its names speak against it."""
    folders = Reading(in_folders, _folder_pattern(in_folders), len(images), labelled)
    if not labelled:
        _refuse_views(folders, images)
        return in_folders

    if folders.of_images >= ENOUGH and folders.of_people >= NEARLY_ALL / 3:
        return in_folders
    readings = [folders, *_other_readings(images, labelled)]
    fitting = [reading for reading in readings if max(reading.of_images, reading.of_people) >= ENOUGH]
    if not fitting and not folders.of_images:
        raise InputError(
            f"No part of the images' paths ({listing(images, 2)}) is an ID in the labels "
            f"({listing(sorted(labelled), 3)}). Check that they are this dataset's, and say where the ID is with "
            f"--pattern, as in --pattern '{_likeliest_pattern(images)}'."
        )
    first, *rivals = fitting or [folders]
    for rival in rivals:
        if min(rival.of_people, rival.of_images) >= NEARLY_ALL and rival.of_people >= 3 * first.of_people:
            raise InputError(
                f"The subjects could be {first.examples}, or {rival.examples}: the labels have both. "
                f"Say which with --pattern '{first.pattern}' or --pattern '{rival.pattern}'."
            )
    return first.rows


def _refuse_views(folders: Reading, images: Sequence[str]) -> None:
    names = folders.rows["subject"].unique()
    if sum(bool(VIEW_WORD.search(name)) for name in names) > len(names) / 2:
        raise InputError(
            f"The folders ({folders.examples}) look like views and not people. Say where a path such as {images[0]} "
            f"has the person with --pattern, as in --pattern '{_likeliest_pattern(images)}' or {EXAMPLE}."
        )


def _folder_pattern(rows: pd.DataFrame) -> str:
    for path, subject in rows[["path", "subject"]].head(1).itertuples(index=False):
        return "{subject}" + "/*" * path.partition(subject)[2].count("/")
    return ""


def _other_readings(images: Sequence[str], labelled: frozenset[str]) -> Iterator[Reading]:
    """The likeliest first. Any number late in a name may be some ID, so there it must account for most people."""
    for text in _candidate_patterns(images):
        for greedy in (False, True) if text.endswith(tuple(f"{mark}*" for mark in SEPARATORS)) else (False,):
            reading = Reading(Pattern(text, greedy).rows(images), text, len(images), labelled)
            if not text.startswith("*") or reading.of_people >= ENOUGH:
                yield reading


def _candidate_patterns(images: Sequence[str]) -> list[str]:
    stems = [name.rpartition("/")[2].rpartition(".")[0] for name in images]
    marks = [mark for mark in SEPARATORS if sum(mark in stem for stem in stems) > len(stems) / 2]
    leads = Counter(re.split(r"[\d{}*?#]", stem)[0] for stem in stems)
    shared = leads.most_common(1)[0][0] if max(leads.values()) > len(stems) / 2 else ""  # as in IMG_017_2.jpg
    starts = [f"{start}{{subject}}" for start in dict.fromkeys(("", shared))]
    ends = [*(f"{mark}*" for mark in marks), ""]
    in_names = [start + end for start in starts for end in ends]
    late = [f"*{mark}{{subject}}{end}" for mark in marks for end in (f"{mark}*", "")]
    return ["{subject}/*", "{subject}/*/*", "{subject}/*/*/*", *in_names, *late]


def _likeliest_pattern(images: Sequence[str]) -> str:
    """The first that finds several images of a person in the file names."""
    for text in _candidate_patterns(images):
        if "/" not in text and 1 < Pattern(text).rows(images)["subject"].nunique() < len(images):
            return text
    return "{subject}/*"
