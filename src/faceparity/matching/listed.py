"""Count the errors in a list of scored pairs."""

from dataclasses import dataclass, replace

import numpy as np

from faceparity.fairness.evidence import (
    Evidence,
    FalseMatches,
    KnownScores,
    Matches,
    PersonErrors,
    SortedScores,
    Threshold,
)
from faceparity.matching.pairings import ListedPairing, count_keys, couple_keys, couples_of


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


@dataclass(frozen=True)
class _Signed:
    """A listed distance is scored by its negative."""

    sign: int

    def score_of(self, threshold: float) -> float:
        return self.sign * threshold

    in_own_units = score_of


def count_errors(pairs: Pairs, cut: float, threshold: Threshold) -> Evidence:
    """Accept the scores from `cut` up. `threshold` is the same in the recognizer's own units."""
    unscored, genuine = np.isnan(pairs.scores), pairs.genuine
    mated, non_mated = pairs.where(genuine & ~unscored), ~genuine & ~unscored

    def scores_among(is_member: np.ndarray) -> SortedScores:
        impostor = pairs.scores[non_mated & is_member[pairs.first] & is_member[pairs.second]]
        impostor.sort()
        return SortedScores(np.sort(mated.scores[is_member[mated.first]]), impostor)

    accepted, known = pairs.scores >= cut, None
    if threshold.value is not None:
        wrong, scale = pairs.where(np.flatnonzero(non_mated & accepted)), _Signed(-1 if threshold.distances else 1)
        known = KnownScores(scale, cut, mated.first, mated.scores, wrong.first, wrong.second, wrong.scores)
    matches = Matches(
        threshold=threshold,
        decided=True,
        genuine=PersonErrors.count(mated.first, mated.scores < cut, pairs.people, mated.columns),
        impostors=_by_couple(pairs, non_mated, accepted),
        scores_among=None if threshold.value is None else scores_among,
        known=known,
    )
    if not unscored.any():
        return Evidence(matches=matches)
    # Only in a genuine pair is it known whose face was not acquired.
    attempts = pairs.where(genuine)
    return Evidence(
        matches=matches,
        acquisition=PersonErrors.count(attempts.first, unscored[genuine], pairs.people, attempts.columns),
        unscored_impostors=_by_couple(replace(pairs, columns={}), ~genuine, unscored),
    )


def _by_couple(pairs: Pairs, counted: np.ndarray, wrong: np.ndarray) -> FalseMatches:
    """`counted` and `wrong` have a flag for each pair."""

    def couples(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return count_keys(couple_keys(pairs.first[rows], pairs.second[rows], pairs.people))

    def among(rows: np.ndarray, by_column: dict[str, list[FalseMatches]]) -> FalseMatches:
        (compared, counts), (matched, errors) = couples(rows), couples(rows & wrong)
        pairing = ListedPairing(*couples_of(compared, pairs.people), counts, pairs.people)
        first, second = couples_of(matched, pairs.people)
        return FalseMatches(first, second, errors, counts[compared.searchsorted(matched)], pairing, by_column)

    by_column = {
        name: [among(counted & (levels == level), {}) for level in range(int(levels.max(initial=0)) + 1)]
        for name, levels in pairs.columns.items()
    }
    return among(counted, by_column)
