"""Identify faces with a stored model, cropping and scaling them as `prepare` did."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from faceparity.errors import InputError
from faceparity.faces.dlib_detector import find_face
from faceparity.faces.images import Box, crop_window, cut, decode
from faceparity.files import Json, read_record
from faceparity.recognizers.trained.calibration import probabilities
from faceparity.recognizers.trained.device import pick_device
from faceparity.recognizers.trained.inference import Predictor
from faceparity.recognizers.trained.networks import Architecture, load_network
from faceparity.serving.card import CARD, WEIGHTS, ModelCard

CANDIDATES = 5
ASPECT_SLACK = 1.2


class Query(NamedTuple):
    name: str  # how to refer to the image in an error
    content: bytes
    box: Sequence[float] | None = None
    cropped: bool = False


class Identifier:
    def __init__(self, folder: Path) -> None:
        record = read_record(folder / CARD)
        self.card = card = ModelCard(**{field.name: record[field.name] for field in fields(ModelCard)})
        architecture = Architecture(card.model, len(card.subjects), card.backbone, card.network_size)
        self.predictor = Predictor(load_network(architecture, folder / WEIGHTS), pick_device())
        # dlib's detectors are not thread-safe, and the network already uses every core.
        self.turn = Lock()

    def identify(self, queries: Sequence[Query]) -> list[Json]:
        with self.turn:
            logits = self.predictor.logits(np.stack([self._crop(query) for query in queries]))
        answers = []
        rankings = np.argsort(-logits, kind="stable")[:, :CANDIDATES]
        confidences = probabilities(logits, self.card.temperature)
        for ranked, chances, enrolled in zip(rankings, confidences, self.card.accepts(logits), strict=True):
            candidates = [{"subject": self.card.subjects[at], "confidence": float(chances[at])} for at in ranked]
            answers.append({**(candidates[0] if enrolled else dict.fromkeys(candidates[0])), "candidates": candidates})
        return answers

    def _crop(self, query: Query) -> np.ndarray:
        try:
            pixels = decode(query.content)
            return cut(pixels, crop_window(pixels, self._face(pixels, query)), self.card.size)
        except InputError as error:
            raise InputError(f"{query.name}: {error}.") from None

    def _face(self, pixels: np.ndarray, query: Query) -> Box | None:
        height, width = pixels.shape[:2]
        if query.box is not None:
            if query.cropped:
                raise InputError("give a box or say that it is cropped, not both")
            if len(query.box) != 4 or not Box(*query.box).fits(pixels):
                raise InputError(f"the box must be x0, y0, x1, y1 round a face in its {width}×{height} pixels")
            return Box(*query.box)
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
        if pose := find_face(pixels):
            return pose.box
        raise InputError("no face was found; give a box, or say that it is cropped")
