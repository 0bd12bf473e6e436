"""Turn one subject's files into square crops in every condition, with a reason for each image that is lost."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faceparity.datasets.originals import Reader
from faceparity.errors import InputError
from faceparity.faces.alignment import FACE_IN_CROP
from faceparity.faces.detection import Face
from faceparity.faces.detectors import DetectorChoice
from faceparity.faces.dlib_detector import face_in
from faceparity.faces.finding import find_faces
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, as_points, as_text, crop_window, cut
from faceparity.faces.masks import wear_mask
from faceparity.files import Json, digest, key_of, read_record, replacing, write_record
from faceparity.terms import NO_FACE, UNREADABLE

ROWS = "rows.json"
BLANK_ROW: Json = {
    **dict.fromkeys(("lost", "detail", "digest", "box"), ""),
    "aspect": np.nan,
    "head": [np.nan] * len(Pose._fields),
    "face": [],
    "faces": 0,
}


class Finish(NamedTuple):
    """What is done to a face once it is cut out."""

    seed: int
    mask_style: str
    noise: float

    def apply(self, crop: np.ndarray, pose: Pose, image: Json) -> np.ndarray:
        if not (image["synthetic"] or self.noise):
            return crop
        # A fresh draw for each frame: nothing about a mask is constant for a subject.
        rng = np.random.default_rng(int(key_of(self.seed, image["subject"], image["frame"]), 16))
        if image["synthetic"]:
            crop = wear_mask(crop, pose, image["modality"], self.mask_style, rng)
        if self.noise:
            crop = np.clip(np.rint(crop + rng.normal(0, self.noise, crop.shape)), 0, 255).astype(np.uint8)
        return crop


@dataclass(frozen=True)
class CropSettings:
    size: int
    crop: bool
    finish: Finish
    detector: DetectorChoice
    conditions: tuple[str, ...]
    synthesised: tuple[str, ...]  # modalities whose masks are drawn

    @property
    def key(self) -> str:
        return key_of(self.size, self.crop, self.finish, self.detector.key, self.conditions, self.synthesised)


class Located(NamedTuple):
    face: Face
    box: Box  # to crop round
    faces: int = 1  # in the image


class LostError(Exception):
    """An image cannot be used. The arguments are a reason to count it under, and the detail."""


@dataclass(frozen=True)
class Shard:
    """One subject's images, and the folder for their raw crops, `<condition>.u8`."""

    images: list[Json]  # the manifest's rows, each with its `original`
    detections: Path  # They cost most of the time, and outlast a change of size or seed.
    target: Path

    def rows(self) -> Iterator[Json]:
        """One for each image in each condition, kept or lost."""
        for place, row in enumerate(read_record(self.target / ROWS)["rows"]):
            yield row | {"shard": self.target.name, "place": place, "source": f"{self.target}/{row['condition']}.u8"}


def crop_subjects(shards: list[Shard], settings: CropSettings) -> None:
    for shard in shards:
        _crop_subject(shard, settings)


