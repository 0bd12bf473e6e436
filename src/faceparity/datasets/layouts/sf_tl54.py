"""SF-TL54: SpeakingFaces' names, with a box and landmarks for each frame."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from faceparity.datasets.layouts.speaking_faces import speaking_faces
from faceparity.datasets.sources import Source
from faceparity.errors import InputError
from faceparity.faces.images import as_text


def sf_tl54(frames: pd.DataFrame, annotations: list[str], source: Source) -> pd.DataFrame:
    grey = frames["path"].str.contains("(?:^|/)gray/")
    if frames["path"].str.contains("(?:^|/)iron/").any():
        source.skipped["grey copies of iron-palette frames"] += int(grey.sum())
        frames, annotations = frames[~grey], [name for name in annotations if "/gray/" not in f"/{name}"]
    # Some pairs were cut from different moments, so a position is the frame.
    rows = speaking_faces(frames.assign(moment=0), source.skipped)
    faces = dict(face for name in annotations for face in _annotated_faces(name, source))
    found = [faces.get(PurePosixPath(path).stem, ("", "")) for path in rows["path"]]
    return rows.assign(box=[box for box, _ in found], landmarks=[landmarks for _, landmarks in found])


def _annotated_faces(name: str, source: Source) -> Iterator[tuple[str, tuple[str, str]]]:
    try:
        if name.endswith(".jsonl"):
            faces = [json.loads(line) for line in source.read(name).splitlines() if line.strip()]
        elif name.lower().endswith(".json"):
            shapes = json.loads(source.read(name))["shapes"]
            faces = [{"image": name, **{shape["label"]: shape["points"] for shape in shapes}}]
        else:
            return
        for face in faces:
            eyes = [np.mean(face[eye], axis=0) for eye in ("left_eye", "right_eye")]
            middles = [face[part][len(face[part]) // 2] for part in ("nose_tip", "chin")]
            box = np.sort(np.reshape(face["face"], (2, 2)), axis=0)
            yield PurePosixPath(face["image"]).stem, (as_text(box), as_text(np.array([*eyes, *middles])))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(
            f"{name} is not an SF-TL54 annotation ({type(error).__name__}: {error}). "
            "Expected points for face, left_eye, right_eye, nose_tip and chin."
        ) from None
