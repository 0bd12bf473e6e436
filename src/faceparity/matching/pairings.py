"""Who was compared with whom: couples that a file lists, or every reference against every probe."""

from dataclasses import dataclass

import numpy as np

from faceparity.fairness.evidence import Exposure


def couple_keys(first: np.ndarray, second: np.ndarray, people: int) -> np.ndarray:
    """One number for each couple, whichever of the two comes first."""
    keys = np.minimum(first, second).astype(np.int64)
    keys *= people
    keys += np.maximum(first, second)
    return keys


def couples_of(keys: np.ndarray, people: int) -> tuple[np.ndarray, np.ndarray]:
    return (keys // people).astype(np.int32), (keys % people).astype(np.int32)


@dataclass(frozen=True)
class ListedPairing:
    first: np.ndarray  # [couples], as are the others
    second: np.ndarray
    pairs: np.ndarray

    def exposure(self, groups: np.ndarray) -> Exposure:
        inside = groups[self.first] == groups[self.second]
        first, second, pairs = self.first[inside], self.second[inside], self.pairs[inside].astype(float)

        def by_person(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(first, values, len(groups)) + np.bincount(second, values, len(groups))

        return Exposure(by_person(None).astype(float), by_person(pairs), by_person(pairs**2))


@dataclass(frozen=True)
class CrossedPairing:
    """Each person's number of images on either side. All pairs among one set count each image as half a probe."""

    references: np.ndarray  # [people]
    probes: np.ndarray

    def pairs_of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.references[first] * self.probes[second] + self.probes[first] * self.references[second]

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
