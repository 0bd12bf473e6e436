"""A recognizer's answers, image by image."""

from dataclasses import dataclass

import numpy as np

from faceparity.fairness.evidence import Evidence, Levels, Outcomes, PersonErrors
from faceparity.fairness.measures.identification import mean_scores, subject_scores


@dataclass(frozen=True)
class Predictions:
    """An entry for each image and training seed."""

    truth: np.ndarray
    predicted: np.ndarray  # −1 for anything but a subject
    seed: np.ndarray
    people: int
    columns: Levels

    def where(self, keep: np.ndarray) -> "Predictions":
        columns = {name: levels[keep] for name, levels in self.columns.items()}
        return Predictions(self.truth[keep], self.predicted[keep], self.seed[keep], self.people, columns)

    def by_seed(self) -> list[Outcomes]:
        flags = (self.seed == seed for seed in np.unique(self.seed))
        return [Outcomes(self.truth[own], self.predicted[own], self.people) for own in flags]

    def evidence(self, values: dict[str, str]) -> Evidence:
        seeds = self.by_seed()
        misses = PersonErrors.count(self.truth, self.truth != self.predicted, self.people, self.columns, len(seeds))
        by_seed = [subject_scores(outcomes) for outcomes in seeds]
        return Evidence(seeds=seeds, seed_scores=by_seed, scores=mean_scores(by_seed), misses=misses, slice=values)
