"""Subject IDs: which spellings mean the same person, and in what order people are listed."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from faceparity.errors import InputError


def subject_key(subject: str) -> str:
    """The same for `001`, `1` and `1.0`, and for names that differ only in case or Unicode form."""
    text = unicodedata.normalize("NFKC", subject).casefold()
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text)
    return number[1] if number else text


def respell(subjects: pd.Series, known: Iterable[str]) -> pd.Series:
    """Write each ID as it is first spelt in `known`. Other IDs stay as they are."""
    spellings: dict[str, str] = {}
    for subject in known:
        spellings.setdefault(subject_key(subject), subject)
    codes, found = pd.factorize(subjects)
    respelt = pd.Index([spellings.get(subject_key(subject), subject) for subject in found], dtype="str")
    return pd.Series(respelt.take(codes), index=subjects.index, name=subjects.name)


def natural(text: str) -> tuple[list[int | str], str]:
    """A sort key that puts 2 before 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", text))], text


def in_order(texts: pd.Series) -> list[str]:
    return sorted(texts.unique(), key=natural)


def choose_subjects(selection: str, available: Iterable[str]) -> list[str]:
    """The available subjects that a selection such as `1-80,103,anna` names."""
    available = list(available)
    chosen: set[str] = set()
    for part in filter(None, map(str.strip, selection.split(","))):
        found = {subject for subject in available if subject_key(subject) == subject_key(part)}
        if not found and (span := re.fullmatch(r"(\d+)\s*[-–]\s*(\d+)", part)):
            found = {name for name in available if name.isdecimal() and int(span[1]) <= int(name) <= int(span[2])}
        if not found:
            raise InputError(f"--only {part} matches none of the {len(available)} subjects found.")
        chosen |= found
    return [subject for subject in available if subject in chosen]
