"""Run a trained network: one pass gives both logits and features."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import nn

from faceparity.recognizers.trained.batches import Batches
from faceparity.recognizers.trained.device import BATCH_PIXELS, Device, is_out_of_memory, pick_device
from faceparity.recognizers.trained.networks import Architecture, Network, StrongNetwork, load_network

# Results stay on the device for this many images, so a GPU is not stopped after every batch.
CHUNK_ROWS = 2048


class Predictor:
    def __init__(self, network: Network, device: Device) -> None:
        self.trained, self.device = network, device
        self.network = deepcopy(network).eval().requires_grad_(False)
        self.network.to(device.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # A backbone's deep layers are small, and need more images than the paper's networks to keep a CPU busy.
        self.batch_pixels = BATCH_PIXELS[device.kind] * (8 if isinstance(network, StrongNetwork) else 1)
        if device.bf16:  # Cast once, where autocast would cast for each batch.
            for layer in self.network.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.bfloat16()

    def stream(self, pixels: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Logits and features for these rows, in order, a chunk at a time."""
        images = Batches(pixels, self.device)
        for start in range(0, len(rows), CHUNK_ROWS):
            yield self._run(images, rows[start : start + CHUNK_ROWS])

    def logits(self, pixels: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        rows = np.arange(len(pixels)) if rows is None else rows
        return np.concatenate([logits for logits, _ in self.stream(pixels, rows)])

    def embed(self, faces: np.ndarray) -> np.ndarray:
        """As any recognizer does."""
        return self.outputs(faces)[1]

    def outputs(self, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, features = zip(*self.stream(faces, np.arange(len(faces))), strict=True)
        return np.concatenate(logits), np.concatenate(features)

    def _run(self, images: Batches, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        while True:
            size = max(1, self.batch_pixels // images.pixels.shape[1] ** 2)
            try:
                with torch.inference_mode(), self.device.autocast():
                    outputs = [self.network(images[rows[at : at + size]]) for at in range(0, len(rows), size)]
            except RuntimeError as error:
                if size == 1 or not is_out_of_memory(error):
                    raise
                self.batch_pixels //= 2
            else:
                logits, features = (torch.cat(parts).cpu().numpy() for parts in zip(*outputs, strict=True))
                return logits, features


def load_predictor(architecture: Architecture, weights: Path, device: str) -> Predictor:
    return Predictor(load_network(architecture, weights), pick_device(device))
