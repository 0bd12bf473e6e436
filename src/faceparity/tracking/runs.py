"""Mirror a run's files in MLflow. Doing it again changes nothing."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.time import get_current_time_millis

from faceparity.files import Json, digest, key_of
from faceparity.results.studies import DatasetFacts, RunResult
from faceparity.tracking.store import KEY_TAG, Store

PUBLISHED_TAG = "faceparity.published"


@dataclass(frozen=True)
class Publication:
    key: str
    result: RunResult
    params: Json
    tags: Json
    dataset: DatasetFacts
    metrics: dict[str, float | None]
    histories: dict[int, list[list[float]]]  # by seed
    seconds: float  # of training
    description: str
    model_card: str
    files: dict[Path, str | None]  # each with its folder among the artifacts
    model: Path


def publish_run(store: Store, item: Publication, register: bool) -> bool:
    """Returns whether anything had to be logged."""
    run = store.run_for(item.key, item.result.run)
    fingerprint = key_of(digest(item.result.model_dump_json().encode()), item.dataset.model_dump(), item.description)
    has_model = any(file.path == "model/MLmodel" for file in store.client.list_artifacts(run.info.run_id, "model"))
    # A model that was logged whole stays as it is: a registered version may point to it.
    has_model = has_model and bool(run.data.tags.get(PUBLISHED_TAG))
    stale = run.data.tags.get(PUBLISHED_TAG) != fingerprint or run.info.status != "FINISHED" or not has_model
    if stale:
        store.client.set_tag(run.info.run_id, PUBLISHED_TAG, "in part" if has_model else "")
        _log(store, run, item)
        if not has_model:
            _log_model(store, run, item.model)
        store.client.set_terminated(run.info.run_id, end_time=run.info.start_time + round(1000 * item.seconds))
        store.client.set_tag(run.info.run_id, PUBLISHED_TAG, fingerprint)  # Last, so that half a run is redone.
    return (register and _register(store, run, item)) or stale


def _log_model(store: Store, run: Run, folder: Path) -> None:
    from faceparity.tracking.served import save_model

    with TemporaryDirectory() as scratch:
        save_model(folder, Path(scratch) / "model")
        store.client.log_artifacts(run.info.run_id, f"{scratch}/model", "model")


def _log(store: Store, run: Run, item: Publication) -> None:
    client, run_id = store.client, run.info.run_id
    first, *others = item.histories
    _log_values(store, run, item.metrics, item.params, item.tags | {"mlflow.note.content": item.description})
    store.log_curve(run_id, item.histories[first])
    source = json.dumps({"uri": "data.dvc"})
    dataset = Dataset(item.dataset.name, item.dataset.version[:8], "local", source)
    client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])
    for path, folder in item.files.items():
        client.log_artifact(run_id, str(path), folder)
    client.log_text(run_id, item.model_card, "model_card.md")

    for seed, accuracy in zip(others, item.result.overall.accuracy_by_seed[1:], strict=True):
        child = store.run_for(f"{item.key}.{seed}", f"{item.result.run} seed {seed}")
        tags = {"mlflow.parentRunId": run_id, "data": item.tags["data"]}
        _log_values(store, child, {"accuracy": accuracy}, item.params | {"seed": seed}, tags)
        store.log_curve(child.info.run_id, item.histories[seed])
        client.set_terminated(child.info.run_id)


def _log_values(store: Store, run: Run, metrics: dict[str, float | None], params: Json, tags: Json) -> None:
    # MLflow cannot delete a metric, so one that a change of labels left undefined is overwritten with NaN.
    dropped = [name for name in run.data.metrics if metrics.get(name) is None and not name.startswith("train.")]
    values = {name: value for name, value in metrics.items() if value is not None} | dict.fromkeys(dropped, math.nan)
    now = get_current_time_millis()
    store.client.log_batch(
        run.info.run_id,
        metrics=[Metric(name, value, now, 0) for name, value in values.items() if run.data.metrics.get(name) != value],
        params=[Param(name, str(value)) for name, value in params.items()],
        tags=[RunTag(name, str(value)) for name, value in tags.items()],
    )
    for name in run.data.tags:
        if name.startswith("verdict.") and name not in tags:
            store.client.delete_tag(run.info.run_id, name)


def _register(store: Store, run: Run, item: Publication) -> bool:
    """Make this run's model the latest version, also when an older result has come back from DVC's cache."""
    client, name = store.client, f"faceparity-{item.result.run}"
    versions = client.search_model_versions(f"name = '{name}'", max_results=1, order_by=["version_number DESC"])
    if versions and versions[0].run_id == run.info.run_id:
        if versions[0].description != item.description:
            client.update_model_version(name, versions[0].version, item.description)
        return False
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    source = f"{run.info.artifact_uri}/model"
    client.create_model_version(name, source, run.info.run_id, {KEY_TAG: item.key}, description=item.description)
    return True
