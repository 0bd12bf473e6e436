"""The training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from faceparity.errors import InputError
from faceparity.recognizers.trained.augment import augment
from faceparity.recognizers.trained.balance import WorstGroupLoss
from faceparity.recognizers.trained.batches import Batches
from faceparity.recognizers.trained.checkpoints import History, restore_checkpoint, save_checkpoint
from faceparity.recognizers.trained.device import Device
from faceparity.recognizers.trained.networks import Network

WARM_UP = 0.1


@dataclass(frozen=True)
class Schedule:
    """The defaults are the paper's."""

    epochs: int = 10
    batch_size: int = 32
    learning_rate: float = 1e-3
    anneal: bool = False
    recompute_batch_norm: bool = True


@dataclass(frozen=True)
class TrainingSet:
    pixels: np.ndarray  # NHWC uint8
    views: np.ndarray  # for each example, rows of `pixels` that show it; each epoch takes one
    labels: np.ndarray
    strength: np.ndarray  # of each example's augmentation
    worst_groups: np.ndarray | None = None  # each class's group, for the worst-group loss

    @classmethod
    def plain(cls, pixels: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> "TrainingSet":
        return cls(pixels, rows[:, None], labels, np.zeros(len(rows)))


def train(
    network: Network,
    data: TrainingSet,
    schedule: Schedule,
    device: Device,
    seed: int,
    checkpoint: Path | None = None,
    on_step: Callable[[int, int, History], None] = lambda done, total, history: None,
) -> History:
    """Train in place. An epoch's randomness depends only on the seed and its number, so a resumed run is exact."""
    worst_group = WorstGroupLoss(data.worst_groups) if data.worst_groups is not None else None
    model = nn.ModuleList([network, *([worst_group] if worst_group else [])]).to(device.kind).train()
    network.to(memory_format=device.layout)
    optimizer = torch.optim.Adam(network.parameters(), schedule.learning_rate, eps=1e-7, fused=True)
    history = restore_checkpoint(checkpoint, model, optimizer) if checkpoint and checkpoint.exists() else []
    images = Batches(data.pixels, device)
    images.keep_on_device(data.views)
    # Batch norm needs two examples, so a single one left over joins the last batch.
    cuts = range(schedule.batch_size, len(data.labels) - 1, schedule.batch_size)
    steps = schedule.epochs * (len(cuts) + 1)

    def shuffled(rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        for examples in np.split(rng.permutation(len(data.labels)), cuts):
            batch = images[data.views[examples, rng.integers(data.views.shape[1], size=len(examples))]]
            batch = augment(batch, data.strength[examples], rng, images.upload) if data.strength.any() else batch
            yield batch.contiguous(memory_format=device.layout), images.upload(data.labels[examples]).long()

    if not history:
        with device.autocast():
            network.start_from(shuffled(np.random.default_rng(seed)))

    for epoch in range(len(history), schedule.epochs):
        rng = np.random.default_rng([seed, epoch])
        torch.manual_seed(rng.integers(2**63))  # for backbones with dropout
        totals = torch.zeros(2, device=device.kind)
        for step, (batch, labels) in enumerate(shuffled(rng), epoch * (len(cuts) + 1)):
            optimizer.param_groups[0]["lr"] = _learning_rate(schedule, (step + 0.5) / steps)
            with device.autocast():
                logits, _ = network(batch)
            handicapped = logits - network.margin * functional.one_hot(labels, logits.shape[1])
            losses = functional.cross_entropy(handicapped, labels, reduction="none")
            (worst_group(losses, labels) if worst_group else losses.mean()).backward()
            optimizer.step()
            optimizer.zero_grad()
            totals += torch.stack([losses.detach().sum(), (logits.argmax(1) == labels).sum()])
            on_step(step + 1, steps, history)
        history.append((totals / len(data.labels)).tolist())
        if not math.isfinite(history[-1][0]):
            raise InputError(f"Training diverged in epoch {epoch + 1}. Lower the recipe's learning_rate.")
        if checkpoint:
            save_checkpoint(checkpoint, model, optimizer, history)

    if schedule.recompute_batch_norm:
        with device.autocast():
            torch.optim.swa_utils.update_bn(shuffled(np.random.default_rng([seed, schedule.epochs])), network)
    return history


def _learning_rate(schedule: Schedule, progress: float) -> float:
    if not schedule.anneal:
        return schedule.learning_rate
    return schedule.learning_rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
