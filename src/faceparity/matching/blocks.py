"""Score every pair in blocks, keeping the genuine scores and only the highest impostor ones. It needs only NumPy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from faceparity.errors import InputError
from faceparity.matching.thresholds import cut_above

if TYPE_CHECKING:
    from faceparity.matching.screening import Screen

TILE = 1024  # A tile of scores stays in a core's cache while it is searched.
GPU_TILE = 8192
MAX_KEPT_PAIRS = 50_000_000
WORTH_SCREENING = 600_000_000  # pairs; fewer take less time than loading torch saves
SPARSE = 1 / 64  # Up to this share of a tile, scoring pairs one by one beats scoring it whole.
PAIRS_AT_ONCE = 128  # whose vectors stay in the cache
CLUSTER_PARTS = 16


class Scored(NamedTuple):
    probe: np.ndarray  # [pairs] of row numbers, as is the next
    reference: np.ndarray
    scores: np.ndarray

    def where(self, keep: np.ndarray) -> "Scored":
        return Scored(*(column[keep] for column in self))


class Swept(NamedTuple):
    genuine: Scored
    impostors: Scored


@dataclass(frozen=True)
class Compute:
    threads: int = 1
    device: str = "auto"
    # Runs `function(*job)` for each job elsewhere, and yields the results in any order
    cluster: Callable[[Callable[..., Swept], Sequence[tuple[Any, ...]]], Iterable[Swept]] | None = None


@dataclass(frozen=True)
class Grid:
    """Probes down and references across, each sorted by person and rewritten by a `Metric`."""

    probes: np.ndarray  # [probes, numbers]
    references: np.ndarray  # [references, numbers]
    probe_person: np.ndarray
    reference_person: np.ndarray
    one_set: bool  # Both sides are the same faces, so only the pairs above the diagonal count.
    unit_length: bool

    @property
    def pairs(self) -> int:
        return len(self.probes) * len(self.references) // (2 if self.one_set else 1)

    def tiles(self, side: int) -> Iterator[tuple[slice, slice]]:
        for top in range(0, len(self.probes), side):
            for left in range(top if self.one_set else 0, len(self.references), side):
                yield slice(top, top + side), slice(left, left + side)


def sweep(grid: Grid, floor: float, most: int | None, compute: Compute) -> Swept:
    """All genuine pairs, and the impostor pairs that score `floor` or more, each with its fp32 score.

    With `most`, the floor rises on the way, as far as leaves that many.
    """
    if compute.cluster:
        jobs = [(grid, floor, most, Compute(1, compute.device), part, CLUSTER_PARTS) for part in range(CLUSTER_PARTS)]
        swept = _merged(compute.cluster(sweep_part, jobs))
    else:
        swept = sweep_part(grid, floor, most, compute, 0, 1)
    if most is None and len(swept.impostors.scores) > MAX_KEPT_PAIRS:
        raise too_many_false_matches()
    return swept


def sweep_part(grid: Grid, floor: float, most: int | None, compute: Compute, part: int, parts: int) -> Swept:
    """One of `parts` shares of the tiles, on this machine's cores."""
    screen = None
    if grid.unit_length and grid.pairs >= WORTH_SCREENING:
        from faceparity.matching.screening import Screen

        screen = Screen.if_faster(grid.probes, grid.references, compute.device)
    tiles = list(grid.tiles(GPU_TILE if screen and screen.device == "cuda" else TILE))
    shares = [tiles[part::parts][thread :: compute.threads] for thread in range(compute.threads)]
    # A share that is well past its part of the limit stops early, before all the memory is gone.
    limit = 2 * MAX_KEPT_PAIRS * len(shares[0]) // max(len(tiles), 1)
    with screen.one_thread_a_tile() if screen else nullcontext(), ThreadPoolExecutor(compute.threads) as pool:
        return _merged(pool.map(lambda share: _sweep_tiles(grid, share, screen, floor, most, limit), shares))


def _joined(parts: Iterable[Scored]) -> Scored:
    empty = Scored(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))
    return Scored(*map(np.concatenate, zip(empty, *parts, strict=True)))


def _merged(parts: Iterable[Swept]) -> Swept:
    return Swept(*map(_joined, zip(*parts, strict=True)))


def _sweep_tiles(
    grid: Grid, tiles: list[tuple[slice, slice]], screen: "Screen | None", floor: float, most: int | None, limit: int
) -> Swept:
    genuine, impostors, kept = [], [], 0
    for rows, columns in tiles:
        pairs = _score_tile(grid, rows, columns, screen, floor)
        is_genuine = grid.probe_person[pairs.probe] == grid.reference_person[pairs.reference]
        genuine.append(pairs.where(is_genuine))
        impostors.append(pairs.where(~is_genuine & (pairs.scores >= floor)))

        kept += len(impostors[-1].scores)
        if most is not None and kept > 2 * most:
            highest = _joined(impostors)
            floor = cut_above(highest.scores, most - 1)
            impostors, kept = [highest.where(np.argpartition(highest.scores, -most)[-most:])], most
        if most is None and kept > limit:
            raise too_many_false_matches()
    return Swept(_joined(genuine), _joined(impostors))


def too_many_false_matches() -> InputError:
    return InputError(
        f"Over {MAX_KEPT_PAIRS:,} impostor pairs would be accepted, which is the limit. "
        "Give a stricter threshold, or a lower false match rate."
    )


def _score_tile(grid: Grid, rows: slice, columns: slice, screen: "Screen | None", floor: float) -> Scored:
    """The tile's genuine pairs, and at least those others that reach the floor."""
    probes, references = grid.probes[rows], grid.references[columns]
    places = screen.candidates(rows, columns, floor) if screen else None
    whole = None
    if places is None or len(places) > SPARSE * len(probes) * len(references):
        whole = (probes @ references.T).ravel()
        places = np.flatnonzero(whole >= floor)

    down, across = grid.probe_person[rows], grid.reference_person[columns]
    if down[0] <= across[-1] and across[0] <= down[-1]:  # Somebody is on both sides.
        wanted = down[:, None] == across
        wanted.ravel()[places] = True
        places = np.flatnonzero(np.triu(wanted, 1) if grid.one_set and rows == columns else wanted)
    probe, reference = np.divmod(places.astype(np.int32), len(references))

    if whole is None and len(places) > SPARSE * len(probes) * len(references):
        whole = (probes @ references.T).ravel()
    scores = whole[places] if whole is not None else _paired_scores(probes, references, probe, reference)
    return Scored(probe + rows.start, reference + columns.start, scores)


def _paired_scores(probes: np.ndarray, references: np.ndarray, probe: np.ndarray, reference: np.ndarray) -> np.ndarray:
    scores = np.empty(len(probe), dtype=np.float32)
    for start in range(0, len(probe), PAIRS_AT_ONCE):
        some = slice(start, start + PAIRS_AT_ONCE)
        np.vecdot(probes.take(probe[some], axis=0), references.take(reference[some], axis=0), out=scores[some])
    return scores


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
