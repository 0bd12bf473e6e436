"""What a detector finds, and which of several faces a picture is of."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from faceparity.faces.head import Pose
from faceparity.faces.images import Box

# A face this far from the middle, as a share of the image, counts as half its size.
OFF_CENTRE = 0.2


class Face(NamedTuple):
    box: Box  # as the detector drew it
    landmarks: np.ndarray  # [5, 2]: the eyes, the tip of the nose and the mouth's corners, each from the image's left
    pose: Pose
    score: float = 1.0

    @classmethod
    def posed(cls, box: Box, pose: Pose, eyes: np.ndarray | None = None, score: float = 1.0) -> "Face":
        """A face whose landmarks, or all but its eyes, follow from its pose."""
        landmarks = pose.landmarks()
        if eyes is not None:
            landmarks[:2] = eyes[np.argsort(eyes[:, 0])]
        return cls(box, landmarks, pose, score)

    @classmethod
    def from_numbers(cls, numbers: Sequence[float]) -> "Face":
        return cls(Box(*numbers[:4]), np.reshape(numbers[4:14], (5, 2)), Pose(*numbers[14:20]), numbers[20])

    def numbers(self) -> list[float]:
        return [*map(float, (*self.box, *self.landmarks.ravel(), *self.pose, self.score))]

    def shifted(self, x: float, y: float) -> "Face":
        box = Box(self.box.x0 + x, self.box.y0 + y, self.box.x1 + x, self.box.y1 + y)
        pose = self.pose._replace(x=self.pose.x + x, y=self.pose.y + y)
        return Face(box, self.landmarks + np.array([x, y]), pose, self.score)


class Detector(Protocol):
    reads_thermal: bool  # whether it finds enough thermal faces to be worth its time

    def find(self, pixels: np.ndarray) -> list[Face]:
        """The faces in an RGB image, with the one that the picture is of first."""


def distance_from_middle(box: Box, pixels: np.ndarray) -> float:
    height, width = pixels.shape[:2]
    return math.hypot(box.centre[0] / width - 0.5, box.centre[1] / height - 0.5)


def prominence(box: Box, pixels: np.ndarray) -> float:
    """People aim the camera at their subject, so a bystander at the edge can be larger and still not be it."""
    return box.side / (1 + (distance_from_middle(box, pixels) / OFF_CENTRE) ** 2)


def find_in_crop(detector: Detector, pixels: np.ndarray) -> list[Face]:
    """As `find`, with the border that detectors need round a face that fills its image."""
    border = max(pixels.shape[:2]) // 3
    padded = np.pad(pixels, ((border, border), (border, border), (0, 0)), mode="edge")
    return [face.shifted(-border, -border) for face in detector.find(padded)]
