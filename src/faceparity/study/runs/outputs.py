"""What the train stage stores for a run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save

from faceparity.files import Json, read_record, replacing
from faceparity.results.base import Result
from faceparity.serving.card import ModelCard

PREDICTIONS, TRAINING, MODEL = "predictions.parquet", "training.json", "model"
FEATURES, EMBEDDED, STRANGERS = "embeddings.safetensors", "embedded.parquet", "strangers.parquet"


def answers_of(card: ModelCard, scores: np.ndarray) -> pd.DataFrame:
    """What the served model says, from scores of [images, subjects]."""
    answers = {
        "predicted": np.array(card.subjects)[scores.argmax(axis=1)],
        "confidence": card.confidences(scores).max(axis=1),
        "enrolled": card.accepts(scores),
    }
    return pd.DataFrame(answers)


def with_answers(images: pd.DataFrame, answers: list[pd.DataFrame], is_face: np.ndarray) -> pd.DataFrame:
    """The stored table of predictions. `answers` and the guard's `is_face` cover the images in order."""
    answered = pd.concat(answers).set_axis(images.index)
    answered["enrolled"] &= is_face
    return images[["condition", "subject", "path", "pose"]].join(answered).sort_index()


def write_strangers(folder: Path, images: pd.DataFrame, is_named: np.ndarray) -> None:
    images[["subject", "path"]].assign(named=is_named).to_parquet(folder / STRANGERS, index=False)


class RunRecord(Result):
    key: str
    recipe: Json
    seeds: list[int]
    skipped: str | None = None  # why
    logged_as: str | None = None  # its key in MLflow, where an upgrade has changed `key`


class Training(Result):
    history: list[list[float]]  # loss and accuracy for each epoch; empty for a pretrained model
    images: int  # that it trained on, or enrolled
    seconds: float
    hardware: str
    testing_seconds: float = 0


@dataclass(frozen=True)
class Embedded:
    """Vectors, and for each its image: whether it is a `test` image, and whether it `enrols` for verification."""

    vectors: np.ndarray  # [images, numbers]
    rows: pd.DataFrame
    by_trial: bool  # whether the first trial enrols, and not one image each

    @classmethod
    def of(cls, vectors: np.ndarray, images: pd.DataFrame, by_trial: bool) -> "Embedded":
        rows = images[["condition", "subject", "path", "trial", "pose", "test", "enrols"]]
        return cls(vectors, rows.reset_index(drop=True), by_trial)

    def write(self, folder: Path) -> None:
        with replacing(folder / EMBEDDED) as rows, replacing(folder / FEATURES) as vectors:
            self.rows.assign(by_trial=self.by_trial).to_parquet(rows, index=False)
            vectors.write_bytes(save({"features": self.vectors}))


@dataclass(frozen=True)
class RunOutputs:
    folder: Path

    @property
    def record_path(self) -> Path:
        return self.folder / "run.json"

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.read(self.record_path)

    def seed_folder(self, seed: int | None = None) -> Path:
        """By default that of the first seed, which is the one that is served."""
        return self.folder / f"seed-{self.record.seeds[0] if seed is None else seed}"

    @property
    def model(self) -> Path:
        return self.seed_folder() / MODEL

    def training(self, seed: int | None = None) -> Training:
        return Training.model_validate(read_record(self.seed_folder(seed) / TRAINING))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every seed's predictions, in every condition."""
        tables = [pd.read_parquet(self.seed_folder(seed) / PREDICTIONS).assign(seed=seed) for seed in self.record.seeds]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def strangers(self) -> pd.DataFrame | None:
        """Test images that were tried as strangers', and whether each was `named`. None for a closed set."""
        path = self.seed_folder() / STRANGERS
        return pd.read_parquet(path) if path.exists() else None

    @cached_property
    def embedded(self) -> Embedded:
        rows = pd.read_parquet(self.seed_folder() / EMBEDDED)
        return Embedded(load_file(self.seed_folder() / FEATURES)["features"], rows, bool(rows.pop("by_trial").all()))
