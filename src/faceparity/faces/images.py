"""Turn an image file into RGB pixels, and pixels into the square that a network sees."""

import io
import math
import warnings
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from faceparity.errors import InputError

SUFFIXES: tuple[str, ...] = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp", ".gif")
SUFFIXES += (".heic", ".heif", ".avif", ".jp2", ".j2k", ".jpx")
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP", "GIF", "AVIF", "HEIF", "JPEG2000")
MAX_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 256 * 2**20
CROP_MARGIN = 1.3

register_heif_opener(thumbnails=False)


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def side(self) -> float:
        return max(self.x1 - self.x0, self.y1 - self.y0)

    @classmethod
    def square(cls, x: float, y: float, side: float) -> "Box":
        return cls(x - side / 2, y - side / 2, x + side / 2, y + side / 2)

    def squared(self) -> "Box":
        """The square of the same area."""
        return self.square(*self.centre, math.sqrt((self.x1 - self.x0) * (self.y1 - self.y0)))

    def holds(self, x: float, y: float) -> bool:
        return self.x0 <= x <= self.x1 and self.y0 <= y <= self.y1

    def fits(self, pixels: np.ndarray) -> bool:
        """Whether this could be a face in the image. It may hang over an edge, as detectors' boxes do."""
        height, width = pixels.shape[:2]
        x, y = self.centre
        sized = min(self.x1 - self.x0, self.y1 - self.y0) >= 4 and self.side <= 2 * max(height, width)
        return sized and 0 <= x <= width and 0 <= y <= height


def as_text(points: np.ndarray) -> str:
    return " ".join(f"{value:.1f}" for value in np.ravel(points))


def as_points(text: str) -> np.ndarray:
    return np.array(text.split(), dtype=float).reshape(-1, 2)


def decode(content: bytes) -> np.ndarray:
    """Upright uint8 RGB pixels. Deeper images, such as 16-bit thermal, are stretched over their own range."""
    if not content:
        raise InputError("the file is empty")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return _rgb(image)
    except Image.DecompressionBombError:
        raise InputError(f"it has more than the limit of {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise InputError("it is not a PNG, JPEG, TIFF, BMP, PGM, WebP, GIF, HEIC, AVIF or JPEG 2000 image") from None
    except Exception as error:  # Pillow's decoders raise many types on damaged bytes.
        raise InputError(f"it is damaged ({error})") from None


def _rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return cv2.cvtColor(_stretched(np.array(image, dtype=np.float32)), cv2.COLOR_GRAY2RGB)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def _stretched(deep: np.ndarray) -> np.ndarray:
    """Spread the scene over 0 to 255. A median tells its range, which stuck pixels or rows lie far outside."""
    is_finite = np.isfinite(deep)
    deep[~is_finite] = deep[is_finite].min() if is_finite.any() else 0
    smooth = cv2.medianBlur(np.pad(deep, 2, mode="reflect"), 5)[2:-2, 2:-2]
    scene = smooth if min(deep.shape) > 5 and np.ptp(smooth) else deep
    low, span = scene.min(), np.ptp(scene) or 1
    is_stuck = ~is_finite | (deep < low - span / 2) | (deep > low + 1.5 * span)
    levels = (np.where(is_stuck, smooth, deep) - low) * (255 / span)
    return np.clip(np.rint(levels), 0, 255).astype(np.uint8)


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    shrinking = width < pixels.shape[1]
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def crop_window(pixels: np.ndarray, face: Box | None) -> Box:
    """The part of an image that a network sees: a square around the face, or all of it."""
    if face is None:
        return Box(0, 0, pixels.shape[1], pixels.shape[0])
    side = round(face.side * CROP_MARGIN)
    left, top = (round(middle - side / 2) for middle in face.centre)
    return Box(left, top, left + side, top + side)


def cut(pixels: np.ndarray, window: Box, size: int) -> np.ndarray:
    """Scale a window to size × size, repeating the image's edge where the window passes it."""
    x0, y0, x1, y1 = map(int, window)
    height, width = pixels.shape[:2]
    inside = pixels[max(y0, 0) : y1, max(x0, 0) : x1]
    borders = (max(overhang, 0) for overhang in (-y0, y1 - height, -x0, x1 - width))
    return resize(cv2.copyMakeBorder(inside, *borders, cv2.BORDER_REPLICATE), size, size)
