"""Open a study's MLflow store: the embedded SQLite one, unless MLFLOW_TRACKING_URI names another."""

import logging
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import gettempdir
from typing import TypeVar

import mlflow
from filelock import FileLock, Timeout
from mlflow.entities import Metric, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList
from mlflow.utils.time import get_current_time_millis

from faceparity.errors import InputError
from faceparity.files import key_of, lock_path
from faceparity.tracking import embedded
from faceparity.tracking.embedded import EMBEDDED, SHARED, STORE_TAG
from faceparity.tracking.home import is_study, named_experiment, study_identity

T = TypeVar("T")
KEY_TAG, KIND_TAG, STUDY_TAG = "faceparity.key", "faceparity.kind", "faceparity.study"
FORMER_STUDY_TAG = "faceparity.former_study"  # format 1 gave each clone of a study an identity of its own
NO_STUDY = "none"
EXPERIMENTS_A_SEARCH = 100  # the most that Databricks takes


@dataclass(frozen=True)
class Store:
    client: mlflow.MlflowClient
    home: Path
    experiment_name: str
    is_embedded: bool

    @cached_property
    def identity(self) -> str:
        return study_identity(self.home) if is_study(self.home) else NO_STUDY

    @property
    def ownership(self) -> dict[str, str]:
        """The tags that mark a thing as this study's."""
        return {STUDY_TAG: self.identity, STORE_TAG: EMBEDDED if self.is_embedded else SHARED}

    def owns(self, tags: Mapping[str, str]) -> bool:
        """In its embedded store a study owns all that no other study logged there, under whatever identity."""
        is_local = self.is_embedded and STUDY_TAG in tags and tags.get(STORE_TAG) != SHARED
        return is_local or tags.get(STUDY_TAG) == self.identity

    @cached_property
    def experiment(self) -> str:
        """Its ID. The experiment is made, or brought back, when it is first needed."""
        if self.client.tracking_uri.startswith("databricks") and not self.experiment_name.startswith("/"):
            raise InputError("Databricks needs a path as tracking.experiment in params.yaml, such as /Shared/faces.")
        found = self.client.get_experiment_by_name(self.experiment_name)
        if found is None:
            artifacts = str(self.home / embedded.ARTIFACTS) if self.is_embedded else None
            tags = {"mlflow.experimentKind": "custom_model_development", STORE_TAG: self.ownership[STORE_TAG]}
            with unless_it_exists():  # Another study may have made it since we looked.
                self.client.create_experiment(self.experiment_name, artifacts, tags)
            found = self.client.get_experiment_by_name(self.experiment_name)
        assert found is not None
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        if self.is_embedded and STORE_TAG not in found.tags:
            self.client.set_experiment_tag(found.experiment_id, STORE_TAG, EMBEDDED)
        return found.experiment_id

    def find(self, key: str) -> Run | None:
        """This study's run with this key. One of format 1 becomes the study's: only the same data gives its key."""
        runs = self.client.search_runs([self.experiment], f"tags.`{KEY_TAG}` = '{key}'")
        if own := [run for run in runs if self.owns(run.data.tags)]:
            return own[0]
        for run in runs:
            if STORE_TAG not in run.data.tags:
                former = run.data.tags.get(STUDY_TAG, self.identity)
                self.set_tags(run.info.run_id, {FORMER_STUDY_TAG: former} | self.ownership)
                return run
        return None

    def run_for(self, key: str, name: str, tags: Mapping[str, str] | None = None) -> Run:
        """The one run with this key, so that `train` and `publish` meet in it and neither doubles it."""
        tags = {**(tags or {}), KEY_TAG: key} | self.ownership
        return self.find(key) or self.client.create_run(self.experiment, tags=tags, run_name=name)

    def set_tags(self, run_id: str, tags: Mapping[str, str]) -> None:
        self.client.log_batch(run_id, tags=[RunTag(name, value) for name, value in tags.items()])

    def log_curve(self, run_id: str, history: list[list[float]]) -> None:
        logged = {point.step for point in self.client.get_metric_history(run_id, "train.accuracy")}
        points = [
            Metric(name, value, get_current_time_millis(), epoch)
            for epoch, values in enumerate(history, 1)
            for name, value in zip(("train.loss", "train.accuracy"), values, strict=True)
            if epoch not in logged
        ]
        self.client.log_batch(run_id, metrics=points)

    def own_runs(self) -> list[Run]:
        """Every run of this study, in any experiment: deleted ones, seeds, audits and those of `mlflow run` too."""
        experiments = every(partial(self.client.search_experiments, ViewType.ALL))
        ids = [experiment.experiment_id for experiment in experiments]
        tagged = self._search(ids, "" if self.is_embedded else f"tags.`{STUDY_TAG}` = '{self.identity}'")
        runs = [run for run in tagged if self.owns(run.data.tags)]
        for former in {run.data.tags[FORMER_STUDY_TAG] for run in runs if FORMER_STUDY_TAG in run.data.tags}:
            runs += self._search(ids, f"tags.`{STUDY_TAG}` = '{former}'")
        runs += filter(self._was_launched_here, self._search(ids, "tags.`mlflow.source.type` = 'PROJECT'"))
        return list({run.info.run_id: run for run in runs}.values())

    def _search(self, experiments: list[str], condition: str) -> Iterator[Run]:
        for start in range(0, len(experiments), EXPERIMENTS_A_SEARCH):
            some = experiments[start : start + EXPERIMENTS_A_SEARCH]
            yield from every(partial(self.client.search_runs, some, condition, ViewType.ALL))

    def _was_launched_here(self, run: Run) -> bool:
        """For a run of `mlflow run` that never reached `publish`, which would have tagged it."""
        is_from_here = self.is_embedded or run.data.tags.get("mlflow.source.name") == f"file://{self.home}"
        return is_from_here and STUDY_TAG not in run.data.tags

    def close_abandoned_runs(self) -> None:
        """Mark as killed this study's running runs whose training no longer holds its lock."""
        for run in self.client.search_runs([self.experiment], "attributes.status = 'RUNNING'"):
            if self.owns(run.data.tags) and KEY_TAG in run.data.tags and not self._is_training(run):
                self.client.set_terminated(run.info.run_id, "KILLED")

    def _is_training(self, run: Run) -> bool:
        training = re.split("[.-]", run.data.tags[KEY_TAG])[0]
        lock = lock_path(self.home, training)
        if not lock.exists():  # On a server, it trains in another clone.
            return not self.is_embedded
        try:
            with FileLock(lock, timeout=0):
                return False
        except Timeout:
            return True


