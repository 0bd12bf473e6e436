"""Score every pair in blocks, keeping the genuine scores and only the highest impostor ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faceparity.errors import InputError
from faceparity.matching.thresholds import cut_above

TILE = 1024  # A tile of scores stays in a core's cache while it is screened.
MAX_KEPT_PAIRS = 50_000_000


class Scored(NamedTuple):
    probe: np.ndarray  # [pairs] of row numbers, as is the next
    reference: np.ndarray
    scores: np.ndarray

    def where(self, keep: np.ndarray) -> "Scored":
        return Scored(*(column[keep] for column in self))


def _joined(parts: list[Scored]) -> Scored:
    empty = Scored(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))
    return Scored(*map(np.concatenate, zip(empty, *parts, strict=True)))


@dataclass(frozen=True)
class Grid:
    """Probes down and references across, each sorted by person and rewritten by a `Metric`."""

    probes: np.ndarray  # [probes, numbers]
    references: np.ndarray  # [references, numbers]
    probe_person: np.ndarray
    reference_person: np.ndarray
    one_set: bool  # Both sides are the same faces, so only the pairs above the diagonal count.

    def tiles(self) -> Iterator[tuple[slice, slice]]:
        for top in range(0, len(self.probes), TILE):
            for left in range(top if self.one_set else 0, len(self.references), TILE):
                yield slice(top, top + TILE), slice(left, left + TILE)


def sweep(grid: Grid, floor: float, most: int | None) -> tuple[Scored, Scored]:
    """All genuine pairs, and the impostor pairs that score `floor` or more.

    With `most`, the floor rises on the way, as far as leaves that many.
    """
    genuine, impostors, kept = [], [], 0
    for rows, columns in grid.tiles():
        scores = grid.probes[rows] @ grid.references[columns].T  # [TILE, TILE]
        if grid.one_set and rows == columns:
            scores[np.tri(len(scores), dtype=bool)] = np.nan
        down, across = grid.probe_person[rows], grid.reference_person[columns]
        if down[0] <= across[-1] and across[0] <= down[-1]:
            same_person = down[:, None] == across
            genuine.append(_picked(scores, same_person & ~np.isnan(scores), rows, columns))
            scores[same_person] = np.nan
        impostors.append(_picked(scores, scores >= floor, rows, columns))

        kept += len(impostors[-1].scores)
        if most is not None and kept > 2 * most:
            highest = _joined(impostors)
            floor = cut_above(highest.scores, most - 1)
            impostors, kept = [highest.where(np.argpartition(highest.scores, -most)[-most:])], most
        if kept > MAX_KEPT_PAIRS:
            raise InputError(
                f"Over {MAX_KEPT_PAIRS:,} impostor pairs are accepted, which is the limit. "
                "Give a stricter threshold, or a lower false match rate."
            )
    return _joined(genuine), _joined(impostors)


def _picked(scores: np.ndarray, wanted: np.ndarray, rows: slice, columns: slice) -> Scored:
    places = np.flatnonzero(wanted)
    down, across = np.divmod(places.astype(np.int32), scores.shape[1])
    return Scored(down + rows.start, across + columns.start, scores.ravel()[places])


def sample_impostors(grid: Grid, is_member: np.ndarray, side: int) -> np.ndarray:
    """The impostor scores among some people: all of them, or those of a seeded sample of `side` faces each way."""
    rng = np.random.default_rng(0)
    rows, columns = (np.flatnonzero(is_member[person]) for person in (grid.probe_person, grid.reference_person))
    whole = len(rows) * len(columns) <= side**2
    if not whole:
        rows = rng.permutation(rows)[: max(side, side**2 // len(columns))]
        columns = rng.permutation(columns)[: side**2 // len(rows)]
    wanted = grid.probe_person[rows, None] != grid.reference_person[columns]
    if whole and grid.one_set:
        wanted &= rows[:, None] < columns
    return (grid.probes[rows] @ grid.references[columns].T)[wanted]
