"""Draw a worn mask on a visual or thermal face."""

from typing import NamedTuple

import numpy as np

from faceparity.faces.head import CHIN, Pose, curve, soft, surface
from faceparity.faces.images import Box, resize

MIN_DRAWING_SIZE = 64
MAX_DRAWING_SIZE = 192
LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


class Style(NamedTuple):
    colours: tuple[tuple[int, int, int], ...]
    pleats: int
    peak: float  # how high it reaches up the nose
    bulge: float  # how far it stands off the mouth
    wrap: float  # angle round the head at which it ends


STYLES = {
    "surgical": Style(((140, 190, 226), (160, 205, 232), (150, 205, 195), (226, 232, 238)), 3, 0.45, 0.0, 1.25),
    "cloth": Style(((32, 32, 36), (44, 54, 96), (122, 42, 52), (112, 114, 118), (70, 96, 72)), 0, 0.46, -0.04, 1.35),
    "respirator": Style(((240, 238, 228), (236, 214, 130), (238, 168, 110)), 0, 0.5, 0.22, 1.1),
}


class Fabric(NamedTuple):
    cover: np.ndarray
    straps: np.ndarray
    light: np.ndarray
    breath: np.ndarray


def wear_mask(pixels: np.ndarray, pose: Pose, modality: str, style: str, rng: np.random.Generator) -> np.ndarray:
    """Return a square image with a mask on. Its fit, colour and breath come from `rng` alone."""
    size = len(pixels)
    drawn = int(np.clip(size, MIN_DRAWING_SIZE, MAX_DRAWING_SIZE))
    fabric = _fit(pose.within(Box(0, 0, size, size), drawn), drawn, STYLES[style], rng)
    cover = np.maximum(fabric.cover, fabric.straps)[..., None]
    if modality == "thermal":
        colour = _thermal_colour(pixels, resize(fabric.cover, size, size), fabric, rng)
    else:
        colour = _visual_colour(pixels, fabric, STYLES[style], rng)
    blended = pixels * (1 - resize(cover, size, size)[..., None]) + resize(colour * cover, size, size)
    return np.clip(blended + 0.5, 0, 255).astype(np.uint8)


def _fit(pose: Pose, size: int, style: Style, rng: np.random.Generator) -> Fabric:
    lift, spread, sag, phase = map(float, rng.uniform(-1, 1, 4))
    across, down = pose.grid(size)
    down = np.where(down > 0, down * (CHIN / pose.chin), down)
    heights = (-0.6, -0.15, 0.15, 0.45, 0.7, 0.9, 1.05, 1.16, 1.23, 1.26)
    width = curve(down, heights, (1.13, 1.11, 1.07, 0.99, 0.88, 0.74, 0.58, 0.4, 0.2, 0.02)) * (1 + 0.02 * spread)
    depth = curve(down, heights, (1.52, 1.84, 1.82, 1.75, 1.68, 1.6, 1.5, 1.36, 1.15, 0.9))
    depth += style.bulge * np.exp(-(((down - 0.3) / 0.45) ** 2))
    angle, outward = surface(across, width, depth, pose.yaw)
    side = np.abs(angle)

    top = -0.2 - 0.03 * lift - (style.peak - 0.2) * np.exp(-((side / 0.42) ** 2))
    # Seen from the front the jaw's outline ends the mask; from the side its lower hem shows.
    hem = 1.26 - abs(np.sin(pose.yaw)) ** 2 * 0.62 * np.clip(side / style.wrap, 0, 1.2) ** 2
    blur = 1.3 / pose.scale
    inside = np.minimum(np.minimum(down - top, hem - down), style.wrap - side)
    cover = soft(1 - np.abs(outward), blur) * soft(inside, blur)

    to_ear = (side - style.wrap) / (1.62 - style.wrap)
    strap_gap = np.minimum(np.abs(down - top - 0.03 + 0.3 * to_ear), np.abs(down - 0.62 + 0.55 * to_ear))
    straps = soft(0.96 - np.abs(outward), blur) * soft(0.022 - strap_gap, blur) * ((to_ear > 0) & (to_ear < 1))

    drop = (down - top) / (1.26 - top)
    light = (1 - 0.3 * np.minimum(outward**2, 1) ** 2) * (1.03 - 0.2 * np.clip(drop, 0, 1) ** 3)
    light *= 1 + 0.05 * np.exp(-((side / 0.2) ** 2) - ((down + 0.12) / 0.2) ** 2)
    light *= 1 + 0.07 * soft(0.07 - inside, blur) - 0.08 * np.exp(-(((inside - 0.08) / 0.02) ** 2))
    if style.pleats:
        # Pleats fan open over the mouth and gather towards the ears.
        fold = (drop - 0.45) * (1 + 0.45 * side**2) * (4.6 + 0.3 * sag) + 0.5 * side**2 + 0.15 * phase
        fold += style.pleats / 2
        crease = np.exp(-4 * (fold % 1)) * np.minimum(fold % 1 / (4 * blur), 1)
        light *= 1 - 0.36 * ((fold > 0) & (fold < style.pleats)) * crease
    else:
        light *= 1 - 0.12 * np.exp(-((side / 0.025) ** 2))
    breath = np.exp(-((angle / 0.42) ** 2) - ((down - 0.25) / 0.42) ** 2)
    return Fabric(cover, straps, light, breath)


def _visual_colour(pixels: np.ndarray, fabric: Fabric, style: Style, rng: np.random.Generator) -> np.ndarray:
    # The brightest pixels tell the scene's exposure. The skin's brightness would tell who is under the mask.
    exposure = float(np.clip(np.percentile(pixels[::4, ::4], 98) / 235, 0.5, 1.0))
    dye = (style.colours[rng.integers(len(style.colours))] + rng.normal(0, 4, 3)).astype(np.float32)
    return fabric.light[..., None] * dye * exposure


def _thermal_colour(pixels: np.ndarray, covered: np.ndarray, fabric: Fabric, rng: np.random.Generator) -> np.ndarray:
    """Colour the mask from the image's own palette, which brightens with temperature."""
    palette = pixels.reshape(-1, 3)[:: max(1, pixels.size // 12_000)].astype(np.float32)
    palette = palette[np.argsort(palette @ LUMA)]
    warmth = palette @ LUMA
    under_mask = pixels[covered > 0.5] @ LUMA
    room, skin = warmth[len(warmth) // 50], np.median(under_mask if len(under_mask) else warmth)
    exhaling = float(rng.uniform(-0.5, 1))
    share = (0.5 + 0.05 * float(rng.uniform(-1, 1)) + 0.33 * exhaling * fabric.breath) * fabric.light
    level = room + (skin - room) * np.clip(share, 0.05, 0.92)
    shades = np.stack([np.interp(np.arange(256), warmth, channel) for channel in palette.T], axis=-1)
    return shades.astype(np.float32)[level.astype(np.uint8)]
