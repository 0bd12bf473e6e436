"""Tell an image that is nothing like the faces of a model's study. A classifier would name it with full confidence."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from faceparity.faces.images import resize

GUARD = "guard.safetensors"
GRID, LAYOUT = 32, 8  # pixels a side for texture, and for the layout of colours
USUAL = 0.99  # of the study's own images, which the limits are set well outside of
DETAIL_SHARE, SMOOTHNESS_MARGIN, DISTANCE_MARGIN = 0.4, 0.3, 1.3
SHRINKAGE = 0.03
ROWS_AT_ONCE = 4096


def textures(faces: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """[faces, 2]: detail, which a blank or a ramp lacks, and likeness of neighbouring pixels, which noise lacks."""
    thinned, rows = _thinned(faces), np.arange(len(faces)) if rows is None else rows
    measured = np.empty((len(rows), 2), dtype=np.float32)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        grey = thinned[rows[start : start + ROWS_AT_ONCE]] @ np.full(3, 1 / 3, np.float32)  # [faces, down, across]
        grey -= grey.mean(axis=(1, 2), keepdims=True)
        variance = np.square(grey).mean(axis=(1, 2))
        along_rows = (grey[:, :, 1:] * grey[:, :, :-1]).mean(axis=(1, 2))
        along_columns = (grey[:, 1:] * grey[:, :-1]).mean(axis=(1, 2))
        smoothness = np.minimum(along_rows, along_columns) / np.maximum(variance, 1e-6)
        detail = np.minimum(*(np.diff(grey, axis=axis).std(axis=(1, 2)) for axis in (1, 2)))
        measured[start : start + ROWS_AT_ONCE] = np.column_stack([detail, smoothness])
    return measured


def appearances(features: np.ndarray, faces: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """[faces, numbers]: a network's features, which pool away where things are, and the coarse layout of colours."""
    thinned, rows = _thinned(faces), np.arange(len(faces)) if rows is None else rows
    layouts = [resize(np.ascontiguousarray(thinned[row]), LAYOUT, LAYOUT).ravel() for row in rows]
    return np.hstack([features, layouts], dtype=np.float32)


def _thinned(faces: np.ndarray) -> np.ndarray:
    step = max(1, faces.shape[1] // GRID)
    return faces[:, ::step, ::step]


@dataclass(frozen=True)
class Guard:
    least_texture: np.ndarray  # [2]
    # For a closed set: its study's appearances lie within a Mahalanobis distance of 1 from their mean.
    mean: np.ndarray | None = None  # [numbers]
    whitening: np.ndarray | None = None  # [numbers, numbers]

    @classmethod
    def fit(cls, texture: np.ndarray, appearance: np.ndarray | None = None) -> "Guard":
        """From images of the study's people. Who is in each does not matter."""
        detail, smoothness = np.quantile(texture, 1 - USUAL, axis=0)
        least = np.array([DETAIL_SHARE * detail, smoothness - SMOOTHNESS_MARGIN], dtype=np.float32)
        if appearance is None:
            return cls(least)
        # One half gives the shape and the other the size, as images lie closer to a shape that was fitted to them.
        sample = appearance[np.random.default_rng(0).permutation(len(appearance))].astype(float)
        shaping, sizing = sample[::2], sample[1::2]
        mean, spread = shaping.mean(axis=0), shaping.std(axis=0)
        spread += 0.05 * spread.mean() + 1e-6  # Some features never fire.
        scaled = (shaping - mean) / spread
        covariance = (1 - SHRINKAGE) * scaled.T @ scaled / len(scaled) + SHRINKAGE * np.eye(len(mean))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T / spread[:, None]
        usual = np.quantile(np.linalg.norm((sizing - mean) @ whitening, axis=1), USUAL)
        whitening /= DISTANCE_MARGIN * max(usual, 1e-6)
        return cls(least, mean.astype(np.float32), np.ascontiguousarray(whitening, dtype=np.float32))

    def is_textured(self, texture: np.ndarray) -> np.ndarray:
        return np.all(texture >= self.least_texture, axis=1)

    def is_near(self, appearance: np.ndarray) -> np.ndarray:
        if self.whitening is None:
            return np.ones(len(appearance), dtype=bool)
        return np.linalg.norm((appearance - self.mean) @ self.whitening, axis=1) <= 1

    @classmethod
    def read(cls, folder: Path) -> "Guard":
        """A model of format 1 has none, and so refuses only an image with no detail at all."""
        if not (folder / GUARD).exists():
            return cls(np.array([1, -1], dtype=np.float32))
        return cls(**load_file(folder / GUARD))

    def write(self, folder: Path) -> None:
        (folder / GUARD).write_bytes(save({name: array for name, array in vars(self).items() if array is not None}))
