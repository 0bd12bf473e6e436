"""Whom to add, and about how many, to settle an inconclusive verdict. It takes the observed rates as true."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import special

from faceparity.fairness.contrasts import RATIO_TOLERANCE, Contrast
from faceparity.fairness.rates import ALPHA, Rate
from faceparity.terms import MIN_SUBJECTS

POWER = 0.8
MOST_A_GROUP = 100_000
UNSEEN_SHARE = 0.1  # of the largest group's rate, which a group without false matches may have


def subjects_to_add(contrasts: Sequence[Contrast], tolerance: float, tests: int) -> dict[str, int]:
    """Bring every group up to the smallest size that would give either verdict four times in five.

    It is empty where no size within reach would.
    """
    if not all(contrast.tested and len(contrast.labels) > 1 for contrast in contrasts):
        return {}
    if not any(contrast.untested or contrast.mean_bound >= contrast.limit(tolerance) for contrast in contrasts):
        return {}  # Something other than the number of people is in the way.
    sizes = {
        label: min(len(c.groups[label].members) if label in c.groups else 0 for c in contrasts)
        for label in contrasts[0].labels
    }

    def settles(size: float) -> bool:
        if all(_would_pass(contrast, _grown(contrast, size, 1), tolerance) for contrast in contrasts):
            return True
        # A group without false matches is first worth growing to where a wide gap would show.
        return any(_would_differ(each, _grown(each, size, UNSEEN_SHARE), tolerance, tests) for each in contrasts)

    # A middling size may settle what a larger one would not, so the search starts from below.
    low = high = float(max(MIN_SUBJECTS, min(sizes.values()) + 1))
    while not settles(high):
        if high >= MOST_A_GROUP:
            return {}
        low, high = high, min(2 * high, MOST_A_GROUP)
    while high / low > 1.03:
        middle = np.sqrt(low * high)
        low, high = (low, middle) if settles(middle) else (middle, high)
    return {label: int(float(f"{np.ceil(high - size):.2g}")) for label, size in sizes.items() if size < high}


def _grown(contrast: Contrast, size: float, unseen_share: float) -> dict[str, Rate]:
    """Each group's rate with at least this many people.

    One that is not tested is taken to be like the largest, and one without false matches to have `unseen_share` of
    the largest's rate.
    """
    largest = max(contrast.tested.values(), key=lambda group: len(group.members))
    rates = {}
    for label in contrast.labels:
        group, share = contrast.tested.get(label), 1.0
        people = max(size, len(group.members)) if group else size
        if group is None:
            group = largest
        elif contrast.kind == "fmr" and not group.errors:
            group, share = largest, unseen_share
        growth = people / len(group.members)
        # The variance between people falls with the square of the rate, and that of single couples with the rate.
        variance_left = group.quadratic_share / growth**2 + share * (1 - group.quadratic_share) / growth
        rates[label] = Rate(
            share * group.mean.value, group.mean.size / variance_left, int(people), group.mean.unseen / growth**2
        )
    return rates


def _would_pass(contrast: Contrast, rates: dict[str, Rate], tolerance: float) -> bool:
    pairs = len(rates) * (len(rates) - 1) / 2
    # A stricter level stands in for the room that 80% power needs.
    level = 2 * pairs * special.ndtr(special.ndtri(ALPHA / (2 * pairs)) - special.ndtri(POWER))
    return contrast.bound(list(rates.values()), level) < contrast.limit(tolerance)


def _is_harmless(contrast: Contrast, rates: list[Rate], tolerance: float) -> bool:
    is_within_ratio = max(rates).value <= RATIO_TOLERANCE * min(rates).value
    return is_within_ratio and contrast.bound(rates) < contrast.limit(tolerance)


def _would_differ(contrast: Contrast, rates: dict[str, Rate], tolerance: float, tests: int) -> bool:
    pairs = len(rates) * (len(rates) - 1) / 2
    needed = special.ndtri(1 - ALPHA / (2 * max(tests, 1) * pairs)) + special.ndtri(POWER)
    tested = sorted(rates[label] for label in contrast.tested)
    is_clear = any(_standard_errors_apart(contrast, low, high) > needed for low, high in combinations(tested, 2))
    return is_clear and not _is_harmless(contrast, tested, tolerance)


def _standard_errors_apart(contrast: Contrast, low: Rate, high: Rate) -> float:
    """Roughly as the tests see it. They do not take a small group's lack of errors for a lack of variance."""
    if high.value <= low.value:
        return 0
    if contrast.kind == "fmr":
        errors = low.value * low.size
        spread = np.sqrt(high.variance / high.value**2 + 1 / (errors + 2))
        return np.log(high.value * low.size / (errors + 1)) / spread
    midway = low._replace(value=(low.value + high.value) / 2)
    return (high.value - low.value) / np.sqrt(max(low.variance, midway.variance) + high.variance)
