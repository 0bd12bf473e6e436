"""Compare one kind of error across the groups of one attribute, before any correction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from faceparity.fairness.couples import CoupleRate, clump_size, equal_rates_p, sums_within
from faceparity.fairness.evidence import FalseMatches, PersonErrors, group_numbers, members_with_unknown
from faceparity.fairness.rates import ALPHA, Rate, gap_bound, mean_rate, pooled_rate, ratio_bound
from faceparity.fairness.significance import equal_means_p
from faceparity.results.verdicts import GroupErrors, Kind
from faceparity.terms import MIN_SUBJECTS, UNKNOWN

RATIO_TOLERANCE = 2.0


@dataclass(frozen=True)
class GroupRates:
    members: np.ndarray  # those with a trial
    mean: Rate
    pooled: Rate
    errors_by_member: np.ndarray
    rate_by_member: np.ndarray
    errors: float
    trials: float
    quadratic_share: float = 0.0  # of the variance that falls with the square of the number of people

    def result(self, subjects: pd.Index) -> GroupErrors:
        top = self.errors_by_member.argmax()
        return GroupErrors(
            subjects=len(self.members),
            trials=round(self.trials),
            errors=self.errors,
            mean=self.mean.value,
            mean_interval=self.mean.interval(),
            pooled=self.pooled.value,
            pooled_interval=self.pooled.interval(),
            top_subject=str(subjects[self.members[top]]) if self.errors else None,
            top_share=self.errors_by_member[top] / self.errors if self.errors else 0,
        )


@dataclass(frozen=True)
class Contrast:
    kind: Kind
    labels: list[str]  # every labelled group, with or without trials
    groups: dict[str, GroupRates]  # those with trials, and `unknown`
    p_value: float | None  # None without two groups to test

    @cached_property
    def tested(self) -> dict[str, GroupRates]:
        return _testable(self.groups)

    @property
    def untested(self) -> list[str]:
        return [label for label in self.labels if label not in self.tested]

    @property
    def can_reject(self) -> bool:
        """A test on no errors at all cannot find anything, so the correction need not pay for it."""
        return self.p_value is not None and any(group.errors for group in self.tested.values())

    @cached_property
    def extremes(self) -> tuple[str, str] | None:
        """The tested groups with the highest and the lowest mean rate of errors."""
        if len(self.tested) < 2:
            return None
        worst, *_, best = sorted(self.tested, key=lambda label: -self.tested[label].mean.value)
        return worst, best

    @cached_property
    def reference(self) -> str | None:
        """The group to set the worst against. The one with the lowest rate is often small, and shows nothing."""
        others = [label for label in self.tested if self.extremes and label != self.extremes[0]]
        return min(others, key=lambda label: self.tested[label].mean.interval()[1], default=None)

    @property
    def is_within_ratio(self) -> bool:
        rates = [group.mean.value for group in self.tested.values()]
        return max(rates) <= RATIO_TOLERANCE * min(rates)

    def bound(self, rates: list[Rate], alpha: float = ALPHA) -> float:
        """False matches are rare, so they are bounded as a ratio. Other errors are bounded as a difference."""
        if len(rates) < 2:
            return np.inf
        return ratio_bound(rates, alpha) if self.kind == "fmr" else gap_bound(rates, alpha)

    def limit(self, tolerance: float) -> float:
        return RATIO_TOLERANCE if self.kind == "fmr" else tolerance

    @cached_property
    def mean_bound(self) -> float:
        return self.bound([group.mean for group in self.tested.values()])

    @cached_property
    def pooled_bound(self) -> float:
        return self.bound([group.pooled for group in self.tested.values()])


def _testable(groups: dict[str, GroupRates]) -> dict[str, GroupRates]:
    return {label: group for label, group in groups.items() if label != UNKNOWN and group.mean.people >= MIN_SUBJECTS}


def contrast_people(kind: Kind, counts: PersonErrors, attribute: pd.Series, seed: int) -> Contrast:
    groups = {}
    for label, everyone in members_with_unknown(attribute).items():
        members = everyone[counts.trials[everyone] > 0]
        if len(members):
            errors, trials = counts.errors[members], counts.trials[members]
            mean, pooled = mean_rate(errors / trials, trials.sum()), pooled_rate(errors, trials)
            groups[label] = GroupRates(members, mean, pooled, errors, errors / trials, errors.sum(), trials.sum())

    tested = [group.members for group in _testable(groups).values()]
    rates = [group.rate_by_member for group in _testable(groups).values()]
    p_value = equal_means_p(rates, [counts.trials[members] for members in tested], seed) if len(tested) > 1 else None
    return Contrast(kind, list(attribute.cat.categories), groups, p_value)


def contrast_couples(matches: FalseMatches, attribute: pd.Series) -> Contrast:
    by_couple, by_pair = sums_within(matches, group_numbers(attribute))
    groups, means, clump = {}, {}, clump_size(matches)
    for label, everyone in members_with_unknown(attribute).items():
        members = everyone[by_pair.w[everyone] > 0]
        if len(members):
            errors, pairs = by_pair.e[members], by_pair.w[members].sum() / 2
            means[label] = mean = CoupleRate.of(by_couple.of(members), pairs)
            pooled = CoupleRate.of(by_pair.of(members), pairs)
            density = mean.couples / mean.possible_couples
            quadratic_share = density * (mean.noise / mean.variance if mean.variance else 1)
            own_rates = by_couple.e[members] / by_couple.w[members]
            groups[label] = GroupRates(
                members,
                mean.rate(clump),
                pooled.rate(clump),
                errors,
                own_rates,
                errors.sum() / 2,
                pairs,
                quadratic_share,
            )

    tested = [means[label] for label in _testable(groups)]
    p_value = equal_rates_p(tested, clump) if len(tested) > 1 else None
    return Contrast("fmr", list(attribute.cat.categories), groups, p_value)
