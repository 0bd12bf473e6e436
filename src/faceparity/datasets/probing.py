"""Look at a few of a dataset's images: are they whole frames or crops, and photographs or thermal?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faceparity.datasets.sources import Source
from faceparity.errors import InputError
from faceparity.faces.detection import Detector, find_in_crop
from faceparity.faces.finding import find_faces
from faceparity.faces.images import decode
from faceparity.faces.thermal import is_false_colour, is_grey

PROBES = 12
# A face box's side as a share of the image's longer side. Our own crops have 0.77.
SMALLEST_IN_CROP = 0.62
SMALLEST_FRAME = 100
SURE_SCORE = 0.82  # YuNet gave the real thermal frames at most 0.79, and London's faces in grey at least 0.84.


def _probes(images: pd.DataFrame, source: Source) -> Iterator[tuple[str, np.ndarray]]:
    for path in images["path"].sample(min(len(images), PROBES), random_state=0):
        try:
            yield path, decode(source.read(path))
        except InputError:
            continue  # `prepare` reports it.


def holds_whole_frames(manifest: pd.DataFrame, source: Source, detector: Detector) -> bool:
    """Whole frames have boxes, or faces that leave most of the image empty."""
    if (manifest["box"] != "").any():
        return True
    visual = manifest[manifest["modality"] == "visual"]
    votes = []
    for _, pixels in _probes(manifest if visual.empty else visual, source):
        side = max(pixels.shape[:2])
        faces = []
        if side >= SMALLEST_FRAME:  # The outline of a thermal head shows only in a whole frame.
            faces = find_faces(detector, pixels, "thermal", True) if visual.empty else find_in_crop(detector, pixels)
        # A large image with no face in it is no crop: cropping then reports it, where keeping it whole would not.
        votes.append(faces[0].pose.box.side < SMALLEST_IN_CROP * side if faces else side > 4 * SMALLEST_FRAME)
    return bool(sum(votes) > len(votes) / 2)


def thermal_looking(images: pd.DataFrame, source: Source, detector: Detector) -> list[str]:
    """The paths of those probed that look thermal, if a third or more do."""
    looks = {path: _looks_thermal(pixels, detector) for path, pixels in _probes(images, source)}
    suspects = [path for path in looks if looks[path]]
    return suspects if 3 * len(suspects) >= len(looks) else []


def _looks_thermal(pixels: np.ndarray, detector: Detector) -> bool:
    in_palette = is_false_colour(pixels)
    if not (in_palette or is_grey(pixels)):
        return False
    faces = find_in_crop(detector, pixels)
    if detector.reads_thermal:
        return not faces or faces[0].score < SURE_SCORE
    return in_palette or not faces
