"""Permutation tests over subjects, and the correction for running several."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
from scipy import special

K = TypeVar("K")
MAX_PERMUTATIONS, MIN_PERMUTATIONS = 9_999, 999
WORK = 2_000_000  # permutations × subjects, past which fewer permutations are drawn
MANY_UNLIKE = 200  # With so many subjects off the median in every group, the F tests are as good as permutations.
MANY_EXPECTED = 20  # in every cell, from which the chi-square test is too
FIRST_DRAW = 250
ENOUGH_EXCEEDANCES = 100
# Keeps Welch's weights finite for a group without errors. Permutation makes the test valid for any floor.
VARIANCE_FLOOR = 1e-3


def permutation_p(
    values: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], seed: int, tail: float = 1.0
) -> float:
    """How often shuffling `values` among subjects gives as large a statistic. It stops once that is plainly often.

    Where no shuffle does, the count says only that the p-value is small, and `tail` may say how small.
    """
    rng = np.random.default_rng(seed)
    observed = statistic(values[None])[0] * (1 - 1e-9)
    affordable = max(1, WORK // len(values))
    most = int(np.clip(affordable, MIN_PERMUTATIONS, MAX_PERMUTATIONS))
    drawn = exceeded = 0
    while drawn < most and exceeded < ENOUGH_EXCEEDANCES:
        count = min(most - drawn, max(FIRST_DRAW, drawn), affordable)
        shuffled = rng.permuted(np.broadcast_to(values, (count, len(values))), axis=1)
        exceeded += int((statistic(shuffled) >= observed).sum())
        drawn += count
    counted = (exceeded + 1) / (drawn + 1)
    return counted if exceeded else min(counted, tail)


def welch_anova(values: np.ndarray, sizes: np.ndarray, floor: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Welch's F and its denominator's degrees of freedom, for each row. Columns hold the groups one after another."""
    starts, groups = np.cumsum(sizes) - sizes, len(sizes)
    means = np.add.reduceat(values, starts, axis=1) / sizes  # [rows, groups]
    variances = (np.add.reduceat(values**2, starts, axis=1) - sizes * means**2) / (sizes - 1)
    weights = sizes / np.maximum(variances, floor)
    shares = weights / weights.sum(axis=1, keepdims=True)
    centre = (shares * means).sum(axis=1, keepdims=True)
    between = (weights * (means - centre) ** 2).sum(axis=1) / (groups - 1)
    unsteadiness = ((1 - shares) ** 2 / (sizes - 1)).sum(axis=1) / (groups**2 - 1)
    return between / (1 + 2 * (groups - 2) * unsteadiness), 1 / (3 * unsteadiness)


def equal_means_p(samples: list[np.ndarray], trials: list[np.ndarray], seed: int) -> float:
    """The p-value for equal means of people's rates, or of changes in them. `trials` has each person's count.

    It is the largest of three, as each can be fooled alone. Welch's statistic is fooled by a small group that misses
    its rare hard subjects, and so looks both good and steady. The plain spread of the means is fooled by a group
    that varies more. Both are fooled by a group with so few images a person that it shows no error.
    """
    values, sizes = np.concatenate([np.sort(sample) for sample in samples]), np.array([*map(len, samples)])
    if np.ptp(values) < 1e-12:
        return 1.0
    values = (values - values.mean()) / values.std()
    starts, groups = np.cumsum(sizes) - sizes, len(sizes)

    def welch(rows: np.ndarray) -> np.ndarray:
        return welch_anova(rows, sizes, VARIANCE_FLOOR)[0]

    def spread(rows: np.ndarray) -> np.ndarray:
        """The share of all variance that lies between groups."""
        return (np.add.reduceat(rows, starts, axis=1) ** 2 / sizes).sum(axis=1) / len(values)

    (welch_f,), (freedom,) = welch_anova(values[None], sizes, VARIANCE_FLOOR)
    within_share = max(0.0, 1 - spread(values[None])[0])
    classical_p = special.betainc((len(values) - groups) / 2, (groups - 1) / 2, within_share)
    tail = float(max(special.fdtrc(groups - 1, freedom, welch_f), classical_p))
    if min(np.count_nonzero(sample != np.median(sample)) for sample in samples) >= MANY_UNLIKE:
        return max(tail, _sampling_noise_p(samples, trials))
    permuted = [permutation_p(values, statistic, seed, tail) for statistic in (welch, spread)]
    return max(*permuted, _sampling_noise_p(samples, trials))


def _sampling_noise_p(samples: list[np.ndarray], trials: list[np.ndarray]) -> float:
    """A chi-square test that allows only for the least variance that so few trials can have."""
    means = np.array([sample.mean() for sample in samples])
    sizes = np.array([len(counts) ** 2 / (1 / counts).sum() for counts in trials])
    centre = np.average(means, weights=sizes)
    variance = max(abs(centre) * (1 - abs(centre)), 1e-12)
    return float(special.chdtrc(len(means) - 1, (sizes * (means - centre) ** 2).sum() / variance))


def association(first: np.ndarray, second: np.ndarray, seed: int) -> tuple[float, float]:
    """Cramér's V between two arrays of group numbers, and its p-value."""
    first, second = (np.unique(groups, return_inverse=True)[1] for groups in (first, second))
    expected = np.outer(np.bincount(first), np.bincount(second)) / len(first)
    if min(expected.shape) < 2:
        return 0.0, 1.0

    def chi_square(rows: np.ndarray) -> np.ndarray:
        cells = first * expected.shape[1] + rows + expected.size * np.arange(len(rows))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(rows) * expected.size).reshape(len(rows), -1)
        return ((counts - expected.ravel()) ** 2 / expected.ravel()).sum(axis=1)

    observed = chi_square(second[None])[0]
    cramers_v = float(np.sqrt(observed / len(first) / (min(expected.shape) - 1)))
    if expected.min() >= MANY_EXPECTED:
        return cramers_v, float(special.chdtrc((expected.shape[0] - 1) * (expected.shape[1] - 1), observed))
    return cramers_v, permutation_p(second, chi_square, seed)


def holm(p_values: Mapping[K, float]) -> dict[K, float]:
    """Holm's correction. statsmodels' runs the garbage collector on each call, which costs more than an audit."""
    corrected, highest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[name]))
        corrected[name] = highest
    return corrected
