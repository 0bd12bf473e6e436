"""A table's other columns: those that slice it, those that may account for a gap, and those that go unused."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from faceparity.errors import InputError, listing, suggestion
from faceparity.tables.labels import one_spelling
from faceparity.tables.reading import column_names, numbers
from faceparity.tables.subjects import natural
from faceparity.terms import UNKNOWN

NEVER_POOLED = ("condition", "modality", "mask")
MAX_SLICES = 100
MOST_VALUES_UNASKED, MAX_VALUES, BANDS = 20, 100, 5
# These follow from the recognizer's answer, so they would account for any gap.
OUTCOME = re.compile(
    r"(is_|other_)?(label|same|genuine|mated?|match(ed)?|correct|right|wrong|hit|error|decision|accepted|enrolled"
    r"|confidence|rank|score|distance)"
)
BOTH = " + "  # joins the values of a pair's two sides
SIDES = (("{}_a", "{}_b"), ("{}_1", "{}_2"), ("{}1", "{}2"), ("bio_ref_{}", "probe_{}"))


@dataclass(frozen=True)
class Columns:
    slicing: dict[str, pd.Categorical]
    levels: dict[str, np.ndarray]  # of the columns to adjust for: the number of each row's value
    values: dict[str, list[str]]  # and the names of those values
    adjust: list[str]  # those, and attributes
    unused: list[str]

    def slices(self, kept: np.ndarray) -> Iterator[tuple[dict[str, str], np.ndarray]]:
        """Each slice's values, and a flag for each of the `kept` rows that says whether it is in it."""
        if not self.slicing:
            yield {}, np.ones(np.count_nonzero(kept), dtype=bool)
            return
        grouped = pd.DataFrame(self.slicing)[kept].groupby(list(self.slicing), observed=True)
        if grouped.ngroups > MAX_SLICES:
            raise InputError(
                f"{listing(self.slicing)} would make {grouped.ngroups:,} slices; the limit is {MAX_SLICES}."
            )
        number = grouped.ngroup().to_numpy()
        for place, values in enumerate(grouped.size().index.to_frame().to_dict("records")):
            yield values, number == place

    def sides_differ(self, rows: int) -> np.ndarray:
        """For each pair, whether its two sides have different values in a column that slices."""
        differ = np.zeros(rows, dtype=bool)
        for values in self.slicing.values():
            differ |= values.categories.str.contains(BOTH, regex=False)[values.codes]
        return differ

    @property
    def notes(self) -> list[str]:
        return [f"Columns not used: {listing(self.unused)}. See --by and --adjust."] if self.unused else []


def sort_columns(
    others: pd.DataFrame, attributes: Sequence[str], by: Sequence[str], adjust: Sequence[str] | None, paired: bool
) -> Columns:
    """`others` has the columns that are left once subjects and results are taken out."""
    sources = _sources(list(others), paired)
    wanted = [_known(name, list(sources), attributes, "--by") for name in by]
    slicing = {name: _values(others, sources[name]) for name in sources if name in (*NEVER_POOLED, *wanted)}
    if adjust is None:
        candidates = [name for name in sources if name not in (*slicing, *attributes) and not OUTCOME.fullmatch(name)]
        chosen = [*attributes, *(name for name in candidates if _has_few_values(others[sources[name]]))]
    else:
        chosen = list(dict.fromkeys(_known(name, [*attributes, *sources], (), "--adjust") for name in adjust))
    chosen = [name for name in chosen if name in attributes or name not in slicing]
    adjusting = {name: _banded(others, sources[name], name) for name in chosen if name not in attributes}
    unused = [column for name, columns in sources.items() if name not in (*slicing, *adjusting) for column in columns]
    return Columns(
        slicing={name: cells for name, cells in slicing.items() if len(cells.categories) > 1},
        levels={name: cells.codes for name, cells in adjusting.items()},
        values={name: list(cells.categories) for name, cells in adjusting.items()},
        adjust=chosen,
        unused=unused,
    )


def _sources(columns: list[str], paired: bool) -> dict[str, list[str]]:
    """Each name, and the columns that it stands for: in a list of pairs, `pose` is `pose_a` with `pose_b`."""
    sources = {name: [name] for name in columns}
    for left, right in SIDES if paired else ():
        for column in columns:
            match = re.fullmatch(left.format("(.*[^_])"), column)
            if match and match[1] not in sources and {column, right.format(match[1])} <= set(sources):
                sources[match[1]] = sources.pop(column) + sources.pop(right.format(match[1]))
    return sources


def _known(given: str, names: list[str], attributes: Sequence[str], option: str) -> str:
    (name,) = column_names([given])
    if name in names:
        return name
    if name in attributes:
        raise InputError(
            f"{option} takes a column of the audited table, and {name} is an attribute: see `intersections`."
        )
    raise InputError(f"{option} {given}: there is no such column. {suggestion(name, names) if names else ''}".strip())


def _has_few_values(cells: pd.DataFrame) -> bool:
    return 1 < cells.nunique().max() <= MOST_VALUES_UNASKED


def _values(table: pd.DataFrame, columns: list[str]) -> pd.Categorical:
    """A column's values or, for the two sides of a pair, both in either order."""
    cells = union_categoricals([table[name].astype("category") for name in columns])
    commonest_first = cells.categories[
        np.argsort(-np.bincount(cells.codes, minlength=len(cells.categories)), kind="stable")
    ]
    spelt = (
        one_spelling(commonest_first.to_series().astype("str"), columns[0]).replace("", UNKNOWN).loc[cells.categories]
    )
    names = sorted(spelt.unique(), key=natural)
    codes = pd.Index(names).get_indexer(spelt)[cells.codes].reshape(len(columns), -1)  # [sides, rows]
    codes, present = pd.factorize(codes.min(axis=0) * len(names) + codes.max(axis=0), sort=True)
    labels = [BOTH.join(dict.fromkeys(names[side] for side in divmod(both, len(names)))) for both in present]
    merged, distinct = pd.factorize(pd.Index(labels, dtype="str"))
    return pd.Categorical.from_codes(merged[codes], distinct)


def _banded(table: pd.DataFrame, columns: list[str], name: str) -> pd.Categorical:
    """A measurement, such as yaw or quality, is cut into bands of equal counts."""
    cells = table[columns]
    measured = cells.apply(numbers) if cells.nunique().max() > MOST_VALUES_UNASKED else None
    if measured is not None and (measured.notna() | (cells == "")).all(axis=None):
        edges = np.nanquantile(measured, np.linspace(0, 1, BANDS + 1))
        bands = [f"fifth {number} ({low:.3g} to {high:.3g})" for number, (low, high) in enumerate(pairwise(edges), 1)]
        codes = np.where(measured.isna(), BANDS, np.searchsorted(edges[1:-1], measured))  # [rows, sides]
        sides = [pd.Categorical.from_codes(side, [*bands, ""]).remove_unused_categories() for side in codes.T]
        cells = pd.DataFrame(dict(zip(columns, sides, strict=True)))
    values = _values(cells, columns)
    if len(values.categories) > MAX_VALUES:
        raise InputError(
            f"Cannot adjust for {name}: it has {len(values.categories):,} values, and the limit is {MAX_VALUES}."
        )
    return values
