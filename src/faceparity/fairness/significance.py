"""Permutation tests over subjects, and the correction for running several."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

K = TypeVar("K")
MAX_PERMUTATIONS, MIN_PERMUTATIONS = 9_999, 999
WORK = 2_000_000  # permutations × subjects, past which fewer permutations are drawn
ENOUGH_EXCEEDANCES = 400
# Keeps Welch's weights finite for a group without errors. Permutation makes the test valid for any floor.
VARIANCE_FLOOR = 1e-3


def permutation_p(values: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], seed: int) -> float:
    """How often shuffling `values` among subjects gives as large a statistic. It stops once that is plainly often."""
    rng = np.random.default_rng(seed)
    observed = statistic(values[None])[0] * (1 - 1e-9)
    most = int(np.clip(WORK // len(values), MIN_PERMUTATIONS, MAX_PERMUTATIONS))
    drawn = exceeded = 0
    while drawn < most and exceeded < ENOUGH_EXCEEDANCES:
        count = min(most - drawn, max(1, min(1000, WORK // len(values))))
        shuffled = rng.permuted(np.broadcast_to(values, (count, len(values))), axis=1)
        exceeded += int((statistic(shuffled) >= observed).sum())
        drawn += count
    return (exceeded + 1) / (drawn + 1)


def welch_statistic(values: np.ndarray, sizes: np.ndarray, floor: float = 0.0) -> np.ndarray:
    """Welch's F for each row of `values`, whose columns hold the groups one after another."""
    starts, groups = np.cumsum(sizes) - sizes, len(sizes)
    means = np.add.reduceat(values, starts, axis=1) / sizes
    variances = (np.add.reduceat(values**2, starts, axis=1) - sizes * means**2) / (sizes - 1)
    weights = sizes / np.maximum(variances, floor)
    shares = weights / weights.sum(axis=1, keepdims=True)
    between = (weights * (means - (shares * means).sum(axis=1, keepdims=True)) ** 2).sum(axis=1) / (groups - 1)
    return between / (1 + 2 * (groups - 2) / (groups**2 - 1) * ((1 - shares) ** 2 / (sizes - 1)).sum(axis=1))


def welch_p(samples: list[np.ndarray], seed: int) -> float:
    """The p-value for equal means, from permuting group labels among subjects.

    Recalls are skewed, so a small group that happens to miss its rare hard subjects looks both good and steady, and
    fools Welch's statistic. The plain spread of the means is not fooled that way, so the larger p-value counts.
    """
    values, sizes = np.concatenate([np.sort(sample) for sample in samples]), np.array([*map(len, samples)])
    if np.ptp(values) < 1e-12:
        return 1.0
    values = (values - values.mean()) / values.std()

    def spread(rows: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(rows, np.cumsum(sizes) - sizes, axis=1) ** 2 / sizes).sum(axis=1)

    welch = permutation_p(values, lambda rows: welch_statistic(rows, sizes, VARIANCE_FLOOR), seed)
    return max(welch, permutation_p(values, spread, seed))


def association(first: np.ndarray, second: np.ndarray, seed: int) -> tuple[float, float]:
    """Cramér's V between two arrays of group numbers, and its permutation p-value."""
    first, second = (np.unique(groups, return_inverse=True)[1] for groups in (first, second))
    expected = np.outer(np.bincount(first), np.bincount(second)) / len(first)
    if min(expected.shape) < 2:
        return 0.0, 1.0

    def chi_square(rows: np.ndarray) -> np.ndarray:
        cells = first * expected.shape[1] + rows + expected.size * np.arange(len(rows))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(rows) * expected.size).reshape(len(rows), -1)
        return ((counts - expected.ravel()) ** 2 / expected.ravel()).sum(axis=1)

    cramers_v = float(np.sqrt(chi_square(second[None])[0] / len(first) / (min(expected.shape) - 1)))
    return cramers_v, permutation_p(second, chi_square, seed)


def holm(p_values: Mapping[K, float | None]) -> dict[K, float | None]:
    """Holm's correction over the tests that were run."""
    tested = sorted(((p, name) for name, p in p_values.items() if p is not None), key=lambda test: test[0])
    corrected, highest = dict(p_values), 0.0
    for rank, (p, name) in enumerate(tested):
        corrected[name] = highest = max(highest, min(1.0, (len(tested) - rank) * p))
    return corrected
