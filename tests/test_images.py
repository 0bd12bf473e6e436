"""Images as people keep them."""

import numpy as np
import pytest
from helpers import encoded, noise
from PIL import Image

from faceparity import InputError
from faceparity.faces.images import Box, crop_window, cut, decode


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "PPM"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_lossless_formats_give_the_same_pixels(kind, mode):
    image = Image.fromarray(noise(0)).convert(mode)
    np.testing.assert_array_equal(decode(encoded(image, kind)), image.convert("RGB"))


def test_palette_and_transparency():
    palette = Image.fromarray(noise(0)).quantize(16)
    np.testing.assert_array_equal(decode(encoded(palette)), palette.convert("RGB"))
    pixels = np.array([[[200, 100, 50, 255], [200, 100, 50, 0]]], dtype=np.uint8)
    assert decode(encoded(pixels)).tolist() == [[[200, 100, 50], [0, 0, 0]]]


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_16_bit_thermal_keeps_its_contrast(kind):
    kelvin = np.array([[29_300, 29_700, 31_300]], dtype=np.uint16)
    assert decode(encoded(kelvin, kind))[0, :, 0].tolist() == [0, 51, 255]


def warm_scene():
    """Hundredths of a kelvin: a head of 34 °C in a room of 20."""
    down, across = np.mgrid[-1:1:120j, -1:1:160j]
    return (29_300 + 1400 * np.exp(-4 * (down**2 + across**2) ** 2)).astype(np.uint16)


@pytest.mark.parametrize("stuck", [np.s_[7, 9], np.s_[60:62, 80:82], np.s_[:, 100], np.s_[0]])
@pytest.mark.parametrize("value", [0, 65_535, np.nan])
def test_stuck_pixels_leave_the_same_picture(stuck, value):
    faulty = warm_scene().astype(np.float32 if np.isnan(value) else np.uint16)
    faulty[stuck] = value
    clean, found = (decode(encoded(pixels, "TIFF")).astype(int) for pixels in (warm_scene(), faulty))
    steepest_step = np.abs(np.diff(clean, axis=1)).max()  # A stuck pixel takes a neighbour's value.
    assert len(np.unique(clean)) > 250 and np.abs(found - clean).max() <= steepest_step < 10


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "GIF", "JPEG2000"])
def test_phone_and_archive_formats_are_read(kind):
    grey = decode(encoded(warm_scene(), "TIFF"))
    assert np.abs(decode(encoded(grey, kind)).astype(int) - grey).mean() < 2


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "HEIF", "AVIF"])
def test_exif_rotation_is_applied(kind):
    upright = np.zeros((40, 20, 3), dtype=np.uint8)
    upright[:20] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.abs(decode(encoded(np.rot90(upright), kind, exif=exif.tobytes())).astype(int) - upright).mean() < 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"plain text", "not a PNG"),
        (encoded(noise(0))[:300], "damaged"),
        (b"P5 10000 10000 255 ", "more than the limit"),
        (b"P5 90000 90000 255 ", "more than the limit"),
    ],
    ids=["empty", "text", "truncated", "large", "huge"],
)
def test_bad_images_say_why(content, message):
    with pytest.raises(InputError, match=message):
        decode(content)


def test_a_face_at_the_edge_is_not_stretched():
    pixels = noise(0, 40)
    crop = cut(pixels, crop_window(pixels, Box(0, 0, 20, 20)), 26)
    np.testing.assert_array_equal(crop[3:, 3:], pixels[:23, :23])
