"""Demographic labels: from the rows of a user's file to one group for each subject and attribute."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from faceparity.errors import InputError, listing, suggestion
from faceparity.tables.reading import column_names, numbers, read_table, reject_cells, require
from faceparity.tables.subjects import natural, spellings_by_key, subject_key
from faceparity.terms import AGE_EDGES, AGE_RANGE, ATTRIBUTES, UNKNOWN

MAX_GROUPS = 100
# "None" is absent on purpose: in SpeakingFaces it is a value, meaning no accessory.
EMPTY = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "n.a", "nan", "null", "missing", UNKNOWN}
GENDERS = {
    **dict.fromkeys(("f", "female", "w", "woman", "women"), "female"),
    **dict.fromkeys(("m", "male", "man", "men"), "male"),
}
AGE_BAND = r"[<>≤≥]=?\s*\d+|\d+\s*\+|\d{1,3}\s*(?:-|–|to)\s*\d{1,3}"


def read_labels(path: Path) -> pd.DataFrame:
    return clean_labels(read_table(path, ["subject"]), str(path))


def clean_labels(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Give every value one spelling, and drop rows that repeat another."""
    require(table, ["subject"], source)
    reject_cells(table["subject"], table["subject"] == "", source, "cannot be empty")
    columns = {name: one_spelling(table[name], name) for name in table if name != "subject"}
    return pd.DataFrame({"subject": table["subject"], **columns}).drop_duplicates()


def one_spelling(cells: pd.Series, column: str) -> pd.Series:
    spellings: dict[str, str] = {**dict.fromkeys(EMPTY, ""), **(GENDERS if column == "gender" else {})}
    cleaned = {}
    for cell in cells.value_counts().index:  # The commonest spelling wins.
        text = " ".join(unicodedata.normalize("NFC", cell).split())
        cleaned[cell] = spellings.setdefault(subject_key(text.removesuffix(".")), text)
    cells = cells.map(cleaned)
    if column == "age":
        ages = numbers(cells)
        return cells.mask(ages.notna(), ages.map("{:g}".format))
    return cells


def attribute_names(labels: pd.DataFrame, wanted: Sequence[str] | None) -> list[str]:
    """The columns to audit by: those wanted, or else the usual three as far as the file has them."""
    columns = [name for name in labels if name != "subject"]
    if wanted is None:
        if usual := [name for name in ATTRIBUTES if name in columns]:
            return usual
        raise InputError(
            f"The subjects file has no age, gender or ethnicity column, only: {listing(labels.columns)}. "
            "Rename one, or name another with --attribute."
        )
    if not wanted:
        raise InputError(f"No attribute is named. Choose from: {listing(columns)}.")
    names = []
    for attribute in wanted:
        (name,) = column_names([attribute])
        if name not in columns:
            raise InputError(f"The subjects file has no column '{attribute}'. {suggestion(name, columns)}")
        names.append(name)
    return list(dict.fromkeys(names))


def rows_of(labels: pd.DataFrame, subjects: Sequence[str], attributes: Sequence[str]) -> pd.DataFrame:
    """The distinct label rows of these subjects, with IDs spelt as theirs are."""
    wanted, labelled, by_key = set(subjects), set(labels["subject"]), spellings_by_key(subjects)

    def owner(name: str) -> str | None:
        if name in wanted:
            return name
        key = subject_key(name)
        # Rows for both 2 and 002 are likelier a slip than two people, so they must agree unless both have images.
        alike = [subject for subject in by_key.get(key, ()) if subject not in labelled or key.isdecimal()]
        return alike[0] if alike else None

    rows = labels[["subject", *attributes]].assign(subject=labels["subject"].map(owner).astype("str"))
    return rows.dropna(subset="subject").drop_duplicates()


def unlabelled(rows: pd.DataFrame, subjects: Sequence[str]) -> str | None:
    missing = sorted(set(subjects) - set(rows["subject"]), key=natural)
    if not missing:
        return None
    return f"The subjects file has no row for: {listing(missing)}. Add one each; leave unknown labels empty."


