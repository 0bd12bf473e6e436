"""Find a head by its warm outline, and tell a thermal image from a photograph."""

import math

import cv2
import numpy as np

from faceparity.faces.detection import Face, prominence
from faceparity.faces.head import Pose
from faceparity.faces.images import resize

WORKING_SIDE = 200
MIN_CONTRAST = 25  # grey levels between the head and the room
MIN_HEAD_PIXELS = 12
MIN_ROOM_SHARE = 0.3
MIN_SOLIDITY = 0.6  # of the head's box that its outline fills
# A head with its hair, in eye distances
HEAD_WIDTH, HEAD_LENGTH, CROWN_TO_NOSE = 2.8, 3.3, 2.5
HEAD_ROWS = 0.9  # By this many widths below the crown a head has been at its widest, and no shoulder has begun.
YAW_BY_OFFSET, MOST_YAW = 5.0, 1.2

MOST_GREY_CHROMA, LEAST_PALETTE_CHROMA = 6, 150
MOST_PALETTE_SPREAD = 25  # of the colours that share a brightness


def warm_heads(pixels: np.ndarray) -> list[Face]:
    """The top of each large shape that is warmer than the room, the most prominent first."""
    height, width = pixels.shape[:2]
    zoom = WORKING_SIDE / max(height, width)
    small = resize(pixels, max(1, round(width * zoom)), max(1, round(height * zoom)))
    warmth = cv2.medianBlur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), 3)
    _, is_warm = cv2.threshold(warmth, 0, 1, cv2.THRESH_OTSU)
    if not 0 < is_warm.mean() < 1 - MIN_ROOM_SHARE:
        return []
    if np.median(warmth[is_warm == 1]) - np.median(warmth[is_warm == 0]) < MIN_CONTRAST:
        return []

    faces = []
    closed = cv2.morphologyEx(is_warm, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    for outline in cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        body = cv2.drawContours(np.zeros_like(is_warm), [outline], 0, 1, cv2.FILLED) == 1
        if pose := _head_on(body, warmth):
            pose = pose._replace(x=pose.x / zoom, y=pose.y / zoom, scale=pose.scale / zoom)
            faces.append(Face.posed(pose.box, pose))
    return sorted((face for face in faces if face.box.fits(pixels)), key=lambda face: -prominence(face.box, pixels))


def _head_on(body: np.ndarray, warmth: np.ndarray) -> Pose | None:
    """`body` is one shape's mask, [height, width] as `warmth` is."""
    crown = int(body.any(axis=1).argmax())
    widest_so_far = np.maximum.accumulate(body[crown:].sum(axis=1))
    is_past = (np.arange(len(widest_so_far)) >= HEAD_ROWS * widest_so_far) & (widest_so_far >= MIN_HEAD_PIXELS)
    if not is_past.any():
        return None
    rows = int(is_past.argmax())
    span = int(widest_so_far[rows])
    skull = body[crown : crown + rows]
    if skull.sum() < MIN_SOLIDITY * rows * span or span == body.shape[1]:
        return None
    middle = float(np.nonzero(skull)[1].mean()) + 0.5

    # The forehead and the corners of the eyes are warmest, and lie to the side that the head is turned to.
    skull_warmth = warmth[crown : crown + rows]
    is_warmest = skull & (skull_warmth >= np.percentile(skull_warmth[skull], 80))
    offset = (np.nonzero(is_warmest)[1].mean() + 0.5 - middle) / span
    yaw = float(np.clip(YAW_BY_OFFSET * offset, -MOST_YAW, MOST_YAW))
    scale = span / math.hypot(HEAD_WIDTH * math.cos(yaw), HEAD_LENGTH * math.sin(yaw))
    return Pose(middle + HEAD_LENGTH / 2 * scale * math.sin(yaw), crown + CROWN_TO_NOSE * scale, scale, yaw)


def is_grey(pixels: np.ndarray) -> bool:
    return bool(np.percentile(np.ptp(_sample(pixels), axis=1), 95) <= MOST_GREY_CHROMA)


def is_false_colour(pixels: np.ndarray) -> bool:
    """Whether it is vivid, and yet its brightness decides each pixel's colour, as under a thermal palette."""
    colours = _sample(pixels)
    if np.percentile(np.ptp(colours, axis=1), 90) < LEAST_PALETTE_CHROMA:
        return False
    shades = cv2.cvtColor(colours[None], cv2.COLOR_RGB2GRAY)[0] // 4
    counts = np.maximum(np.bincount(shades), 1)
    usual = np.column_stack([np.bincount(shades, channel) / counts for channel in colours.T])  # [shades, 3]
    return bool(np.percentile(np.linalg.norm(colours - usual[shades], axis=1), 90) < MOST_PALETTE_SPREAD)


def _sample(pixels: np.ndarray) -> np.ndarray:
    """[pixels, 3], from an even grid."""
    step = max(1, max(pixels.shape[:2]) // 100)
    return np.ascontiguousarray(pixels[::step, ::step].reshape(-1, 3))
