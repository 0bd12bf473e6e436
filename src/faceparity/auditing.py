"""Audit any recognizer from a table of its predictions or of its verification pairs."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from faceparity.errors import InputError, listing
from faceparity.fairness.audit import audit
from faceparity.fairness.identification import Outcomes
from faceparity.fairness.verdicts import worst_verdict
from faceparity.fairness.verification import MIN_EXPECTED_ERRORS, Pairs, threshold_for, verify
from faceparity.files import FORMAT, Json, plain
from faceparity.tables.labels import clean_labels, group_subjects
from faceparity.tables.reading import numbers, reject_cells, tidy
from faceparity.tables.subjects import in_order, respell, subject_key
from faceparity.terms import AGE_EDGES, TARGET_FMR, TOLERANCE

PREDICTIONS = ("subject", "predicted")
PAIRS = ("subject_a", "subject_b")
DECISIONS = {
    **dict.fromkeys(("1", "true", "yes", "y", "accept", "accepted", "match"), True),
    **dict.fromkeys(("0", "false", "no", "n", "reject", "rejected", "nonmatch"), False),
}


@dataclass(frozen=True, repr=False)
class Audit:
    _result: Json

    def to_dict(self) -> Json:
        """The result as plain JSON values. Rates are fractions, and what is undefined is None."""
        return deepcopy(self._result)

    @property
    def verdicts(self) -> dict[str, str]:
        return {name: result["verdict"] for name, result in self._result["attributes"].items()}

    @property
    def verdict(self) -> str:
        """The worst of the attributes' verdicts."""
        return worst_verdict(self.verdicts.values())

    def __repr__(self) -> str:
        return f"Audit({self.verdicts})"


def audit_predictions(
    predictions: pd.DataFrame,
    subjects: pd.DataFrame,
    *,
    attributes: Sequence[str] | None = None,
    age_edges: Sequence[int] = AGE_EDGES,
    tolerance: float = TOLERANCE,
    seed: int = 0,
) -> Audit:
    """Audit a table with `subject`, `predicted` and, for several trainings of one model, `seed`.

    An empty prediction counts as a miss. `subjects` has a row of labels for each subject.
    """
    table = tidy(predictions, PREDICTIONS, "The predictions table", also=["seed"])
    reject_cells(table["subject"], table["subject"] == "", "The predictions table", "cannot be empty")
    people = in_order(respell(table["subject"].drop_duplicates(), table["subject"].unique()))
    groups = _groups(subjects, people, attributes, age_edges, tolerance)
    seeds = outcomes_by_seed(table, people)
    if all((outcomes.predicted < 0).all() for outcomes in seeds):
        raise InputError(
            f"No prediction names a subject. Subjects look like {listing(people, 3)}, "
            f"and predictions like {listing(map(repr, table['predicted'].unique()), 3)}."
        )
    return Audit(plain({"format": FORMAT, "task": "identification", **audit(seeds, groups, tolerance, seed)}))


def audit_pairs(
    pairs: pd.DataFrame,
    subjects: pd.DataFrame,
    *,
    attributes: Sequence[str] | None = None,
    age_edges: Sequence[int] = AGE_EDGES,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    fmr: float = TARGET_FMR,
    threshold: float | None = None,
) -> Audit:
    """Audit a table with `subject_a`, `subject_b`, and `score` (higher is more alike) or `accepted`.

    Scores are cut at `threshold`, or else where the overall false match rate is `fmr`.
    """
    source = "The pairs table"
    table = tidy(pairs, PAIRS, source, also=["score", "accepted"])
    for name in PAIRS:
        reject_cells(table[name], table[name] == "", source, "cannot be empty")
    named = pd.concat([table[name].drop_duplicates() for name in PAIRS])
    people = in_order(respell(named, named))
    groups = _groups(subjects, people, attributes, age_edges, tolerance)
    scored = Pairs(numbered(table["subject_a"], people), numbered(table["subject_b"], people), _scores(table, source))
    target = None
    if scored.scores.dtype == bool:
        threshold = 0.5
    elif threshold is None:
        threshold, target = _threshold(scored, fmr), fmr
    result = verify(scored, groups, threshold, target, tolerance, seed)
    return Audit(plain({"format": FORMAT, "task": "verification", "tolerance": tolerance, **result}))


def numbered(names: pd.Series, people: Sequence[str]) -> np.ndarray:
    """Each name's position in `people`, however it is spelt, or −1."""
    positions = {subject_key(person): position for position, person in enumerate(people)}
    codes, found = pd.factorize(names)
    return np.array([positions.get(subject_key(name), -1) for name in found])[codes]


def outcomes_by_seed(table: pd.DataFrame, people: Sequence[str]) -> list[Outcomes]:
    truth, predicted = numbered(table["subject"], people), numbered(table["predicted"], people)
    seeds = table.groupby("seed").indices if "seed" in table else {0: slice(None)}
    for seed, rows in seeds.items():
        if len(absent := np.flatnonzero(np.bincount(truth[rows], minlength=len(people)) == 0)):
            missing = listing(people[position] for position in absent.tolist())
            raise InputError(f"Seed {seed!r} has no predictions for {missing}. Every seed must cover every subject.")
    return [Outcomes(truth[rows], predicted[rows], len(people)) for rows in seeds.values()]


def _groups(
    subjects: pd.DataFrame, people: list[str], attributes: Sequence[str] | None, edges: Sequence[int], tolerance: float
) -> pd.DataFrame:
    if not 0 < tolerance < 1:
        raise InputError(f"The tolerance is a fraction, such as 0.05 for five points, but it is {tolerance}.")
    source = "The subjects table"
    return group_subjects(
        clean_labels(tidy(subjects, ["subject"], source), source), people, attributes, sorted(set(edges))
    )


def _scores(table: pd.DataFrame, source: str) -> np.ndarray:
    if "score" in table:
        scores = numbers(table["score"])
        reject_cells(table["score"], ~np.isfinite(scores), source, "must be a number")
        return scores.to_numpy()
    if "accepted" not in table:
        raise InputError(f"{source} needs a column score or accepted.")
    known = {cell: DECISIONS.get(subject_key(cell)) for cell in table["accepted"].unique()}
    decisions = table["accepted"].map(known)
    reject_cells(table["accepted"], decisions.isna(), source, "must be true or false")
    return decisions.to_numpy(dtype=bool)


def _threshold(pairs: Pairs, fmr: float) -> float:
    if not 0 < fmr < 1:
        raise InputError(f"The FMR is a fraction, such as 0.001, but it is {fmr}.")
    impostors = pairs.scores[~pairs.genuine]
    threshold = threshold_for(pairs, fmr)
    if threshold is None:
        raise InputError(
            f"{len(impostors):,} impostor pairs cannot support an FMR of {fmr:g}, which takes at least "
            f"{MIN_EXPECTED_ERRORS / fmr:,.0f}. Add pairs, raise --fmr, or give --threshold."
        )
    if pairs.genuine.any() and pairs.scores[pairs.genuine].mean() < impostors.mean():
        raise InputError("Impostor pairs score higher than genuine ones, so these look like distances. Negate them.")
    return threshold
