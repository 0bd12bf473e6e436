"""A simple head in three dimensions, which places masks on real faces and shapes the rendered ones.

Lengths are in eye distances, with y pointing down from the base of the nose. Each horizontal slice is an ellipse,
so the point of the surface behind each pixel has a closed form.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from faceparity.faces.images import Box

NOSE_DEPTH = 1.5  # from the axis that the head turns on to the base of the nose
EYE_HEIGHT = 0.7
EYE_SETBACK = 0.42
CHIN = 1.1
FACE_BOX_SIDE = 3.0
# The five landmarks as across, down and forward from the base of the nose, about as on the London set's views
LANDMARKS = np.array(
    [(-0.53, -0.76, -0.23), (0.53, -0.76, -0.23), (0, -0.18, 0.24), (-0.44, 0.32, -0.2), (0.44, 0.32, -0.2)]
)
EYES_TO_MOUTH = 1.08


class Pose(NamedTuple):
    """Where a head is: the base of its nose in pixels, pixels to an eye distance, and angles in radians."""

    x: float
    y: float
    scale: float
    yaw: float = 0.0
    roll: float = 0.0
    chin: float = CHIN

    @classmethod
    def from_landmarks(cls, points: np.ndarray) -> "Pose":
        """Fit two eye centres, the base of the nose and, if there is a fourth point, the chin."""
        left, right = sorted(points[:2], key=lambda eye: eye[0])
        span = max(math.dist(left, right), 1.0)
        roll = math.atan2(right[1] - left[1], right[0] - left[0])
        across, down = np.array([[math.cos(roll), math.sin(roll)], [-math.sin(roll), math.cos(roll)]])
        nose = points[2] - (left + right) / 2
        yaw = float(np.clip(math.atan2(nose @ across, EYE_SETBACK * span), -1.1, 1.1))
        # Turning spoils the first estimate of size and nodding the second.
        scale = 0.6 * span / math.cos(yaw) + 0.4 * max(nose @ down, 0) / EYE_HEIGHT
        chin = np.clip((points[3] - points[2]) @ down / scale, 0.7, 1.6) if len(points) > 3 else CHIN
        return cls(*map(float, (*points[2], scale, yaw, roll, chin)))

    @classmethod
    def from_five_landmarks(cls, points: np.ndarray) -> "Pose":
        """Fit the eyes, the nose's tip and the mouth's corners. The line from eyes to mouth holds in profile too."""
        left_eye, right_eye, tip, left_corner, right_corner = points @ (1, 1j)
        eyes, mouth = (left_eye + right_eye) / 2, (left_corner + right_corner) / 2
        length = max(abs(mouth - eyes), 1.0)
        # The direction of the face's own x axis. Eyes that are far apart tell it better than the mouth does.
        across = (mouth - eyes) / 1j + 2 * (right_eye - left_eye) * min(1, abs(right_eye - left_eye) / length) ** 2
        roll = cmath.phase(across)
        tip, span = ((point * cmath.rect(1, -roll)).real for point in (tip - (eyes + mouth) / 2, right_eye - left_eye))
        yaw = float(np.clip(math.atan2(2 * tip, abs(span)), -1.4, 1.4))
        centred = cls(0, 0, length / EYES_TO_MOUTH, yaw, roll)
        x, y = (points - centred.landmarks()).mean(axis=0)
        return centred._replace(x=float(x), y=float(y))

    @classmethod
    def from_box(cls, box: Box) -> "Pose":
        """Assume a frontal face that fills the box from forehead to chin."""
        x, y = box.centre
        scale = box.side / FACE_BOX_SIDE
        return cls(x, y + 0.35 * scale, scale)

    @property
    def box(self) -> Box:
        behind_nose = 0.9 * math.sin(self.yaw) * self.scale
        return Box.square(self.x - behind_nose, self.y - 0.35 * self.scale, FACE_BOX_SIDE * self.scale)

    def within(self, window: Box, size: int) -> "Pose":
        """The same pose after `window` is scaled to size × size."""
        wide, tall = size / (window.x1 - window.x0), size / (window.y1 - window.y0)
        return self._replace(
            x=(self.x - window.x0) * wide, y=(self.y - window.y0) * tall, scale=self.scale * math.sqrt(wide * tall)
        )

    def out_of(self, window: Box, size: int) -> "Pose":
        """The reverse of `within`."""
        wide, tall = (window.x1 - window.x0) / size, (window.y1 - window.y0) / size
        return self._replace(
            x=self.x * wide + window.x0, y=self.y * tall + window.y0, scale=self.scale * math.sqrt(wide * tall)
        )

    def moved(self, turn: complex, shift: complex) -> "Pose":
        """The same pose after each point z of the image goes to turn × z + shift."""
        nose = turn * complex(self.x, self.y) + shift
        return self._replace(x=nose.real, y=nose.imag, scale=self.scale * abs(turn), roll=self.roll + cmath.phase(turn))

    def landmarks(self) -> np.ndarray:
        """[5, 2]: where an average head in this pose has its five landmarks."""
        across, down, forward = LANDMARKS.T
        flat = across * math.cos(self.yaw) + forward * math.sin(self.yaw) + 1j * down
        points = cmath.rect(self.scale, self.roll) * flat + complex(self.x, self.y)
        return np.column_stack([points.real, points.imag])

    def grid(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel of a square image: its distance across from the head's axis, and down from the nose."""
        steps = np.arange(size, dtype=np.float32) + 0.5
        dx, dy = (steps[None, :] - self.x) / self.scale, (steps[:, None] - self.y) / self.scale
        cos, sin = math.cos(self.roll), math.sin(self.roll)
        return cos * dx + sin * dy + NOSE_DEPTH * math.sin(self.yaw), cos * dy - sin * dx


def curve(at: np.ndarray, knots: tuple[float, ...], values: tuple[float, ...]) -> np.ndarray:
    return np.interp(at, knots, values).astype(np.float32)


def surface(across: np.ndarray, width: np.ndarray, depth: np.ndarray, yaw: float) -> tuple[np.ndarray, np.ndarray]:
    """Look at elliptical slices with these half-axes.

    Returns the angle round the head (0 at the nose) of the point that each pixel shows, and how far out the pixel
    lies, from -1 to 1 between the outlines.
    """
    wide, deep = width * math.cos(yaw), depth * math.sin(yaw)
    outward = across / np.maximum(np.sqrt(wide * wide + deep * deep), 1e-3)
    return np.arcsin(np.clip(outward, -1, 1)) - np.arctan2(deep, wide), outward


def soft(margin: np.ndarray, blur: float) -> np.ndarray:
    """Coverage that rises from 0 to 1 as `margin` passes zero, for edges without jaggies."""
    return np.clip(margin / blur + 0.5, 0, 1)
