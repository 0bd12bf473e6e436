"""Find pictures that appear twice, which would let a network be tested on what it was trained on."""

import pandas as pd

from faceparity.errors import listing


def _repeated(images: pd.DataFrame) -> pd.DataFrame:
    return images[(images["digest"] != "") & images["digest"].duplicated(keep=False)]


def clashes(images: pd.DataFrame) -> pd.DataFrame:
    """Rows whose picture is also filed under another subject or trial. Only the user knows which row is right."""
    repeated = _repeated(images)
    places = repeated.drop_duplicates(["digest", "subject", "trial"])["digest"]
    return repeated[repeated["digest"].isin(places[places.duplicated()])]


def describe_clashes(images: pd.DataFrame) -> str | None:
    found = [
        " = ".join(f"{row.path} (subject {row.subject}, trial {row.trial or '-'})" for row in rows.head(3).itertuples())
        for _, rows in clashes(images).groupby("digest", sort=False)
    ]
    if not found:
        return None
    return (
        f"The same picture is under two subjects, or in two trials and so on both sides of a split: "
        f"{listing(found, 5, '; ')}. Delete the wrong rows from data/manifest.csv."
    )


def copies(images: pd.DataFrame) -> pd.Series:
    """Which rows repeat the picture of an earlier frame. They are left out, or they could cross a split."""
    repeated = _repeated(images)
    other_frame = repeated["frame"] != repeated.groupby("digest")["frame"].transform("first")
    return (other_frame | repeated.duplicated(["digest", "modality", "mask"])).reindex(images.index, fill_value=False)
