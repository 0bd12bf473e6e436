"""Closed-set identification scores, computed from counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from faceparity.fairness.evidence import Outcomes, members_with_unknown
from faceparity.fairness.rates import mean_rate
from faceparity.results.audits import GroupScores, OverallScores


def subject_scores(outcomes: Outcomes) -> pd.DataFrame:
    """A row for each subject with an image, by their number. A subject who is never predicted has precision 0.

    `mistaken_rate` is the share of other people's images that are named as this subject.
    """
    truth, predicted, subjects = outcomes
    images = np.bincount(truth, minlength=subjects)
    hits = np.bincount(truth[truth == predicted], minlength=subjects)
    named = np.bincount(predicted[predicted >= 0], minlength=subjects)
    scores = {
        "images": images,
        "precision": hits / np.maximum(named, 1),
        "recall": hits / np.maximum(images, 1),
        "f1": 2 * hits / np.maximum(images + named, 1),
        "mistaken_rate": (named - hits) / np.maximum(len(truth) - images, 1),
    }
    return pd.DataFrame(scores)[images > 0]


def mean_scores(by_seed: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several trainings' `subject_scores`, averaged."""
    return pd.concat(by_seed).groupby(level=0).mean()


def overall_scores(seeds: Sequence[Outcomes], scores: pd.DataFrame) -> OverallScores:
    accuracies = [float(np.mean(outcomes.truth == outcomes.predicted)) for outcomes in seeds]
    return OverallScores(
        accuracy=float(np.mean(accuracies)),
        **scores[["precision", "recall", "f1"]].mean(),
        recall_interval=mean_rate(scores["recall"].to_numpy(), scores["images"].sum()).interval(),
        subjects=len(scores),
        images=round(scores["images"].sum()),
        accuracy_by_seed=accuracies,
    )


def group_scores(scores: pd.DataFrame, attribute: pd.Series) -> dict[str, GroupScores]:
    """Each group's unweighted means over its tested subjects, with the subjects without a label last."""
    columns = {name: scores[name].to_numpy() for name in scores}
    rows = {}
    for label, members in members_with_unknown(attribute.iloc[scores.index]).items():
        if len(members):
            images = columns["images"][members].sum()
            rows[label] = GroupScores(
                **{name: columns[name][members].mean() for name in ("precision", "recall", "f1", "mistaken_rate")},
                subjects=len(members),
                images=round(images),
                prior=len(members) / len(scores),
                recall_interval=mean_rate(columns["recall"][members], images).interval(),
            )
    return rows


def parity_differences(outcomes: Outcomes, groups: np.ndarray) -> tuple[float, float]:
    """The paper's DPD and EOD, for each subject's group number (−1 for unknown, which is left out).

    For each subject the task is binary: is this image that subject? DPD is the largest minus the smallest selection
    rate over the groups. EOD is the larger of that difference for the true- and the false-positive rate, where a
    group with no image of the subject has a true-positive rate of 0. Both are then averaged over subjects. They are
    0 when predictions ignore the image, and highest for a perfect model.
    """
    truth, predicted, subjects = outcomes
    images = np.bincount(truth, minlength=subjects)
    known = np.flatnonzero((groups >= 0) & (images > 0))
    present, own = np.unique(groups[known], return_inverse=True)
    if len(present) < 2:
        return np.nan, np.nan
    row_of = np.full(subjects, -1)
    row_of[known] = own
    rows = row_of[truth]
    counted = (rows >= 0) & (predicted >= 0)
    cells = np.bincount(rows[counted] * subjects + predicted[counted], minlength=len(present) * subjects)
    named = cells.reshape(len(present), subjects)[:, known]
    group_images = np.bincount(rows[rows >= 0])[:, None]
    images = images[known]
    hits = np.bincount(truth[truth == predicted], minlength=subjects)[known]

    is_own = np.arange(len(present))[:, None] == own
    false_positive_rates = (named - is_own * hits) / np.maximum(group_images - is_own * images, 1)
    dpd = np.ptp(named / group_images, axis=0)
    eod = np.maximum(hits / images, np.ptp(false_positive_rates, axis=0))
    return float(dpd.mean()), float(eod.mean())


def calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int = 10) -> float:
    """Expected calibration error: the mean distance between confidence and accuracy over equal-width bins."""
    places = np.minimum(confidence * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(places, confidence - correct)).sum() / len(places))
