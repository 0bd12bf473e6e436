"""Count the errors among all pairs of faces. Genuine and impostor pairs come from one grid, so they are drawn alike."""

from dataclasses import replace
from functools import cache

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from faceparity.errors import InputError
from faceparity.fairness.evidence import (
    BestScores,
    FalseMatches,
    KnownScores,
    Matches,
    PersonErrors,
    SortedScores,
    Threshold,
)
from faceparity.matching.blocks import (
    MAX_KEPT_PAIRS,
    Compute,
    Grid,
    Scored,
    Swept,
    sample_impostors,
    sweep,
    too_many_false_matches,
)
from faceparity.matching.pairings import CrossedPairing, count_keys, couple_keys, couples_of
from faceparity.matching.thresholds import allowed_errors, cut_above
from faceparity.matching.vectors import Faces, Metric

SAMPLE_SIDE = 2048
WORTH_SHARING = 20_000_000  # pairs
MAX_GENUINE_PAIRS = 200_000_000
# The floor is set for this many times the false matches that are wanted, and lower again if that finds too few.
FIRST_MARGIN, NEXT_MARGIN = 1.15, 4


def match_all(
    probes: Faces,
    references: Faces | None,
    people: int,
    metric: Metric,
    fmr: float,
    threshold: float | None,
    compute: Compute | None = None,
) -> Matches:
    """Every probe against every reference or, without references, every pair of the probes."""
    one_set = references is None
    probe_order, probes = _by_person(probes)
    reference_order, references = (probe_order, probes) if references is None else _by_person(references)
    down = metric.probes(probes.vectors)
    across = down if one_set and not metric.is_distance else metric.references(references.vectors)
    grid = Grid(down, across, probes.person, references.person, one_set, unit_length=not metric.is_distance)
    pairing = _pairing(grid, people, np.ones(len(probes), dtype=bool))
    if (genuine_pairs := round(pairing.references @ pairing.probes)) > MAX_GENUINE_PAIRS:
        raise InputError(
            f"There are {genuine_pairs:,} genuine pairs, and the limit is {MAX_GENUINE_PAIRS:,}. "
            "Take fewer images of each subject."
        )

    def impostor_pairs(is_member: np.ndarray) -> int:
        return round(pairing.exposure(is_member.astype(int)).pairs[is_member].sum() / 2)

    everyone = np.ones(people, dtype=bool)
    allowed, compute = allowed_errors(impostor_pairs(everyone), fmr), compute or Compute(cpu_count())
    if threshold is not None:
        cut, stated = metric.score_of(threshold), Threshold(threshold, metric.is_distance)
        genuine, accepted = _sweep(grid, cut, None, compute)
    elif allowed is not None:
        genuine, highest = _highest(grid, everyone, fmr, allowed + 1, compute)
        cut = cut_above(highest.scores, allowed)
        accepted = highest.where(highest.scores >= cut)
        stated = Threshold(metric.in_own_units(cut), metric.is_distance, fmr)
    else:
        cut, stated = np.inf, Threshold(None, metric.is_distance, fmr)
        genuine, accepted = _sweep(grid, cut, None, compute)
    mate, first, second = (
        probes.person[genuine.probe],
        probes.person[accepted.probe],
        references.person[accepted.reference],
    )

    def scores_among(is_member: np.ndarray) -> SortedScores:
        mated = np.sort(genuine.scores[is_member[mate]])
        sample, pairs = np.sort(sample_impostors(grid, is_member, SAMPLE_SIDE)), impostor_pairs(is_member)
        if len(sample) == pairs:
            return SortedScores(mated, sample)
        # Accepted pairs are all known. The sample stands for the rest.
        refused, tail = sample[sample < cut], np.sort(accepted.scores[is_member[first] & is_member[second]])
        return SortedScores(
            mated, np.concatenate([refused, tail]), len(refused), (pairs - len(tail)) / max(len(refused), 1)
        )

    def best_scores(in_gallery: np.ndarray) -> BestScores:
        own, other = (_best(pairs, in_gallery[reference_order], probe_order, one_set) for pairs in (genuine, accepted))
        return BestScores(own, other, cut)

    return Matches(
        threshold=stated,
        decided=stated.value is not None,
        genuine=_false_non_matches(genuine, cut, probes, people, one_set),
        impostors=_false_matches(accepted, couple_keys(first, second, people), grid, probes, people),
        scores_among=scores_among,
        best_scores=best_scores,
        known=KnownScores(metric, cut, mate, genuine.scores, first, second, accepted.scores),
        faces_of=lambda places: (probe_order[accepted.probe[places]], reference_order[accepted.reference[places]]),
    )


