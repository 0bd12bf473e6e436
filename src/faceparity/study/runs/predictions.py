"""Predict every condition's test images, and keep the features of a sample of the run's own."""

from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import save

from faceparity.datasets.prepared.packing import open_pixels
from faceparity.datasets.sampling import sample_rows
from faceparity.progress import Progress
from faceparity.recognizers.trained.calibration import probabilities
from faceparity.recognizers.trained.inference import Predictor
from faceparity.serving.card import ModelCard
from faceparity.study.runs.examples import Split

# Verification scores every pair of these, which makes about two million pairs.
MOST_EMBEDDINGS, MOST_A_SUBJECT = 2000, 20


def predict_test_images(
    predictor: Predictor, card: ModelCard, split: Split, prepared: Path, own: str, seed: int, folder: Path
) -> None:
    test = split.test.sort_values("condition", kind="stable")
    embedded = _sample(test[test["condition"] == own], split.references, seed)
    wanted = test.index.isin(embedded.index)
    progress, done, answers, features = Progress("Testing"), 0, [], []
    progress.reach(done, len(test))
    for condition, images in test.groupby("condition"):
        for logits, pooled in predictor.stream(open_pixels(prepared, condition), images["row"].to_numpy()):
            answer = {
                "predicted": np.array(split.subjects)[logits.argmax(1)],
                "confidence": probabilities(logits, card.temperature).max(1),
                "enrolled": card.accepts(logits),
            }
            answers.append(pd.DataFrame(answer))
            features.append(pooled[wanted[done : done + len(logits)]])
            progress.reach(done := done + len(logits), len(test))
    references = embedded["row"][~embedded["test"]].to_numpy()
    features += [pooled for _, pooled in predictor.stream(open_pixels(prepared, own), references)]

    predictions = test[["condition", "subject", "path"]].join(pd.concat(answers).set_axis(test.index))
    predictions.sort_index().to_parquet(folder / "predictions.parquet", index=False)
    embedded[["subject", "trial", "test"]].to_parquet(folder / "embedded.parquet", index=False)
    (folder / "embeddings.safetensors").write_bytes(save({"features": np.concatenate(features)}))


def _sample(test: pd.DataFrame, references: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Test images and then references, with the same cap for each subject."""
    subjects = test["subject"].drop_duplicates()
    subjects = subjects.sample(min(len(subjects), MOST_EMBEDDINGS // 2), random_state=seed)
    cap = min(MOST_EMBEDDINGS // len(subjects), MOST_A_SUBJECT) // (2 if len(references) else 1)
    sides = [side[side["subject"].isin(subjects)] for side in (test.assign(test=True), references.assign(test=False))]
    return pd.concat(side.iloc[sample_rows(side["subject"], cap, seed)] for side in sides)
