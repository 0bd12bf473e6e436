"""1:N search of a gallery, and how it scores strangers."""

from typing import NamedTuple

import numpy as np

from faceparity.fairness.evidence import BestScores
from faceparity.fairness.measures.search import Searches
from faceparity.matching.enrolled import Enrolled
from faceparity.matching.strangers import Strangers
from faceparity.matching.thresholds import allowed_errors, cut_above
from faceparity.matching.vectors import Faces

TAIL_SHARE = 0.1
MOST_CALIBRATION_FACES = 5000


class Calibration(NamedTuple):
    temperature: float
    strangers: Strangers


class Gallery(Enrolled):
    def search(self, probes: Faces, fpir: float, known: BestScores | None = None) -> Searches:
        """The probes' people are all enrolled. Leaving a probe's own person out makes it a stranger's search too."""
        allowed = allowed_errors(len(probes), fpir)
        if known is None or np.isfinite(known.other).sum() <= (allowed or 0):
            mated, strongest_other, rank = self._rank(probes)
        else:  # Enough is known to set the threshold, so only the probes that may not come first are scored again.
            mated, strongest_other, rank = known.own, known.other, np.ones(len(probes), dtype=int)
            doubtful = np.flatnonzero(mated <= np.maximum(strongest_other, known.floor))
            rank[doubtful] = self._rank(probes.take(doubtful))[2]
        if allowed is None or len(self.people) < 2:
            return Searches(probes.person, rank, None, None, None)
        cut = cut_above(strongest_other, allowed)
        missed = (rank > 1) | (mated < cut)
        return Searches(probes.person, rank, missed, strongest_other >= cut, self.metric.in_own_units(cut))

    def as_strangers(self, probes: Faces) -> np.ndarray:
        """The best score that each probe would get if its own person were not enrolled."""
        return self._rank(probes)[1]

    def calibrate(self) -> Calibration:
        """From the gallery alone, so that no test image is used.

        Strangers' best scores thin out about exponentially. A softmax at the scale of that tail therefore weighs
        candidates by how unlikely their scores are to be a stranger's.
        """
        sample = self.faces.take(np.random.default_rng(0).permutation(len(self.faces))[:MOST_CALIBRATION_FACES])
        best = self.as_strangers(sample)
        tail_start = np.quantile(best, 1 - TAIL_SHARE)
        temperature = max(1e-3, float((best[best >= tail_start] - tail_start).mean()))
        return Calibration(temperature, Strangers(best, sample.person))

    def _rank(self, probes: Faces) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each probe's score for its own person and for the best other, and its own person's rank."""
        mated, strongest_other = np.empty((2, len(probes)), dtype=np.float32)
        rank = np.ones(len(probes), dtype=int)
        for rows in self.batches(len(probes)):
            scores = self.scores(probes.vectors[rows])
            own = np.arange(len(rows)), np.searchsorted(self.people, probes.person[rows])
            mated[rows] = scores[own]
            scores[own] = -np.inf
            strongest_other[rows] = scores.max(axis=1)
            beaten = strongest_other[rows] >= mated[rows]  # A tie counts against the recognizer.
            rank[rows[beaten]] += (scores[beaten] >= mated[rows[beaten], None]).sum(axis=1)
        return mated, strongest_other, rank
