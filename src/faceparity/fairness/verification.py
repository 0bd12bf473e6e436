"""Verification: false match and false non-match rates by group, at one threshold that all groups share."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.fairness.differentials import differentials
from faceparity.fairness.intervals import ALPHA, Rate, effective_size
from faceparity.fairness.verdicts import (
    DISPARITY,
    INCONCLUSIVE,
    MIN_SUBJECTS,
    WITHIN_TOLERANCE,
    judge,
    members_of,
    worst_verdict,
)
from faceparity.files import Json
from faceparity.terms import TARGET_FMR, UNKNOWN

MIN_EXPECTED_ERRORS = 3  # the rule of three: fewer pairs cannot tell a rate from zero
FMR_RATIO_TOLERANCE = 2.0
DET_POINTS = 40


class Pairs(NamedTuple):
    """Two subject numbers for each pair, and its score (higher is more alike) or its decision as booleans."""

    first: np.ndarray
    second: np.ndarray
    scores: np.ndarray

    def where(self, keep: np.ndarray) -> "Pairs":
        return Pairs(*(column[keep] for column in self))

    @property
    def genuine(self) -> np.ndarray:
        return self.first == self.second


def threshold_for(pairs: Pairs, fmr: float) -> float | None:
    """The lowest threshold with at most this FMR, accepting scores at or above it. None with too few pairs."""
    impostors = pairs.scores[~pairs.genuine]
    if len(impostors) * fmr < MIN_EXPECTED_ERRORS:
        return None
    highest_refused = -np.partition(-impostors, int(len(impostors) * fmr))[int(len(impostors) * fmr)]
    return float(np.nextafter(highest_refused, np.inf))


def verify(
    pairs: Pairs, groups: pd.DataFrame, threshold: float | None, target_fmr: float | None, tolerance: float, seed: int
) -> Json:
    """Without a threshold, only the measures that need none are given."""
    subjects, genuine = len(groups), pairs.genuine
    decisions = None if threshold is None else pairs.scores >= threshold
    observed = decisions[~genuine].mean() if decisions is not None and not genuine.all() else 0.0
    reference = max(observed, target_fmr or 0.0)
    overall, _ = _measure(pairs, subjects, threshold, reference)

    own = pairs.where(genuine)
    attempts = np.bincount(own.first, minlength=subjects)
    tried = attempts > 0
    verdicts = {}
    if decisions is not None and tried.any():
        accepted = np.bincount(own.first, decisions[genuine], minlength=subjects)[tried] / attempts[tried]
        verdicts = judge(accepted, attempts[tried], dict(groups[tried].items()), tolerance, seed)

    attributes = {}
    for name in groups:
        codes = groups[name].cat.codes.to_numpy()
        shared = np.where(codes[pairs.first] == codes[pairs.second], codes[pairs.first], -2)
        rows, false_matches = {}, {}
        for label, members in members_of(groups[name]).items():
            within = pairs.where(shared == codes[members[0]])
            rows[label], false_matches[label] = _measure(within, subjects, threshold, reference)
        summary = differentials(rows)
        if (codes < 0).any():
            rows[UNKNOWN], _ = _measure(pairs.where(shared == -1), subjects, threshold, reference)
        fnmr = verdicts.get(name, {"verdict": INCONCLUSIVE, "p_value": None})
        fmr_verdict = _fmr_verdict(list(false_matches.values()), groups.shape[1])
        attributes[name] = {
            "verdict": worst_verdict([fnmr["verdict"], fmr_verdict]),
            "fnmr_verdict": fnmr["verdict"],
            "fnmr_p_value": fnmr["p_value"],
            "fmr_verdict": fmr_verdict,
            **summary,
            "groups": rows,
        }
    shown = None if pairs.scores.dtype == bool else threshold
    return {"threshold": shown, "target_fmr": target_fmr, "overall": overall, "attributes": attributes}


def _measure(pairs: Pairs, subjects: int, threshold: float | None, reference: float) -> tuple[Json, Rate | None]:
    genuine, impostors = pairs.where(pairs.genuine), pairs.where(~pairs.genuine)
    fmr = fnmr = None
    if threshold is not None and len(genuine.scores):
        fnmr = error_rate(genuine, genuine.scores < threshold, subjects)
    if threshold is not None and len(impostors.scores):
        fmr = error_rate(impostors, impostors.scores >= threshold, subjects)
        if len(impostors.scores) * max(fmr.value, reference or TARGET_FMR) < MIN_EXPECTED_ERRORS:
            fmr = None
    row = {
        "subjects": np.count_nonzero(np.bincount(np.concatenate([pairs.first, pairs.second]))),
        "genuine_pairs": len(genuine.scores),
        "impostor_pairs": len(impostors.scores),
        "fmr": fmr and fmr.value,
        "fmr_interval": fmr and fmr.interval(),
        "fmr_refused": None if fmr else f"{len(impostors.scores):,} impostor pairs are too few for an FMR this low",
        "fnmr": fnmr and fnmr.value,
        "fnmr_interval": fnmr and fnmr.interval(),
        "eer": None,
        "det": None,
    }
    if pairs.scores.dtype != bool and len(genuine.scores) and len(impostors.scores) >= 2 * MIN_EXPECTED_ERRORS:
        row |= trade_off(np.sort(genuine.scores), np.sort(impostors.scores))
    return row, fmr


def error_rate(pairs: Pairs, wrong: np.ndarray, subjects: int) -> Rate:
    """A pooled rate whose variance comes from leaving out each person, with every pair that they are in."""
    two_people = ~pairs.genuine

    def by_person(weights: np.ndarray) -> np.ndarray:
        return np.bincount(pairs.first, weights, subjects) + np.bincount(pairs.second, weights * two_people, subjects)

    counts, errors, rate = by_person(np.ones(len(wrong))), by_person(wrong), float(wrong.mean())
    people = int(np.count_nonzero(counts))
    if counts.max() == len(wrong):  # Everything rests on one person.
        return Rate(rate, 1, 1)
    without = ((wrong.sum() - errors) / (len(wrong) - counts))[counts > 0]
    couples = np.minimum(pairs.first, pairs.second).astype(np.int64) * subjects + np.maximum(pairs.first, pairs.second)
    return Rate(rate, effective_size(rate, (people - 1) * without.var(), len(pd.unique(couples)), len(wrong)), people)


def trade_off(genuine: np.ndarray, impostors: np.ndarray) -> Json:
    """The equal error rate and a DET curve from sorted scores. The curve stops where the pairs no longer support it."""

    def rates(thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        false_matches = 1 - np.searchsorted(impostors, thresholds) / len(impostors)
        return false_matches, np.searchsorted(genuine, thresholds) / len(genuine)

    fmr, fnmr = rates(np.unique(np.concatenate([genuine, impostors, [np.inf]])))
    eer = np.interp(0, fnmr - fmr, fmr)
    ranks = np.unique(np.geomspace(MIN_EXPECTED_ERRORS, len(impostors), DET_POINTS).round().astype(int))
    fmr, fnmr = rates(impostors[-ranks])
    return {"eer": eer, "det": {"fmr": fmr.round(8), "fnmr": fnmr.round(8)}}


def _fmr_verdict(rates: list[Rate | None], attributes: int) -> str:
    """As the rule for recall, on the ratio of rates, and from simultaneous intervals since pairs cannot be permuted."""
    tested = [rate for rate in rates if rate and rate.people >= MIN_SUBJECTS]
    if len(tested) < 2:
        return INCONCLUSIVE
    spans = [rate.interval(ALPHA / (len(tested) * attributes)) for rate in tested]
    if len(tested) == len(rates) and all(a[1] < FMR_RATIO_TOLERANCE * b[0] for a, b in permutations(spans, 2)):
        return WITHIN_TOLERANCE
    return DISPARITY if max(low for low, _ in spans) > min(high for _, high in spans) else INCONCLUSIVE
