"""Predict every condition's test images with a trained network, and keep their features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from faceparity.datasets.prepared.packing import open_pixels
from faceparity.matching.protocols import choose_enrolment
from faceparity.progress import Progress
from faceparity.recognizers.trained.inference import Predictor
from faceparity.serving.card import ModelCard
from faceparity.study.runs.examples import Split
from faceparity.study.runs.outputs import Embedded, answers_of, with_answers


def predict_test_images(
    predictor: Predictor, card: ModelCard, split: Split, prepared: Path, own: str
) -> tuple[pd.DataFrame, Embedded]:
    """The predictions, and the features of the test images and of the references."""
    test = split.test.sort_values("condition", kind="stable")
    answers, features = [], []
    for logits, pooled in _outputs(predictor, test, prepared):
        answers.append(answers_of(card, logits))
        features.append(pooled)
    features += [pooled for _, pooled in _outputs(predictor, split.references, prepared)]

    rows = pd.concat([test.assign(test=True), split.references.assign(test=False)])
    if len(split.references):
        enrols, by_trial = ~rows["test"], True
    else:
        enrols, by_trial = choose_enrolment(rows, rows["condition"] == own)
    return with_answers(test, answers), Embedded.of(np.concatenate(features), rows.assign(enrols=enrols), by_trial)


def _outputs(predictor: Predictor, images: pd.DataFrame, prepared: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Logits and features, a chunk at a time, for images that are sorted by condition."""
    progress, done = Progress("Testing"), 0
    for condition, theirs in images.groupby("condition"):
        for logits, pooled in predictor.stream(open_pixels(prepared, condition), theirs["row"].to_numpy()):
            done += len(logits)
            progress.reach(done, len(images))
            yield logits, pooled
