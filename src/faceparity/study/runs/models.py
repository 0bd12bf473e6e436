"""Find a stored model by the name that a user gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from faceparity.errors import InputError
from faceparity.serving.card import CARD
from faceparity.study.folder import Study
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tracking.home import DEFAULT_NAME


@contextmanager
def model_folder(name: str) -> Iterator[Path]:
    """`name` is a folder, an MLflow URI such as `models:/faceparity-<run>/latest`, or a run of this study."""
    if stored := [folder for folder in (Path(name), Path(name, "data", "model")) if (folder / CARD).is_file()]:
        yield stored[0]
    elif ":/" in name:
        from faceparity.tracking.served import download_model
        from faceparity.tracking.store import open_store

        with TemporaryDirectory() as scratch:
            with open_store(Study.here(any_format=True).home):
                folder = download_model(name, Path(scratch))
            yield folder
    else:
        study = Study.here(any_format=True)
        prefix = study.params.tracking.models or DEFAULT_NAME
        run = name if name in study.params.runs else name.removeprefix(f"{prefix}-")
        outputs = RunOutputs(study.run_folder(run))
        if outputs.record.skipped:
            raise InputError(f"{name} was not trained: {outputs.record.skipped}.")
        yield outputs.model
