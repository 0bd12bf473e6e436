"""Audit a list of verification pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from faceparity.auditing.columns import Columns, sort_columns
from faceparity.auditing.options import Options, as_list, label_notes
from faceparity.auditing.people import choose_reading, numbered, subjects_in
from faceparity.auditing.scores import check_operating_point, choose_cut, read_scores
from faceparity.errors import InputError
from faceparity.fairness.audit import audit_verification
from faceparity.matching.listed import Pairs, count_errors
from faceparity.matching.pairings import couple_keys
from faceparity.results.audits import VerificationAudit
from faceparity.tables.reading import reject_cells, require

SUBJECTS, IMAGES = ["subject_a", "subject_b"], ["image_a", "image_b"]


def audit_pair_table(
    table: pd.DataFrame, labels: pd.DataFrame, options: Options, fmr: float, threshold: float | None, source: str
) -> VerificationAudit:
    check_operating_point(fmr, threshold)
    has_images = set(IMAGES) <= set(table)
    who = IMAGES if has_images and not set(SUBJECTS) <= set(table) else SUBJECTS
    require(table, who, source)
    for name in who:
        reject_cells(table[name], table[name] == "", source, "cannot be empty")
    labelled = labels["subject"].tolist()
    names = list(dict.fromkeys(name for side in who for name in table[side].unique().tolist()))
    reading = choose_reading(names, labelled, who == IMAGES, source)
    first, second = subjects_in([table[name] for name in who], reading, labelled)
    groups = options.groups(labels, first.categories.union(second.categories))

    measure, scores = read_scores(table, source)
    images = IMAGES if has_images and (who != IMAGES or reading is not str) else who if reading is not str else []
    others = table.drop(columns=[*who, *images, measure])
    columns = sort_columns(others, list(groups), as_list(options.by), options.adjusted_for, paired=True)
    pairs = Pairs(numbered(first, groups.index), numbered(second, groups.index), scores, len(groups), columns.levels)
    kept = np.ones(len(table), dtype=bool)
    notes: list[str] = []
    if images:
        kept, notes = _distinct(pairs, table[images], columns)
        pairs = pairs if kept.all() else pairs.where(kept)
    del table, others, first, second  # They are as large as all that follows.
    if np.isnan(pairs.scores).all():
        raise InputError(f"{source} has no scored pair of two different images.")
    if unscored := np.count_nonzero(np.isnan(pairs.scores)):
        notes.append(f"Pairs without a result, which count as failures to acquire: {unscored:,}.")

    cut = choose_cut(pairs, measure, fmr, threshold)
    whole = count_errors(pairs, cut.score, cut.threshold)
    slices = [
        replace(count_errors(pairs.where(rows), cut.score, cut.threshold), slice=values) if values else whole
        for values, rows in columns.slices(kept)
    ]
    audit = audit_verification(slices, whole, groups, options.rule(columns.adjust))
    return audit.model_copy(update={"notes": [*cut.notes, *notes, *columns.notes, *label_notes(labels, groups)]})


def _distinct(pairs: Pairs, images: pd.DataFrame, columns: Columns) -> tuple[np.ndarray, list[str]]:
    """Flags for the rows to keep: each pair of two images once in each slice, in whichever order it is listed."""
    names = union_categoricals([cells for _, cells in images.items()]).codes.astype(np.int64)
    # Two people may each have a 1.jpg.
    image = names * pairs.people + np.concatenate([pairs.first, pairs.second])
    first, second = pd.factorize(image)[0].reshape(2, -1)
    named = (images != "").all(axis=1).to_numpy()
    # One name on both sides is two pictures where the sides are, say, visual and thermal.
    mixed = np.any(
        [values.categories.str.contains(" + ", regex=False)[values.codes] for values in columns.slicing.values()],
        axis=0,
    )
    itself = named & (first == second) & ~mixed
    listed = pd.DataFrame({**columns.slicing, "": couple_keys(first, second, len(image))})
    # Of a pair that is listed both with and without a result, the result is kept.
    order = np.argsort(np.isnan(pairs.scores), kind="stable")
    repeated = named & ~itself & listed.iloc[order].duplicated().sort_index().to_numpy()
    left_out = {"Pairs of an image with itself": itself, "Repeats of an earlier pair": repeated}
    notes = [
        f"{what}, which are left out: {np.count_nonzero(rows):,}." for what, rows in left_out.items() if rows.any()
    ]
    return ~(itself | repeated), notes
