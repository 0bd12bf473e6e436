"""False match rates, and the test of whether they differ.

A false match takes two people, so pairs that share a person are not independent. A group's rate is a U-statistic
over its couples, whose variance needs only a few sums for each person.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from faceparity.fairness.evidence import FalseMatches, in_one_group
from faceparity.fairness.rates import Rate, effective_size

# Look-alikes show only once two of them are in a group, so an upper limit leaves room for five that were missed.
UNSEEN_COUPLES = 10


class Sums(NamedTuple):
    """For each person, sums over their couples of a weight w and of weighted errors e. All are [people]."""

    w: np.ndarray
    e: np.ndarray
    ww: np.ndarray
    ew: np.ndarray
    ee: np.ndarray

    def of(self, members: np.ndarray) -> "Sums":
        return Sums(*(column[members] for column in self))


class GroupSums(NamedTuple):
    by_couple: Sums  # each couple weighs 1
    by_pair: Sums  # each couple weighs as many as its pairs


def sums_within(matches: FalseMatches, groups: np.ndarray) -> GroupSums:
    """Sum over the couples whose two people have the same number in `groups`."""
    key = pd.factorize(groups)[0].tobytes()
    if key not in matches.memo:
        matches.memo[key] = _sums_within(matches, groups)
    return matches.memo[key]


def _sums_within(matches: FalseMatches, groups: np.ndarray) -> GroupSums:
    exposure = matches.pairing.exposure(groups)
    inside = np.flatnonzero(in_one_group(matches.first, matches.second, groups))
    first, second = matches.first[inside].astype(np.intp), matches.second[inside].astype(np.intp)
    errors, pairs = matches.errors[inside].astype(float), matches.pairs[inside]

    def by_person(values: np.ndarray) -> np.ndarray:
        return np.bincount(first, values, len(groups)) + np.bincount(second, values, len(groups))

    shares = by_person(errors / pairs)
    return GroupSums(
        Sums(exposure.couples, shares, exposure.couples, shares, by_person((errors / pairs) ** 2)),
        Sums(
            exposure.pairs, by_person(errors), exposure.squared_pairs, by_person(errors * pairs), by_person(errors**2)
        ),
    )


@dataclass(frozen=True)
class CoupleRate:
    value: float
    variance: float
    noise: float  # the part of the variance that is each couple's own
    people: int
    couples: float  # Kish's count, where weights differ
    pairs: float
    carriers: float  # Kish's count of the people who are in the errors

    @classmethod
    def of(cls, sums: Sums, pairs: float) -> "CoupleRate":
        """`sums` has one group's people. Each couple is in the sums of two."""
        weight, squared_weights = sums.w.sum() / 2, sums.ww.sum() / 2
        value = sums.e.sum() / 2 / weight
        squared_residuals = max(0.0, (sums.ee - 2 * value * sums.ew + value**2 * sums.ww).sum() / 2)
        sharing_a_person = ((sums.e - value * sums.w) ** 2).sum() - squared_residuals
        # The weight of all ordered twos of couples with nobody in common. Dividing by it leaves no bias.
        disjoint = weight**2 - (sums.w**2).sum() + squared_weights
        noise = squared_residuals / weight**2
        people = int(np.count_nonzero(sums.w))
        carriers = sums.e.sum() ** 2 / (sums.e**2).sum() if value else 0.0
        if disjoint <= 1e-9 * weight**2:  # Everything rests on one person, or on three.
            return cls(value, value * (1 - value), noise, min(people, 3), 1, pairs, carriers)
        variance = max(sharing_a_person / disjoint, noise)
        return cls(value, variance, noise, people, weight**2 / squared_weights, pairs, carriers)

    @property
    def possible_couples(self) -> float:
        return self.people * (self.people - 1) / 2

    def rate(self, clump: float) -> Rate:
        size = effective_size(self.value, self.variance, self.couples, self.pairs)
        return Rate(self.value, size, self.people, UNSEEN_COUPLES * clump / self.possible_couples)


def clump_size(matches: FalseMatches) -> float:
    """False matches come in clumps, from people who look alike. This is a typical clump, as a share of a couple."""
    sums = sums_within(matches, np.zeros(matches.pairing.people, dtype=int)).by_couple
    return float(sums.ee.sum() / sums.e.sum()) if sums.e.any() else 1.0


def equal_rates_p(rates: list[CoupleRate], clump: float) -> float:
    """The p-value for equal rates in all groups: the smallest over their pairs, with Bonferroni's correction."""
    rising = sorted(rates, key=lambda rate: rate.value)
    p_values = [_higher_p(high, low, clump) for low, high in combinations(rising, 2)]
    return min(1.0, 2 * len(p_values) * min(p_values))


def _higher_p(high: CoupleRate, low: CoupleRate, clump: float) -> float:
    """Welch's t on log rates, one-sided. Two exact chances overrule it where errors are too few for it."""
    if high.value <= low.value:
        return 1.0
    high_room, low_room = (min(rate.couples / clump, rate.pairs) for rate in (high, low))  # for so many clumps
    as_many_clumps = special.betainc(
        high.value * high_room, low.value * low_room + 1, high_room / (high_room + low_room)
    )
    all_in_one_group = (high.people / (high.people + low.people)) ** high.carriers

    high_variance = max(high.variance / high.value**2, (1 - high.value) / (high.value * high_room))
    low_size = min(low_room, low.value / low.variance) if low.variance else low_room
    low_errors = low.value * low_size
    # One more error gives zero a log. The variance is that of a Poisson count's upper tail.
    low_value, low_variance = (low_errors + 1) / low_size, 1 / (low_errors + 2)
    variance = high_variance + low_variance
    freedom = variance**2 / (high_variance**2 / (high.people - 1) + low_variance**2 / (low.people - 1))
    welch = special.stdtr(freedom, -np.log(high.value / low_value) / np.sqrt(variance))
    return float(max(welch, as_many_clumps, all_in_one_group))
