"""Simulated people and recognizers, whose true error rates are known."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd

from faceparity.fairness.evidence import Evidence, PersonErrors, Threshold
from faceparity.fairness.measures.verification import overall_rates
from faceparity.fairness.verdicts import Rule, judge
from faceparity.matching.crossed import match_all
from faceparity.matching.listed import Pairs, count_errors
from faceparity.matching.thresholds import cut_above
from faceparity.matching.vectors import Faces, Metric

# The sizes of the paper's groups. The last group of an attribute is the one that a scenario changes.
PAPER = {"gender": (45, 35), "age": (31, 26, 10, 13), "ethnicity": (60, 3, 17)}
USUAL = (4.5, 0.5)  # Beta distribution of a subject's recall, with mean 0.9
UNEVEN, NEAR_PERFECT = (1.35, 0.15), (19.9, 0.1)
DIMENSIONS, CROWD = 48, 6000
PULL = 0.25


def population(rng, sizes):
    """A table of groups. The attributes are independent of each other."""
    columns = {}
    for name, counts in sizes.items():
        codes = rng.permutation(np.repeat(np.arange(len(counts)), counts))
        columns[name] = pd.Categorical.from_codes(codes, [f"{name} {place}" for place in range(len(counts))])
    return pd.DataFrame(columns)


def in_last_group(attribute):
    return (attribute == attribute.cat.categories[-1]).to_numpy()


def verdicts(slices, groups, seed=0, adjust=()):
    overall = [overall_rates(evidence.matches) if evidence.matches else None for evidence in slices]
    return judge(slices, overall, groups, Rule(seed=seed, adjust=list(adjust)))


@dataclass(frozen=True)
class Recalls:
    """Each subject has a recall of their own. A deficit scales the changed group's recalls down."""

    shape: tuple[float, float] = USUAL
    frames: int = 478
    changed_shape: tuple[float, float] | None = None
    changed_frames: int | None = None
    deficit: float = 0.0

    def skills(self, rng, changed):
        theirs = rng.beta(*(self.changed_shape or self.shape), len(changed))
        theirs *= 1 - self.deficit * sum(self.shape) / self.shape[0]
        return np.where(changed, theirs, rng.beta(*self.shape, len(changed)))

    def misses(self, rng, changed, skills=None):
        frames = np.where(changed, self.changed_frames or self.frames, self.frames)
        skills = self.skills(rng, changed) if skills is None else skills
        return PersonErrors(rng.binomial(frames, 1 - skills).astype(float), frames.astype(float))

    def evidence(self, rng, changed):
        return Evidence(misses=self.misses(rng, changed))


@dataclass(frozen=True)
class Vectors:
    """People are directions, pulled towards a centre by a log-normal amount. Images add noise to them.

    A stronger `changed_pull` makes one group look alike, and so raises its false match rate.
    """

    images: int = 6
    noise: float = 0.8  # With less, false matches come in larger clumps.
    changed_images: int | None = None
    unequal_images: bool = False  # from 1 to 40 a person, most with few
    changed_pull: float = PULL
    look_alikes: float = 0.0  # the share of people who are near copies of one another
    listed_pairs: int | None = None  # impostor pairs a person, in place of all pairs
    fmr: float = 0.001

    def faces(self, rng, changed):
        people = len(changed)
        identities = rng.normal(size=(people, DIMENSIONS)) / np.sqrt(DIMENSIONS)
        alike = rng.random(people) < self.look_alikes
        identities[alike, 1] += 1.5
        identities[:, 0] += np.where(changed, self.changed_pull, PULL) * rng.lognormal(0, 0.3, people)
        identities /= np.linalg.norm(identities, axis=1, keepdims=True)
        counts = np.where(changed, self.changed_images or self.images, self.images)
        if self.unequal_images:
            counts = np.minimum(rng.zipf(1.8, people), 40)
        person = np.repeat(np.arange(people), counts)
        quality = self.noise * rng.lognormal(0, 0.3, people)[person, None]
        noise = quality * rng.normal(size=(len(person), DIMENSIONS)) / np.sqrt(DIMENSIONS)
        return Faces(Metric().probes((identities[person] + noise).astype(np.float32)), person)

    def evidence(self, rng, changed, threshold=None):
        faces, people = self.faces(rng, changed), len(changed)
        if self.listed_pairs is None:
            return Evidence(matches=match_all(faces, None, people, Metric(), self.fmr, threshold))
        first, second = rng.integers(len(faces), size=(2, self.listed_pairs * people))
        impostor = faces.person[first] != faces.person[second]
        neighbours = np.flatnonzero(np.diff(faces.person) == 0)
        first, second = np.r_[first[impostor], neighbours], np.r_[second[impostor], neighbours + 1]
        scores = np.einsum("ij,ij->i", faces.vectors[first], faces.vectors[second])
        cut = threshold or cut_above(scores[: impostor.sum()], int(self.fmr * impostor.sum()))
        return count_errors(Pairs(faces.person[first], faces.person[second], scores, people, {}), cut, Threshold(cut))


@cache
def true_rates(vectors, changed_share=0.0):
    """A threshold for the wanted FMR, and at it the FMR of the changed group and of the rest, from large crowds."""
    rng = np.random.default_rng(99)
    crowd = replace(vectors, images=1, changed_images=None, unequal_images=False, listed_pairs=None)
    mixed = crowd.faces(rng, rng.random(CROWD) < changed_share)
    threshold = match_all(mixed, None, CROWD, Metric(), vectors.fmr, None).threshold.value

    def rate(is_changed):
        draws = [crowd.evidence(rng, np.full(CROWD, is_changed), threshold).matches.impostors for _ in range(8)]
        return np.mean([found.errors.sum() for found in draws]) / (CROWD * (CROWD - 1) / 2)

    return threshold, rate(True), rate(False)


@dataclass(frozen=True)
class Everything:
    """Misses, false non-matches, false matches and failures to acquire, all at once."""

    vectors: Vectors = field(default_factory=Vectors)

    def evidence(self, rng, changed):
        acquisition = Recalls(NEAR_PERFECT, frames=20).misses(rng, changed)
        misses = Recalls().misses(rng, changed)
        return replace(self.vectors.evidence(rng, changed), misses=misses, acquisition=acquisition)
