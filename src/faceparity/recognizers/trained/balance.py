"""Mitigation: top up the subjects and groups that have few images, or weight the loss towards the worst group."""

import numpy as np
import torch
from torch import Tensor, nn

MAX_GROUP_BOOST = 3
WORST_GROUP_STEP = 0.05


def top_up(labels: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Which images to add again so that subjects, and then groups, are equally represented.

    `groups` has a group number for each class, with -1 for unknown. A small group's subjects get at most three
    times the others' images, as three people cannot stand in for sixty.
    """
    counts = np.bincount(labels)
    targets = np.full(len(counts), counts.max())
    if groups is not None and (known := groups >= 0).any():
        sizes = np.bincount(groups[known])
        targets[known] = np.rint(targets[known] * np.minimum(sizes.max() / sizes[groups[known]], MAX_GROUP_BOOST))
    by_class = np.split(np.argsort(labels, kind="stable"), np.cumsum(counts)[:-1])
    return np.concatenate([np.resize(own, goal - len(own)) for own, goal in zip(by_class, targets, strict=True)])


class WorstGroupLoss(nn.Module):
    """Group DRO: each group's weight grows exponentially with its loss."""

    groups: Tensor
    log_weights: Tensor

    def __init__(self, groups: np.ndarray) -> None:
        super().__init__()
        names, numbers = np.unique(groups, return_inverse=True)
        self.register_buffer("groups", torch.from_numpy(numbers))
        self.register_buffer("log_weights", torch.zeros(len(names)))

    def forward(self, losses: Tensor, labels: Tensor) -> Tensor:
        members = nn.functional.one_hot(self.groups[labels], len(self.log_weights)).float()
        counts = members.sum(0)
        means = losses @ members / counts.clamp(min=1)
        self.log_weights += WORST_GROUP_STEP * (means - losses.mean()).detach() * (counts > 0)
        return self.log_weights.masked_fill(counts == 0, -torch.inf).softmax(0) @ means
