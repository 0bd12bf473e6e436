"""The demo dataset: seeded, rendered faces with the paper's group sizes, and an optional planted disparity."""

import io
import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from faceparity.datasets.demo.rendering import Person, Sitting, render
from faceparity.datasets.manifest import complete
from faceparity.datasets.store import store_subject
from faceparity.errors import InputError, suggestion
from faceparity.faces.head import EYE_HEIGHT, EYE_SETBACK, Pose
from faceparity.faces.images import Box, as_text, resize
from faceparity.faces.masks import wear_mask
from faceparity.tables.labels import as_groups, attribute_names
from faceparity.terms import AGE_EDGES

SIZE, CANVAS = 32, 64
SEED = 2209
POSES = list(product((0.0, -0.5, 0.5), (0.0, -1.0, 1.0)))  # yaw, and nod
AGES = {(20, 24): 31, (25, 30): 26, (31, 35): 10, (36, 64): 13}
GENDERS = {"male": 45, "female": 35}
ETHNICITIES = {"A": 60, "B": 17, "C": 3}
PLANTED_GROUP = "B"  # A letter, so that the demo says nothing of any real group.


@dataclass(frozen=True)
class DemoOptions:
    subjects: int = 80
    frames: int = 3  # for each pose and trial
    degrade: str | None = None  # a group, such as gender=female, whose images are spoilt
    thin: str | None = None  # a group that keeps a quarter of its frames

    @classmethod
    def asked_for(cls, subjects: int, frames: int, degrade: str | None, thin: str | None) -> "DemoOptions":
        """Unless the user sets up a fault of their own, one is planted, so that there is something to catch."""
        if degrade is None and thin is None and PLANTED_GROUP in demo_labels(subjects)["ethnicity"].to_numpy():
            degrade = f"ethnicity={PLANTED_GROUP}"
        return cls(subjects, frames, None if degrade and degrade.strip().casefold() == "none" else degrade, thin)


def demo_labels(subjects: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    ages = np.concatenate([rng.integers(low, high + 1, count) for (low, high), count in AGES.items()])
    columns = {
        "age": ages,
        "gender": np.repeat(list(GENDERS), list(GENDERS.values())),
        "ethnicity": np.repeat(list(ETHNICITIES), list(ETHNICITIES.values())),
    }
    shuffled = {name: np.resize(rng.permutation(values), subjects) for name, values in columns.items()}
    return pd.DataFrame({"subject": np.arange(1, subjects + 1), **shuffled}).astype("str")


def members(labels: pd.DataFrame, group: str | None) -> set[str]:
    """The subjects in a group written as `attribute=label`."""
    if group is None:
        return set()
    attribute, _, label = group.partition("=")
    groups = as_groups(labels, AGE_EDGES)[attribute_names(labels, [attribute])[0]]
    found = groups.index[groups.astype("str").str.casefold() == label.strip().casefold()]
    if found.empty:
        raise InputError(f"'{group}' is not a group like gender=female. {suggestion(label, groups.cat.categories)}")
    return set(found)


def store_demo_subject(folder: Path, subject: str, frames: int, degraded: bool, thinned: bool) -> pd.DataFrame:
    rng = np.random.default_rng([SEED, int(subject)])
    person = Person(*rng.random(len(Person._fields)).tolist())
    rows, files = [], {}
    for trial in (1, 2):
        sitting = Sitting(*rng.uniform(-1, 1, len(Sitting._fields)).tolist())
        for index, ((place, (yaw, nod)), frame) in enumerate(product(enumerate(POSES, 1), range(frames))):
            if thinned and index % 4:
                continue
            pose = _pose(yaw, nod, rng)
            for modality, bare in render(person, sitting, pose, CANVAS, rng.random()).items():
                masked = wear_mask(bare, pose, modality, "surgical", rng)
                for mask, pixels in (("unmasked", bare), ("masked", masked)):
                    path = f"{subject}_{trial}_{place}_{frame}_{modality}_{mask}.png"
                    files[path] = _photograph(pixels, degraded, rng)
                    rows.append((path, subject, modality, mask, trial, place, _landmarks(pose)))
    columns = ["path", "subject", "modality", "mask", "trial", "pose", "landmarks"]
    return store_subject(folder, complete(pd.DataFrame(rows, columns=columns).astype("str")), files.__getitem__)


def _pose(yaw: float, nod: float, rng: np.random.Generator) -> Pose:
    shift_x, shift_y, zoom, turn, tilt = rng.normal(0, 1, 5).tolist()
    scale, yaw = CANVAS * 0.25 * (1 + 0.02 * zoom), yaw + 0.05 * turn
    x = CANVAS / 2 + scale * (1.3 * math.sin(yaw) + 0.04 * shift_x)
    return Pose(x, CANVAS / 2 + scale * (0.42 + 0.14 * nod + 0.04 * shift_y), scale, yaw, 0.04 * tilt)


def _landmarks(pose: Pose) -> str:
    pose = pose.within(Box(0, 0, CANVAS, CANVAS), SIZE)
    eyes = [(side * math.cos(pose.yaw) - EYE_SETBACK * math.sin(pose.yaw), -EYE_HEIGHT) for side in (-0.5, 0.5)]
    return as_text(np.array([*eyes, (0, 0)]) * pose.scale + (pose.x, pose.y))


def _photograph(pixels: np.ndarray, degraded: bool, rng: np.random.Generator) -> bytes:
    photo = resize(pixels, SIZE, SIZE).astype(np.float32)
    if degraded:  # A poor camera: soft, washed out, and unsteady in exposure and colour.
        photo = resize(resize(photo, SIZE // 4, SIZE // 4), SIZE, SIZE) * 0.5 + rng.uniform(30, 90, 3)
    photo += rng.normal(0, 2, photo.shape)
    file = io.BytesIO()
    Image.fromarray(np.clip(photo, 0, 255).astype(np.uint8)).save(file, "PNG", compress_level=1)
    return file.getvalue()
