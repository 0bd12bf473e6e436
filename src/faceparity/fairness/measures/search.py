"""1:N search by group: ranks, and FNIR at the threshold that gives a wanted FPIR."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.fairness.evidence import members_with_unknown
from faceparity.fairness.rates import mean_rate
from faceparity.results.audits import Search, SearchRates


class Searches(NamedTuple):
    """An entry for each probe. The last three are None where the probes are too few to set a threshold."""

    person: np.ndarray
    rank: np.ndarray  # of the probe's own person, from 1
    missed: np.ndarray | None
    named_as_stranger: np.ndarray | None
    threshold: float | None


def search_rates(searches: Searches, groups: pd.DataFrame, gallery_subjects: int, fpir: float) -> Search:
    probes = np.bincount(searches.person, minlength=len(groups))
    outcomes = {
        "rank_1": searches.rank == 1,
        "rank_5": searches.rank <= 5,
        "fnir": searches.missed,
        "fpir": searches.named_as_stranger,
    }
    counts = {
        name: np.bincount(searches.person, flags, len(groups)) for name, flags in outcomes.items() if flags is not None
    }

    def rates(members: np.ndarray) -> SearchRates:
        members = members[probes[members] > 0]
        found = {
            name: mean_rate(each[members] / probes[members], probes[members].sum()) for name, each in counts.items()
        }
        values = {name: found[name].value if name in found else None for name in outcomes}
        intervals = {f"{name}_interval": found[name].interval() if name in found else None for name in outcomes}
        return SearchRates.model_validate(
            {"subjects": len(members), "probes": probes[members].sum()} | values | intervals
        )

    def by_group(attribute: pd.Series) -> dict[str, SearchRates]:
        return {label: rates(own) for label, own in members_with_unknown(attribute).items() if probes[own].any()}

    return Search(
        gallery_subjects=gallery_subjects,
        target_fpir=fpir,
        threshold=searches.threshold,
        overall=rates(np.arange(len(groups))),
        attributes={name: by_group(attribute) for name, attribute in groups.items()},
    )
