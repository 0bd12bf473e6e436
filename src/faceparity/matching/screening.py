"""Rule out low scores in bf16, which matrix units multiply several times faster. No pair that counts is lost."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from faceparity.recognizers.trained.device import pick_device

BF16_ROUNDING = 2**-8  # of a value, at most
SUMMING_ERROR = 2e-4  # of adding some thousands of products in fp32
ROWS_AT_ONCE = 8192


class Screen:
    """For vectors of length 1."""

    def __init__(self, probes: np.ndarray, references: np.ndarray, device: str) -> None:
        self.device = device
        self.probes, probe_error = self._rounded(probes)
        self.references, reference_error = (
            (self.probes, probe_error) if references is probes else self._rounded(references)
        )
        # By Cauchy–Schwarz, no score moves further than the vectors did.
        self.error = probe_error + reference_error + probe_error * reference_error + SUMMING_ERROR

    @classmethod
    def if_faster(cls, probes: np.ndarray, references: np.ndarray, wanted: str) -> "Screen | None":
        device = pick_device(wanted)
        if device.kind == "cuda":
            torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        return cls(probes, references, device.kind) if device.bf16 else None

    def _rounded(self, vectors: np.ndarray) -> tuple[torch.Tensor, float]:
        """The vectors in bf16, and the furthest that this moves one."""
        exact = torch.from_numpy(vectors)
        rounded = exact.bfloat16()
        parts = zip(exact.split(ROWS_AT_ONCE), rounded.split(ROWS_AT_ONCE), strict=True)
        return rounded.to(self.device), max(float((whole - part).norm(dim=1).max()) for whole, part in parts)

    def candidates(self, rows: slice, columns: slice, floor: float) -> np.ndarray | None:
        """The flat places in a tile whose exact score may reach `floor`. None where the floor is too low to tell."""
        lowest = (min(floor, 2) - self.error) * (1 - BF16_ROUNDING)
        if lowest <= 0:
            return None
        scores = self.probes[rows] @ self.references[columns].T
        # Positive floats sort as their bits do, and a bf16 is the upper half of an fp32.
        bits, lowest_bits = scores.view(torch.int16), int(np.float32(lowest).view(np.int32)) >> 16
        if self.device == "cpu":  # NumPy finds them several times faster.
            return np.flatnonzero(bits.numpy() >= lowest_bits)
        return (bits >= lowest_bits).flatten().nonzero()[:, 0].cpu().numpy()

    @contextmanager
    def one_thread_a_tile(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
