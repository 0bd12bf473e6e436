"""dlib's public-domain (CC0) detectors and five-point landmarks."""

import math
from functools import cache
from typing import Any

import cv2
import dlib
import numpy as np

from faceparity.faces.detection import OFF_CENTRE, Face, distance_from_middle, prominence
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, crop_window, cut, resize
from faceparity.weights import installed_dlib_model

# The shorter side of each copy that is searched. The detectors miss faces under about 80 pixels.
FAST_SIDES = (240, 480, 1200, 3000)
THOROUGH_SIDES = (216, 320, 480)
MOST_ENLARGEMENT = 2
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
    return kind(installed_dlib_model(name))


class DlibDetector:
    """A fast detector takes frontal faces, and a slow one profiles and masks."""

    reads_thermal = False

    def find(self, pixels: np.ndarray) -> list[Face]:
        fast = _fast_faces(pixels, FAST_SIDES[0])
        is_upright = fast and abs(fast[0].pose.roll) < MAX_FAST_ROLL
        if is_upright and distance_from_middle(fast[0].box, pixels) <= OFF_CENTRE:
            return fast
        if is_upright:  # It may be a bystander's, beside a face that is turned away or small.
            return _together(
                pixels, fast, _fast_faces(pixels, FAST_SIDES[1]), _thorough_faces(pixels, THOROUGH_SIDES[0])
            )
        faces = _thorough_faces(pixels, THOROUGH_SIDES[0]) or fast or _fast_faces(pixels, FAST_SIDES[1])
        for side in THOROUGH_SIDES[1:]:
            faces = faces or _thorough_faces(pixels, side)
        for side in FAST_SIDES[2:]:
            if side <= MOST_ENLARGEMENT * min(pixels.shape[:2]):
                faces = faces or _fast_faces(pixels, side)
        return faces


def five_points(pixels: np.ndarray, box: Box) -> Any:
    """dlib's landmarks: each eye's two corners, and the base of the nose."""
    predictor = _model(dlib.shape_predictor, "shape_predictor_5_face_landmarks.dat")
    return predictor(np.ascontiguousarray(pixels), dlib.rectangle(*map(round, box)))


def face_in(pixels: np.ndarray, box: Box, score: float = 1.0) -> Face:
    """Fit landmarks to the face in a box."""
    points = np.array([(point.x, point.y) for point in five_points(pixels, box).parts()], dtype=float)
    eyes = np.array([points[:2].mean(axis=0), points[2:4].mean(axis=0)])
    return Face.posed(box, Pose.from_landmarks(np.vstack([eyes, points[4]])), eyes, score)


def _scaled(pixels: np.ndarray, side: int) -> tuple[np.ndarray, float]:
    height, width = pixels.shape[:2]
    zoom = min(side / min(height, width), 3 * side / max(height, width))
    return resize(pixels, max(round(width * zoom), 80), max(round(height * zoom), 80)), zoom


def _box(rectangle: Any, zoom: float) -> Box:
    return Box(rectangle.left() / zoom, rectangle.top() / zoom, rectangle.right() / zoom, rectangle.bottom() / zoom)


def _fast_faces(pixels: np.ndarray, side: int) -> list[Face]:
    small, zoom = _scaled(pixels, side)
    rectangles, scores, _ = _fast_detector().run(small, 0, MIN_FAST_SCORE)
    return _together(
        pixels, [face_in(pixels, _box(found, zoom), score) for found, score in zip(rectangles, scores, strict=True)]
    )


def _thorough_faces(pixels: np.ndarray, side: int) -> list[Face]:
    small, zoom = _scaled(pixels, side)
    faces = []
    for found in _model(dlib.cnn_face_detection_model_v1, "mmod_human_face_detector.dat")(small, 0):
        box = _box(found.rect, zoom)
        profile = _profile(pixels, box)
        faces.append(
            Face.posed(box, profile, score=found.confidence) if profile else face_in(pixels, box, found.confidence)
        )
    return _together(pixels, faces)


def _together(pixels: np.ndarray, *searches: list[Face]) -> list[Face]:
    """Each face once, as the first search to find it saw it, and the most prominent first."""
    faces: list[Face] = []
    for search in searches:
        faces += [face for face in search if not any(known.box.holds(*face.box.centre) for known in faces)]
    return sorted(faces, key=lambda face: -prominence(face.box, pixels))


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
