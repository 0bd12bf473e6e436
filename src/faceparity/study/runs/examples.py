"""Choose a run's training and test images, and add the synthetic ones that its recipe asks for."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from faceparity.datasets.prepared.packing import write_pixels
from faceparity.datasets.prepared.splits import SPARE, TEST, TRAIN
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, resize
from faceparity.faces.masks import wear_mask
from faceparity.recognizers.trained.balance import top_up
from faceparity.recognizers.trained.training import TrainingSet
from faceparity.study.recipes import TrainedRecipe
from faceparity.tables.subjects import in_order

# The respirator is left out on purpose, to measure a style that no model has trained on.
TRAINING_MASKS = ("surgical", "cloth")
MOST_MASKS_AN_IMAGE, MASK_BUDGET = 8, 4000
FINE_TUNING_MASKED_SHARE, TOP_UP_MASKED_SHARE = 0.5, 0.125
TOP_UP_STRENGTH = 0.6


class Split(NamedTuple):
    subjects: list[str]  # the classes
    training: pd.DataFrame
    test: pd.DataFrame  # in every condition
    references: pd.DataFrame  # the trial split's first trial, so that verification pairs can cross trials


def split_images(images: pd.DataFrame, recipe: TrainedRecipe, condition: str) -> Split:
    side = images[f"{recipe.split}_split"]
    sides = [TRAIN, SPARE] if recipe.train_images == "all" else [TRAIN]
    training = images[(images["condition"] == condition) & side.isin(sides)]
    subjects = in_order(training["subject"])
    training = training.assign(label=pd.Index(subjects).get_indexer(training["subject"]))
    test = images[(side == TEST) & images["subject"].isin(subjects)]
    first_trial = (images["condition"] == condition) & side.isin([TRAIN, SPARE]) & (recipe.split == "trial")
    return Split(subjects, training, test, images[first_trial])


def training_set(
    pixels: np.ndarray,
    images: pd.DataFrame,
    recipe: TrainedRecipe,
    groups: np.ndarray | None,
    size: int,
    seed: int,
    scratch: Path,
) -> TrainingSet:
    """`groups` has each class's group, if the recipe balances by one. Masks are drawn at `size`, into `scratch`."""
    labels = images["label"].to_numpy()
    extra = top_up(labels, groups) if recipe.balance in ("synthetic", "resample") else np.empty(0, dtype=int)
    examples = np.concatenate([np.arange(len(labels)), extra])  # [examples] of positions in `images`
    is_added = np.arange(len(examples)) >= len(labels)
    strength: np.ndarray  # of each example's augmentation
    if recipe.fine_tunes:
        strength, masked_share = np.ones(len(examples)), FINE_TUNING_MASKED_SHARE
    else:
        strength, masked_share = TOP_UP_STRENGTH * (is_added & (recipe.balance == "synthetic")), TOP_UP_MASKED_SHARE
    views = images["row"].to_numpy()[examples, None]  # [examples, views] of rows of `pixels`

    is_changed = strength > 0
    if is_changed.any() and (images["mask"] == "unmasked").all():
        masks = int(np.clip(MASK_BUDGET // len(labels), 2, MOST_MASKS_AN_IMAGE))
        pixels = _with_masks(pixels, images, masks, size, np.random.default_rng(seed), scratch)
        # Each epoch draws one view, so the bare image is listed as often as gives masks their share.
        bare_views = round(masks * (1 / masked_share - 1))
        versions = np.concatenate([np.zeros(bare_views, dtype=int), np.arange(1, masks + 1)])
        bare_row = (masks + 1) * examples
        views = bare_row[:, None] + versions * is_changed[:, None]

    worst_groups = None
    if recipe.balance == "worst_group":
        worst_groups = np.arange(labels.max() + 1) if groups is None else groups
    return TrainingSet(pixels, views, labels[examples], strength, worst_groups)


def _with_masks(
    pixels: np.ndarray, images: pd.DataFrame, masks: int, size: int, rng: np.random.Generator, scratch: Path
) -> np.ndarray:
    """Each image followed by its masked versions, in a file so that memory does not grow with them."""
    whole = Box(0, 0, pixels.shape[1], pixels.shape[1])

    def versions() -> Iterator[bytes]:
        for image in images.itertuples():
            bare, pose = resize(pixels[image.row], size, size), Pose(*image.head).within(whole, size)
            yield bare.tobytes()
            for style in islice(cycle(TRAINING_MASKS), masks):
                yield wear_mask(bare, pose, image.modality, style, rng).tobytes()

    write_pixels(scratch, versions(), len(images) * (masks + 1), size)
    return np.load(scratch, mmap_mode="r")
