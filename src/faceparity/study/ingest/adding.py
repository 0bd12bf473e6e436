"""Join new images and labels to those that a study has."""

import shutil
from pathlib import Path

import pandas as pd

from faceparity.errors import InputError, listing
from faceparity.files import link_or_copy
from faceparity.study.folder import Study
from faceparity.study.ingest.labels import KeptLabels
from faceparity.tables.labels import clean_labels, rows_of
from faceparity.tables.subjects import in_order, one_spelling_each


def check_addable(study: Study, replace: bool) -> None:
    if replace:
        raise InputError("--add keeps the study's data and --replace drops it. Give one of them.")
    if study.dataset()["rendered"]:
        raise InputError("data/ holds rendered demo faces, which real ones must not join. Import without --add.")


def spelt_as_in(study: Study, manifest: pd.DataFrame) -> pd.DataFrame:
    """The new images, with the study's spelling of each ID that it knows: 7 is its 007."""
    known, new = list(study.manifest["subject"].unique()), list(manifest["subject"].unique())
    spelling = one_spelling_each([*known, *new], known)
    distinct = len({spelling[name] for name in new}) == len(new)
    return manifest.assign(subject=manifest["subject"].map(spelling)) if distinct else manifest


def start_from_study(study: Study, folder: Path) -> None:
    """Linked files are safe here, as every file of `data/` is replaced and never written into."""
    shutil.copytree(study.data, folder, copy_function=link_or_copy, dirs_exist_ok=True)


def joined_manifest(study: Study, stored: pd.DataFrame, source_name: str) -> pd.DataFrame:
    """An image that is there already is not listed again, so adding a folder that has grown adds only what is new."""
    old = study.manifest

    def is_taken(rows: pd.DataFrame, columns: list[str]) -> pd.Series:
        theirs, ours = (pd.MultiIndex.from_frame(table[columns]) for table in (rows, old))
        return pd.Series(theirs.isin(ours), rows.index)

    new = stored.reset_index(drop=True)
    is_listed = is_taken(new, ["subject", "digest"]) | is_taken(
        new, ["path", "digest"]
    )  # Its subject may be corrected.
    new = new[~is_listed.mask(new["digest"] == "", is_taken(new, ["subject", "path"]))].copy()
    while (same_path := is_taken(new, ["subject", "path"])).any():
        new.loc[same_path, "path"] = f"{source_name}/" + new["path"]
    while (same_frame := is_taken(new, ["subject", "modality", "mask", "frame"])).any():
        # Its partners in other conditions move with it.
        new.loc[same_frame.groupby([new["subject"], new["frame"]]).transform("any"), "frame"] += "+"
    return pd.concat([old, new], ignore_index=True).fillna("")


def joined_labels(study: Study, new: KeptLabels, subjects: list[str]) -> KeptLabels:
    """New labels fill empty cells. Where they differ from the study's, the ID may be another person's."""
    everybody = in_order(pd.Series([*study.manifest["subject"].unique(), *subjects]))
    both = clean_labels(pd.concat([study.labels, new.rows], ignore_index=True).fillna(""), "data/subjects.csv")
    columns = [name for name in both if name != "subject"]
    rows = rows_of(both, everybody, columns)
    by_subject = rows.mask(rows == "").groupby("subject", sort=False)
    differing = by_subject.nunique().max(axis=1) > 1
    if differing.any():
        raise InputError(
            f"The study has other labels for {listing(differing.index[differing])}. If these are other people, give "
            "them IDs of their own. If not, make data/subjects.csv and the new labels agree."
        )
    joined = by_subject.first().fillna("").reset_index()
    others = study.labels.drop(rows_of(study.labels, everybody, []).index, errors="ignore")
    others = others[~others["subject"].isin(everybody)]

    earlier = study.dataset().get("absent_labels", {})
    absent = {name: sorted({*earlier.get(name, ()), *new.absent.get(name, ())} - set(joined[name])) for name in columns}
    table = pd.concat([joined, others]).fillna("")
    return KeptLabels(table, {name: absent[name] for name in absent if absent[name]}, new.lines)
