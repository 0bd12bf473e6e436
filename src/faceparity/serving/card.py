"""What a stored model knows besides its weights."""

from dataclasses import dataclass

import numpy as np

CARD, WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class ModelCard:
    """It holds no demographic label, so a served model cannot reveal one."""

    subjects: list[str]
    model: str
    backbone: str
    network_size: int
    modality: str
    size: int
    crop: bool
    aspects: list[float]  # the narrowest and widest images that the study imported
    temperature: float
    threshold: float | None  # None for a closed set, in which every face is taken to be enrolled
    rendered: bool

    def accepts(self, logits: np.ndarray) -> np.ndarray:
        """For each image, whether its face is taken to be enrolled."""
        return logits.max(axis=1) >= (-np.inf if self.threshold is None else self.threshold)
