"""Count the errors in a list of scored pairs."""

from dataclasses import dataclass, replace

import numpy as np

from faceparity.fairness.evidence import Evidence, FalseMatches, Matches, PersonErrors, SortedScores, Threshold
from faceparity.matching.pairings import ListedPairing, couple_keys, couples_of


@dataclass(frozen=True)
class Pairs:
    first: np.ndarray  # [pairs] of subject numbers, as is the next
    second: np.ndarray
    scores: np.ndarray  # higher is more alike, and NaN is a failure to acquire
    people: int
    columns: dict[str, np.ndarray]  # the number of each pair's value

    def where(self, keep: np.ndarray) -> "Pairs":
        columns = {name: levels[keep] for name, levels in self.columns.items()}
        return Pairs(self.first[keep], self.second[keep], self.scores[keep], self.people, columns)

    @property
    def genuine(self) -> np.ndarray:
        return self.first == self.second


def count_errors(pairs: Pairs, cut: float, threshold: Threshold) -> Evidence:
    """Accept the scores from `cut` up. `threshold` is the same in the recognizer's own units."""
    unscored, genuine = np.isnan(pairs.scores), pairs.genuine
    mated, non_mated = pairs.where(genuine & ~unscored), pairs.where(~genuine & ~unscored)

    def scores_among(is_member: np.ndarray) -> SortedScores:
        inside = is_member[non_mated.first] & is_member[non_mated.second]
        return SortedScores(np.sort(mated.scores[is_member[mated.first]]), np.sort(non_mated.scores[inside]))

    matches = Matches(
        threshold=threshold,
        decided=True,
        genuine=PersonErrors.count(mated.first, mated.scores < cut, pairs.people, mated.columns),
        impostors=_by_couple(non_mated, non_mated.scores >= cut),
        scores_among=None if threshold.value is None else scores_among,
    )
    if not unscored.any():
        return Evidence(matches=matches)
    # Only in a genuine pair is it known whose face was not acquired.
    attempts, others = pairs.where(genuine), replace(pairs, columns={}).where(~genuine)
    return Evidence(
        matches=matches,
        acquisition=PersonErrors.count(attempts.first, unscored[genuine], pairs.people, attempts.columns),
        unscored_impostors=_by_couple(others, unscored[~genuine]),
    )


def _by_couple(pairs: Pairs, wrong: np.ndarray) -> FalseMatches:
    keys = couple_keys(pairs.first, pairs.second, pairs.people)

    def counted(keys: np.ndarray, wrong: np.ndarray) -> FalseMatches:
        compared, counts = np.unique(keys, return_counts=True)
        matched, errors = np.unique(keys[wrong], return_counts=True)
        pairing = ListedPairing(*couples_of(compared, pairs.people), counts.astype(np.int32))
        return FalseMatches(*couples_of(matched, pairs.people), errors, counts[compared.searchsorted(matched)], pairing)

    by_column = {
        name: [counted(keys[levels == level], wrong[levels == level]) for level in range(levels.max(initial=0) + 1)]
        for name, levels in pairs.columns.items()
    }
    return replace(counted(keys, wrong), by_column=by_column)
