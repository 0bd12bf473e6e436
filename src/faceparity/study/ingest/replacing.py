"""Put a dataset in `data/`: all at once, and never over a user's data unasked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from filelock import FileLock

from faceparity.datasets import store
from faceparity.datasets.demo.subjects import SIZE, DemoOptions, demo_labels, members, store_demo_subject
from faceparity.datasets.manifest import CONDITIONS
from faceparity.errors import InputError
from faceparity.files import Json, folder_key, lock_path, read_record, remove, write_record
from faceparity.progress import track
from faceparity.study.cluster import spread
from faceparity.study.folder import Study
from faceparity.study.params import update_yaml
from faceparity.study.tools import dvc, git
from faceparity.terms import ATTRIBUTES

DEMO_NAME = "Rendered demo faces"


def _is_empty(study: Study) -> bool:
    return not study.data.exists() or all(path.name == ".DS_Store" for path in study.data.iterdir())


def _description(study: Study) -> Json:
    path = study.data / store.DESCRIPTION
    return read_record(path) if path.exists() else {}


def _fingerprint(folder: Path) -> str:
    return folder_key(folder, leaving_out=store.DESCRIPTION)


def check_replaceable(study: Study, replace: bool) -> None:
    """Only an empty `data/`, or demo faces that nobody has edited, may be replaced without being asked to."""
    study.params  # noqa: B018  A broken params.yaml should stop us before the work, not after.
    if replace:
        return
    pointer, description = study.root / "data.dvc", _description(study)
    if _is_empty(study):
        if pointer.exists() and DEMO_NAME not in pointer.read_text(encoding="utf-8"):
            raise InputError("data.dvc tracks a dataset. Run `dvc pull` to fetch it, or add --replace to drop it.")
    elif "fingerprint" not in description or description["fingerprint"] != _fingerprint(study.data):
        raise InputError("data/ holds your data. Add --replace to overwrite it, or use `faceparity init DIR`.")


@contextmanager
def new_dataset(study: Study, name: str, params: Json) -> Iterator[Path]:
    """Yield a folder to fill. Once it is whole it becomes `data/`, with these params, and DVC tracks it."""
    draft = study.cache / "incoming-data"
    with FileLock(lock_path(study.home, "data")):
        remove(draft)
        draft.mkdir()
        try:
            yield draft
            remove(study.replaced_data)
            if study.data.exists():
                study.data.rename(study.replaced_data)
            draft.rename(study.data)
        finally:
            remove(draft)
        update_yaml(study.root / "params.yaml", params)
        dvc(study.root, "add", "--quiet", "data")
        update_yaml(study.root / "data.dvc", {"desc": name})
        git(study.root, "add", "data.dvc")  # Temporary experiments see only what git tracks.
        remove(study.replaced_data)


def fill_with_demo(study: Study, options: DemoOptions, replace: bool) -> bool:
    """Render the demo's faces. Returns False if they are there already."""
    if not replace and _description(study).get("demo") == asdict(options):
        return False
    check_replaceable(study, replace)
    labels = demo_labels(options.subjects)
    degraded, thinned = members(labels, options.degrade), members(labels, options.thin)
    params: Json = {"prepare.size": SIZE, "prepare.crop": False}
    if not _description(study).get("rendered", True) or not set(study.params.labels.attributes) <= set(labels):
        params |= {"conditions": list(CONDITIONS), "labels.attributes": list(ATTRIBUTES)}
    if study.params.prepare.enrol_trial not in (None, "1", "2"):
        params["prepare.enrol_trial"] = None
    with new_dataset(study, DEMO_NAME, params) as folder:
        jobs = [(folder, name, options.frames, name in degraded, name in thinned) for name in labels["subject"]]
        rendered = track(spread(store_demo_subject, jobs, cluster=None), "Rendering faces", len(jobs))
        store.store_tables(folder, pd.concat(rendered), labels)
        description = {"name": DEMO_NAME, "rendered": True, "demo": asdict(options)}
        write_record(folder / store.DESCRIPTION, description | {"fingerprint": _fingerprint(folder)})
    return True
