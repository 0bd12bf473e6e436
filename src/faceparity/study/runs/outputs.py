"""Read what the train stage wrote for a run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from faceparity.files import Json, read_record


@dataclass(frozen=True)
class RunOutputs:
    folder: Path

    @cached_property
    def record(self) -> Json:
        return read_record(self.folder / "run.json")

    @property
    def model(self) -> Path:
        return self._seed_folder() / "model"

    def training(self, seed: int | None = None) -> Json:
        return read_record(self._seed_folder(seed) / "training.json")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every seed's predictions, in every condition."""
        seeds = self.record["seeds"]
        tables = [pd.read_parquet(self._seed_folder(seed) / "predictions.parquet").assign(seed=seed) for seed in seeds]
        return pd.concat(tables, ignore_index=True)

    def embeddings(self) -> tuple[np.ndarray, pd.DataFrame]:
        """The served seed's features for a sample of images, and each one's subject, trial and whether it is a test."""
        features = load_file(self._seed_folder() / "embeddings.safetensors")["features"]
        return features, pd.read_parquet(self._seed_folder() / "embedded.parquet")

    def _seed_folder(self, seed: int | None = None) -> Path:
        return self.folder / f"seed-{self.record['seeds'][0] if seed is None else seed}"
