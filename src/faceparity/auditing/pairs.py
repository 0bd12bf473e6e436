"""Audit a list of verification pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faceparity.auditing.audited import Audited
from faceparity.auditing.columns import sort_columns
from faceparity.auditing.options import Options, as_list, label_notes
from faceparity.auditing.people import choose_reading, numbered, subjects_in
from faceparity.auditing.repeats import distinct_rows
from faceparity.auditing.scores import check_operating_point, choose_cut, read_scores
from faceparity.errors import InputError
from faceparity.fairness.audit import audit_verification
from faceparity.fairness.rivals import Tried
from faceparity.matching.listed import Pairs, count_errors
from faceparity.tables.reading import reject_cells, require

SUBJECTS, IMAGES = ["subject_a", "subject_b"], ["image_a", "image_b"]


def audit_pair_table(
    table: pd.DataFrame, labels: pd.DataFrame, options: Options, fmr: float, threshold: float | None, source: str
) -> Audited:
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
    images = IMAGES if has_images and who == SUBJECTS else []
    if reading is not str:  # The subjects were read from the names of images.
        images = who
    others = table.drop(columns=[*who, *images, measure])
    columns = sort_columns(others, list(groups), as_list(options.by), options.adjusted_for, paired=True)
    pairs = Pairs(numbered(first, groups.index), numbered(second, groups.index), scores, len(groups), columns.levels)
    kept = np.ones(len(table), dtype=bool)
    notes: list[str] = []
    if images:
        kept, notes = distinct_rows(pairs, table[images], columns)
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
    audit = audit_verification(slices, whole, groups, options.rule(columns, fmr))
    notes = [*cut.notes, *notes, *columns.notes, *label_notes(labels, groups)]
    return Audited(audit, Tried.of(slices, groups)).with_notes(notes)
