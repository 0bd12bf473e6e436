"""Verification: false match and false non-match rates by group, at one threshold that all groups share."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.fairness.couples import CoupleRate, Sums, clump_size, sums_within
from faceparity.fairness.evidence import Matches, Scale, SortedScores, group_numbers, members_with_unknown
from faceparity.fairness.rates import pooled_rate
from faceparity.results.audits import Curve, VerificationRates
from faceparity.results.explanations import ScoreQuantiles
from faceparity.terms import MIN_EXPECTED_ERRORS

DET_POINTS = 40
QUANTILES = [0.001, 0.01, 0.25, 0.5, 0.75, 0.99, 0.999]


class Described(NamedTuple):
    rates: VerificationRates
    scores: ScoreQuantiles | None


def overall_rates(matches: Matches) -> VerificationRates:
    people = len(matches.genuine.trials)
    sums = sums_within(matches.impostors, np.zeros(people, dtype=int)).by_pair
    return _describe(matches, sums, np.arange(people)).rates


def describe_groups(matches: Matches, attribute: pd.Series) -> dict[str, Described]:
    sums = sums_within(matches.impostors, group_numbers(attribute)).by_pair
    rows = {label: _describe(matches, sums, members) for label, members in members_with_unknown(attribute).items()}
    return {label: row for label, row in rows.items() if row.rates.subjects}


def _describe(matches: Matches, sums: Sums, members: np.ndarray) -> Described:
    genuine = matches.genuine
    mated = members[genuine.trials[members] > 0]
    impostor_pairs = sums.w[members].sum() / 2
    fmr = fnmr = eer = det = quantiles = None
    if matches.decided and len(mated):
        fnmr = pooled_rate(genuine.errors[mated], genuine.trials[mated])
    if matches.decided and impostor_pairs:
        fmr = CoupleRate.of(sums.of(members), impostor_pairs).rate(clump_size(matches.impostors))
    if matches.scores_among and len(mated) and impostor_pairs >= 2 * MIN_EXPECTED_ERRORS:
        is_member = np.zeros(len(genuine.trials), dtype=bool)
        is_member[members] = True
        scores = matches.scores_among(is_member)
        eer, det = trade_off(scores)
        quantiles = score_quantiles(scores, matches.known.scale) if matches.known else None
    rates = VerificationRates(
        subjects=int(np.count_nonzero(genuine.trials[members] + sums.w[members])),
        genuine_pairs=round(genuine.trials[members].sum()),
        impostor_pairs=round(impostor_pairs),
        fmr=fmr.value if fmr else None,
        fmr_interval=fmr.interval() if fmr else None,
        fnmr=fnmr.value if fnmr else None,
        fnmr_interval=fnmr.interval() if fnmr else None,
        eer=eer,
        det=det,
    )
    return Described(rates, quantiles)


def _pairs_below(scores: SortedScores) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Places among the impostor scores, and the numbers of pairs below them. Between these, both rise evenly."""
    _, impostor, sampled, weight = scores
    return (0, sampled, len(impostor)), (0, sampled * weight, sampled * (weight - 1) + len(impostor))


def score_quantiles(scores: SortedScores, scale: Scale) -> ScoreQuantiles:
    def at(rising: np.ndarray, places: np.ndarray) -> list[float]:
        chosen = rising[places.astype(int).clip(max=len(rising) - 1)]
        return [float(f"{scale.in_own_units(float(score)):.6g}") for score in chosen]

    shares, (places, pairs_below) = np.array(QUANTILES), _pairs_below(scores)
    return ScoreQuantiles(
        shares=QUANTILES,
        genuine=at(scores.genuine, shares * len(scores.genuine)),
        impostor=at(scores.impostor, np.interp(shares * pairs_below[-1], pairs_below, places)),
    )


def trade_off(scores: SortedScores) -> tuple[float, Curve]:
    """The equal error rate, and a DET curve that stops where the pairs no longer support it."""
    genuine, impostor = scores.genuine, scores.impostor
    places, pairs_below = _pairs_below(scores)
    pairs = pairs_below[-1]

    def rates(thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        false_matches = 1 - np.interp(np.searchsorted(impostor, thresholds), places, pairs_below) / pairs
        return false_matches, np.searchsorted(genuine, thresholds) / len(genuine)

    # The curve turns only at genuine scores, so the rates at and just above each describe all of it.
    turns = np.unique(genuine)
    steps = np.column_stack([turns, np.nextafter(turns, np.inf)]).ravel()
    fmr, fnmr = rates(np.pad(steps, 1, constant_values=(-np.inf, np.inf)))
    eer = float(np.interp(0, fnmr - fmr, fmr))

    accepted = np.geomspace(MIN_EXPECTED_ERRORS, pairs, DET_POINTS).round()
    lowest_accepted = np.interp(pairs - accepted, pairs_below, places).round().astype(int)
    fmr, fnmr = rates(impostor[np.unique(lowest_accepted.clip(max=len(impostor) - 1))[::-1]])
    return eer, Curve(fmr=fmr.round(12).tolist(), fnmr=fnmr.round(8).tolist())
