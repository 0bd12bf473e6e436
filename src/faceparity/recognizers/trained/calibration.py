"""Make confidences honest, and choose whom a pilot network is not shown."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

TEMPERATURES = np.geomspace(0.1, 10, 121)
STRANGER_SHARE = 0.25


class Holdout(NamedTuple):
    """Masks over the training images: what a pilot network trains on, and what it is then shown."""

    training: np.ndarray
    enrolled: np.ndarray
    strangers: np.ndarray


def hold_out(labels: np.ndarray, seed: int) -> Holdout:
    """Set aside a quarter of the people as strangers, and a fifth of each other person's images."""
    rng = np.random.default_rng(seed)
    people = rng.permutation(np.unique(labels))
    strangers = np.isin(labels, people[: max(1, round(STRANGER_SHARE * len(people)))])
    enrolled = np.zeros(len(labels), dtype=bool)
    for person in np.unique(labels[~strangers]):
        own = rng.permutation(np.flatnonzero(labels == person))
        enrolled[own[: (len(own) + 3) // 5]] = True
    return Holdout(~strangers & ~enrolled, enrolled, strangers)


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature with the lowest loss. Platt's smoothing keeps a faultless sample from claiming certainty."""
    scores, truth, doubt = torch.from_numpy(logits), torch.tensor(labels).long(), 1 / (len(labels) + 2)
    losses = [functional.cross_entropy(scores / value, truth, label_smoothing=doubt) for value in TEMPERATURES]
    return float(TEMPERATURES[np.argmin(losses)])
