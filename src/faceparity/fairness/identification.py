"""Closed-set identification scores, computed from counts."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Outcomes(NamedTuple):
    """Each image's subject and prediction as numbers from 0 to `subjects` − 1. Any other prediction is −1."""

    truth: np.ndarray
    predicted: np.ndarray
    subjects: int


def subject_scores(outcomes: Outcomes) -> pd.DataFrame:
    """One row a subject. A subject who is never predicted has precision 0.

    `mistaken_rate` is the share of other people's images that are named as this subject.
    """
    truth, predicted, subjects = outcomes
    images = np.bincount(truth, minlength=subjects)
    hits = np.bincount(truth[truth == predicted], minlength=subjects)
    named = np.bincount(predicted[predicted >= 0], minlength=subjects)
    return pd.DataFrame(
        {
            "images": images,
            "precision": hits / np.maximum(named, 1),
            "recall": hits / images,
            "f1": 2 * hits / (images + named),
            "mistaken_rate": (named - hits) / np.maximum(len(truth) - images, 1),
        }
    )


def parity_differences(outcomes: Outcomes, groups: np.ndarray) -> tuple[float, float]:
    """The paper's DPD and EOD, for each subject's group number (−1 for unknown, which is left out).

    For each subject the task is binary: is this image that subject? DPD is the largest minus the smallest selection
    rate over the groups. EOD is the larger of that difference for the true- and the false-positive rate, where a
    group with no image of the subject has a true-positive rate of 0. Both are then averaged over subjects. They are
    0 when predictions ignore the image, and highest for a perfect model.
    """
    truth, predicted, subjects = outcomes
    known = np.flatnonzero(groups >= 0)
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
    images = np.bincount(truth, minlength=subjects)[known]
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
