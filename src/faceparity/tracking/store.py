"""Open a study's MLflow store: the embedded SQLite one, unless MLFLOW_TRACKING_URI names another."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import mlflow
from filelock import FileLock, Timeout
from mlflow.entities import Metric, Run
from mlflow.exceptions import MlflowException
from mlflow.utils.time import get_current_time_millis

from faceparity.errors import InputError
from faceparity.files import lock_path, replacing

EXPERIMENT = "faceparity"
KEY_TAG, STUDY_TAG = "faceparity.key", "faceparity.study"
DATABASE, ARTIFACTS = "mlflow.db", "mlartifacts"


@dataclass(frozen=True)
class Store:
    client: mlflow.MlflowClient
    experiment: str
    home: Path

    def find(self, key: str) -> Run | None:
        runs = self.client.search_runs([self.experiment], f"tags.`{KEY_TAG}` = '{key}'", max_results=1)
        return runs[0] if runs else None

    def run_for(self, key: str, name: str) -> Run:
        """The one run with this key, so that `train` and `publish` meet in it and neither doubles it."""
        tags = {KEY_TAG: key, STUDY_TAG: self._identity()}
        return self.find(key) or self.client.create_run(self.experiment, tags=tags, run_name=name)

    def log_curve(self, run_id: str, history: list[list[float]]) -> None:
        logged = {point.step for point in self.client.get_metric_history(run_id, "train.accuracy")}
        points = [
            Metric(name, value, get_current_time_millis(), epoch)
            for epoch, values in enumerate(history, 1)
            for name, value in zip(("train.loss", "train.accuracy"), values, strict=True)
            if epoch not in logged
        ]
        self.client.log_batch(run_id, metrics=points)

    def close_abandoned_runs(self) -> None:
        """Mark as killed this study's running runs whose training no longer holds its lock."""
        ours = f"attributes.status = 'RUNNING' and tags.`{STUDY_TAG}` = '{self._identity()}'"
        for run in self.client.search_runs([self.experiment], ours):
            try:
                with FileLock(lock_path(self.home, run.data.tags[KEY_TAG]), timeout=0):
                    self.client.set_terminated(run.info.run_id, "KILLED")
            except Timeout:
                continue

    def _identity(self) -> str:
        """Tells this copy of a study from others that share a server. It survives a move, and names no path."""
        path = self.home / ".cache" / "identity"
        if not path.exists():
            with replacing(path) as draft:
                draft.write_text(os.urandom(8).hex())
        return path.read_text()


def use_store(home: Path) -> bool:
    """Point MLflow at the study's store, and say whether that is the embedded one."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    # `mlflow run` exports these, and they would send every stage into its own run.
    for name in ("MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"):
        os.environ.pop(name, None)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # The default waits minutes for a dead server.
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    embedded = f"sqlite:///{quote(str(home / DATABASE))}"
    uri = os.environ.get("MLFLOW_TRACKING_URI") or embedded
    if uri.startswith("sqlite:///") and Path(uri.removeprefix("sqlite:///")).resolve() == home / DATABASE:
        uri = embedded
    mlflow.set_tracking_uri(uri)
    return uri == embedded


@contextmanager
def open_store(home: Path) -> Iterator[Store]:
    """Commands take turns: two that create the same store or run at once would break or double it."""
    embedded = use_store(home)
    try:
        with FileLock(lock_path(home, "mlflow")):
            if embedded:
                _create_or_relocate(home)
            client = mlflow.MlflowClient()
            yield Store(client, _experiment(client, str(home / ARTIFACTS) if embedded else None), home)
    except MlflowException as error:
        reason = error.message.partition("\n")[0][:300]
        raise InputError(
            f"The MLflow store failed ({reason}). Every result is kept: run `dvc repro` again once it is back."
        ) from None


def _experiment(client: mlflow.MlflowClient, artifacts: str | None) -> str:
    experiment = client.get_experiment_by_name(EXPERIMENT)
    if experiment is None:
        return client.create_experiment(EXPERIMENT, artifacts, {"mlflow.experimentKind": "custom_model_development"})
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return experiment.experiment_id


def _create_or_relocate(home: Path) -> None:
    if not (home / DATABASE).exists():
        # Building the schema takes many steps, and a store that was killed among them never opens again.
        with replacing(home / DATABASE) as draft:
            mlflow.MlflowClient(f"sqlite:///{quote(str(draft))}").search_experiments()
        return
    # MLflow stores absolute paths and has no call to change them, so those of a moved study are rewritten here.
    with closing(sqlite3.connect(home / DATABASE, timeout=60)) as database, database:
        row = database.execute("SELECT artifact_location FROM experiments WHERE name = ?", [EXPERIMENT]).fetchone()
        old, new = row and row[0], str(home / ARTIFACTS)
        if old and old != new and old.endswith(ARTIFACTS):
            for table, column in (
                ("experiments", "artifact_location"),
                ("runs", "artifact_uri"),
                ("model_versions", "source"),
                ("model_versions", "storage_location"),
            ):
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": old, "new": new},
                )
