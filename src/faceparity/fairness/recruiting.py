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
        grown = [(contrast, _grown(contrast, size)) for contrast in contrasts]
        passes = all(_would_pass(contrast, rates, tolerance) for contrast, rates in grown)
        return passes or any(_would_differ(contrast, rates, tolerance, tests) for contrast, rates in grown)

    low, high = float(max(MIN_SUBJECTS, min(sizes.values()) + 1)), float(MOST_A_GROUP)
    if not settles(high):
        return {}
    while high / low > 1.03:
        middle = np.sqrt(low * high)
        low, high = (low, middle) if settles(middle) else (middle, high)
    return {label: int(float(f"{np.ceil(high - size):.2g}")) for label, size in sizes.items() if size < high}


def _grown(contrast: Contrast, size: float) -> dict[str, Rate]:
    """Each group's rate with at least this many people. One that shows too little is taken to be like the largest."""
    largest = max(contrast.tested.values(), key=lambda group: len(group.members))
    rates = {}
    for label in contrast.labels:
        group = contrast.tested.get(label)
        people = max(size, len(group.members)) if group else size
        if group is None or (contrast.kind == "fmr" and not group.errors):
            group = largest
        growth = people / len(group.members)
        variance_left = group.quadratic_share / growth**2 + (1 - group.quadratic_share) / growth
        rates[label] = Rate(
            group.mean.value, group.mean.size / variance_left, int(people), group.mean.unseen / growth**2
        )
    return rates


def _would_pass(contrast: Contrast, rates: dict[str, Rate], tolerance: float) -> bool:
    pairs = len(rates) * (len(rates) - 1) / 2
    # A stricter level stands in for the room that 80% power needs.
    level = 2 * pairs * special.ndtr(special.ndtri(ALPHA / (2 * pairs)) - special.ndtri(POWER))
    return contrast.bound(list(rates.values()), level) < contrast.limit(tolerance)


def _would_differ(contrast: Contrast, rates: dict[str, Rate], tolerance: float, tests: int) -> bool:
    pairs = len(rates) * (len(rates) - 1) / 2
    needed = special.ndtri(1 - ALPHA / (2 * max(tests, 1) * pairs)) + special.ndtri(POWER)
    for low, high in combinations(sorted(rates[label] for label in contrast.tested), 2):
        gap = high.value - low.value
        harmful = high.value > RATIO_TOLERANCE * low.value or (contrast.kind != "fmr" and gap > tolerance)
        if harmful and gap > needed * np.sqrt(low.variance + high.variance):
            return True
    return False
