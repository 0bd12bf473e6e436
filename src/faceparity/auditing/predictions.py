"""Audit a table of predictions."""

import numpy as np
import pandas as pd

from faceparity.auditing.audited import Audited
from faceparity.auditing.columns import sort_columns
from faceparity.auditing.options import Options, as_list, label_notes
from faceparity.auditing.people import number_subjects
from faceparity.errors import InputError, listing
from faceparity.fairness.audit import audit_identification
from faceparity.fairness.predictions import Predictions
from faceparity.fairness.rivals import Tried
from faceparity.tables.subjects import subject_key


def audit_prediction_table(table: pd.DataFrame, labels: pd.DataFrame, options: Options, source: str) -> Audited:
    who, groups, (truth, predicted) = number_subjects(table, ["predicted"], labels, options, source)
    others = table.drop(columns=[who, "predicted", "seed"], errors="ignore")
    columns = sort_columns(others, list(groups), as_list(options.by), options.adjusted_for, paired=False)
    whole = Predictions(truth, predicted, _seeds(table), len(groups), columns.levels)
    if (whole.predicted < 0).all():
        raise InputError(
            f"No prediction names a subject. Subjects look like {listing(groups.index, 3)}, "
            f"and predictions like {listing(map(repr, table['predicted'].unique()), 3)}."
        )
    _check_seeds(whole, table, groups.index)

    everything = np.ones(len(table), dtype=bool)
    slices = [whole.where(rows).evidence(values) for values, rows in columns.slices(everything)]
    together = whole.evidence({}) if len(slices) > 1 else slices[0]
    audit = audit_identification(slices, together, groups, options.rule(columns))
    return Audited(audit, Tried.of(slices, groups)).with_notes(columns.notes + label_notes(labels, groups))


def _seeds(table: pd.DataFrame) -> np.ndarray:
    if "seed" not in table:
        return np.zeros(len(table), dtype=np.int8)
    spellings = {seed: subject_key(seed) for seed in table["seed"].unique()}
    return pd.factorize(table["seed"].map(spellings).astype("str"), sort=True)[0]


def _check_seeds(predictions: Predictions, table: pd.DataFrame, people: pd.Index) -> None:
    for number, outcomes in enumerate(predictions.by_seed()):
        absent = people[np.bincount(outcomes.truth, minlength=len(people)) == 0]
        if len(absent):
            seed = table["seed"].iloc[np.argmax(predictions.seed == number)]
            raise InputError(
                f"Seed {seed!r} has no predictions for {listing(absent)}. Every seed must cover every subject."
            )
