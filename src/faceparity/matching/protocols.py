"""Which images enrol a person, and which probe."""

from typing import NamedTuple

import pandas as pd

from faceparity.tables.subjects import natural


class Enrolment(NamedTuple):
    enrols: pd.Series  # a flag for each image
    by_trial: bool


def choose_enrolment(images: pd.DataFrame, usable: pd.Series, trial: str | None = None) -> Enrolment:
    """Enrol `trial`, or each subject's first or, where most have no second trial, their first `usable` frame.

    `images` has subject, trial and frame. A frame that enrols does so in every condition, so that no probe is a
    masked copy or a thermal twin of a gallery image.
    """
    if trial is not None:
        return Enrolment(images["trial"].isin([trial, ""]), by_trial=True)
    candidates = images[usable]
    with_trial = candidates[candidates["trial"] != ""]
    recorded_twice = (with_trial.groupby("subject")["trial"].nunique() > 1).sum()
    photographed_twice = (candidates.groupby("subject").size() > 1).sum()
    if recorded_twice and 2 * recorded_twice >= photographed_twice:
        # An image without a trial could be from the first, so it is never a probe.
        first_trial = images["subject"].map(_first(with_trial, "trial"))
        enrols = (images["trial"] == first_trial) | (images["trial"] == "") | first_trial.isna()
        return Enrolment(enrols, by_trial=True)
    return Enrolment(images["frame"] == images["subject"].map(_first(candidates, "frame")), by_trial=False)


def _first(images: pd.DataFrame, column: str) -> pd.Series:
    """Each subject's first value, in the order that puts 2 before 10."""
    if pd.api.types.is_numeric_dtype(images[column]):
        return images.groupby("subject")[column].min()
    order = pd.Index(sorted(images[column].unique(), key=natural))
    ranks = pd.Series(order.get_indexer(images[column]), index=images["subject"])
    lowest = ranks.groupby(level=0).min()
    return pd.Series(order.take(lowest), index=lowest.index)
