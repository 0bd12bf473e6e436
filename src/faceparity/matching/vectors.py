"""Faces as vectors, and how alike two of them are."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Comparison = Literal["cosine", "euclidean"]


@dataclass(frozen=True)
class Faces:
    vectors: np.ndarray  # [faces, numbers] of float32
    person: np.ndarray  # [faces] of subject numbers
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # the number of each face's value

    def __len__(self) -> int:
        return len(self.person)

    def take(self, rows: np.ndarray) -> "Faces":
        if rows.dtype == bool and rows.all():
            return self
        return Faces(self.vectors[rows], self.person[rows], {name: each[rows] for name, each in self.columns.items()})


@dataclass(frozen=True)
class Metric:
    """Rewrites vectors so that a dot product is a score, in which higher is more alike.

    For Euclidean distance that score is the negated square of the distance.
    """

    name: Comparison = "cosine"

    @property
    def is_distance(self) -> bool:
        return self.name == "euclidean"

    def probes(self, vectors: np.ndarray) -> np.ndarray:
        squares = np.einsum("ij,ij->i", vectors, vectors)[:, None]
        if self.is_distance:
            return np.hstack([2 * vectors, -squares, -np.ones_like(squares)])
        return vectors / np.maximum(np.sqrt(squares), 1e-12)

    def references(self, vectors: np.ndarray) -> np.ndarray:
        if self.is_distance:
            squares = np.einsum("ij,ij->i", vectors, vectors)[:, None]
            return np.hstack([vectors, np.ones_like(squares), squares])
        return self.probes(vectors)

    def score_of(self, threshold: float) -> float:
        return -(threshold**2) if self.is_distance else threshold

    def in_own_units(self, score: float) -> float:
        return float(np.sqrt(max(0.0, -score))) if self.is_distance else score
