"""Tell whether a dataset holds whole frames, which need cropping, or faces that are already cropped."""

import pandas as pd

from faceparity.datasets.sources import Source
from faceparity.errors import InputError
from faceparity.faces.detection import Detector, find_in_crop
from faceparity.faces.images import decode

PROBES = 12
# A face box's side as a share of the image's longer side. Our own crops have 0.77.
SMALLEST_IN_CROP = 0.62
SMALLEST_FRAME = 100


def holds_whole_frames(manifest: pd.DataFrame, source: Source, detector: Detector) -> bool:
    """Whole frames have boxes, or visual faces that leave most of the image empty."""
    if (manifest["box"] != "").any():
        return True
    visual = manifest["path"][manifest["modality"] == "visual"].sample(frac=1, random_state=0)
    votes = []
    for path in visual.head(PROBES):
        try:
            pixels = decode(source.read(path))
        except InputError:
            continue  # `prepare` reports it.
        side = max(pixels.shape[:2])
        faces = find_in_crop(detector, pixels) if side >= SMALLEST_FRAME else []
        # A large image with no face in it is no crop: cropping then reports it, where keeping it whole would not.
        votes.append(faces[0].pose.box.side < SMALLEST_IN_CROP * side if faces else side > 4 * SMALLEST_FRAME)
    return bool(sum(votes) > len(votes) / 2)