def _crop_subject(shard: Shard, settings: CropSettings) -> None:
    detections = read_record(shard.detections)["faces"] if shard.detections.exists() else {}
    frames: dict[str, list[Json]] = {}
    for image in sorted(shard.images, key=lambda image: image["modality"], reverse=True):
        frames.setdefault(image["frame"], []).append(image)
    rows, known, files = [], len(detections), Reader()
    with replacing(shard.target) as draft, ExitStack() as stack:
        draft.mkdir()
        outputs = {name: stack.enter_context((draft / f"{name}.u8").open("wb")) for name in settings.conditions}
        for frame in frames.values():
            for row, pixels in _crop_frame(frame, files, settings, detections):
                output = outputs[row["condition"]]
                rows.append(row | {"row": -1 if pixels is None else output.tell() // pixels.nbytes})
                if pixels is not None:
                    output.write(pixels.tobytes())
        write_record(draft / ROWS, {"rows": rows})
        if len(detections) > known:
            write_record(shard.detections, {"faces": detections})


def _crop_frame(
    images: list[Json], files: Reader, settings: CropSettings, detections: Json
) -> Iterator[tuple[Json, np.ndarray | None]]:
    """Crop the images of one moment. Visual ones come first, as thermal ones borrow their faces."""
    aligned: dict[tuple[str, tuple[int, ...]], Located | None] = {}
    for image in images:
        modality = image["modality"]
        masks = [image["mask"], *(["masked"] if modality in settings.synthesised else [])]
        masks = [mask for mask in masks if f"{modality}-{mask}" in settings.conditions]
        row = {name: image[name] for name in ("subject", "path", "modality", "trial", "pose", "frame")} | BLANK_ROW
        crop = None
        try:
            pixels = _read(image, files)
            row |= {"digest": digest(pixels.tobytes()), "aspect": pixels.shape[1] / pixels.shape[0]}
            partner = aligned.get((image["mask"], pixels.shape)) if modality == "thermal" else None
            found = _given_face(image, pixels) or partner or _detect(image, pixels, settings, detections)
            if modality == "visual":
                aligned[image["mask"], pixels.shape] = found
            if settings.crop and found is None:
                raise LostError(NO_FACE, "")
            window = crop_window(pixels, found.box if found and settings.crop else None)
            crop = cut(pixels, window, settings.size)
            row |= _face_cells(found, window, settings.size)
        except LostError as error:
            row["lost"], row["detail"] = error.args
        for mask in masks:
            result = row | {"mask": mask, "condition": f"{modality}-{mask}", "synthetic": mask != image["mask"]}
            yield result, None if crop is None else settings.finish.apply(crop, Pose(*row["head"]), result)


def _face_cells(found: Located | None, window: Box, size: int) -> Json:
    """`head` is the pose within the crop. `box` and `face` are in the original's pixels."""
    if found is None:
        return {"head": list(Pose.from_box(Box.square(size / 2, size / 2, size * FACE_IN_CROP)))}
    head = list(found.face.pose.within(window, size))
    return {"head": head, "box": as_text(np.array(found.box)), "face": found.face.numbers(), "faces": found.faces}


def _read(image: Json, files: Reader) -> np.ndarray:
    if not image["digest"]:
        raise LostError(UNREADABLE, "at import the file was missing, locked or past the size limit")
    try:
        return files.pixels(image["original"])
    except InputError as error:
        raise LostError(UNREADABLE, str(error)) from None


def _given_face(image: Json, pixels: np.ndarray) -> Located | None:
    box = Box(*as_points(image["box"]).ravel()) if image["box"] else None
    if box and not box.fits(pixels):
        raise LostError(NO_FACE, f"its box ({image['box']}) is not x0 y0 x1 y1 in the image's pixels")
    if image["landmarks"]:
        points = as_points(image["landmarks"])
        pose = Pose.from_landmarks(points)
        if not (box or pose.box.fits(pixels)):
            raise LostError(NO_FACE, "its landmarks are not in the image")
        return Located(Face.posed(box or pose.box, pose, points[:2]), box or pose.box)
    if box:
        return Located(
            face_in(pixels, box) if image["modality"] == "visual" else Face.posed(box, Pose.from_box(box)), box
        )
    return None


def _detect(image: Json, pixels: np.ndarray, settings: CropSettings, detections: Json) -> Located | None:
    if not (settings.crop or settings.synthesised):
        return None
    name = f"{image['digest']}/{settings.crop}"
    if name not in detections:
        faces = find_faces(settings.detector.load(), pixels, image["modality"], settings.crop)
        detections[name] = [face.numbers() for face in faces]
    if not detections[name]:
        return None
    face = Face.from_numbers(detections[name][0])
    return Located(face, face.pose.box, len(detections[name]))
