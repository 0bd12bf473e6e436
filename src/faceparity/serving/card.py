"""What a stored model knows besides its weights."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from faceparity.files import Json, read_record, write_record

CARD, WEIGHTS = "model.json", "weights.safetensors"
GALLERY, DETECTOR, RECOGNIZER = "gallery.safetensors", "detector.onnx", "recognizer"


@dataclass(frozen=True)
class ModelCard:
    """It holds no demographic label, so a served model cannot reveal one."""

    subjects: list[str]
    model: str
    modality: str
    size: int
    crop: bool
    aspects: list[float]  # the narrowest and widest images that the study imported
    temperature: float
    threshold: float | None  # None for a closed set, in which every face is taken to be enrolled
    rendered: bool
    backbone: str = ""  # of a trained network, as is the next
    network_size: int = 0
    recognizer: Json | None = None  # the settled spec of a pretrained one

    @classmethod
    def read(cls, folder: Path) -> "ModelCard":
        record = read_record(folder / CARD)
        return cls(**{field.name: record[field.name] for field in fields(cls) if field.name in record})

    def write(self, folder: Path) -> None:
        write_record(folder / CARD, asdict(self))

    def accepts(self, scores: np.ndarray) -> np.ndarray:
        """For each image, whether its face is taken to be enrolled. `scores` is [images, subjects]."""
        return scores.max(axis=1) >= (-np.inf if self.threshold is None else self.threshold)

    def confidences(self, scores: np.ndarray) -> np.ndarray:
        weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / self.temperature)
        return weights / weights.sum(axis=1, keepdims=True)
