"""Whether a few people cause a gap."""

import numpy as np
import pandas as pd

from faceparity.fairness.contrasts import Contrast, GroupRates
from faceparity.fairness.couples import sums_within
from faceparity.fairness.evidence import Counts, FalseMatches
from faceparity.fairness.rates import ALPHA
from faceparity.results.verdicts import Concentration

SET_ASIDE = 0.1
MOST_NAMED = 5


def concentration(contrast: Contrast, counts: Counts, subjects: pd.Index) -> Concentration | None:
    """For a gap that is significant before the correction.

    The worst tenth is set aside in both groups, as doing so in one alone would shrink any gap.
    """
    if contrast.p_value is None or contrast.p_value > ALPHA or not contrast.extremes or contrast.reference is None:
        return None
    worst, reference = contrast.tested[contrast.extremes[0]], contrast.tested[contrast.reference]
    (aside, rest), (_, reference_rest) = _split(worst), _split(reference)
    return Concentration(
        subjects_with_errors=int(np.count_nonzero(worst.errors_by_member)),
        set_aside=len(aside),
        worst_subjects=[str(name) for name in subjects[aside[:MOST_NAMED]]],
        means_without=_means(counts, rest, reference_rest),
    )


def _split(group: GroupRates) -> tuple[np.ndarray, np.ndarray]:
    """The group's worst tenth, worst first, and the others."""
    worst_first = group.members[np.argsort(-group.rate_by_member, kind="stable")]
    count = int(np.ceil(SET_ASIDE * len(worst_first)))
    return worst_first[:count], worst_first[count:]


def _means(counts: Counts, first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    if isinstance(counts, FalseMatches):
        numbers = np.zeros(counts.pairing.people, dtype=int)
        numbers[first], numbers[second] = 1, 2
        sums = sums_within(counts, numbers).by_couple
        means = [sums.e[members].sum() / max(1, sums.w[members].sum()) for members in (first, second)]
    else:
        means = [np.mean(counts.errors[members] / counts.trials[members]) for members in (first, second)]
    return means[0], means[1]
