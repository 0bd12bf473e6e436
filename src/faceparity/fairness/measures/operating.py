"""The one threshold at which every group meets a target false match rate, and what it costs."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.fairness.couples import sums_within
from faceparity.fairness.evidence import KnownScores, Matches, group_numbers, members_of
from faceparity.fairness.measures.breakdowns import share_of
from faceparity.results.explanations import CommonThreshold, GroupCost
from faceparity.terms import MIN_EXPECTED_ERRORS, MIN_SUBJECTS

FEWEST_DIGITS, MOST_DIGITS = 3, 17


class _Group(NamedTuple):
    attribute: str
    label: str
    members: np.ndarray
    pairs: float  # of impostors within it
    accepted: np.ndarray  # the scores of its false matches


def common_threshold(
    whole: Matches, slices: Sequence[Matches], groups: pd.DataFrame, target: float
) -> CommonThreshold | None:
    """Every group meets the target in each of `slices`, which share `whole`'s threshold.

    It is never laxer than that one, so the false matches that are already known are enough to find it.
    """
    known, tested = whole.known, list(_groups(whole, groups))
    if known is None or whole.threshold.value is None or not tested or not len(known.genuine):
        return None
    apart = [group for part in slices for group in (tested if part is whole else _groups(part, groups))]
    over = [(score, group) for group in apart if (score := _highest_to_refuse(group, target)) is not None]
    threshold, cut, set_by = whole.threshold.value, known.cut, None
    if over:
        score, group = max(over, key=lambda item: item[0])
        threshold = _just_stricter_than(score, known, whole.threshold.distances)
        cut, set_by = known.scale.score_of(threshold), (group.attribute, group.label)

    before, trials = whole.genuine.errors, whole.genuine.trials
    after = np.bincount(known.mate, known.genuine < cut, len(trials))
    costs: dict[str, dict[str, GroupCost]] = {}
    for name, label, members, pairs, accepted in tested:
        genuine_pairs = trials[members].sum()
        refused = np.array([before[members].sum(), after[members].sum()])
        costs.setdefault(name, {})[label] = GroupCost(
            fmr=(len(accepted) / pairs, np.count_nonzero(accepted >= cut) / pairs),
            fnmr=tuple(refused / genuine_pairs) if genuine_pairs else None,
            supported=pairs * target >= MIN_EXPECTED_ERRORS,
        )
    return CommonThreshold(
        target_fmr=target,
        threshold=threshold,
        set_by=set_by,
        fnmr_before=share_of(before, trials),
        fnmr=share_of(after, trials),
        attributes=costs,
    )


def _groups(matches: Matches, groups: pd.DataFrame) -> Iterator[_Group]:
    """Those with enough people to be tested."""
    if matches.known is None:
        return
    for name, attribute in groups.items():
        numbers = group_numbers(attribute)
        pairs = sums_within(matches.impostors, numbers).by_pair.w  # [people]
        small = numbers.astype(np.uint8)
        first, second = small[matches.known.first], small[matches.known.second]
        inside = np.flatnonzero(first == second)
        number_of_pair, scores = first[inside], matches.known.accepted[inside]
        for number, (label, members) in enumerate(members_of(attribute).items(), 1):
            if np.count_nonzero(pairs[members]) >= MIN_SUBJECTS:
                yield _Group(name, label, members, pairs[members].sum() / 2, scores[number_of_pair == number])


def _highest_to_refuse(group: _Group, target: float) -> np.floating | None:
    """None where the group meets the target already."""
    place = len(group.accepted) - 1 - int(group.pairs * target)
    return np.partition(group.accepted, place)[place] if place >= 0 else None


def _just_stricter_than(score: np.floating, known: KnownScores, distances: bool) -> float:
    """A threshold that refuses this score, in as few digits as refuse no more genuine pairs than it must."""
    exact = known.scale.in_own_units(float(np.nextafter(score, np.inf)))
    next_genuine = known.genuine[known.genuine > score].min(initial=np.inf)
    for digits in range(FEWEST_DIGITS, MOST_DIGITS):
        rounded = float(Context(digits, ROUND_FLOOR if distances else ROUND_CEILING).create_decimal(exact))
        if score < known.scale.score_of(rounded) <= next_genuine:
            return rounded
    return exact
