"""Score faces against enrolled people. A person scores as their most alike image."""

import numpy as np

from faceparity.matching.vectors import Faces, Metric

SCORES_AT_ONCE = 2**24


class Enrolled:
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
