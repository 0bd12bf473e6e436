"""Train, calibrate and test one seed of one run. The local path and a Ray worker both call `fit_seed`."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from filelock import FileLock

from faceparity.datasets.prepared.packing import open_pixels
from faceparity.errors import InputError
from faceparity.files import Json, lock_path, remove, replacing
from faceparity.matching.strangers import Strangers
from faceparity.progress import Progress
from faceparity.recognizers.trained import calibration
from faceparity.recognizers.trained.augment import augment
from faceparity.recognizers.trained.batches import Batches
from faceparity.recognizers.trained.checkpoints import History
from faceparity.recognizers.trained.device import Device, is_out_of_memory, pick_device
from faceparity.recognizers.trained.inference import Predictor
from faceparity.recognizers.trained.networks import (
    STRONG_SIZE,
    Architecture,
    backbone_name,
    build_network,
    save_tensors,
)
from faceparity.recognizers.trained.training import Schedule, train
from faceparity.serving.card import WEIGHTS, ModelCard
from faceparity.serving.stored import store_detector
from faceparity.study.folder import Study
from faceparity.study.recipes import TrainedRecipe
from faceparity.study.runs.examples import Split, split_images, training_set
from faceparity.study.runs.outputs import MODEL, PREDICTIONS, TRAINING, Training, write_strangers
from faceparity.study.runs.predictions import predict_test_images

CALIBRATION_IMAGES = 400
CALIBRATION_STRENGTH = 0.3
OnEpoch = Callable[[History], None]


@dataclass(frozen=True)
class Job:
    study: Study
    run: str
    plan: Json
    key: str
    seed: int
    threads: int  # CPU results depend on it, so a cluster's workers use as many as the machine that sent them

    @property
    def recipe(self) -> TrainedRecipe:
        return self.study.trained_recipe(self.run)

    @property
    def condition(self) -> str:
        return self.study.params.runs[self.run][1]

    @property
    def folder(self) -> Path:
        return self.study.cache / "training" / self.key / str(self.seed)

    @property
    def output(self) -> Path:
        return self.folder / "finished"


class Pilot(NamedTuple):
    temperature: float
    threshold: float
    tried: pd.DataFrame  # the test images of the people whom it was not shown
    is_named: np.ndarray  # for each of those


def fit_seed(job: Job, on_epoch: OnEpoch = lambda history: None) -> None:
    """Fill `job.output`, unless it is there. Checkpoints beside it let an interrupted job resume."""
    with FileLock(lock_path(job.study.home, f"{job.key}-{job.seed}")):
        if not job.output.exists():
            job.folder.mkdir(parents=True, exist_ok=True)
            torch.set_num_threads(job.threads)
            try:
                _fit(job, pick_device(job.study.params.compute.device), on_epoch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                raise InputError("The GPU ran out of memory. Lower the recipe's batch_size, or prepare.size.") from None
            for leftover in set(job.folder.iterdir()) - {job.output}:
                remove(leftover)


def _fit(job: Job, device: Device, on_epoch: OnEpoch) -> None:
    started, study = time.monotonic(), job.study
    split = split_images(study.images, job.recipe, job.condition)
    pixels = open_pixels(study.prepared, job.condition)
    predictor, history = _train(job, "training", split.training, pixels, device, on_epoch)
    if job.recipe.open_set:
        pilot = _calibrate_on_pilot(job, split, pixels, device)
        temperature = pilot.temperature
    else:
        pilot, temperature = None, _calibrate_on_changed_images(predictor, split.training, pixels, job.seed)
    card = ModelCard(
        subjects=split.subjects,
        model=job.recipe.model,
        backbone=backbone_name(predictor.trained),
        network_size=_network_size(job.recipe, pixels),
        modality=job.condition.partition("-")[0],
        size=pixels.shape[1],
        crop=study.params.prepare.crop,
        aspects=pd.concat([split.training, split.test])["aspect"].agg(["min", "max"]).tolist(),
        temperature=temperature,
        threshold=pilot.threshold if pilot else None,
        rendered=study.dataset()["rendered"],
    )
    with replacing(job.output) as draft:
        seconds = time.monotonic() - started
        tested = predict_test_images(predictor, card, split, study.prepared, job.condition)
        testing = time.monotonic() - started - seconds
        facts = Training(
            history=history,
            images=len(split.training),
            seconds=seconds,
            testing_seconds=testing,
            hardware=device.describe(),
        )
        facts.write(draft / TRAINING)
        tested.predictions.to_parquet(draft / PREDICTIONS, index=False)
        if job.seed == job.plan["seed"]:  # Only the first seed is served and verified.
            card.write(draft / MODEL)
            save_tensors(predictor.trained.state_dict(), draft / MODEL / WEIGHTS)
            tested.guard.write(draft / MODEL)
            if card.crop:
                store_detector(study.detector, draft / MODEL)
            tested.embedded.write(draft)
            if pilot and len(pilot.tried):
                write_strangers(draft, pilot.tried, pilot.is_named)


def _network_size(recipe: TrainedRecipe, pixels: np.ndarray) -> int:
    # A pretrained backbone shrinks its input 32-fold, so small images are enlarged for it.
    return min(STRONG_SIZE, 2 * pixels.shape[1]) if recipe.fine_tunes else pixels.shape[1]


def _train(
    job: Job, name: str, images: pd.DataFrame, pixels: np.ndarray, device: Device, on_epoch: OnEpoch
) -> tuple[Predictor, History]:
    recipe, size = job.recipe, _network_size(job.recipe, pixels)
    subjects = images.drop_duplicates("label").sort_values("label")["subject"]
    groups = subjects.map(job.plan["groups"]).to_numpy() if "groups" in job.plan else None
    data = training_set(
        pixels, images, recipe, groups, min(size, pixels.shape[1]), job.seed, job.folder / f"{name}.npy"
    )
    folder = job.study.file(Path(recipe.backbone))
    backbone = str(folder) if folder.is_dir() else recipe.backbone
    network = build_network(Architecture(recipe.model, len(subjects), backbone, size), job.seed)
    schedule = Schedule(
        recipe.epochs, recipe.batch_size, recipe.learning_rate, recipe.fine_tunes, recipe.recompute_batch_norm
    )
    progress = Progress(f"{job.run} {name}")

    def on_step(done: int, total: int, history: History) -> None:
        progress.reach(done, total)
        on_epoch(history)

    history = train(network, data, schedule, device, job.seed, job.folder / f"{name}.safetensors", on_step)
    return Predictor(network, device), history


def _calibrate_on_pilot(job: Job, split: Split, pixels: np.ndarray, device: Device) -> Pilot:
    """Train the recipe again without some people and images, to see how it scores strangers and new pictures."""
    images = split.training
    holdout = calibration.hold_out(images["label"].to_numpy(), job.seed)
    if not holdout.enrolled.any() or images["label"][holdout.training].nunique() < 2:
        raise InputError(
            f"{job.run}: refusing strangers takes three subjects with two training images each. "
            "Use split: trial, raise prepare.train_fraction, or set open_set: false in the recipe."
        )
    known = pd.Index(images["label"][holdout.training].unique())
    images = images.assign(label=known.get_indexer(images["label"]))
    pilot, _ = _train(job, "calibration", images[holdout.training], pixels, device, lambda history: None)
    enrolled, unseen = images[holdout.enrolled], images[holdout.strangers]
    logits = pilot.logits(pixels, enrolled["row"].to_numpy())
    temperature = calibration.fit_temperature(logits, enrolled["label"].to_numpy())

    def as_strangers(theirs: pd.DataFrame) -> Strangers:
        best_scores = pilot.logits(pixels, theirs["row"].to_numpy()).max(axis=1) if len(theirs) else np.empty(0)
        return Strangers(best_scores, pd.Index(unseen["subject"].unique()).get_indexer(theirs["subject"]))

    strangers = as_strangers(unseen)
    tried = split.test[(split.test["condition"] == job.condition) & split.test["subject"].isin(unseen["subject"])]
    return Pilot(temperature, strangers.threshold(), tried, strangers.would_name(as_strangers(tried)))


def _calibrate_on_changed_images(predictor: Predictor, images: pd.DataFrame, pixels: np.ndarray, seed: int) -> float:
    """The paper's networks hold nothing back, so slightly changed training images stand in for new ones."""
    sample = images.sample(min(len(images), CALIBRATION_IMAGES), random_state=seed)
    source, rng, logits = Batches(pixels, Device("cpu", bf16=False)), np.random.default_rng(seed), []
    for rows in np.array_split(sample["row"].to_numpy(), -(-len(sample) // 32)):
        changed = augment(source[rows], np.full(len(rows), CALIBRATION_STRENGTH), rng)
        logits.append(predictor.logits(changed.round().byte().permute(0, 2, 3, 1).numpy()))
    return calibration.fit_temperature(np.concatenate(logits), sample["label"].to_numpy())
