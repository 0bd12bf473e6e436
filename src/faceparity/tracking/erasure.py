"""Erase the MLflow runs that were made with some people, with their models and artifacts."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from faceparity.tracking import embedded
from faceparity.tracking.store import KEY_TAG, KIND_TAG, Store, every, open_store

PARENT_TAG = "mlflow.parentRunId"
SERVER_VARIABLE = "MLFLOW_TRACKING_URI"
ERASED = "A person withdrew from the study, and the versions made with them were erased. Run `dvc repro`."
ID_KEYS = ("id", "subject", "subjects")
RUN_AND_MODEL_COLUMNS = ("run_uuid", "run_id", "model_id", "source_id", "destination_id")


@dataclass(frozen=True)
class LoggedRun:
    id: str
    parent: str | None
    data_version: str | None
    people: frozenset[str] | None  # None for a run that stopped before it logged whose results it holds


@dataclass(frozen=True)
class Logged:
    """A study's runs in one store."""

    is_embedded: bool
    runs: list[LoggedRun]

    def made_with(self, subjects: Collection[str], other_datasets: Collection[str]) -> list[str]:
        """With the other seeds of each, and the `mlflow run` that started it."""
        runs = [run for run in self.runs if run.data_version not in other_datasets]
        direct = [run for run in runs if run.people is None or not run.people.isdisjoint(subjects)]
        family = {run.id for run in direct} | {run.parent for run in direct}
        return [run.id for run in runs if run.id in family or (run.parent in family and not run.people)]


def logged_runs(home: Path) -> list[Logged]:
    """In the study's own store, and on the server that the environment names."""
    named = os.environ.get(SERVER_VARIABLE)
    stores = {True: (home / embedded.DATABASE).exists(), False: named and not embedded.is_embedded(named, home)}
    found = []
    for is_embedded in filter(stores.get, stores):
        with _opened(home, is_embedded) as store:
            found.append(Logged(is_embedded, [_described(store, run) for run in store.own_runs()]))
    return found


@contextmanager
def _opened(home: Path, is_embedded: bool) -> Iterator[Store]:
    named = os.environ.pop(SERVER_VARIABLE, None)
    try:
        os.environ.update({SERVER_VARIABLE: named} if named and not is_embedded else {})
        with open_store(home) as store:
            yield store
    finally:
        os.environ.pop(SERVER_VARIABLE, None)
        os.environ.update({SERVER_VARIABLE: named} if named else {})


def _described(store: Store, run: Run) -> LoggedRun:
    run_id, tags = run.info.run_id, run.data.tags
    names = [file.path for file in store.client.list_artifacts(run_id) if file.path.endswith(".json")]
    people: set[str] = set()
    is_first_seed = KEY_TAG in tags and "." not in tags[KEY_TAG]  # A further seed's key has a dot.
    logs_a_result = is_first_seed or KIND_TAG in tags
    is_known = bool(names) or not logs_a_result
    with TemporaryDirectory() as scratch:
        for name in names:
            try:
                people.update(
                    _ids(json.loads(Path(store.client.download_artifacts(run_id, name, scratch)).read_bytes()))
                )
            except ValueError:  # Its upload was cut short.
                is_known = False
    return LoggedRun(run_id, tags.get(PARENT_TAG), tags.get("data_version"), frozenset(people) if is_known else None)


def _ids(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _ids(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _ids(item, key)
    elif isinstance(value, str) and key in ID_KEYS:
        yield value


def erase_runs(home: Path, is_embedded: bool, run_ids: Collection[str]) -> None:
    """It can be repeated. A server keeps the runs' rows, marked as deleted, until its owner runs `mlflow gc`."""
    with _opened(home, is_embedded) as store:
        client = store.client
        for version in list(every(client.search_model_versions)):
            if version.run_id in run_ids:  # Its number stays taken, so it never comes to mean other weights.
                client.update_registered_model(version.name, ERASED)  # Its page gave the run's results.
                client.delete_model_version(version.name, version.version)
        runs = [client.get_run(run_id) for run_id in run_ids]
        for experiment in {run.info.experiment_id for run in runs}:
            for model in list(every(partial(client.search_logged_models, [experiment]))):
                if model.source_run_id in run_ids:
                    get_artifact_repository(model.artifact_location).delete_artifacts()
                    client.delete_logged_model(model.model_id)
        for run in runs:
            get_artifact_repository(run.info.artifact_uri).delete_artifacts()
            if run.info.lifecycle_stage != "deleted":
                client.delete_run(run.info.run_id)
        if is_embedded:
            _purge(home / embedded.DATABASE, run_ids)
            for folder in sorted((home / embedded.ARTIFACTS).rglob("*/"), reverse=True):
                with suppress(OSError):  # Only the folders that are now empty go.
                    folder.rmdir()


def _purge(path: Path, run_ids: Collection[str]) -> None:
    """`mlflow gc` would also empty the rest of the user's bin, and would leave the rows in the file's free pages."""
    with closing(sqlite3.connect(path, timeout=60)) as database:
        models = database.execute("SELECT model_id, source_run_id, artifact_location FROM logged_models").fetchall()
        erased = [[run_id] for run_id in run_ids]
        for model_id, run_id, location in models:
            if run_id in run_ids:  # No search lists the models that the user had deleted before.
                get_artifact_repository(location).delete_artifacts()
                erased.append([model_id])
        columns = database.execute(
            "SELECT tables.name, columns.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns "
            "WHERE tables.type = 'table'"
        ).fetchall()
        with database:
            database.execute("UPDATE model_versions SET storage_location = source WHERE run_id = 'REDACTED-RUN-ID'")
            for table, column in columns:
                if column in RUN_AND_MODEL_COLUMNS:
                    database.executemany(f'DELETE FROM "{table}" WHERE {column} = ?', erased)
        database.execute("VACUUM")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
