"""Find the face in a visual image, with dlib's public-domain (CC0) detectors and five-point landmarks."""

import math
from functools import cache
from importlib.metadata import distribution
from typing import Any

import cv2
import dlib
import numpy as np

from faceparity.faces.head import Pose
from faceparity.faces.images import Box, crop_window, cut, resize

# The detectors miss faces under about 80 pixels, so larger copies follow when a small one shows none.
FAST_SIDES = (240, 480)
THOROUGH_SIDES = (216, 320, 480)
MIN_FAST_SCORE = 0.3
PROFILE_YAW = 1.4
PROFILE_OFFSET = 0.14
MAX_FAST_ROLL = 0.3  # Landmarks that lean more are usually a profile that was taken for a frontal face.
BACKDROP_SPREAD = 22
CHROMA_FIRST = np.array([0.5, 2, 2])  # Pale skin is as light as a wall, but not as grey.


@cache
def _fast_detector() -> Any:
    return dlib.get_frontal_face_detector()


@cache
def _model(kind: type, name: str) -> Any:
    # Importing the package itself needs pkg_resources, which setuptools no longer ships.
    return kind(str(distribution("face_recognition_models").locate_file(f"face_recognition_models/models/{name}")))


def find_face(pixels: np.ndarray) -> Pose | None:
    """The pose of the largest face. A fast detector takes frontal faces, and a slow one profiles and masks."""
    fast = _fast_pose(pixels, FAST_SIDES[0])
    if fast and abs(fast.roll) < MAX_FAST_ROLL:
        return fast
    for side in THOROUGH_SIDES:
        small, zoom = _scaled(pixels, side)
        found = _model(dlib.cnn_face_detection_model_v1, "mmod_human_face_detector.dat")(small, 0)
        if box := _largest([face.rect for face in found], zoom):
            return _profile(pixels, box) or pose_in(pixels, box)
        if side == THOROUGH_SIDES[0] and (fast := fast or _fast_pose(pixels, FAST_SIDES[1])):
            return fast
    return None


def find_face_in_crop(pixels: np.ndarray) -> Pose | None:
    """As `find_face`, with the border that the detectors need round a face that fills its image."""
    border = max(pixels.shape[:2]) // 3
    pose = find_face(np.pad(pixels, ((border, border), (border, border), (0, 0)), mode="edge"))
    return pose._replace(x=pose.x - border, y=pose.y - border) if pose else None


def pose_in(pixels: np.ndarray, box: Box) -> Pose:
    """Fit landmarks to the face in a box."""
    landmarks = _model(dlib.shape_predictor, "shape_predictor_5_face_landmarks.dat")
    shape = landmarks(np.ascontiguousarray(pixels), dlib.rectangle(*map(round, box)))
    points = np.array([(point.x, point.y) for point in shape.parts()], dtype=float)
    return Pose.from_landmarks(np.array([points[:2].mean(axis=0), points[2:4].mean(axis=0), points[4]]))


def _scaled(pixels: np.ndarray, side: int) -> tuple[np.ndarray, float]:
    height, width = pixels.shape[:2]
    zoom = min(side / min(height, width), 3 * side / max(height, width))
    return resize(pixels, max(round(width * zoom), 80), max(round(height * zoom), 80)), zoom


def _fast_pose(pixels: np.ndarray, side: int) -> Pose | None:
    small, zoom = _scaled(pixels, side)
    box = _largest(_fast_detector().run(small, 0, MIN_FAST_SCORE)[0], zoom)
    return pose_in(pixels, box) if box else None


def _largest(rectangles: Any, zoom: float) -> Box | None:
    if not rectangles:
        return None
    best = max(rectangles, key=lambda rectangle: rectangle.area())
    return Box(best.left() / zoom, best.top() / zoom, best.right() / zoom, best.bottom() / zoom)


def _profile(pixels: np.ndarray, box: Box) -> Pose | None:
    """Read a side view, where landmarks fail, from the head's outline against a plain backdrop."""
    size = 96
    window = crop_window(pixels, Box.square(*box.centre, 2 * box.side))
    view = cv2.cvtColor(cut(pixels, window, size), cv2.COLOR_RGB2LAB) * CHROMA_FIRST
    border = np.concatenate([view[: size // 2, 0], view[: size // 2, -1], view[0]])
    backdrop = np.median(border, axis=0)
    unit = box.side * size / window.side
    rows = slice(round(size / 2 - 0.15 * unit), round(size / 2 + 0.25 * unit))
    head = np.linalg.norm(view[rows] - backdrop, axis=-1) > BACKDROP_SPREAD
    if not head.any() or np.median(np.linalg.norm(border - backdrop, axis=-1)) > BACKDROP_SPREAD / 2:
        return None
    offset = (np.nonzero(head)[1].mean() + 0.5 - size / 2) / unit
    if abs(offset) < PROFILE_OFFSET:
        return None
    facing = -math.copysign(1, offset)
    # The tip of the nose is the part of the outline that reaches furthest forward.
    forward = facing * (np.arange(size) + 0.5 - size / 2) / unit
    reach = np.where(head & (forward < 0.7), forward, 0.2).max(axis=1)
    tip_row = rows.start + np.flatnonzero(reach == reach.max())[0]
    x, y = box.centre
    scale = box.side / 2.75
    tip_x, tip_y = x + facing * reach.max() * box.side, y + (tip_row + 0.5 - size / 2) / unit * box.side
    return Pose(float(tip_x - facing * 0.26 * scale), float(tip_y + 0.2 * scale), scale, facing * PROFILE_YAW)
