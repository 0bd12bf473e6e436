"""Seeded splits. A frame is on the same side in every condition, so a mask never leaks its source."""

from collections import Counter

import pandas as pd

from faceparity.files import digest
from faceparity.tables.subjects import in_order

TRAIN, SPARE, TEST = "train", "spare", "test"
MIN_TRIAL_IMAGES = 5


def assign_splits(images: pd.DataFrame, seed: int, train_fraction: float) -> pd.DataFrame:
    """Add the columns `paper_split` and `trial_split` to a table with subject, condition, frame and trial.

    The paper's split trains on a share of each subject's images. The trial split trains on as many from the
    subject's first trial, keeps the rest of that trial as spare, and tests on the other trials.
    """
    sides = []
    for subject, theirs in images.groupby("subject", sort=False):
        counts = theirs["condition"].value_counts()
        quotas = {condition: max(1, int(count * train_fraction + 1e-9)) for condition, count in counts.items()}
        paper = _draw(theirs, quotas, f"{seed}/{subject}")

        trials = [trial for trial in in_order(theirs["trial"]) if trial] or [""]
        # An image without a trial could be from the first, so it is never a test image.
        enrolment = theirs["frame"].isin(theirs["frame"][theirs["trial"].isin(["", trials[0]])])
        quotas = {condition: max(quota, MIN_TRIAL_IMAGES) for condition, quota in quotas.items()}
        trial = _draw(theirs[enrolment], quotas, f"{seed}/{subject}")

        split = pd.DataFrame({"paper_split": TEST, "trial_split": TEST}, index=theirs.index)
        split.loc[theirs["frame"].isin(paper), "paper_split"] = TRAIN
        split.loc[enrolment, "trial_split"] = SPARE
        split.loc[theirs["frame"].isin(trial), "trial_split"] = TRAIN
        sides.append(split)
    return images.join(pd.concat(sides))


def _draw(images: pd.DataFrame, quotas: dict[str, int], seed: str) -> set[str]:
    """Draw frames until each condition has its quota. The order is a hash, so other subjects never change it."""
    conditions: dict[str, list[str]] = {}
    for frame, condition in zip(images["frame"].tolist(), images["condition"].tolist(), strict=True):
        conditions.setdefault(frame, []).append(condition)
    order = sorted(conditions, key=lambda name: (-len(conditions[name]), digest(f"{seed}/{name}".encode())))
    drawn: set[str] = set()
    taken: Counter[str] = Counter()
    for frame in order:
        room = all(taken[condition] < quotas[condition] for condition in conditions[frame])
        if room or not all(taken[condition] for condition in conditions[frame]):
            drawn.add(frame)
            taken.update(conditions[frame])
    return drawn
