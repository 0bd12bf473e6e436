"""What a stored model knows besides its weights."""

from dataclasses import dataclass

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
