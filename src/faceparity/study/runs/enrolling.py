"""A run of a pretrained recipe: enrol a gallery in one condition, and probe it in all."""

import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import machine

import numpy as np
import pandas as pd

from faceparity.files import replacing
from faceparity.matching.galleries import Gallery
from faceparity.matching.protocols import choose_enrolment
from faceparity.matching.strangers import Strangers
from faceparity.matching.vectors import Faces, Metric
from faceparity.recognizers import pretrained
from faceparity.recognizers.specs import Spec
from faceparity.serving.card import ModelCard
from faceparity.serving.guard import Guard
from faceparity.serving.stored import store_detector, store_gallery
from faceparity.study.folder import Study
from faceparity.study.plans import recipe_plan, run_key
from faceparity.study.recipes import PretrainedRecipe
from faceparity.study.runs.embedding import embed_study
from faceparity.study.runs.outputs import (
    MODEL,
    PREDICTIONS,
    TRAINING,
    Embedded,
    RunOutputs,
    RunRecord,
    Training,
    answers_of,
    with_answers,
    write_strangers,
)
from faceparity.tables.subjects import in_order


def enrol(study: Study, run: str, recipe: PretrainedRecipe) -> list[str]:
    started, (name, condition) = time.monotonic(), study.params.runs[run]
    spec, notes = pretrained.settle(study.spec(recipe))
    images, trial = study.images[study.images["lost"] == ""], study.params.prepare.enrol_trial
    enrols, by_trial = choose_enrolment(images, images["condition"] == condition, trial)
    in_gallery = enrols & (images["condition"] == condition)
    subjects = pd.Index(in_order(images["subject"][in_gallery]))
    is_probe = ~enrols & images["subject"].isin(subjects)

    settings = spec.model_dump(exclude={"path", "files"}, exclude_none=True)
    key = run_key(study, run, recipe_plan(study, name))
    record = RunRecord(key=key, recipe=recipe.model_dump(exclude_defaults=True) | settings, seeds=[study.params.seed])
    if images["subject"][is_probe & (images["condition"] == condition)].nunique() < 2:
        skipped = "fewer than two subjects have a second image to test on"
        with replacing(study.run_folder(run)) as draft:
            record.model_copy(update={"skipped": skipped}).write(RunOutputs(draft).record_path)
        return [f"Left out {run}: {skipped}."]

    vectors, texture = embed_study(study, spec, images)
    faces, is_own = Faces(vectors, subjects.get_indexer(images["subject"])), images["condition"] == condition
    gallery = Gallery(faces.take(in_gallery.to_numpy()), Metric(spec.compare or "cosine"))
    calibration = gallery.calibrate()
    is_tried = (is_probe & is_own).to_numpy()
    threshold, is_named = _try_strangers(gallery, calibration.strangers, faces.take(is_tried), recipe.threshold)
    card = _card(study, spec, list(subjects), images[is_own], calibration.temperature, threshold)
    guard = Guard.fit(texture[images["modality"] == card.modality])
    is_face = guard.is_textured(texture)
    predictions = with_answers(images[is_probe], _answers(gallery, card, vectors[is_probe]), is_face[is_probe])

    kept = in_gallery | is_probe
    with replacing(study.run_folder(run)) as draft:
        folder = RunOutputs(draft).seed_folder(study.params.seed)
        _store_model(study, card, gallery, spec, folder / MODEL)
        guard.write(folder / MODEL)
        predictions.to_parquet(folder / PREDICTIONS, index=False)
        write_strangers(folder, images[is_tried], is_named & is_face[is_tried])
        Embedded.of(vectors[kept], images.assign(test=is_probe, enrols=enrols)[kept], by_trial).write(folder)
        hardware = _hardware(spec, study.params.compute.device)
        Training(history=[], images=len(gallery.faces), seconds=time.monotonic() - started, hardware=hardware).write(
            folder / TRAINING
        )
        record.write(RunOutputs(draft).record_path)

    own = predictions[predictions["condition"] == condition]
    enrolled = f"trial {trial}" if trial else "each subject's first trial" if by_trial else "one image a subject"
    accuracy = (own["subject"] == own["predicted"]).mean()
    return [
        *explain(name, spec, notes),
        f"Enrolled {run} with {enrolled}: {accuracy:.1%} of {len(own):,} other images right.",
    ]


def _try_strangers(
    gallery: Gallery, strangers: Strangers, probes: Faces, given_threshold: float | None
) -> tuple[float, np.ndarray]:
    """The score from which a face is named, and whether each probe would be if its person were not enrolled."""
    tried = Strangers(gallery.as_strangers(probes), probes.person)
    if given_threshold is None:
        return strangers.threshold(), strangers.would_name(tried)
    threshold = gallery.metric.score_of(given_threshold)
    return threshold, tried.best_scores >= threshold


def explain(name: str, spec: Spec, notes: list[str]) -> list[str]:
    lines = [f"{name} is given {spec.describe()}.", *(f"  {note}" for note in notes)]
    return lines + ["  If that is wrong, set size, mean and std, channels or alignment in its recipe."] * bool(notes)


def _card(
    study: Study, spec: Spec, subjects: list[str], images: pd.DataFrame, temperature: float, threshold: float
) -> ModelCard:
    return ModelCard(
        subjects=subjects,
        model=spec.model,
        modality=images["modality"].iloc[0],
        size=spec.framing.size,
        crop=study.params.prepare.crop,
        aspects=images["aspect"].agg(["min", "max"]).tolist(),
        temperature=temperature,
        threshold=threshold,
        rendered=study.dataset()["rendered"],
    )


def _answers(gallery: Gallery, card: ModelCard, vectors: np.ndarray) -> list[pd.DataFrame]:
    return [answers_of(card, gallery.scores(vectors[rows])) for rows in gallery.batches(len(vectors)) if len(rows)]


def _store_model(study: Study, card: ModelCard, gallery: Gallery, spec: Spec, folder: Path) -> None:
    stored = store_gallery(gallery.faces, spec, folder)
    replace(card, recognizer=stored.model_dump()).write(folder)
    store_detector(study.detector, folder)


def _hardware(spec: Spec, device: str) -> str:
    if spec.model == "python":
        return f"{machine()}, a Python function"
    processor = f"{machine()} CPU" if pretrained.runs_in_workers(spec, device) else "CUDA GPU"
    return f"{processor}, {'dlib ' + version('dlib-bin') if spec.model == 'dlib' else 'onnxruntime'}"
