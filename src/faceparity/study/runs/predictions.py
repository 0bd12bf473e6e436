"""Predict every condition's test images with a trained network, and keep their features."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.datasets.prepared.packing import open_pixels
from faceparity.matching.protocols import choose_enrolment
from faceparity.progress import Progress
from faceparity.recognizers.trained.inference import Predictor
from faceparity.serving.card import ModelCard
from faceparity.serving.guard import Guard, appearances, textures
from faceparity.study.runs.examples import Split
from faceparity.study.runs.outputs import Embedded, answers_of, with_answers

GUARD_SAMPLE = 8000


class Tested(NamedTuple):
    predictions: pd.DataFrame
    embedded: Embedded  # the test images and the references
    guard: Guard


def predict_test_images(predictor: Predictor, card: ModelCard, split: Split, prepared: Path, own: str) -> Tested:
    test = split.test.sort_values("condition", kind="stable")
    answers, parts = [], []
    for logits, pooled in _outputs(predictor, test, prepared):
        answers.append(answers_of(card, logits))
        parts.append(pooled)
    parts += [pooled for _, pooled in _outputs(predictor, split.references, prepared)]
    features = np.concatenate(parts)

    rows = pd.concat([test.assign(test=True), split.references.assign(test=False)])
    if len(split.references):
        enrols, by_trial = ~rows["test"], True
    else:
        enrols, by_trial = choose_enrolment(rows, rows["condition"] == own)

    guard, is_face = _fit_guard(card, test, features[: len(test)], prepared)
    predictions = with_answers(test, answers, is_face)
    return Tested(predictions, Embedded.of(features, rows.assign(enrols=enrols), by_trial), guard)


def _outputs(predictor: Predictor, images: pd.DataFrame, prepared: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Logits and features, a chunk at a time, for images that are sorted by condition."""
    progress, done = Progress("Testing"), 0
    for condition, theirs in images.groupby("condition"):
        for logits, pooled in predictor.stream(open_pixels(prepared, condition), theirs["row"].to_numpy()):
            done += len(logits)
            progress.reach(done, len(images))
            yield logits, pooled


def _fit_guard(card: ModelCard, test: pd.DataFrame, features: np.ndarray, prepared: Path) -> tuple[Guard, np.ndarray]:
    """The guard, and which test images it admits. A face in a mask is a face, so it learns from the whole spectrum."""

    def measured(places: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Textures and appearances, a chunk at a time, for rising places in `test`."""
        for condition, theirs in pd.Series(places).groupby(test["condition"].to_numpy()[places]):
            pixels = open_pixels(prepared, condition)
            for chunk in np.array_split(theirs.to_numpy(), 1 + len(theirs) // GUARD_SAMPLE):
                rows = test["row"].to_numpy()[chunk]
                yield textures(pixels, rows), appearances(features[chunk], pixels, rows)

    in_spectrum = np.flatnonzero(test["modality"] == card.modality)
    sample = np.sort(np.random.default_rng(0).permutation(in_spectrum)[:GUARD_SAMPLE])
    texture, appearance = map(np.concatenate, zip(*measured(sample), strict=True))
    guard = Guard.fit(texture, appearance if card.threshold is None else None)
    admitted = [guard.is_textured(texture) & guard.is_near(look) for texture, look in measured(np.arange(len(test)))]
    return guard, np.concatenate(admitted)
