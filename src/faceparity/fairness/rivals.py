"""Set two recognizers against each other on the people whom both were tried on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.fairness.couples import CoupleRate, clump_size, sums_within
from faceparity.fairness.evidence import Counts, Evidence, FalseMatches, group_numbers
from faceparity.fairness.rates import ALPHA, Rate, mean_rate, paired_interval
from faceparity.results.comparisons import PairedRate, RecognizerComparison
from faceparity.results.verdicts import Kind
from faceparity.tables.subjects import subject_key
from faceparity.terms import MIN_SUBJECTS

SliceKey = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Tried:
    """What a comparison needs of an audit: its people, and each slice's errors."""

    groups: pd.DataFrame
    counts: dict[SliceKey, dict[Kind, Counts]]

    @classmethod
    def of(cls, slices: Sequence[Evidence], groups: pd.DataFrame) -> "Tried":
        return cls(groups, {tuple(sorted(evidence.slice.items())): evidence.counts for evidence in slices})


class _Side(NamedTuple):
    rate: Rate
    by_person: np.ndarray  # each member's own rate, or NaN


class _Row(NamedTuple):
    kind: Kind
    slice: SliceKey
    attribute: str | None
    group: str | None
    before: _Side
    after: _Side


def compare_recognizers(names: tuple[str, str], before: Tried, after: Tried) -> RecognizerComparison:
    places = _shared_people(before.groups.index, after.groups.index)
    groups = before.groups.iloc[places[0]]
    rows = [
        row
        for key, counts in before.counts.items()
        for kind, other in after.counts.get(key, {}).items()
        if kind in counts
        for row in _rows(kind, key, (counts[kind], other), places, groups)
    ]
    return RecognizerComparison(
        before=names[0],
        after=names[1],
        subjects=len(groups),
        unpaired_subjects=len(before.groups) + len(after.groups) - 2 * len(groups),
        rates=[_paired_rate(row, ALPHA / len(rows)) for row in rows],
    )


def _shared_people(first: pd.Index, second: pd.Index) -> np.ndarray:
    """[2, people]: their numbers on each side. Two files may spell an ID differently, as 7 and 007."""
    keys = [first.map(subject_key), second.map(subject_key)]
    if all(each.is_unique for each in keys):
        first, second = keys
    shared = first.intersection(second)
    return np.array([first.get_indexer(shared), second.get_indexer(shared)])


def _rows(
    kind: Kind, key: SliceKey, sides: tuple[Counts, Counts], places: np.ndarray, groups: pd.DataFrame
) -> Iterator[_Row]:
    """For everybody, and then for each group that is large enough."""
    on_both = _has_trials(sides[0])[places[0]] & _has_trials(sides[1])[places[1]]
    everybody = pd.Series(pd.Categorical(["all"] * len(groups)))
    for name, attribute in [(None, everybody), *groups.items()]:
        numbers = np.where(on_both, group_numbers(attribute), 0)
        for number, label in enumerate(attribute.cat.categories, 1):
            before, after = (_side(counts, own, numbers, number) for counts, own in zip(sides, places, strict=True))
            if before and after:
                yield _Row(kind, key, name, label if name else None, before, after)


def _has_trials(counts: Counts) -> np.ndarray:
    if isinstance(counts, FalseMatches):
        return sums_within(counts, np.zeros(counts.pairing.people, dtype=int)).by_pair.w > 0
    return counts.trials > 0


def _side(counts: Counts, places: np.ndarray, numbers: np.ndarray, number: int) -> _Side | None:
    """`numbers` has the group of each of the people at `places`, and `number` is the group that is wanted."""
    members = places[numbers == number]
    if len(members) < MIN_SUBJECTS:
        return None
    if not isinstance(counts, FalseMatches):
        rates = counts.errors[members] / counts.trials[members]
        return _Side(mean_rate(rates, counts.trials[members].sum()), rates)
    own_numbers = np.zeros(counts.pairing.people, dtype=int)
    own_numbers[places] = numbers
    by_couple, by_pair = (sums.of(members) for sums in sums_within(counts, own_numbers))
    if np.count_nonzero(by_couple.w) < MIN_SUBJECTS:
        return None
    rate = CoupleRate.of(by_couple, by_pair.w.sum() / 2).rate(clump_size(counts))
    return _Side(rate, by_couple.e / np.where(by_couple.w > 0, by_couple.w, np.nan))


def _paired_rate(row: _Row, alpha: float) -> PairedRate:
    before, after = row.before, row.after
    return PairedRate(
        kind=row.kind,
        slice=dict(row.slice),
        attribute=row.attribute,
        group=row.group,
        subjects=min(before.rate.people, after.rate.people),
        before=before.rate.value,
        after=after.rate.value,
        interval=paired_interval(before.rate, after.rate, _correlation(before.by_person, after.by_person), alpha),
    )


def _correlation(before: np.ndarray, after: np.ndarray) -> float:
    """Of people's own rates. One person's errors can make it look perfect, so it is taken two standard errors low,
    counting only the people who have an error."""
    both = np.column_stack([before, after])
    both = both[np.isfinite(both).all(axis=1)]
    with_errors = np.count_nonzero(both.any(axis=1))
    if with_errors < MIN_SUBJECTS or np.ptp(both, axis=0).min() < 1e-12:
        return 0.0
    observed = np.clip(np.corrcoef(both.T)[0, 1], -0.99, 0.99)
    cautious = np.tanh(np.arctanh(observed) - 2 / np.sqrt(with_errors - 3))
    return float(min(observed, max(cautious, 0)))
