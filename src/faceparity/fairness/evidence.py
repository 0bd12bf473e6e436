"""What an audit is made from: errors counted by person, and false matches by couple of people.

People are numbered by their row in the table of groups. A person may have no trial of some kind.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd

from faceparity.results.audits import Search
from faceparity.results.verdicts import Kind
from faceparity.terms import UNKNOWN

Levels = Mapping[str, np.ndarray]  # for each column of an image or pair, the number of each row's value
COUPLES_AT_ONCE = 2**21


def members_of(groups: pd.Series) -> dict[str, np.ndarray]:
    """The positions of each group's subjects. Subjects without a label are in none."""
    codes = groups.cat.codes.to_numpy()
    return {label: np.flatnonzero(codes == code) for code, label in enumerate(groups.cat.categories)}


def members_with_unknown(groups: pd.Series) -> dict[str, np.ndarray]:
    return members_of(groups) | {UNKNOWN: np.flatnonzero(groups.isna())}


def group_numbers(groups: pd.Series) -> np.ndarray:
    """Each subject's group, from 1 up, and 0 without a label."""
    return groups.cat.codes.to_numpy().astype(int) + 1


def in_one_group(first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> np.ndarray:
    small = groups.astype(np.min_scalar_type(groups.max()))  # which keeps millions of look-ups in the cache
    return small[first] == small[second]


def count_between(first: np.ndarray, second: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[groups, groups]: the weight of the couples with one person in each, in either order."""
    size = int(groups.max()) + 1
    small, counts = groups.astype(np.min_scalar_type(size * size)), np.zeros(size * size)
    for start in range(0, len(first), COUPLES_AT_ONCE):
        some = slice(start, start + COUPLES_AT_ONCE)
        counts += np.bincount(small[first[some]] * size + small[second[some]], weights[some], size * size)
    table = counts.reshape(size, size)
    return table + table.T - np.diag(table.diagonal())


class Outcomes(NamedTuple):
    """Each image's subject and prediction as numbers from 0 to `subjects` − 1. Any other prediction is −1."""

    truth: np.ndarray
    predicted: np.ndarray
    subjects: int


class Tally(NamedTuple):
    errors: np.ndarray
    trials: np.ndarray


@dataclass(frozen=True)
class PersonErrors:
    """Errors that each belong to one person: every kind but false matches."""

    errors: np.ndarray  # [people]
    trials: np.ndarray  # [people]
    by_column: dict[str, Tally] = field(default_factory=dict)  # each [people, values of the column]

    @classmethod
    def count(
        cls, person: np.ndarray, wrong: np.ndarray, people: int, columns: Levels, repeats: int = 1
    ) -> "PersonErrors":
        """From `repeats` rows for each trial, such as one for each training seed."""

        def tally(cell: np.ndarray, width: int) -> Tally:
            errors = np.bincount(cell, wrong, people * width).reshape(people, width)
            trials = np.bincount(cell, minlength=people * width).reshape(people, width)
            return Tally(errors / repeats, trials / repeats)

        by_column = {}
        for name, level in columns.items():
            width = int(level.max(initial=0)) + 1
            by_column[name] = tally(person.astype(np.int64) * width + level, width)
        total = tally(person, 1)
        return cls(total.errors[:, 0], total.trials[:, 0], by_column)


class Exposure(NamedTuple):
    """For each person, sums over the others of their own group that they were compared with. All are [people]."""

    couples: np.ndarray
    pairs: np.ndarray
    squared_pairs: np.ndarray


class Pairing(Protocol):
    """Who was compared with whom. Billions of pairs can answer this without being listed."""

    @property
    def people(self) -> int: ...

    def exposure(self, groups: np.ndarray) -> Exposure: ...

    def pairs_between(self, groups: np.ndarray) -> np.ndarray:
        """[groups, groups], as from `count_between`."""


@dataclass(frozen=True)
class FalseMatches:
    """The couples of people with at least one false match, and the pairing that they arose in."""

    first: np.ndarray  # [couples], as are the next three
    second: np.ndarray
    errors: np.ndarray
    pairs: np.ndarray
    pairing: Pairing
    by_column: dict[str, list["FalseMatches"]] = field(default_factory=dict)  # the same for each value of a column
    memo: dict[bytes, Any] = field(default_factory=dict, compare=False)  # sums, by grouping; each is asked for often


Counts: TypeAlias = PersonErrors | FalseMatches


class Scale(Protocol):
    """Between scores, in which higher is more alike, and the recognizer's own units."""

    def score_of(self, threshold: float) -> float: ...

    def in_own_units(self, score: float) -> float: ...


class KnownScores(NamedTuple):
    """Every genuine pair's score, and those of the impostor pairs that are accepted from `cut` up."""

    scale: Scale
    cut: float
    mate: np.ndarray  # [genuine pairs]: whose each is
    genuine: np.ndarray
    first: np.ndarray  # [false matches] of people, as is the next
    second: np.ndarray
    accepted: np.ndarray


class SortedScores(NamedTuple):
    """Rising scores. The lowest `sampled` impostor scores each stand for `weight` pairs."""

    genuine: np.ndarray
    impostor: np.ndarray
    sampled: int = 0
    weight: float = 1.0


class Threshold(NamedTuple):
    value: float | None  # in the recognizer's own units; None for bare decisions
    distances: bool = False
    target_fmr: float | None = None


class BestScores(NamedTuple):
    """Each probe's best score in a gallery. Another person's is known only from `floor` up, and is −inf below."""

    own: np.ndarray
    other: np.ndarray
    floor: float


@dataclass(frozen=True)
class Matches:
    threshold: Threshold
    decided: bool  # False where the pairs were too few to set a threshold, so that no error is counted
    genuine: PersonErrors
    impostors: FalseMatches
    scores_among: Callable[[np.ndarray], SortedScores] | None  # takes a flag for each person
    # Spares a search from scoring the same pairs again. It takes a flag for each reference: is it in the gallery?
    best_scores: Callable[[np.ndarray], BestScores] | None = None
    known: KnownScores | None = None  # None for bare decisions
    # From places among the known false matches to the rows of their probes and of their references
    faces_of: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None


@dataclass(frozen=True)
class Evidence:
    """All that is known about one slice."""

    seeds: Sequence[Outcomes] = ()
    seed_scores: Sequence[pd.DataFrame] = ()  # each subject's, in each seed
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)  # and averaged over the seeds
    misses: PersonErrors | None = None
    matches: Matches | None = None
    acquisition: PersonErrors | None = None
    unscored_impostors: FalseMatches | None = None  # impostor pairs without a score, counted as false matches are
    refusals: PersonErrors | None = None  # by a served model that refuses strangers, as is the next
    strangers_named: PersonErrors | None = None
    search: Search | None = None  # passed on to the result
    slice: dict[str, str] = field(default_factory=dict)

    @property
    def counts(self) -> dict[Kind, Counts]:
        """The kinds of error that the data shows."""
        matches = self.matches if self.matches and self.matches.decided else None
        kinds: dict[Kind, Counts | None] = {
            "recall": self.misses,
            "fnmr": matches.genuine if matches else None,
            "fmr": matches.impostors if matches else None,
            "acquisition": self.acquisition,
            "refusal": self.refusals,
            "stranger": self.strangers_named,
        }
        return {kind: counts for kind, counts in kinds.items() if counts is not None}
