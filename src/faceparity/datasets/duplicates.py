"""Find pictures that appear twice, which would let a network be tested on what it was trained on."""

import pandas as pd


def _repeated(images: pd.DataFrame) -> pd.DataFrame:
    return images[(images["digest"] != "") & images["digest"].duplicated(keep=False)]


def misfiled(images: pd.DataFrame) -> pd.Series:
    """For each row whose picture is also under another subject or trial, where. Only the user knows which is right."""
    repeated = _repeated(images)
    places = repeated.drop_duplicates(["digest", "subject", "trial"])
    places = places[places["digest"].duplicated(keep=False)].groupby("digest").head(3)
    trials = (", trial " + places["trial"]).mask(places["trial"] == "", "")
    named = places["path"] + " (subject " + places["subject"] + trials + ")"
    return repeated["digest"].map(named.groupby(places["digest"]).agg(" = ".join)).dropna()


def copies(images: pd.DataFrame) -> pd.Series:
    """Which rows repeat the picture of an earlier frame. They are left out, or they could cross a split."""
    repeated = _repeated(images)
    other_frame = repeated["frame"] != repeated.groupby("digest")["frame"].transform("first")
    return (other_frame | repeated.duplicated(["digest", "modality", "mask"])).reindex(images.index, fill_value=False)
