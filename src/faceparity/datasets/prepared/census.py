"""Count subjects, images and losses by group and condition, so that nobody is dropped silently."""

import pandas as pd

from faceparity.datasets.manifest import CONDITIONS
from faceparity.tables.labels import with_unknown
from faceparity.terms import NO_FACE

NO_ATTRIBUTE, EVERYBODY = "subjects", "all"  # the one group of a study without labels


def census(images: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """A row for each attribute, group and condition. `images` has subject, condition, and why each was `lost`."""
    flags = images[["subject", "condition"]].assign(lost=images["lost"] != "", no_face=images["lost"] == NO_FACE)
    flags["several_faces"] = images.get("faces", 0) > 1
    flags["condition"] = pd.Categorical(flags["condition"], CONDITIONS)
    if groups.columns.empty:
        groups = groups.assign(**{NO_ATTRIBUTE: pd.Categorical([EVERYBODY] * len(groups))})
    tables = []
    for name in groups:
        labelled = flags.join(with_unknown(groups[name]).rename("group"), on="subject")
        counts = labelled.groupby(["group", "condition"], observed=True).agg(
            subjects=("subject", "nunique"),
            images=("subject", "size"),
            lost=("lost", "sum"),
            no_face=("no_face", "sum"),
            several_faces=("several_faces", "sum"),
        )
        tables.append(counts.reset_index().astype({"group": "str", "condition": "str"}))
    return pd.concat(tables, keys=list(groups), names=["attribute"]).reset_index("attribute").reset_index(drop=True)


def describe_losses(counts: pd.DataFrame) -> str:
    totals = counts.groupby(["attribute", "group"], sort=False)[["lost", "images"]].sum().reset_index()
    return "; ".join(
        f"{row.attribute} {row.group} {row.lost:,} of {row.images:,}" for row in totals.itertuples() if row.lost
    )
