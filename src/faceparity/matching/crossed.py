"""Count the errors among all pairs of faces. Genuine and impostor pairs come from one grid, so they are drawn alike."""

from dataclasses import replace

import numpy as np

from faceparity.fairness.evidence import FalseMatches, Matches, PersonErrors, SortedScores, Threshold
from faceparity.matching.blocks import Grid, Scored, sample_impostors, sweep
from faceparity.matching.pairings import CrossedPairing, couple_keys, couples_of
from faceparity.matching.thresholds import allowed_errors, cut_above
from faceparity.matching.vectors import Faces, Metric

SAMPLE_SIDE = 2048
SCREENING_MARGIN = 1.5


def match_all(
    probes: Faces, references: Faces | None, people: int, metric: Metric, fmr: float, threshold: float | None
) -> Matches:
    """Every probe against every reference or, without references, every pair of the probes."""
    probes = _by_person(probes)
    one_set, references = references is None, probes if references is None else _by_person(references)
    down = metric.probes(probes.vectors)
    across = down if one_set and not metric.is_distance else metric.references(references.vectors)
    grid = Grid(down, across, probes.person, references.person, one_set)
    pairing = _pairing(grid, people, np.ones(len(probes), dtype=bool))

    def impostor_pairs(is_member: np.ndarray) -> int:
        return round(pairing.exposure(is_member.astype(int)).pairs[is_member].sum() / 2)

    everyone = np.ones(people, dtype=bool)
    allowed = allowed_errors(impostor_pairs(everyone), fmr)
    if threshold is not None:
        cut, stated = metric.score_of(threshold), Threshold(threshold, metric.is_distance)
        genuine, accepted = sweep(grid, cut, None)
    elif allowed is not None:
        genuine, highest = _highest(grid, everyone, fmr, allowed + 1)
        cut = cut_above(highest.scores, allowed)
        accepted = highest.where(highest.scores >= cut)
        stated = Threshold(metric.in_own_units(cut), metric.is_distance, fmr)
    else:
        cut, stated = np.inf, Threshold(None, metric.is_distance, fmr)
        genuine, accepted = sweep(grid, cut, None)

    def scores_among(is_member: np.ndarray) -> SortedScores:
        mated = np.sort(genuine.scores[is_member[probes.person[genuine.probe]]])
        sample, pairs = np.sort(sample_impostors(grid, is_member, SAMPLE_SIDE)), impostor_pairs(is_member)
        if len(sample) == pairs:
            return SortedScores(mated, sample)
        # Accepted pairs are all known. The sample stands for the rest.
        inside = is_member[probes.person[accepted.probe]] & is_member[references.person[accepted.reference]]
        refused, tail = sample[sample < cut], np.sort(accepted.scores[inside])
        weight = (pairs - len(tail)) / max(len(refused), 1)
        return SortedScores(mated, np.concatenate([refused, tail]), np.repeat([weight, 1], [len(refused), len(tail)]))

    return Matches(
        threshold=stated,
        decided=stated.value is not None,
        genuine=_false_non_matches(genuine, cut, probes, people, one_set),
        impostors=_false_matches(accepted, grid, probes, people),
        scores_among=scores_among,
    )


def _by_person(faces: Faces) -> Faces:
    is_sorted = (np.diff(faces.person) >= 0).all()
    return faces if is_sorted else faces.take(np.argsort(faces.person, kind="stable"))


def _pairing(grid: Grid, people: int, counted_probes: np.ndarray) -> CrossedPairing:
    probes = np.bincount(grid.probe_person, counted_probes, people)
    return CrossedPairing(np.bincount(grid.reference_person, minlength=people), probes / 2 if grid.one_set else probes)


def _highest(grid: Grid, everyone: np.ndarray, fmr: float, wanted: int) -> tuple[Scored, Scored]:
    """A sample tells roughly where the threshold lies, so that the sweep can pass over the scores far under it."""
    sample = sample_impostors(grid, everyone, SAMPLE_SIDE)
    above = round(SCREENING_MARGIN * fmr * len(sample)) + 30
    floor = cut_above(sample, above) if above < len(sample) else -np.inf
    genuine, highest = sweep(grid, floor, wanted)
    return (genuine, highest) if len(highest.scores) >= wanted else sweep(grid, -np.inf, wanted)


def _probe_rows(pairs: Scored, one_set: bool) -> tuple[np.ndarray, int]:
    """The faces whose columns describe the pairs, and how many a pair has. In one set both faces are probes."""
    return (np.concatenate([pairs.probe, pairs.reference]), 2) if one_set else (pairs.probe, 1)


def _false_non_matches(genuine: Scored, cut: float, probes: Faces, people: int, one_set: bool) -> PersonErrors:
    rows, repeats = _probe_rows(genuine, one_set)
    columns = {name: levels[rows] for name, levels in probes.columns.items()}
    return PersonErrors.count(probes.person[rows], np.tile(genuine.scores < cut, repeats), people, columns, repeats)


def _false_matches(accepted: Scored, grid: Grid, probes: Faces, people: int) -> FalseMatches:
    keys = couple_keys(grid.probe_person[accepted.probe], grid.reference_person[accepted.reference], people)
    rows, repeats = _probe_rows(accepted, grid.one_set)

    def counted(keys: np.ndarray, repeats: int, counted_probes: np.ndarray) -> FalseMatches:
        matched, errors = np.unique(keys, return_counts=True)
        first, second = couples_of(matched, people)
        pairing = _pairing(grid, people, counted_probes)
        return FalseMatches(first, second, errors / repeats, pairing.pairs_of(first, second), pairing)

    by_column = {}
    for name, levels in probes.columns.items():
        repeated_keys, of_pairs = np.tile(keys, repeats), levels[rows]
        values = range(levels.max() + 1)
        by_column[name] = [counted(repeated_keys[of_pairs == value], repeats, levels == value) for value in values]
    return replace(counted(keys, 1, np.ones(len(probes), dtype=bool)), by_column=by_column)
