"""Rates and their intervals, where observations come in clusters, one for each person."""

from typing import NamedTuple

import numpy as np
from scipy import special

ALPHA = 0.05
# Errors worth this share of one person are needed before their spread over people is believed.
PRIOR_MASS = 0.15


class Rate(NamedTuple):
    """A rate, and the number of independent trials that would pin it down as well as the data do."""

    value: float
    size: float
    people: int
    unseen: float = 0.0  # added to the upper limit, for errors of a kind that so few people may not show

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        """Korn and Graubard's interval: Clopper–Pearson on the effective size, less for an estimated variance."""
        size = self.size
        if self.people > 1 and size > self.people:
            shrink = (special.ndtri(1 - alpha / 2) / special.stdtrit(self.people - 1, 1 - alpha / 2)) ** 2
            size = max(self.people, size * shrink)
        hits, misses = self.value * size, (1 - self.value) * size
        low = special.betaincinv(hits, misses + 1, alpha / 2) if hits > 1e-9 else 0.0
        high = special.betaincinv(hits + 1, misses, 1 - alpha / 2) if misses > 1e-9 else 1.0
        return float(low), float(min(1.0, high + self.unseen))

    @property
    def variance(self) -> float:
        return self.value * (1 - self.value) / self.size


def effective_size(rate: float, variance: float, units: float, trials: float) -> float:
    """rate (1 − rate) / variance, which tends to the number of independent `units` as errors vanish.

    A group without errors shows no variance, and one with a single wrong frame almost none. Taken at face value,
    that would count each frame as a person.
    """
    return min(trials, (units * rate * (1 - rate) + PRIOR_MASS) / (units * variance + PRIOR_MASS / units))


def mean_rate(rates: np.ndarray, trials: float) -> Rate:
    """The unweighted mean of people's own rates."""
    people, mean = len(rates), float(rates.mean())
    if people == 1:
        return Rate(mean, 1, 1)
    return Rate(mean, max(people, effective_size(mean, rates.var(ddof=1) / people, people, trials)), people)


def pooled_rate(errors: np.ndarray, trials: np.ndarray) -> Rate:
    """All errors over all trials, with the variance from leaving out each person."""
    people, rate = len(errors), float(errors.sum() / trials.sum())
    if people == 1:
        return Rate(rate, 1, 1)
    without_each = (errors.sum() - errors) / (trials.sum() - trials)
    variance = (people - 1) * without_each.var()
    units = trials.sum() ** 2 / (trials**2).sum()  # Kish's count: a few people with most of the trials are a few.
    return Rate(rate, max(units, effective_size(rate, variance, units, trials.sum())), people)


def gap_bound(rates: list[Rate], alpha: float = ALPHA) -> float:
    """An upper bound on the largest difference between groups, simultaneous over all pairs."""
    return _largest_difference(_spans(rates, alpha))


def ratio_bound(rates: list[Rate], alpha: float = ALPHA) -> float:
    """The same for the largest ratio. A group without errors leaves it infinite."""
    spans = _spans(rates, alpha)
    return float(np.exp(_largest_difference(np.log(spans)))) if spans.min() > 0 else np.inf


def _spans(rates: list[Rate], alpha: float) -> np.ndarray:
    """[groups, 3]: each rate and its interval, at a Bonferroni level."""
    pairs = len(rates) * (len(rates) - 1) / 2
    return np.array([(rate.value, *rate.interval(alpha / pairs)) for rate in rates])


def _largest_difference(spans: np.ndarray) -> float:
    """Each pair's bound combines its two intervals, by Newcombe's method."""
    value, low, high = spans.T
    bounds = np.subtract.outer(value, value) + np.hypot.outer(high - value, value - low)  # [groups, groups]
    np.fill_diagonal(bounds, -np.inf)
    return float(bounds.max())


def paired_interval(before: Rate, after: Rate, correlation: float, alpha: float = ALPHA) -> tuple[float, float]:
    """For after minus before on the same people, from each rate's own interval (Newcombe's method for pairs)."""

    def reach(first: float, second: float) -> float:
        return float(np.sqrt(first**2 + second**2 - 2 * correlation * first * second))

    (before_low, before_high), (after_low, after_high) = before.interval(alpha), after.interval(alpha)
    change = after.value - before.value
    down = reach(after.value - after_low, before_high - before.value)
    up = reach(after_high - after.value, before.value - before_low)
    return change - down, change + up


def welch_interval(estimate: float, variances: list[tuple[float, int]], alpha: float = ALPHA) -> tuple[float, float]:
    """A t interval for an estimate whose variance is a sum of parts, each with its degrees of freedom."""
    total = sum(variance for variance, _ in variances)
    freedom = total**2 / sum(variance**2 / degrees for variance, degrees in variances)
    reach = float(special.stdtrit(freedom, 1 - alpha / 2) * np.sqrt(total))
    return estimate - reach, estimate + reach
