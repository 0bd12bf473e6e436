"""Subject IDs: which spellings mean the same person, and in what order people are listed."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import pandas as pd

from faceparity.errors import InputError


@lru_cache(maxsize=2**18)
def subject_key(subject: str) -> str:
    """The same for `001`, `1` and `1.0`, and for names that differ only in case or Unicode form."""
    text = unicodedata.normalize("NFKC", subject).casefold()
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text):
        return text.replace(",", "")
    number = re.fullmatch(r"0*(\d+)(?:[.,](?:0{1,2}|0{4,}))?", text)  # Three zeros could be a thousand.
    return number[1] if number else text


def spellings_by_key(subjects: Iterable[str]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for subject in dict.fromkeys(subjects):
        spellings.setdefault(subject_key(subject), []).append(subject)
    return spellings


def one_spelling_each(subjects: Iterable[str], labelled: Iterable[str]) -> dict[str, str]:
    """Map each ID to the first spelling of its person. IDs with their own rows in the labels are different people."""
    rows = spellings_by_key(labelled)
    spelling: dict[str, str] = {}
    for key, alike in spellings_by_key(subjects).items():
        own_rows = rows.get(key, [])
        if len(own_rows) < 2:
            spelling |= dict.fromkeys(alike, alike[0])
        elif unclear := [subject for subject in alike if subject not in own_rows]:
            raise InputError(f"Subject {unclear[0]} could be {' or '.join(own_rows)} in the labels. Spell it as one.")
        else:
            spelling |= {subject: subject for subject in alike}
    return spelling


def respell(subjects: pd.Series, labelled: Iterable[str]) -> pd.Series:
    codes, found = pd.factorize(subjects)
    spelling = one_spelling_each(found, labelled)
    respelt = pd.Index([spelling[subject] for subject in found], dtype="str")
    return pd.Series(respelt.take(codes), index=subjects.index, name=subjects.name)


def natural(text: str) -> tuple[list[int | str], str]:
    """A sort key that puts 2 before 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", text))], text


def in_order(texts: pd.Series | pd.Index) -> list[str]:
    return sorted(texts.unique(), key=natural)


def choose_subjects(selection: str, available: Iterable[str]) -> list[str]:
    """The available subjects that a selection such as `1-80,103,anna` names."""
    available = list(available)
    spellings = spellings_by_key(available)
    chosen: set[str] = set()
    for part in filter(None, map(str.strip, selection.split(","))):
        found = {part} if part in available else set(spellings.get(subject_key(part), ()))
        if not found and (span := re.fullmatch(r"(\d+)\s*[-–]\s*(\d+)", part)):
            found = {name for name in available if name.isdecimal() and int(span[1]) <= int(name) <= int(span[2])}
        if not found:
            raise InputError(f"--only {part} matches none of the {len(available)} subjects found.")
        chosen |= found
    return [subject for subject in available if subject in chosen]
