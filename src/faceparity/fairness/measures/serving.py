"""The served model's decisions by group: enrolled people whom it refuses, and strangers whom it names."""

import numpy as np
import pandas as pd

from faceparity.fairness.evidence import PersonErrors, members_with_unknown
from faceparity.fairness.measures.breakdowns import share_of
from faceparity.results.studies import Decisions


def decisions(refusals: PersonErrors, strangers: PersonErrors | None, members: np.ndarray) -> Decisions:
    rates: dict[str, object] = {}
    for name, counts in {"refused": refusals, "strangers_named": strangers}.items():
        if counts is not None and counts.trials[members].any():
            share = share_of(counts.errors[members], counts.trials[members])
            rates |= {name: share.rate, f"{name}_interval": share.interval, f"{name}_subjects": share.subjects}
    return Decisions.model_validate(rates)


def decisions_by_group(
    refusals: PersonErrors, strangers: PersonErrors | None, attribute: pd.Series
) -> dict[str, Decisions]:
    rows = {label: decisions(refusals, strangers, own) for label, own in members_with_unknown(attribute).items()}
    return {label: row for label, row in rows.items() if row.refused_subjects or row.strangers_named_subjects}
