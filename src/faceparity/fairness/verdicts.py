"""The verdict rule: compare groups of subjects on a rate that each subject has."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from faceparity.fairness.intervals import ALPHA, Rate, gap_bound, mean_rate
from faceparity.fairness.significance import holm, welch_p
from faceparity.files import Json

DISPARITY, INCONCLUSIVE, WITHIN_TOLERANCE = VERDICTS = "disparity", "inconclusive", "within_tolerance"
MIN_SUBJECTS = 5
POWER = 0.8
MAX_GROWTH = 1000


def members_of(groups: pd.Series) -> dict[str, np.ndarray]:
    """The positions of each group's subjects. Subjects without a label are in none."""
    return dict(groups.groupby(groups, observed=True).indices)


def testable(members: dict[str, np.ndarray]) -> list[str]:
    return [label for label, own in members.items() if len(own) >= MIN_SUBJECTS]


def worst_verdict(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=VERDICTS.index, default=INCONCLUSIVE)


def judge(
    recalls: np.ndarray, trials: np.ndarray, family: dict[str, pd.Series], tolerance: float, seed: int
) -> dict[str, Json]:
    """Give each attribute of a family its gap, corrected p-value and verdict.

    `within_tolerance`: every group was tested, and the gap's 95% upper bound is under the tolerance.
    Otherwise `disparity`, if Holm's p-value is at most 0.05. Otherwise `inconclusive`.
    """
    members = {name: members_of(groups) for name, groups in family.items()}
    samples = {name: [recalls[groups[label]] for label in testable(groups)] for name, groups in members.items()}
    raw = {name: welch_p(found, seed) if len(found) > 1 else None for name, found in samples.items()}
    results = {}
    for name, p_value in holm(raw).items():
        rates = {label: mean_rate(recalls[own], trials[own].sum()) for label, own in members[name].items()}
        tested = {label: rates[label] for label in testable(members[name])}
        bound = gap_bound(list(tested.values())) if len(tested) > 1 else None
        if bound is not None and bound < tolerance and len(tested) == len(rates):
            verdict = WITHIN_TOLERANCE
        else:
            verdict = DISPARITY if p_value is not None and p_value <= ALPHA else INCONCLUSIVE
        needed = subjects_needed(list(rates.values()), tolerance, len(family)) if verdict == INCONCLUSIVE else None
        results[name] = {
            "verdict": verdict,
            "p_value": p_value,
            "p_value_uncorrected": raw[name],
            **_extremes(tested),
            "gap_upper_bound": bound,
            "untested_groups": [label for label in rates if label not in tested],
            "more_subjects_needed": needed,
        }
    return results


def _extremes(rates: dict[str, Rate]) -> Json:
    if len(rates) < 2:
        return dict.fromkeys(("recall_gap", "recall_ratio", "worst_group", "best_group"))
    worst, *_, best = sorted(rates, key=lambda label: rates[label].value)
    low, high = rates[worst].value, rates[best].value
    return {
        "recall_gap": high - low,
        "recall_ratio": low / high if high else None,
        "worst_group": worst,
        "best_group": best,
    }


def subjects_needed(rates: list[Rate], tolerance: float, tests: int) -> int | None:
    """About how many more subjects, in today's proportions, would give either verdict four times in five.

    It takes the observed recalls as true. None means one group only, or more than a thousand times the subjects.
    """
    if len(rates) < 2:
        return None
    pairs = len(rates) * (len(rates) - 1) / 2
    detect = special.ndtri(1 - ALPHA / (2 * tests * pairs)) + special.ndtri(POWER)
    # A stricter level stands in for the room that 80% power needs.
    strict = 2 * pairs * special.ndtr(special.ndtri(ALPHA / (2 * pairs)) - special.ndtri(POWER))

    def settles(growth: float) -> bool:
        grown = [Rate(rate.value, rate.size * growth, int(rate.people * growth)) for rate in rates]
        # The recall of a group too small to test is too rough to plan on, so it cannot promise a disparity.
        trusted = [big for big, rate in zip(grown, rates, strict=True) if rate.people >= MIN_SUBJECTS]
        if any(abs(a.value - b.value) > detect * np.sqrt(a.variance + b.variance) for a, b in combinations(trusted, 2)):
            return True
        return min(rate.people for rate in grown) >= MIN_SUBJECTS and gap_bound(grown, strict) < tolerance

    low, high = 1.0, float(MAX_GROWTH)
    if not settles(high):
        return None
    while high / low > 1.03:
        middle = np.sqrt(low * high)
        low, high = (low, middle) if settles(middle) else (middle, high)
    return int(float(f"{np.ceil((high - 1) * sum(rate.people for rate in rates)):.2g}"))
