"""A pair's result, as a score, a distance or a bare decision, and where to cut it."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from faceparity.auditing.options import check_fraction
from faceparity.errors import InputError
from faceparity.fairness.evidence import SortedScores, Threshold
from faceparity.fairness.measures.verification import trade_off
from faceparity.matching.listed import Pairs
from faceparity.matching.thresholds import allowed_errors, cut_above
from faceparity.tables.labels import EMPTY
from faceparity.tables.reading import numbers, reject_cells
from faceparity.tables.subjects import subject_key
from faceparity.terms import MIN_EXPECTED_ERRORS

MEASURES = ("score", "distance", "accepted")
NO_RESULT = (*EMPTY, "none")
DECISIONS = {
    **dict.fromkeys(("1", "true", "yes", "y", "accept", "accepted", "match"), 1.0),
    **dict.fromkeys(("0", "false", "no", "n", "reject", "rejected", "nonmatch"), 0.0),
    **dict.fromkeys(NO_RESULT, np.nan),
}
# A recognizer that guesses has 0.5, so one that is well past that is being read backwards.
BACKWARDS_EER = 0.6
# Ties are named when they keep the FMR under this share of the one asked for.
TIED_SHORTFALL = 0.8


@dataclass(frozen=True)
class Cut:
    score: float  # accept from here up
    threshold: Threshold
    notes: list[str]


def read_scores(table: pd.DataFrame, source: str) -> tuple[str, np.ndarray]:
    """The column's name, and its values as scores: higher is more alike, and NaN is a failure to acquire."""
    measure = next((name for name in MEASURES if name in table), None)
    if measure is None:
        raise InputError(f"{source} needs a column score, distance or accepted. Name one as in --column score=cosine.")
    cells = table[measure]
    if measure == "accepted":
        keys = cells.map({cell: subject_key(cell) for cell in cells.unique()}).astype("category")
        reject_cells(cells, ~keys.isin(list(DECISIONS)), source, "must be true or false")
        scores = keys.map(DECISIONS).astype(float)
    else:
        scores = numbers(cells)
        odd = cells[~np.isfinite(scores)].astype("str").fillna("")
        reject_cells(odd, ~odd.str.casefold().isin(NO_RESULT), source, "must be a number, or empty")
    if scores.isna().all():
        raise InputError(f"{source}: every {measure} is empty.")
    return measure, scores.to_numpy(dtype=float) * (-1 if measure == "distance" else 1)


def check_operating_point(fmr: float, threshold: float | None) -> None:
    check_fraction("FMR", fmr, "0.001")
    if threshold is not None and not (isinstance(threshold, Real) and np.isfinite(threshold)):
        raise InputError(f"The threshold must be a number, but it is {threshold!r}.")


def too_few_pairs(impostor_pairs: int, fmr: float) -> InputError:
    return InputError(
        f"{impostor_pairs:,} impostor pairs cannot support an FMR of {fmr:g}, which takes at least "
        f"{MIN_EXPECTED_ERRORS / fmr:,.0f}. Add pairs, raise --fmr, or give --threshold."
    )


def choose_cut(pairs: Pairs, measure: str, fmr: float, threshold: float | None) -> Cut:
    if measure == "accepted":
        notes = [] if threshold is None else ["The threshold was not used: the pairs hold decisions, not scores."]
        return Cut(0.5, Threshold(None), notes)
    scored, genuine = ~np.isnan(pairs.scores), pairs.genuine
    mated, impostors = pairs.scores[scored & genuine], pairs.scores[scored & ~genuine]
    _check_direction(mated, impostors, measure)
    is_distance = measure == "distance"
    sign = -1 if is_distance else 1
    if threshold is not None:
        return Cut(sign * threshold, Threshold(threshold, is_distance), [])

    allowed = allowed_errors(len(impostors), fmr)
    if allowed is None:
        raise too_few_pairs(len(impostors), fmr)
    cut = cut_above(impostors, allowed)
    if np.count_nonzero(impostors >= cut) >= int(TIED_SHORTFALL * allowed):
        return Cut(cut, Threshold(sign * cut, is_distance, fmr), [])

    # Take the next score that exists, or the tied one itself where the next would refuse nearly everybody.
    tied = impostors[impostors < cut].max()
    next_up = pairs.scores[pairs.scores > tied].min(initial=np.inf)
    is_usable = np.isfinite(next_up) and 2 * np.count_nonzero(mated >= next_up) >= np.count_nonzero(mated >= tied)
    cut = float(next_up if is_usable else tied)
    note = (
        f"{np.count_nonzero(impostors == tied):,} impostor pairs are tied at the {measure} {sign * tied:zg}, so no "
        f"threshold gives an FMR of {fmr:g}. The threshold {sign * cut:zg} gives {np.mean(impostors >= cut):.2g}"
    )
    other = f", and {sign * tied:zg} would give {np.mean(impostors >= tied):.2g}" if is_usable else ""
    return Cut(cut, Threshold(sign * cut + 0.0, is_distance, fmr), [f"{note}{other}. See --threshold."])


def _check_direction(mated: np.ndarray, impostors: np.ndarray, measure: str) -> None:
    if not (len(mated) and len(impostors)):
        return
    step = max(1, len(impostors) // 100_000)
    eer, _ = trade_off(SortedScores(np.sort(mated), np.sort(impostors[::step])))
    if eer > BACKWARDS_EER:
        further, kind, name = (
            ("higher", "distances", "distance") if measure == "score" else ("lower", "scores", "score")
        )
        raise InputError(
            f"Impostor pairs have a {further} {measure} than genuine ones, so these look like {kind}. "
            f"Name the column `{name}`, or add --column {name}=HEADER."
        )