def conflicts(rows: pd.DataFrame) -> str | None:
    repeated = rows[rows["subject"].duplicated(keep=False)]
    found = [
        f"subject {subject} in rows {listing(theirs.index)} ({listing(theirs.columns[theirs.nunique() > 1])})"
        for subject, theirs in repeated.groupby("subject", sort=False)
    ]
    return f"Label rows conflict: {listing(found, separator='; ')}. Keep one row a subject." if found else None


def has_exact_ages(rows: pd.DataFrame) -> bool:
    """False where there is no age column, or it already holds bands such as 20-29."""
    return "age" in rows and not rows["age"][rows["age"] != ""].str.fullmatch(AGE_BAND).all()


def implausible_ages(rows: pd.DataFrame, age_range: Sequence[float] = AGE_RANGE) -> str | None:
    if not has_exact_ages(rows):
        return None
    low, high = age_range
    bad = rows[(rows["age"] != "") & ~numbers(rows["age"]).between(low, high)]
    found = listing(f"subject {row.subject} has {row.age!r} (row {row.Index})" for row in bad.itertuples())
    return f"Ages must be numbers from {low:g} to {high:g}, but {found}. Correct or empty them." if found else None


def group_subjects(
    labels: pd.DataFrame,
    subjects: Sequence[str],
    attributes: Sequence[str] | None = None,
    age_edges: Sequence[int] = AGE_EDGES,
    age_range: Sequence[float] = AGE_RANGE,
) -> pd.DataFrame:
    """A row for each subject and a categorical column for each attribute. An unknown label is missing.

    The categories include the groups of everybody in `labels`, so that one which is absent from the data is seen.
    """
    rows = rows_of(labels, subjects, attribute_names(labels, attributes))
    if problem := unlabelled(rows, subjects) or conflicts(rows) or implausible_ages(rows, age_range):
        raise InputError(problem)
    groups = as_groups(rows, age_edges).loc[list(subjects)]
    for name, attribute in groups.items():
        if (count := len(attribute.cat.categories)) > MAX_GROUPS:
            raise InputError(f"The column {name} has {count:,} values, and an attribute may have {MAX_GROUPS} groups.")
        if name == "age" and has_exact_ages(rows):
            ages = numbers(labels["age"])
            labelled = list(_age_groups(ages[ages.between(*age_range)], age_edges).cat.categories)
        else:
            labelled = _categories(labels[name])
        groups[name] = attribute.cat.set_categories(labelled)
    return groups


def as_groups(rows: pd.DataFrame, age_edges: Sequence[int]) -> pd.DataFrame:
    rows = rows.set_index("subject")
    groups = rows.mask(rows == "").astype({name: pd.CategoricalDtype(_categories(rows[name])) for name in rows})
    if has_exact_ages(rows):
        groups["age"] = _age_groups(numbers(rows["age"]), age_edges)
    return groups


def _categories(cells: pd.Series) -> list[str]:
    return sorted(set(cells) - {""}, key=lambda label: natural(label.casefold()))


def _age_groups(ages: pd.Series, edges: Sequence[int]) -> pd.Series:
    names = [f"<{edges[0]}", *(f"{low}-{high - 1}" for low, high in pairwise(edges)), f">{edges[-1] - 1}"]
    return pd.cut(ages, [-np.inf, *edges, np.inf], right=False, labels=names).cat.remove_unused_categories()


def with_unknown(groups: pd.Series) -> pd.Series:
    """Show the subjects without a label as a group of their own."""
    return groups.cat.add_categories(UNKNOWN).fillna(UNKNOWN).cat.remove_unused_categories()


def exact_ages(labels: pd.DataFrame, subjects: list[str]) -> pd.Series | None:
    """A group for each age in whole years. None where the file gives bands."""
    rows = rows_of(labels, subjects, ["age"])
    if not has_exact_ages(rows):
        return None
    years = rows.assign(years=rows["age"].str.partition(".")[0]).drop(columns="age")
    return as_groups(years, ())["years"].loc[subjects]
