"""Store and load a model: a trained network, or a pretrained recognizer with its gallery."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file, save

from faceparity.faces.detectors import DLIB, DetectorChoice
from faceparity.matching.enrolled import Enrolled
from faceparity.matching.vectors import Faces, Metric
from faceparity.recognizers import pretrained
from faceparity.recognizers.specs import Spec
from faceparity.serving.card import DETECTOR, GALLERY, RECOGNIZER, WEIGHTS, ModelCard

if TYPE_CHECKING:
    from faceparity.recognizers.trained.inference import Predictor

# uint8 [N, H, W, 3] faces in; [N, subjects] scores and [N, numbers] features out
Scorer = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def store_detector(detector: DetectorChoice, folder: Path) -> None:
    if weights := detector.weights():
        shutil.copyfile(weights, folder / DETECTOR)


def stored_detector(folder: Path) -> DetectorChoice:
    return DetectorChoice.named(folder / DETECTOR if (folder / DETECTOR).exists() else DLIB)


def store_gallery(gallery: Faces, spec: Spec, folder: Path) -> Spec:
    """Copy the recognizer's files beside the gallery. Returns the spec with its path relative to `folder`."""
    (folder / RECOGNIZER).mkdir(parents=True)
    (folder / GALLERY).write_bytes(save({"vectors": gallery.vectors, "person": gallery.person}))
    if spec.file is None:
        return spec
    for name in (spec.file.name, *pretrained.companions(spec)):
        source, target = spec.file.parent / name, folder / RECOGNIZER / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, target)
    return spec.at(Path(RECOGNIZER, spec.file.name))


def stored_predictor(card: ModelCard, folder: Path, device: str) -> "Predictor":
    from faceparity.recognizers.trained.inference import load_predictor  # A gallery does without torch.
    from faceparity.recognizers.trained.networks import Architecture

    architecture = Architecture(card.model, len(card.subjects), card.backbone, card.network_size)
    return load_predictor(architecture, folder / WEIGHTS, device)


def load_scorer(card: ModelCard, folder: Path, device: str) -> Scorer:
    if card.recognizer is None:
        return stored_predictor(card, folder, device).outputs
    spec = Spec(**card.recognizer)
    recognizer = pretrained.load(spec.at(folder / spec.file) if spec.file else spec, device)
    stored = load_file(folder / GALLERY)
    gallery = Enrolled(Faces(stored["vectors"], stored["person"]), Metric(spec.compare or "cosine"))

    def score(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        vectors = recognizer.embed(faces)
        return gallery.scores(vectors), vectors

    return score
