"""A study's image columns, such as pose or camera: those that slice its runs, and those that may account for a gap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from faceparity.auditing.columns import Columns, sort_columns
from faceparity.errors import InputError, suggestion
from faceparity.fairness.evidence import Levels
from faceparity.study.folder import Study

KEY = ["subject", "path"]


@dataclass(frozen=True)
class ImageColumns:
    files: pd.MultiIndex  # the subject and path of each row of `sorted`
    sorted: Columns

    @classmethod
    def of(cls, study: Study, attributes: list[str]) -> "ImageColumns":
        wanted, names = study.params.evaluate, study.image_columns
        _check("by", wanted.by, names)
        _check("adjust", wanted.adjust or [], [*attributes, *names])
        files = study.images[KEY].drop_duplicates()
        cells = study.image_cells(files).fillna("")
        return cls(pd.MultiIndex.from_frame(files), sort_columns(cells, attributes, wanted.by, wanted.adjust, False))

    def levels(self, images: pd.DataFrame) -> Levels:
        places = self._places(images)
        return {name: levels[places] for name, levels in self.sorted.levels.items() if levels.any()}

    def slices(self, images: pd.DataFrame) -> list[dict[str, str]]:
        """The values of each slice that these images are in."""
        is_among = np.zeros(len(self.files), dtype=bool)
        is_among[self._places(images)] = True
        return [values for values, _ in self.sorted.slices(is_among)]

    def within(self, images: pd.DataFrame, values: dict[str, str]) -> np.ndarray:
        """A flag for each image: is it in this slice?"""
        places, inside = self._places(images), np.ones(len(images), dtype=bool)
        for name, value in values.items():
            inside &= self.sorted.slicing[name][places] == value
        return inside

    def _places(self, images: pd.DataFrame) -> np.ndarray:
        return self.files.get_indexer(pd.MultiIndex.from_frame(images[KEY]))


def _check(key: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"params.yaml: evaluate.{key} cannot hold '{name}'. {suggestion(name, known)}")
