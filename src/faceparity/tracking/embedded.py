"""The SQLite store in a study's own folder."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, unquote

import mlflow

from faceparity.files import replacing
from faceparity.tracking.home import DEFAULT_NAME

DATABASE, ARTIFACTS = "mlflow.db", "mlartifacts"
MLFLOWS_ARTIFACTS = "mlruns"  # of experiments that MLflow made by itself
STORE_TAG = "faceparity.store"  # says whether a thing was logged to its study's own store
EMBEDDED, SHARED = "embedded", "shared"
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def uri_of(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"


def is_embedded(uri: str, home: Path) -> bool:
    path = uri.removeprefix("sqlite:///")
    return path != uri and (home / DATABASE).resolve() in (Path(path).resolve(), Path(unquote(path)).resolve())


def create_or_relocate(home: Path) -> None:
    if not (home / DATABASE).exists():
        # Building the schema takes many steps, and a store that was killed among them never opens again.
        with replacing(home / DATABASE) as draft:
            mlflow.MlflowClient(uri_of(draft)).search_experiments()
        return
    # MLflow stores absolute paths and has no call to change them, so those of a moved study are rewritten here.
    with closing(sqlite3.connect(home / DATABASE, timeout=60)) as database, database:
        for former in _homes(database) - {home}:
            for folder in (ARTIFACTS, MLFLOWS_ARTIFACTS):
                _repoint(database, former / folder, home / folder)


def _homes(database: sqlite3.Connection) -> set[Path]:
    """The folders that the study was in, going by where its experiments keep their artifacts."""
    rows = database.execute(
        "SELECT artifact_location FROM experiments WHERE (name = ? AND artifact_location LIKE ?) "
        "OR experiment_id IN (SELECT experiment_id FROM experiment_tags WHERE key = ? AND value = ?)",
        [DEFAULT_NAME, f"%/{ARTIFACTS}", STORE_TAG, EMBEDDED],
    )
    matches = (re.fullmatch(rf"(/.*)/({ARTIFACTS}|{MLFLOWS_ARTIFACTS}/\d+)", location) for (location,) in rows)
    return {Path(match[1]) for match in matches if match}


def _repoint(database: sqlite3.Connection, old: Path, new: Path) -> None:
    for table, column in PATH_COLUMNS:
        database.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
            {"old": str(old), "new": str(new)},
        )
