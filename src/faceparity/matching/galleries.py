"""1:N search. A person scores as their most alike image in the gallery."""

from typing import NamedTuple

import numpy as np

from faceparity.fairness.evidence import BestScores
from faceparity.fairness.measures.search import Searches
from faceparity.matching.thresholds import allowed_errors, cut_above
from faceparity.matching.vectors import Faces, Metric

SCORES_AT_ONCE = 2**24
# The share of the gallery's own faces that get a name when their person is left out of it
STRANGERS_NAMED = 0.01
TAIL_SHARE = 0.1
MOST_CALIBRATION_FACES = 5000


class Calibration(NamedTuple):
    temperature: float
    threshold: float  # as a score


class Gallery:
    def __init__(self, faces: Faces, metric: Metric) -> None:
        self.faces, self.metric = faces.take(np.argsort(faces.person, kind="stable")), metric
        self.references = metric.references(self.faces.vectors)
        self.people, self.starts = np.unique(self.faces.person, return_index=True)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """[probes, enrolled people]"""
        by_image = self.metric.probes(vectors) @ self.references.T
        one_each = len(self.people) == len(self.references)
        return by_image if one_each else np.maximum.reduceat(by_image, self.starts, axis=1)

    def batches(self, probes: int) -> list[np.ndarray]:
        """Rows of probes, as many at a time as keeps their scores small."""
        return np.array_split(np.arange(probes), 1 + probes * len(self.references) // SCORES_AT_ONCE)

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

    def calibrate(self) -> Calibration:
        """From the gallery alone, so that no test image is used.

        Strangers' best scores thin out about exponentially. A softmax at the scale of that tail therefore weighs
        candidates by how unlikely their scores are to be a stranger's.
        """
        sample = np.random.default_rng(0).permutation(len(self.faces))[:MOST_CALIBRATION_FACES]
        _, strangers, _ = self._rank(self.faces.take(sample))
        tail_start = np.quantile(strangers, 1 - TAIL_SHARE)
        temperature = max(1e-3, float((strangers[strangers >= tail_start] - tail_start).mean()))
        return Calibration(temperature, cut_above(strangers, int(STRANGERS_NAMED * len(strangers))))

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
