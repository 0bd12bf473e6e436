"""The score under which a face is taken for a stranger's, from the best scores that some strangers got."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

# The promise is that at most 5% of strangers' images get a name. Look-alikes come in clumps, so the aim is lower.
AIMED_AT = 0.02
CONFIDENCE = 0.95
TAIL_START = 0.7  # the quantile from which the scores' spread is taken; poor images only widen the other side
FEWEST_PEOPLE = 3
FOLDS = 10


class Strangers(NamedTuple):
    best_scores: np.ndarray  # [images], each against people who are not its own
    person: np.ndarray  # [images] of subject numbers

    def threshold(self) -> float:
        """The aimed-at quantile, plus a margin for its standard error when each person counts as one observation."""
        people = max(len(np.unique(self.person)), FEWEST_PEOPLE)
        tail_start, quantile = np.quantile(self.best_scores, [TAIL_START, 1 - AIMED_AT])
        normal_quantile = ndtri(1 - AIMED_AT)
        spread = (quantile - tail_start) / (normal_quantile - ndtri(TAIL_START))
        standard_error = spread * np.sqrt((1 + normal_quantile**2 / 2) / people)  # of a normal sample's quantile
        threshold = np.float32(quantile + ndtri(CONFIDENCE) * standard_error)
        return float(np.nextafter(threshold, np.float32(np.inf)))  # so that scores which all tie are refused

    def would_name(self, tried: "Strangers") -> np.ndarray:
        """For each image tried, whether it passes a threshold that was set without its person."""
        folds, tried_folds = self.person % FOLDS, tried.person % FOLDS
        is_named = np.empty(len(tried.person), dtype=bool)
        for fold in np.unique(tried_folds):
            others = folds != fold if (folds != fold).any() else folds == fold  # A lone stranger has only their own.
            threshold = Strangers(self.best_scores[others], self.person[others]).threshold()
            is_named[tried_folds == fold] = tried.best_scores[tried_folds == fold] >= threshold
        return is_named