def every(search: Callable[..., PagedList[T]]) -> Iterator[T]:
    """The results on all pages of one of MLflow's searches."""
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


@contextmanager
def unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def use_store(home: Path) -> bool:
    """Point MLflow at the study's store, and say whether that is the embedded one."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    # `mlflow run` exports these, and they would send every stage into its own run.
    for name in ("MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"):
        os.environ.pop(name, None)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # The default waits minutes for a dead server.
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    is_embedded = not uri or embedded.is_embedded(uri, home)
    mlflow.set_tracking_uri(embedded.uri_of(home / embedded.DATABASE) if is_embedded else str(uri))
    if not uri:  # MLflow has exported it, and another study in this process would take it for the user's choice.
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    return is_embedded


@contextmanager
def open_store(home: Path, experiment: str | None = None) -> Iterator[Store]:
    """Commands take turns: two that create the same store or run at once would break or double it."""
    is_embedded = use_store(home)
    lock = lock_path(home, "mlflow") if is_study(home) else Path(gettempdir(), f"faceparity-{key_of(str(home))}.lock")
    try:
        with FileLock(lock):
            if is_embedded:
                embedded.create_or_relocate(home)
            yield Store(mlflow.MlflowClient(), home, experiment or named_experiment(home), is_embedded)
    except (MlflowException, sqlite3.Error) as error:
        reason = str(error).partition("\n")[0][:300]
        remedy = "there is space" if "disk is full" in reason else "it is back"
        raise InputError(
            f"The MLflow store failed ({reason}). Every result is kept: run the command again once {remedy}."
        ) from None
