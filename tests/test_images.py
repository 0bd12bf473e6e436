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


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_exif_rotation_is_applied(kind):
    upright = np.zeros((40, 20, 3), dtype=np.uint8)
    upright[:20] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.abs(decode(encoded(np.rot90(upright), kind, exif=exif)).astype(int) - upright).mean() < 3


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
