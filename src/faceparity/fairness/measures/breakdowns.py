"""Where the errors lie: by an image's pose or camera, and between which groups."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from faceparity.fairness.couples import CoupleRate, clump_size, sums_within
from faceparity.fairness.evidence import Counts, FalseMatches, Tally, count_between, group_numbers, members_of
from faceparity.fairness.rates import pooled_rate
from faceparity.results.explanations import ColumnErrors, MatchesBetween, Share
from faceparity.results.verdicts import Kind


def share_of(errors: np.ndarray, trials: np.ndarray) -> Share:
    """Both are [people], of whom at least one has a trial."""
    tried = trials > 0
    rate = pooled_rate(errors[tried], trials[tried])
    return Share(subjects=rate.people, trials=round(trials.sum()), rate=rate.value, interval=rate.interval())


def overall_errors(counts: Mapping[Kind, Counts]) -> dict[Kind, Share]:
    shares = {
        kind: _share_of_pairs(each) if isinstance(each, FalseMatches) else _share_if_tried(each.errors, each.trials)
        for kind, each in counts.items()
    }
    return {kind: share for kind, share in shares.items() if share}


def _share_if_tried(errors: np.ndarray, trials: np.ndarray) -> Share | None:
    return share_of(errors, trials) if trials.any() else None


def _share_of_pairs(matches: FalseMatches) -> Share | None:
    sums = sums_within(matches, np.zeros(matches.pairing.people, dtype=int)).by_pair
    if not (pairs := sums.w.sum() / 2):
        return None
    rate = CoupleRate.of(sums, pairs).rate(clump_size(matches))
    return Share(subjects=int(np.count_nonzero(sums.w)), trials=round(pairs), rate=rate.value, interval=rate.interval())


def errors_by_column(
    counts: Mapping[Kind, Counts], groups: pd.DataFrame, values: Mapping[str, Sequence[str]]
) -> list[ColumnErrors]:
    """`values` names each column's values. A kind of error that never occurs has nothing to break down."""
    found = [
        _by_column(kind, each, column, values[column], groups)
        for kind, each in counts.items()
        if each.errors.any()
        for column in each.by_column
    ]
    return [errors for errors in found if len(errors.overall) > 1]


def _by_column(kind: Kind, counts: Counts, column: str, values: Sequence[str], groups: pd.DataFrame) -> ColumnErrors:
    attributes = {}
    for name, attribute in groups.items():
        errors, trials = tally_by_value(counts, column, group_numbers(attribute))
        attributes[name] = {
            label: _rates(values, errors[members].sum(axis=0), trials[members].sum(axis=0))
            for label, members in members_of(attribute).items()
        }
    return ColumnErrors(column=column, kind=kind, overall=_shares(counts, column, values), attributes=attributes)


def tally_by_value(counts: Counts, column: str, groups: np.ndarray) -> Tally:
    """[people, values]. False matches are those within `groups`, each counted for both its people."""
    if not isinstance(counts, FalseMatches):
        return counts.by_column[column]
    sums = [sums_within(part, groups).by_pair for part in counts.by_column[column]]
    return Tally(np.column_stack([each.e for each in sums]), np.column_stack([each.w for each in sums]))


def _rates(values: Sequence[str], errors: np.ndarray, trials: np.ndarray) -> dict[str, float]:
    return {values[place]: errors[place] / trials[place] for place in np.flatnonzero(trials).tolist()}


def _shares(counts: Counts, column: str, values: Sequence[str]) -> dict[str, Share]:
    if isinstance(counts, FalseMatches):
        shares = [_share_of_pairs(part) for part in counts.by_column[column]]
    else:
        errors, trials = counts.by_column[column]
        shares = list(map(_share_if_tried, errors.T, trials.T))
    return {values[place]: share for place, share in enumerate(shares) if share}


def matches_between(matches: FalseMatches, attribute: pd.Series) -> MatchesBetween:
    numbers = group_numbers(attribute)
    errors = count_between(matches.first, matches.second, matches.errors, numbers)
    pairs = matches.pairing.pairs_between(numbers)
    labelled = np.flatnonzero(pairs[1:, 1:].any(axis=0))  # Row 0 is the people without a label.
    shown = np.ix_(labelled + 1, labelled + 1)
    return MatchesBetween(
        groups=list(attribute.cat.categories[labelled]),
        false_matches=errors[shown].round().tolist(),
        pairs=pairs[shown].round().tolist(),
    )
