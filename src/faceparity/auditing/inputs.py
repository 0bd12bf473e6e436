"""The tables that an audit takes: DataFrames, or files as people publish them."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from faceparity.auditing.options import NO_LABELS
from faceparity.errors import InputError, suggestion
from faceparity.tables.labels import clean_labels, read_labels
from faceparity.tables.reading import ALIASES, Naming, NoHeaderError, column_name, read_table, tidy

TableLike: TypeAlias = pd.DataFrame | str | os.PathLike[str]
LAYOUTS = (("subject", "predicted"), ("path", "predicted"), ("subject_a", "subject_b"), ("image_a", "image_b"))
IMAGE_LAYOUTS = (("subject",), ("path",))


def _spellings(stems: tuple[str, ...], letter: str, digit: str) -> tuple[str, ...]:
    return tuple(f"{stem}{end}" for stem in stems for end in (f"_{letter}", f"_{digit}", digit))


SUBJECT_WORDS, IMAGE_WORDS = ("subject", "id", "person"), ("image", "img", "path", "file", "p")
AUDIT_ALIASES = ALIASES | {
    "subject_a": (*_spellings(SUBJECT_WORDS, "a", "1"), "bio_ref_subject_id"),
    "subject_b": (*_spellings(SUBJECT_WORDS, "b", "2"), "probe_subject_id"),
    "image_a": (*_spellings(IMAGE_WORDS, "a", "1"), "bio_ref_key"),
    "image_b": (*_spellings(IMAGE_WORDS, "b", "2"), "probe_key"),
    "score": ("similarity",),
    "distance": ("dist",),
}
OUR_COLUMNS = (
    *dict.fromkeys(name for layout in LAYOUTS for name in layout),
    *("score", "distance", "accepted", "seed", "trial", "condition", "modality", "mask"),
)
REPEATING = [name for name in OUR_COLUMNS if name not in ("path", "score", "distance")]
# bob's older score files have no header. By their number of columns:
BOB_COLUMNS = {
    4: ["subject_a", "subject_b", "probe", "score"],
    5: ["subject_a", "model", "subject_b", "probe", "score"],
}
BOB_LINE = re.compile(rb"\s*(\S+\s+){3,4}([-+]?[\d.]+(e[-+]?\d+)?|nan|none)\s*", re.IGNORECASE)


def read_results(
    table: TableLike, columns: Mapping[str, str] | None, source: str, layouts: Sequence[Sequence[str]] = LAYOUTS
) -> pd.DataFrame:
    """Predictions, pairs or images, under our column names. `columns` gives the header for some of those."""
    chosen = {column_name(ours): theirs for ours, theirs in (columns or {}).items()}
    for ours in chosen:
        if ours not in OUR_COLUMNS:
            raise InputError(f"--column {ours}=… names no column of ours. {suggestion(ours, OUR_COLUMNS)}")
    naming = Naming(AUDIT_ALIASES, chosen, numeric=("score", "distance"), categorical=REPEATING)
    if isinstance(table, pd.DataFrame):
        found = tidy(table, source, naming)
    else:
        path = _as_path(table, source)
        try:
            found = read_table(path, *layouts, naming=naming)
        except NoHeaderError as error:
            if not _is_bob_file(path):
                raise InputError(f"{error}. Name other headers with --column, as in --column subject_a=left.") from None
            found = tidy(_read_bob(path), source, naming)
    # Of several measures, the one that the user names is the one to audit.
    measures = {"score", "distance", "accepted"}
    passed_over = measures - set(chosen) if measures & set(chosen) else set()
    return found.rename(columns={name: f"other_{name}" for name in passed_over})


def read_subjects(table: TableLike | None) -> pd.DataFrame:
    if table is None:
        return NO_LABELS
    source = "The subjects table"
    return (
        clean_labels(tidy(table, source), source)
        if isinstance(table, pd.DataFrame)
        else read_labels(_as_path(table, source))
    )


def source_of(table: TableLike, otherwise: str) -> str:
    """How to name a table in a message."""
    return str(table) if isinstance(table, str | os.PathLike) else otherwise


def _as_path(table: object, source: str) -> Path:
    if not isinstance(table, str | os.PathLike):
        raise InputError(f"{source} must be a pandas DataFrame or a file's path, but it is a {type(table).__name__}.")
    return Path(table)


def _is_bob_file(path: Path) -> bool:
    with path.open("rb") as file:
        lines = [line for line in file.read(2**16).splitlines() if line.strip() and not line.startswith(b"#")]
    return bool(lines) and BOB_LINE.fullmatch(lines[0]) is not None


def _read_bob(path: Path) -> pd.DataFrame:
    try:
        rows = pd.read_csv(path, sep=r"\s+", header=None, dtype="str", na_filter=False, comment="#")
    except ValueError as error:
        raise InputError(f"{path} cannot be read as a bob score file: {str(error).strip()}") from None
    return rows.set_axis(BOB_COLUMNS[rows.shape[1]], axis=1).set_axis(rows.index + 1)
