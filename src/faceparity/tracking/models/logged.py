"""Logged models. Once one is ready its files never change, as a registered version may point to them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus, Run

from faceparity.files import folder_key, key_of
from faceparity.tracking.store import KEY_TAG, Store

NOT_IN_A_NAME = re.compile("[/:.%\"']")


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    content: str  # a digest of the folder
    page: Callable[[str], str]  # its description, given the URI to serve it by

    @classmethod
    def at(cls, folder: Path, page: Callable[[str], str]) -> "StoredModel":
        return cls(folder, folder_key(folder), page)


def log_model(store: Store, run: Run, stored: StoredModel, params: dict[str, str]) -> LoggedModel:
    """The run's model with this content, logged now unless it is there whole."""
    client, run_id = store.client, run.info.run_id
    key = key_of(run_id, stored.content)
    earlier = client.search_logged_models([run.info.experiment_id], f"tags.`{KEY_TAG}` = '{key}'")
    for model in earlier:
        if model.status == LoggedModelStatus.READY:
            if "MLmodel" in {file.path for file in client.list_logged_model_artifacts(model.model_id)}:
                return model
            client.finalize_logged_model(model.model_id, "FAILED")  # Its files were deleted.

    interrupted = [model for model in earlier if model.status == LoggedModelStatus.PENDING]
    name, tags = NOT_IN_A_NAME.sub("_", str(run.info.run_name)), {KEY_TAG: key} | store.ownership
    model = interrupted[0] if interrupted else client.create_logged_model(store.experiment, name, run_id, tags, params)
    _upload(store, model, stored.folder)
    outputs = client.get_run(run_id).outputs
    if not outputs or model.model_id not in {output.model_id for output in outputs.model_outputs}:
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    return client.finalize_logged_model(model.model_id, "READY")


def _upload(store: Store, model: LoggedModel, folder: Path) -> None:
    from faceparity.tracking.models.bundle import save_model  # A study that is up to date does without its imports.

    with TemporaryDirectory() as scratch:
        save_model(folder, Path(scratch, "model"))
        store.client.log_model_artifacts(model.model_id, f"{scratch}/model")
