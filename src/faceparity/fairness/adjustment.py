"""How much of a gap between two groups goes with another attribute, or with a column such as pose.

The gap is fitted twice by weighted least squares: alone, and within each value of the column. Errors are clustered
by person. It says what goes together and not what causes what, and it never excuses a disparity.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.regression.linear_model import WLS

from faceparity.fairness.contrasts import Contrast
from faceparity.fairness.couples import sums_within
from faceparity.fairness.evidence import Counts, FalseMatches, PersonErrors, Tally, group_numbers
from faceparity.fairness.measures.breakdowns import tally_by_value
from faceparity.fairness.rates import ALPHA
from faceparity.results.base import Interval
from faceparity.results.verdicts import Adjustment


class Cells(NamedTuple):
    """Weighted errors and their weights. Each is [people, cells a person]."""

    errors: np.ndarray
    weights: np.ndarray
    levels: np.ndarray  # the column's value in each cell


def adjust(
    contrast: Contrast, counts: Counts, attribute: str, groups: pd.DataFrame, columns: list[str]
) -> list[Adjustment]:
    """Adjust the gap between the worst group and the reference for each of these columns that the data has."""
    if contrast.extremes is None or contrast.reference is None:
        return []
    worst, best = contrast.tested[contrast.extremes[0]], contrast.tested[contrast.reference]
    if worst.mean.value == best.mean.value:
        return []
    adjustments = []
    for name in columns:
        if name != attribute and (name in groups or name in counts.by_column):
            if isinstance(counts, FalseMatches):
                cells, people_a_trial = _couple_cells(counts, groups, attribute, name), 2
            else:
                cells, people_a_trial = _person_cells(counts, groups, name), 1
            adjustments.append(_fit(name, cells, worst.members, best.members, people_a_trial))
    return adjustments


def _side_by_side(tally: Tally) -> Cells:
    return Cells(*tally, np.broadcast_to(np.arange(tally.errors.shape[1]), tally.errors.shape))


def _person_cells(counts: PersonErrors, groups: pd.DataFrame, column: str) -> Cells:
    """Each person weighs 1, as in the test."""
    if column in groups:
        cells = Cells(counts.errors[:, None], counts.trials[:, None], group_numbers(groups[column])[:, None])
    else:
        cells = _side_by_side(counts.by_column[column])
    totals = np.where(counts.trials > 0, counts.trials, 1)[:, None]
    return Cells(cells.errors / totals, cells.weights / totals, cells.levels)


def _couple_cells(matches: FalseMatches, groups: pd.DataFrame, attribute: str, column: str) -> Cells:
    """For an attribute, a couple's value is the label that they share, or else that they share none."""
    own = group_numbers(groups[attribute])
    if column not in groups:
        return _side_by_side(tally_by_value(matches, column, own))
    other = group_numbers(groups[column])
    everyone = sums_within(matches, own).by_couple
    alike = sums_within(matches, own * (other.max() + 1) + other).by_couple
    return Cells(
        np.column_stack([alike.e, everyone.e - alike.e]),
        np.column_stack([alike.w, everyone.w - alike.w]),
        np.column_stack([other + 1, np.zeros_like(other)]),
    )


def _fit(name: str, cells: Cells, worst: np.ndarray, best: np.ndarray, people_a_trial: int) -> Adjustment:
    people = np.concatenate([worst, best])
    person, place = np.nonzero(cells.weights[people] > 1e-12)
    errors, weights, levels = (column[people[person], place] for column in cells)
    rates, is_worst = errors / weights, (person < len(worst)).astype(float)

    def centred(values: np.ndarray, level: np.ndarray) -> np.ndarray:
        means = np.bincount(level, weights * values) / np.maximum(np.bincount(level, weights), 1e-300)
        return values - means[level]

    everywhere = np.zeros_like(levels)
    plain, within = centred(is_worst, everywhere), centred(is_worst, levels)
    if np.abs(within).max() < 1e-9:
        return Adjustment(by=name, gap=(weights * plain * rates).sum() / (weights * plain**2).sum())

    # Both regressions are fitted as one, which gives the covariance between their two gaps.
    nothing = np.zeros_like(plain)
    design = np.column_stack([np.concatenate([plain, nothing]), np.concatenate([nothing, within])])
    response = np.concatenate([centred(rates, everywhere), centred(rates, levels)])
    fitted = WLS(response, design, np.tile(weights, 2)).fit(cov_type="cluster", cov_kwds={"groups": np.tile(person, 2)})

    # A few people may carry the whole comparison within values, and then they set the degrees of freedom.
    leverage = np.bincount(person, weights * within**2)
    carriers = max(2.0, min(len(worst), len(best), leverage.sum() ** 2 / (leverage**2).sum()))
    # A pair is in two people's cells, which halves each one's influence.
    covariance = fitted.cov_params() * people_a_trial**2 * carriers / (carriers - 1)
    return _summarise(name, fitted.params, covariance * special.stdtrit(carriers - 1, 1 - ALPHA / 2) ** 2)


def _summarise(name: str, gaps: np.ndarray, reach: np.ndarray) -> Adjustment:
    """`gaps` has the plain and the adjusted gap. `reach` is their covariance times the squared t quantile."""
    gap, adjusted = gaps

    def interval(mix: np.ndarray) -> Interval:
        half = np.sqrt(max(0.0, mix @ reach @ mix))
        return mix @ gaps - half, mix @ gaps + half

    share_interval = None
    curvature = gap**2 - reach[0, 0]
    if curvature > 0:  # Fieller's interval for adjusted / gap
        middle = (gap * adjusted - reach[0, 1]) / curvature
        half = np.sqrt(max(0.0, middle**2 - (adjusted**2 - reach[1, 1]) / curvature))
        share_interval = (1 - middle - half, 1 - middle + half)
    return Adjustment(
        by=name,
        gap=gap,
        adjusted_gap=adjusted,
        adjusted_interval=interval(np.array([0, 1])),
        explained=gap - adjusted,
        explained_interval=interval(np.array([1, -1])),
        share=1 - adjusted / gap if gap else None,
        share_interval=share_interval,
    )
