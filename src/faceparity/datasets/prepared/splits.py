"""Seeded splits. A frame is on the same side in every condition, so a mask never leaks its source."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.errors import InputError, suggestion
from faceparity.files import digest
from faceparity.tables.subjects import in_order, natural, subject_key

TRAIN, SPARE, TEST = "train", "spare", "test"
MIN_TRIAL_IMAGES = 5


class Image(NamedTuple):
    condition: str
    frame: str
    trial: str


def check_trial(trial: str, trials: pd.Series, setting: str) -> None:
    known = in_order(trials[trials != ""])
    if subject_key(trial) not in known:
        advice = suggestion(trial, known) if known else "Take trials from the paths with import's --pattern."
        raise InputError(f"{setting} is {trial}, and no image has that trial. {advice}")


def assign_splits(
    images: pd.DataFrame, seed: int, train_fraction: float, enrol_trial: str | None = None
) -> pd.DataFrame:
    """Add the columns `paper_split` and `trial_split` to a table with subject, condition, frame and trial.

    The paper's split trains on a share of each subject's images. The trial split trains on as many from the
    subject's first trial, or `enrol_trial`, keeps the rest of that trial as spare, and tests on the other trials.
    """
    records = [Image(*row) for row in zip(*(images[name].tolist() for name in Image._fields), strict=True)]
    paper_split, trial_split = np.full((2, len(images)), TEST, dtype=object)
    for subject, places in images.groupby("subject", sort=False).indices.items():
        theirs = [records[place] for place in places]
        counts = Counter(image.condition for image in theirs)
        quotas = {condition: max(1, int(count * train_fraction + 1e-9)) for condition, count in counts.items()}
        paper = _draw(theirs, quotas, f"{seed}/{subject}")

        first_trial = enrol_trial or min((image.trial for image in theirs if image.trial), key=natural, default="")
        # An image without a trial could be from the first, so it is never a test image.
        enrolling = {image.frame for image in theirs if image.trial in ("", first_trial)}
        quotas = {condition: max(quota, MIN_TRIAL_IMAGES) for condition, quota in quotas.items()}
        trial = _draw([image for image in theirs if image.frame in enrolling], quotas, f"{seed}/{subject}")

        for place, image in zip(places, theirs, strict=True):
            paper_split[place] = TRAIN if image.frame in paper else TEST
            trial_split[place] = TRAIN if image.frame in trial else SPARE if image.frame in enrolling else TEST
    return images.assign(paper_split=pd.array(paper_split, "str"), trial_split=pd.array(trial_split, "str"))


def _draw(images: list[Image], quotas: dict[str, int], seed: str) -> set[str]:
    """Draw frames until each condition has its quota. The order is a hash, so other subjects never change it."""
    conditions: dict[str, list[str]] = {}
    for image in images:
        conditions.setdefault(image.frame, []).append(image.condition)
    order = sorted(conditions, key=lambda name: (-len(conditions[name]), digest(f"{seed}/{name}".encode())))
    drawn: set[str] = set()
    taken: Counter[str] = Counter()
    for frame in order:
        room = all(taken[condition] < quotas[condition] for condition in conditions[frame])
        if room or not all(taken[condition] for condition in conditions[frame]):
            drawn.add(frame)
            taken.update(conditions[frame])
    return drawn
