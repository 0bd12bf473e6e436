"""Mirror a run's files in MLflow. Doing it again changes nothing."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mlflow.entities import Dataset, DatasetInput, InputTag, LoggedModel, Run

from faceparity.files import Json, file_key, key_of
from faceparity.results.studies import DatasetFacts, RunResult
from faceparity.tracking.models.logged import StoredModel, log_model
from faceparity.tracking.runs.keys import RunKey
from faceparity.tracking.runs.measures import metrics_of, tags_of
from faceparity.tracking.runs.records import (
    DESCRIPTION_TAG,
    PUBLISHED_TAG,
    RESULT,
    artifact_names,
    log_files,
    log_values,
)
from faceparity.tracking.store import KEY_TAG, Store

EXPERIMENT_TAG = "dvc_experiment"
MODEL_PARAMS = ("data", "recipe", "modality", "mask")  # The Models page shows params, and no tags.


@dataclass(frozen=True)
class Publication:
    key: RunKey
    result: RunResult
    params: Json
    tags: dict[str, str]
    dataset: DatasetFacts
    histories: dict[int, list[list[float]]]  # by seed
    seconds: float  # of training
    description: str
    model_card: str
    files: dict[str, Path]  # by their path among the artifacts
    model: StoredModel


class Published(NamedTuple):
    run: Run
    model: LoggedModel
    changed: bool  # whether anything had to be logged


def publish_run(store: Store, item: Publication) -> Published:
    outcome = key_of(file_key(item.files[RESULT]), item.dataset.model_dump())
    run = run_at(store, item.key, outcome)
    model = log_model(store, run, item.model, {name: item.tags[name] for name in MODEL_PARAMS})
    texts = [item.description, item.model_card, item.model.page(model.model_uri)]
    fingerprint = f"{outcome}.{key_of(model.model_id, texts, list(map(file_key, item.files.values())))}"

    is_whole = run.info.status == "FINISHED" and RESULT in artifact_names(store, run)
    is_baselines = item.key.dvc_experiment and run.data.tags[KEY_TAG] == item.key.training
    if is_baselines or (is_whole and run.data.tags.get(PUBLISHED_TAG) == fingerprint):
        return Published(run, model, changed=False)
    store.client.set_tag(run.info.run_id, PUBLISHED_TAG, "")
    _log(store, run, model, item)
    _log_seeds(store, run, item)
    store.client.set_terminated(run.info.run_id, end_time=run.info.start_time + round(1000 * item.seconds))
    store.client.set_tag(run.info.run_id, PUBLISHED_TAG, fingerprint)
    return Published(run, model, changed=True)


def run_at(store: Store, key: RunKey, outcome: str | None = None) -> Run:
    """A DVC experiment shares the baseline's run only where that already holds the same `outcome`."""
    baseline = store.find(key.training)
    if not key.dvc_experiment:  # The study may hold an experiment's results, and their run keeps its name.
        return baseline or store.find(key.variant) or store.run_for(key.training, key.title)
    if variant := store.find(key.variant):
        return variant
    if baseline and baseline.data.tags.get(PUBLISHED_TAG, "").partition(".")[0] == outcome:
        return baseline
    return store.run_for(key.variant, key.title, {EXPERIMENT_TAG: key.dvc_experiment})


def _log(store: Store, run: Run, model: LoggedModel, item: Publication) -> None:
    client, run_id = store.client, run.info.run_id
    tags = item.tags | tags_of(item.result) | store.ownership | {DESCRIPTION_TAG: item.description}
    log_values(store, run, metrics_of(item.result), item.params, tags, model)
    client.set_logged_model_tags(model.model_id, {DESCRIPTION_TAG: item.model.page(model.model_uri)})
    store.log_curve(run_id, item.histories[item.result.seeds[0]])

    source = json.dumps({"uri": "data.dvc"})
    dataset = Dataset(item.dataset.name, item.dataset.version[:8], "local", source)
    client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])

    log_files(store, run, item.files | _under_former_names(store, run, item))
    client.log_text(run_id, item.model_card, "model_card.md")


def _under_former_names(store: Store, run: Run, item: Publication) -> dict[str, Path]:
    """Format 1 kept the files' own names. A run that has those keeps them, and they must not go stale."""
    logged = artifact_names(store, run) | artifact_names(store, run, "figures")
    former = {path.name if name == RESULT else f"figures/{path.name}": path for name, path in item.files.items()}
    return {name: path for name, path in former.items() if name in logged}


def _log_seeds(store: Store, run: Run, item: Publication) -> None:
    tags = {"mlflow.parentRunId": run.info.run_id, "data": item.tags["data"]} | store.ownership
    further = zip(item.result.seeds[1:], item.result.overall.accuracy_by_seed[1:], strict=True)
    for seed, accuracy in further:
        child = store.run_for(f"{run.data.tags[KEY_TAG]}.{seed}", f"{run.info.run_name} seed {seed}")
        log_values(store, child, {"accuracy": accuracy}, item.params | {"seed": seed}, tags)
        store.log_curve(child.info.run_id, item.histories[seed])
        store.client.set_terminated(child.info.run_id)
