"""Render invented faces, in visual and thermal, for the demo."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from faceparity.faces.head import EYE_HEIGHT, Pose, curve, soft, surface

SKINS = np.array([(250, 218, 196), (226, 176, 140), (176, 122, 86), (96, 62, 44)], dtype=np.float32)
HAIRS = np.array([(22, 20, 20), (70, 46, 30), (140, 72, 36), (206, 172, 110), (176, 176, 178)], dtype=np.float32)


class Person(NamedTuple):
    """Traits from 0 to 1. They are drawn without regard to any demographic label."""

    skin: float
    flush: float
    hair: float
    hairline: float
    hair_length: float
    width: float
    jaw: float
    eye_gap: float
    brow: float
    nose: float
    lips: float
    beard: float
    glasses: float
    warmth: float
    cold_nose: float
    cold_cheeks: float
    hair_warmth: float


class Sitting(NamedTuple):
    """What changes between trials, from -1 to 1."""

    light: float
    light_side: float
    tint: float
    room: float
    clothes: float


def render(person: Person, sitting: Sitting, pose: Pose, size: int, smile: float) -> dict[str, np.ndarray]:
    """Paint a head layer by layer, each with a colour and a temperature."""
    across, down = pose.grid(size)
    blur = 1.2 / pose.scale
    heights = (-2.0, -1.9, -1.6, -1.1, -0.2, 0.4, 0.85, 1.08, 1.15)
    jaw = 0.85 + 0.25 * person.jaw
    width = curve(down, heights, (0, 0.45, 0.86, 1.08, 1.08, 0.95 * jaw, 0.66 * jaw, 0.3, 0))
    width *= 0.9 + 0.14 * person.width
    depth = curve(down, heights, (0, 0.6, 1.15, 1.45, 1.55, 1.52, 1.42, 1.2, 0.9))
    angle, outward = surface(across, width, depth, pose.yaw)
    side = np.abs(angle)
    head = soft(1 - np.abs(outward), blur) * (width > 0)

    def oval(x: float, y: float, wide: float, tall: float) -> np.ndarray:
        return head * soft(1 - np.hypot((side - x) / wide, (down - y) / tall), blur / min(wide, tall))

    def glow(x: float, y: float, wide: float, tall: float) -> np.ndarray:
        return head * np.exp(-(((side - x) / wide) ** 2) - ((down - y) / tall) ** 2)

    canvas = np.full((size, size, 4), (200, 202, 204, 0.1 + 0.02 * sitting.room), dtype=np.float32)

    def paint(cover: np.ndarray, colour: np.ndarray | tuple[float, ...], heat: float) -> None:
        canvas[:] += cover[..., None] * (np.array([*colour, heat], dtype=np.float32) - canvas)

    skin = _shade(SKINS, person.skin) + np.array([8, -8, -4]) * (2 * person.flush - 1)
    hair, hair_heat = _shade(HAIRS, person.hair), 0.3 + 0.35 * person.hair_warmth
    heat = 0.74 + 0.2 * person.warmth + 0.012 * sitting.room
    behind = across + 0.25 * np.sin(pose.yaw)
    mane = np.hypot(behind / 1.33, np.minimum(down + 0.9, 0) / 1.28)
    paint(soft(1 - mane, blur) * soft(-0.7 + 2.3 * person.hair_length - down, 3 * blur), hair * 0.85, hair_heat - 0.05)
    paint(soft(0.58 - np.abs(behind), blur) * (down > 0), skin * 0.72, heat)
    paint(soft(down - 1.35 - 0.15 * behind**2, blur), (80 + 25 * sitting.clothes, 86, 100), 0.45)
    paint(head, skin, heat)
    paint(0.7 * glow(0.62, 0.05, 0.3, 0.35), skin * (1, 0.9, 0.9), heat - 0.4 * person.cold_cheeks)
    paint(0.9 * glow(0, -0.18, 0.13 + 0.08 * person.nose, 0.24), skin * 1.06, heat - 0.5 * person.cold_nose)
    paint(0.6 * oval(0.09, -0.02, 0.07 + 0.06 * person.nose, 0.045), skin * 0.45, heat - 0.15)
    if person.beard > 0.75:
        paint(0.8 * head * soft(down - 0.17 + 0.2 * side**2, 0.2), hair, heat - 0.2)
    paint(oval(0, 0.42, 0.33 + 0.08 * smile, 0.07 + 0.07 * person.lips), skin * (0.82, 0.52, 0.54), heat + 0.06)
    paint(oval(0, 0.42, 0.29, 0.015 + 0.035 * smile), (60, 28, 30), 1)
    eye = 0.43 + 0.09 * person.eye_gap
    paint(0.6 * glow(eye - 0.2, -EYE_HEIGHT, 0.16, 0.16), skin * 0.8, 1)
    paint(oval(eye, -EYE_HEIGHT, 0.21, 0.09), (238, 236, 232), heat)
    paint(oval(eye, -EYE_HEIGHT, 0.09, 0.09), (40, 32, 28), heat - 0.12)
    paint(oval(eye + 0.03, -0.98, 0.28, 0.035 + 0.06 * person.brow), hair * 0.7, heat - 0.16)
    if person.glasses > 0.72:
        lens = oval(eye, -EYE_HEIGHT, 0.33, 0.2)
        paint(oval(eye, -EYE_HEIGHT, 0.41, 0.27) - lens, (30, 30, 34), 0.35)
        canvas[..., 3] += lens * (0.28 - canvas[..., 3])  # Glass is opaque and cold in thermal.
    hairline = -1.75 + 0.55 * person.hairline + 0.35 * side**4
    paint(head * soft(np.minimum(hairline, -0.4) - down, 2 * blur), hair, hair_heat)

    roundness = 1 - head * (0.22 * np.minimum(outward**2, 1) - 0.06 * sitting.light_side * np.clip(outward, -1, 1))
    light = (0.96 + 0.04 * sitting.light) * (1 + 0.012 * sitting.tint * np.array([1, 0, -1], dtype=np.float32))
    visual = canvas[..., :3] * roundness[..., None] * light
    thermal = _iron()[np.clip(canvas[..., 3] * roundness**0.4 * 255, 0, 255).astype(np.uint8)]
    return {"visual": np.clip(visual, 0, 255).astype(np.uint8), "thermal": thermal}


def _shade(palette: np.ndarray, position: float) -> np.ndarray:
    return np.array([np.interp(position, np.linspace(0, 1, len(palette)), channel) for channel in palette.T])


@cache
def _iron() -> np.ndarray:
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_INFERNO)[0, :, ::-1]