def known_scores(matches: Matches, enrols: np.ndarray, one_set: bool) -> BestScores | None:
    """What the matching shows of a search, with a flag for each face: does it enrol, or probe?"""
    if matches.best_scores is None:
        return None
    if not one_set:
        return matches.best_scores(enrols[enrols])
    own, other, floor = matches.best_scores(enrols)
    return BestScores(own[~enrols], other[~enrols], floor)


def _sweep(grid: Grid, floor: float, most: int | None, compute: Compute) -> Swept:
    """Each thread has tiles of its own, so the libraries must not start theirs. Small grids are not worth threads."""
    if grid.pairs < WORTH_SHARING:
        return sweep(grid, floor, most, Compute())
    with _thread_pools().limit(limits=1, user_api="blas"):
        return sweep(grid, floor, most, compute)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _by_person(faces: Faces) -> tuple[np.ndarray, Faces]:
    order = np.argsort(faces.person, kind="stable")
    return order, faces if (np.diff(order) > 0).all() else faces.take(order)


def _best(pairs: Scored, in_gallery: np.ndarray, probe_order: np.ndarray, one_set: bool) -> np.ndarray:
    """Each probe's highest score against the gallery among these pairs, in the caller's order."""
    best = np.full(len(probe_order), -np.inf, dtype=np.float32)
    ways = [(pairs.probe, pairs.reference), *([(pairs.reference, pairs.probe)] if one_set else [])]
    for probe, reference in ways:
        counted = np.flatnonzero(in_gallery[reference])
        np.maximum.at(best, probe_order[probe[counted]], pairs.scores[counted])
    return best


def _pairing(grid: Grid, people: int, counted_probes: np.ndarray) -> CrossedPairing:
    probes = np.bincount(grid.probe_person, counted_probes, people)
    return CrossedPairing(np.bincount(grid.reference_person, minlength=people), probes / 2 if grid.one_set else probes)


def _highest(grid: Grid, everyone: np.ndarray, fmr: float, wanted: int, compute: Compute) -> Swept:
    """A sample tells roughly where the threshold lies, so that the sweep can pass over the scores far under it."""
    if wanted > MAX_KEPT_PAIRS:
        raise too_many_false_matches()
    sample = sample_impostors(grid, everyone, SAMPLE_SIDE)
    above = round(FIRST_MARGIN * fmr * len(sample)) + 30
    while True:
        swept = _sweep(grid, cut_above(sample, above) if above < len(sample) else -np.inf, wanted, compute)
        if len(swept.impostors.scores) >= wanted:
            return swept
        above *= NEXT_MARGIN


def _probe_rows(pairs: Scored, one_set: bool) -> tuple[np.ndarray, int]:
    """The faces whose columns describe the pairs, and how many a pair has. In one set both faces are probes."""
    return (np.concatenate([pairs.probe, pairs.reference]), 2) if one_set else (pairs.probe, 1)


def _false_non_matches(genuine: Scored, cut: float, probes: Faces, people: int, one_set: bool) -> PersonErrors:
    rows, repeats = _probe_rows(genuine, one_set)
    columns = {name: levels[rows] for name, levels in probes.columns.items()}
    return PersonErrors.count(probes.person[rows], np.tile(genuine.scores < cut, repeats), people, columns, repeats)


def _false_matches(accepted: Scored, keys: np.ndarray, grid: Grid, probes: Faces, people: int) -> FalseMatches:
    """`keys` has the couple of each accepted pair."""

    def counted(keys: np.ndarray, repeats: int, counted_probes: np.ndarray) -> FalseMatches:
        matched, errors = count_keys(keys)
        first, second = couples_of(matched, people)
        pairing = _pairing(grid, people, counted_probes)
        return FalseMatches(first, second, errors / repeats, pairing.pairs_of(first, second), pairing)

    by_column = {}
    for name, levels in probes.columns.items():
        rows, repeats = _probe_rows(accepted, grid.one_set)
        repeated_keys, of_pairs = np.tile(keys, repeats), levels[rows]
        values = range(int(levels.max()) + 1)
        by_column[name] = [counted(repeated_keys[of_pairs == value], repeats, levels == value) for value in values]
    return replace(counted(keys, 1, np.ones(len(probes), dtype=bool)), by_column=by_column)
