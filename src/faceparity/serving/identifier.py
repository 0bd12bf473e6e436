"""Identify faces with a stored model, finding and framing them as its study did."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from faceparity.errors import InputError
from faceparity.faces.alignment import align
from faceparity.faces.detection import Face, find_in_crop
from faceparity.faces.dlib_detector import face_in
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, crop_window, cut, decode
from faceparity.files import Json
from faceparity.recognizers.specs import Spec
from faceparity.serving.card import ModelCard
from faceparity.serving.device import wanted_device
from faceparity.serving.stored import load_scorer, stored_detector

CANDIDATES = 5
ASPECT_SLACK = 1.2


class Query(NamedTuple):
    name: str  # how to refer to the image in an error
    content: bytes
    box: Sequence[float] | None = None
    cropped: bool = False


class Identifier:
    def __init__(self, folder: Path) -> None:
        self.card = ModelCard.read(folder)
        self.framing = Spec(**self.card.recognizer).framing if self.card.recognizer else None
        self.scores = load_scorer(self.card, folder, wanted_device())
        self.detector = stored_detector(folder).load()
        # The detectors are not thread-safe, and the model already uses every core.
        self.turn = Lock()

    def identify(self, queries: Sequence[Query]) -> list[Json]:
        with self.turn:
            scores = self.scores(np.stack([self._framed(query) for query in queries]))
        answers = []
        rankings = np.argsort(-scores, kind="stable")[:, :CANDIDATES]
        for ranked, chances, enrolled in zip(
            rankings, self.card.confidences(scores), self.card.accepts(scores), strict=True
        ):
            candidates = [{"subject": self.card.subjects[at], "confidence": float(chances[at])} for at in ranked]
            answers.append({**(candidates[0] if enrolled else dict.fromkeys(candidates[0])), "candidates": candidates})
        return answers

    def _framed(self, query: Query) -> np.ndarray:
        try:
            pixels = decode(query.content)
            face = self._face(pixels, query)
        except InputError as error:
            raise InputError(f"{query.name}: {error}.") from None
        is_thermal = self.card.modality == "thermal"
        if self.framing is None:
            box = None if face is None else face.box if query.box else face.pose.box
            return cut(pixels, crop_window(pixels, box), self.card.size)
        if face is None and not is_thermal:
            face = next(iter(find_in_crop(self.detector, pixels)), None)
        return align(pixels, face, self.framing, is_thermal).pixels

    def _face(self, pixels: np.ndarray, query: Query) -> Face | None:
        """None where the image is a crop."""
        height, width = pixels.shape[:2]
        if query.box is not None:
            if query.cropped:
                raise InputError("give a box or say that it is cropped, not both")
            if len(query.box) != 4 or not (box := Box(*query.box)).fits(pixels):
                raise InputError(f"the box must be x0, y0, x1, y1 round a face in its {width}×{height} pixels")
            needs_landmarks = self.framing is not None and self.card.modality == "visual"
            return face_in(pixels, box) if needs_landmarks else Face.posed(box, Pose.from_box(box))
        if query.cropped:
            return None
        if not self.card.crop:
            narrowest, widest = self.card.aspects
            if not narrowest / ASPECT_SLACK <= width / height <= widest * ASPECT_SLACK:
                raise InputError(
                    f"at {width}×{height} it is not shaped like the face crops that this model learnt from; "
                    "give a box, or say that it is cropped"
                )
            return None
        if self.card.modality == "thermal":
            raise InputError("faces cannot be found in thermal frames; give a box, or say that it is cropped")
        if faces := self.detector.find(pixels):
            return faces[0]
        raise InputError("no face was found; give a box, or say that it is cropped")
