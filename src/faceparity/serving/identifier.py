"""Identify faces with a stored model, finding and framing them as its study did."""

from collections.abc import Collection, Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple, TypedDict

import numpy as np

from faceparity.errors import InputError
from faceparity.faces.alignment import align
from faceparity.faces.detection import Face
from faceparity.faces.dlib_detector import face_in
from faceparity.faces.finding import find_faces
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, crop_window, cut, decode
from faceparity.recognizers.pretrained import BadVectorError
from faceparity.recognizers.specs import Spec
from faceparity.serving.card import ModelCard
from faceparity.serving.device import wanted_device
from faceparity.serving.guard import Guard, appearances, textures
from faceparity.serving.stored import load_scorer, stored_detector

CANDIDATES = 5
ASPECT_SLACK = 1.2


class Query(NamedTuple):
    name: str  # how to refer to the image in an error
    content: bytes
    box: Sequence[float] | None = None
    cropped: bool = False


class Candidate(TypedDict):
    subject: str
    confidence: float


class Answer(TypedDict):
    subject: str | None
    confidence: float | None
    candidates: list[Candidate]
    box: list[float] | None
    faces: int | None


class Framed(NamedTuple):
    pixels: np.ndarray | None  # as the model takes them; None where a frame shows no face
    box: Box | None  # that they were cut round
    faces: int | None  # None where no detector looked


class Identifier:
    def __init__(self, folder: Path) -> None:
        self.card, self.guard = ModelCard.read(folder), Guard.read(folder)
        self.framing = Spec(**self.card.recognizer).framing if self.card.recognizer else None
        self.score = load_scorer(self.card, folder, wanted_device())
        self.detector = stored_detector(folder).load()
        # The detectors are not thread-safe, and the model already uses every core.
        self.turn = Lock()

    def identify(self, queries: Sequence[Query]) -> list[Answer]:
        with self.turn:
            framed = [self._framed(query) for query in queries]
            answers = [_unnamed(image) for image in framed]
            faces = {place: image.pixels for place, image in enumerate(framed) if image.pixels is not None}
            textured = {place: face for place, face in faces.items() if self.guard.is_textured(textures(face[None]))}
            try:
                self._answer(faces, textured, answers)
            except BadVectorError:  # A user's model may divide by zero on a blank image.
                self._answer(textured, textured, answers)
        return answers

    def _answer(self, faces: dict[int, np.ndarray], textured: Collection[int], answers: list[Answer]) -> None:
        """Fill in the answers at the places that have a face."""
        if not faces:
            return
        batch = np.stack(list(faces.values()))
        scores, features = self.score(batch)
        is_named = self.card.accepts(scores) & self.guard.is_near(appearances(features, batch))
        rankings, chances = np.argsort(-scores, kind="stable")[:, :CANDIDATES], self.card.confidences(scores)
        for row, place in enumerate(faces):
            ranked = [
                Candidate(subject=self.card.subjects[at], confidence=float(chances[row, at])) for at in rankings[row]
            ]
            answers[place]["candidates"] = ranked
            if is_named[row] and place in textured:
                answers[place]["subject"], answers[place]["confidence"] = ranked[0]["subject"], ranked[0]["confidence"]

    def _framed(self, query: Query) -> Framed:
        try:
            pixels = decode(query.content)
            if query.box is not None:
                return self._in_box(pixels, query)
            if self.card.crop and not query.cropped:
                return self._in_frame(pixels)
            return self._in_crop(pixels, query)
        except InputError as error:
            raise InputError(f"{query.name}: {error}.") from None

    def _in_box(self, pixels: np.ndarray, query: Query) -> Framed:
        height, width = pixels.shape[:2]
        if query.cropped:
            raise InputError("give a box or say that it is cropped, not both")
        if query.box is None or len(query.box) != 4 or not (box := Box(*query.box)).fits(pixels):
            raise InputError(f"the box must be x0, y0, x1, y1 round a face in its {width}×{height} pixels")
        needs_landmarks = self.framing is not None and self.card.modality == "visual"
        face = face_in(pixels, box) if needs_landmarks else Face.posed(box, Pose.from_box(box))
        return Framed(self._cut(pixels, face, box), box, None)

    def _in_frame(self, pixels: np.ndarray) -> Framed:
        faces = find_faces(self.detector, pixels, self.card.modality, whole_frame=True)
        if not faces:
            return Framed(None, None, 0)
        box = faces[0].box if self.framing else faces[0].pose.box
        return Framed(self._cut(pixels, faces[0], box), box, len(faces))

    def _in_crop(self, pixels: np.ndarray, query: Query) -> Framed:
        height, width = pixels.shape[:2]
        narrowest, widest = self.card.aspects
        if not (query.cropped or narrowest / ASPECT_SLACK <= width / height <= widest * ASPECT_SLACK):
            raise InputError(
                f"at {width}×{height} it is not shaped like the face crops that this model learnt from; "
                "give a box, or say that it is cropped"
            )
        whole = Box(0, 0, width, height)
        if self.framing is None:
            return Framed(self._cut(pixels, None, None), whole, None)
        faces = find_faces(self.detector, pixels, self.card.modality, whole_frame=False)  # for their landmarks
        face = faces[0] if faces else None
        return Framed(self._cut(pixels, face, None), face.box if face else whole, len(faces))

    def _cut(self, pixels: np.ndarray, face: Face | None, box: Box | None) -> np.ndarray:
        """A network sees a square round the box, and a pretrained recognizer the aligned face."""
        if self.framing is None:
            return cut(pixels, crop_window(pixels, box), self.card.size)
        return align(pixels, face, self.framing, self.card.modality == "thermal").pixels


def _unnamed(image: Framed) -> Answer:
    box = None if image.box is None else [round(float(edge), 1) for edge in image.box]
    return Answer(subject=None, confidence=None, candidates=[], box=box, faces=image.faces)
