"""Cut a face out of its photograph the way that a recognizer's training did."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from faceparity.faces import dlib_detector
from faceparity.faces.detection import Face
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, crop_window, cut

Alignment = Literal["arcface", "dlib", "crop"]
# Where ArcFace, SFace and most recognizers since have the five landmarks, in 112 × 112 pixels
ARCFACE_POINTS = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)
ARCFACE_SIZE = 112
DLIB_SIZE, DLIB_PADDING = 150, 0.25
EYE_HALF_WIDTH = 0.2  # of the distance between the eyes
# Where `crop_window` puts a frontal face, as a share of the crop. It stands in for landmarks in ready-made crops.
FACE_IN_CROP = 0.9


@dataclass(frozen=True)
class Framing:
    alignment: Alignment
    size: int


class Aligned(NamedTuple):
    pixels: np.ndarray  # [size, size, 3]
    pose: Pose  # in those pixels


def align(pixels: np.ndarray, face: Face | None, framing: Framing, thermal: bool = False) -> Aligned:
    """Without a face, the image is taken to be framed already."""
    size = framing.size
    if face is None:
        centred = Box.square(size / 2, size / 2, size * FACE_IN_CROP)
        return Aligned(cut(pixels, crop_window(pixels, None), size), Pose.from_box(centred))
    if framing.alignment == "crop":
        window = crop_window(pixels, face.pose.box)
        return Aligned(cut(pixels, window, size), face.pose.within(window, size))
    if framing.alignment == "dlib":
        return _dlib_chip(pixels, face, size, thermal)
    turn, shift = _similarity(face.landmarks, ARCFACE_POINTS * size / ARCFACE_SIZE)
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return Aligned(cv2.warpAffine(pixels, matrix, (size, size)), face.pose.moved(turn, shift))


def _similarity(points: np.ndarray, targets: np.ndarray) -> tuple[complex, complex]:
    """The turn and shift that take points closest to their targets, as the map z → turn × z + shift."""
    source, target = points @ (1, 1j), targets @ (1, 1j)
    centred = source - source.mean()
    turn = np.vdot(centred, target) / max(np.vdot(centred, centred).real, 1e-9)
    return turn, target.mean() - turn * source.mean()


def _dlib_chip(pixels: np.ndarray, face: Face, size: int, thermal: bool) -> Aligned:
    """dlib's recognizer learnt from dlib's own landmarks. They fail in thermal, where the known ones stand in."""
    import dlib

    pixels = np.ascontiguousarray(pixels)
    if thermal:
        left, right = face.landmarks[:2]
        reach = EYE_HALF_WIDTH * (right - left)
        points = [right + reach, right - reach, left - reach, left + reach, (face.pose.x, face.pose.y)]
        corners = dlib.points([dlib.point(round(x), round(y)) for x, y in points])
        shape = dlib.full_object_detection(dlib.rectangle(*map(round, face.box)), corners)
    else:
        # The landmark model learnt on square boxes, and a profile's from YuNet is narrow.
        shape = dlib_detector.five_points(pixels, face.box.squared())
    chip = dlib.get_face_chip_details(shape, size, DLIB_PADDING)
    middle = complex(chip.rect.left() + chip.rect.right(), chip.rect.top() + chip.rect.bottom()) / 2
    turn = size / chip.rect.width() * np.exp(-1j * chip.angle)
    pose = face.pose.moved(turn, complex(size, size) / 2 - turn * middle)
    return Aligned(dlib.get_face_chip(pixels, shape, size, DLIB_PADDING), pose)
