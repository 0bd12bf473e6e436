"""Turn one subject's files into square crops in every condition, with a reason for each image that is lost."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from faceparity.datasets.manifest import as_points, as_text
from faceparity.datasets.sources import read_member
from faceparity.datasets.store import member_name
from faceparity.errors import InputError
from faceparity.faces.dlib_detector import find_face, find_face_in_crop, pose_in
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, crop_window, cut, decode
from faceparity.faces.masks import wear_mask
from faceparity.files import Json, digest, key_of, read_record, replacing, write_record
from faceparity.terms import NO_FACE, UNREADABLE

ROWS = "rows.parquet"
# Where `crop_window` puts a frontal face, as a share of the crop. It stands in for landmarks in ready-made crops.
FACE_IN_CROP = 0.9


@dataclass(frozen=True)
class CropSettings:
    size: int
    crop: bool
    noise: float
    mask_style: str
    seed: int
    conditions: tuple[str, ...]
    synthesised: tuple[str, ...]  # modalities whose masks are drawn


class Face(NamedTuple):
    box: Box
    pose: Pose


class LostError(Exception):
    """An image cannot be used. The arguments are a reason to count it under, and the detail."""


def crop_subject(archive: Path, images: pd.DataFrame, settings: CropSettings, faces: Path, target: Path) -> None:
    """Write `<condition>.u8`, the raw crops, and a table with a row for each image, kept or lost.

    `faces` remembers detections, which cost most of the time and outlast a change of size or seed.
    """
    detections = read_record(faces)["faces"] if faces.exists() else {}
    rows = []
    with replacing(target) as draft, zipfile.ZipFile(archive) as files, ExitStack() as stack:
        draft.mkdir()
        outputs = {name: stack.enter_context((draft / f"{name}.u8").open("wb")) for name in settings.conditions}
        for _, frame in images.sort_values("modality", ascending=False, kind="stable").groupby("frame", sort=False):
            for row, pixels in _crop_frame(frame.to_dict("records"), files, settings, detections):
                rows.append(row)
                if pixels is not None:
                    outputs[row["condition"]].write(pixels.tobytes())
        pd.DataFrame(rows).to_parquet(draft / ROWS)
        write_record(faces, {"faces": detections})


def _crop_frame(
    images: list[Json], files: zipfile.ZipFile, settings: CropSettings, detections: Json
) -> Iterator[tuple[Json, np.ndarray | None]]:
    """Crop the images of one moment. Visual ones come first, as thermal ones borrow their faces."""
    aligned: dict[tuple[str, tuple[int, ...]], Face | None] = {}
    for image in images:
        modality = image["modality"]
        masks = [image["mask"], *(["masked"] if modality in settings.synthesised else [])]
        masks = [mask for mask in masks if f"{modality}-{mask}" in settings.conditions]
        row = {name: image[name] for name in ("subject", "path", "modality", "trial", "pose", "frame")}
        row |= {
            "lost": "",
            "detail": "",
            "digest": "",
            "box": "",
            "aspect": np.nan,
            "head": [np.nan] * len(Pose._fields),
        }
        crop = None
        try:
            pixels = _read(image, files)
            row |= {"digest": digest(pixels.tobytes()), "aspect": pixels.shape[1] / pixels.shape[0]}
            face = _given_face(image, pixels)
            if modality == "visual":
                face = aligned[image["mask"], pixels.shape] = face or _detect(image, pixels, settings, detections)
            else:
                face = face or aligned.get((image["mask"], pixels.shape))
            if settings.crop and face is None:
                detail = "" if modality == "visual" else "it has no box, and no visual frame of its size with a face"
                raise LostError(NO_FACE, detail)
            window = crop_window(pixels, face.box if face and settings.crop else None)
            crop = cut(pixels, window, settings.size)
            centred = Box.square(settings.size / 2, settings.size / 2, settings.size * FACE_IN_CROP)
            pose = face.pose.within(window, settings.size) if face else Pose.from_box(centred)
            row |= {"head": list(pose), "box": as_text(np.array(face.box)) if face else ""}
        except LostError as error:
            row["lost"], row["detail"] = error.args
        for mask in masks:
            drawn = mask != image["mask"]
            result = row | {"mask": mask, "condition": f"{modality}-{mask}", "synthetic": drawn}
            yield result, None if crop is None else _finish(crop, result, settings)


def _read(image: Json, files: zipfile.ZipFile) -> np.ndarray:
    if not image["digest"]:
        raise LostError(UNREADABLE, "at import the file was missing, locked or past the size limit")
    try:
        return decode(read_member(files, member_name(image["path"], image["digest"])))
    except InputError as error:
        raise LostError(UNREADABLE, str(error)) from None


def _given_face(image: Json, pixels: np.ndarray) -> Face | None:
    box = Box(*as_points(image["box"]).ravel()) if image["box"] else None
    if box and not box.fits(pixels):
        raise LostError(NO_FACE, f"its box ({image['box']}) is not x0 y0 x1 y1 in the image's pixels")
    if image["landmarks"]:
        pose = Pose.from_landmarks(as_points(image["landmarks"]))
        if not (box or pose.box.fits(pixels)):
            raise LostError(NO_FACE, "its landmarks are not in the image")
        return Face(box or pose.box, pose)
    if box:
        return Face(box, pose_in(pixels, box) if image["modality"] == "visual" else Pose.from_box(box))
    return None


def _detect(image: Json, pixels: np.ndarray, settings: CropSettings, detections: dict[str, Any]) -> Face | None:
    if not (settings.crop or settings.synthesised):
        return None
    name = f"{image['digest']}/{settings.crop}"
    if name not in detections:
        detections[name] = find_face(pixels) if settings.crop else find_face_in_crop(pixels)
    if detections[name] is None:
        return None
    pose = Pose(*detections[name])
    return Face(pose.box, pose)


def _finish(crop: np.ndarray, row: Json, settings: CropSettings) -> np.ndarray:
    if not (row["synthetic"] or settings.noise):
        return crop
    # A fresh draw for each frame: nothing about a mask is constant for a subject.
    rng = np.random.default_rng(int(key_of(settings.seed, row["subject"], row["frame"]), 16))
    if row["synthetic"]:
        crop = wear_mask(crop, Pose(*row["head"]), row["modality"], settings.mask_style, rng)
    if settings.noise:
        crop = np.clip(np.rint(crop + rng.normal(0, settings.noise, crop.shape)), 0, 255).astype(np.uint8)
    return crop
