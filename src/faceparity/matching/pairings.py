"""Who was compared with whom: couples that a file lists, or every reference against every probe."""

from dataclasses import dataclass

import numpy as np

from faceparity.fairness.evidence import COUPLES_AT_ONCE, Exposure, count_between, in_one_group


def couple_keys(first: np.ndarray, second: np.ndarray, people: int) -> np.ndarray:
    """One number for each couple, whichever of the two comes first."""
    keys = np.minimum(first, second).astype(np.int64)
    keys *= people
    keys += np.maximum(first, second)
    return keys


def couples_of(keys: np.ndarray, people: int) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.empty((2, len(keys)), dtype=np.int32)
    return np.divmod(keys, people, out=(first, second), casting="unsafe")


def count_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with counts, in half the memory. It sorts `keys` in place."""
    keys.sort()
    is_first = np.ones(len(keys) + 1, dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:-1])
    counts = np.diff(np.flatnonzero(is_first).astype(np.int32))
    return keys[is_first[:-1]], counts


@dataclass(frozen=True)
class ListedPairing:
    first: np.ndarray  # [couples], as are the others
    second: np.ndarray
    pairs: np.ndarray
    people: int

    def exposure(self, groups: np.ndarray) -> Exposure:
        sums = np.zeros((len(Exposure._fields), self.people))
        for start in range(0, len(self.pairs), COUPLES_AT_ONCE):
            first, second, pairs = (
                each[start : start + COUPLES_AT_ONCE] for each in (self.first, self.second, self.pairs)
            )
            inside = np.flatnonzero(in_one_group(first, second, groups))
            counts = pairs[inside].astype(float)
            for person in (first[inside], second[inside]):
                sums += [np.bincount(person, weights, self.people) for weights in (None, counts, counts**2)]
        return Exposure(*sums)

    def pairs_between(self, groups: np.ndarray) -> np.ndarray:
        return count_between(self.first, self.second, self.pairs, groups)


@dataclass(frozen=True)
class CrossedPairing:
    """Each person's number of images on either side. All pairs among one set count each image as half a probe."""

    references: np.ndarray  # [people]
    probes: np.ndarray

    @property
    def people(self) -> int:
        return len(self.probes)

    def pairs_of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.references[first] * self.probes[second] + self.probes[first] * self.references[second]

    def pairs_between(self, groups: np.ndarray) -> np.ndarray:
        one_way = np.outer(np.bincount(groups, self.references), np.bincount(groups, self.probes))
        genuine = np.bincount(groups, self.references * self.probes)
        return one_way + one_way.T - np.diag(one_way.diagonal() + genuine)

    def exposure(self, groups: np.ndarray) -> Exposure:
        references, probes = self.references.astype(float), self.probes.astype(float)

        def over_others(values: np.ndarray) -> np.ndarray:
            return np.bincount(groups, values)[groups] - values

        enrolled, probed = references > 0, probes > 0
        either_way = enrolled * over_others(probed) + probed * over_others(enrolled)
        both_ways = (enrolled & probed) * over_others(enrolled & probed)
        pairs = references * over_others(probes) + probes * over_others(references)
        squared_pairs = (
            references**2 * over_others(probes**2)
            + 2 * references * probes * over_others(references * probes)
            + probes**2 * over_others(references**2)
        )
        return Exposure(either_way - both_ways, pairs, squared_pairs)
