"""Bring a run's metrics, params, tags and figures up to date, writing only what differs."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from mlflow.entities import LoggedModel, Metric, Param, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.time import get_current_time_millis

from faceparity.files import Json
from faceparity.tracking.runs.measures import Metrics
from faceparity.tracking.store import Store

DESCRIPTION_TAG = "mlflow.note.content"
PUBLISHED_TAG = "faceparity.published"  # a digest of what was logged, set last so that half a run is done again
FILES_TAG = "faceparity.files"
RESULT = "result.json"
MODEL_METRICS = ("accuracy", "refused", "strangers_named")  # those that the Models page shows


def log_values(
    store: Store, run: Run, metrics: Metrics, params: Json, tags: Mapping[str, str], model: LoggedModel | None = None
) -> None:
    # MLflow cannot delete a metric, so one that a change of labels left undefined is overwritten with NaN.
    dropped = [name for name in run.data.metrics if metrics.get(name) is None and not name.startswith("train.")]
    values = {name: value for name, value in metrics.items() if value is not None} | dict.fromkeys(dropped, math.nan)
    now, points = get_current_time_millis(), []
    on_model = {point.key: point.value for point in model.metrics or ()} if model else {}
    for name, value in values.items():
        if model and name in MODEL_METRICS and on_model.get(name) != value:
            points.append(Metric(name, value, now, 0, model_id=model.model_id))  # The run gets it too.
        elif run.data.metrics.get(name) != value:
            points.append(Metric(name, value, now, 0))
    store.client.log_batch(
        run.info.run_id,
        metrics=points,
        params=[Param(name, str(value)) for name, value in params.items() if name not in run.data.params],
        tags=[RunTag(name, value) for name, value in tags.items()],
    )
    for name in run.data.tags:
        if name.startswith(("verdict.", "about.")) and name not in tags:
            store.client.delete_tag(run.info.run_id, name)


def log_files(store: Store, run: Run, files: Mapping[str, Path]) -> None:
    """`files` are by their path among the artifacts. Those that we logged before and no longer have are deleted."""
    artifacts = get_artifact_repository(run.info.artifact_uri, store.client.tracking_uri)
    with TemporaryDirectory() as scratch:
        for name, source in files.items():
            target = Path(scratch, name)
            target.parent.mkdir(exist_ok=True)
            copyfile(source, target)
        artifacts.log_artifacts(scratch)
    outdated = set(json.loads(run.data.tags.get(FILES_TAG, "[]"))) - set(files)
    for name in outdated & artifact_names(store, run):
        artifacts.delete_artifacts(name)
    store.client.set_tag(run.info.run_id, FILES_TAG, json.dumps(list(files)))


def figures_of(folder: Path, name: str, all_names: list[str]) -> dict[str, Path]:
    """One run's figures, without its name in theirs. Compare shows only files that have equal names and no folder."""
    figures = {}
    for path in sorted(folder.glob("*.svg")):
        fitting = [other for other in all_names if path.stem.endswith(f"-{other}")]
        if max(fitting, key=len, default=None) == name:
            kind = path.stem.removesuffix(f"-{name}")
            figures[f"{kind}.svg"] = path
    return figures


def artifact_names(store: Store, run: Run, folder: str | None = None) -> set[str]:
    return {file.path for file in store.client.list_artifacts(run.info.run_id, folder)}
