"""Find the faces in any image of a study: visual or thermal, a whole frame or a crop."""

import cv2
import numpy as np

from faceparity.faces.detection import Detector, Face, find_in_crop
from faceparity.faces.thermal import warm_heads


def find_faces(detector: Detector, pixels: np.ndarray, modality: str, whole_frame: bool) -> list[Face]:
    """The one that the picture is of comes first."""
    if modality == "visual":
        return detector.find(pixels) if whole_frame else find_in_crop(detector, pixels)
    faces = []
    if detector.reads_thermal:
        # The usual palettes brighten with temperature, and their colours only mislead a detector.
        grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        faces = find_faces(detector, grey, "visual", whole_frame)
    # A crop shows too little of the head's outline.
    return faces or (warm_heads(pixels) if whole_frame else [])
