"""Pictures that show nobody."""

import cv2
import numpy as np


def non_faces(side):
    rng = np.random.default_rng(0)
    colours = [0, 128, 200, 255, (220, 170, 140), (20, 0, 80), (250, 180, 20)]
    blank = [np.full((side, side, 3), colour) for colour in colours]
    noise = [rng.normal(mean, spread, (side, side, 3)) for mean in (128, 190) for spread in (3, 20, 80)]
    blobs = [cv2.resize(rng.uniform(0, 255, (cells, cells, 3)), (side, side)) for cells in (3, 4, 8, 16)]
    down, across = np.mgrid[:side, :side] * 32 // side
    patterns = [
        np.dstack([grey] * 3) for grey in (across * 8, down // 4 % 2 * 255, (down // 8 + across // 8) % 2 * 255)
    ]
    return [np.clip(image, 0, 255).astype(np.uint8) for image in (*blank, *noise, *blobs, *patterns)]
