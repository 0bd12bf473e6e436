"""Random changes of framing and light, for a whole batch at once."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def augment(
    batch: Tensor,
    strength: np.ndarray,
    rng: np.random.Generator,
    upload: Callable[[np.ndarray], Tensor] = torch.from_numpy,
) -> Tensor:
    """Change each image by its own `strength`: 0 leaves it as it is, and 1 is as far as a new photograph differs.

    `upload` brings numbers to the batch's device without waiting for it.
    """
    draws = rng.uniform(-1, 1, (7, len(batch))) * strength
    turn, zoom, stretch, right, down, gain, lift = upload(draws.astype(np.float32))
    scale = torch.exp(0.16 * zoom)
    cos, sin, aspect = scale * torch.cos(0.15 * turn), scale * torch.sin(0.15 * turn), 1 + 0.05 * stretch
    matrices = torch.stack([cos * aspect, -sin, 0.12 * right, sin, cos / aspect, 0.12 * down], dim=1).view(-1, 2, 3)
    with torch.autocast(batch.device.type, enabled=False):  # bf16 coordinates would scramble the image.
        grid = functional.affine_grid(matrices, list(batch.shape), align_corners=False)
        moved = functional.grid_sample(batch, grid, padding_mode="border", align_corners=False)
    lit = moved * (1 + 0.08 * gain.view(-1, 1, 1, 1)) + 6 * lift.view(-1, 1, 1, 1)
    return lit.clamp_(0, 255).contiguous(memory_format=torch.channels_last)
