"""Try other params as a DVC experiment, and tell its MLflow runs from the baseline's."""

import os
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML, YAMLError

from faceparity.errors import InputError
from faceparity.files import key_of
from faceparity.study.folder import Study
from faceparity.study.params import editing_yaml, load_params
from faceparity.study.tools import dvc, git
from faceparity.tracking.runs.keys import RunKey

LONGEST_NAME = 40


def logged_key(study: Study, run: str, training: str) -> RunKey:
    evaluation = key_of(study.params.model_dump(include={"labels", "evaluate"}))
    return RunKey(run, training, evaluation, os.environ.get("DVC_EXP_NAME"))


def run_with(study: Study, changes: Mapping[str, str]) -> list[str]:
    """Run the pipeline. With `changes`, by dotted key, that is on a temporary copy, and the study stays as it is."""
    if not changes:
        dvc(study.root, "repro")
        return []
    study.dataset()
    _check(study, changes)
    if not git(study.root, "var", "GIT_COMMITTER_IDENT"):  # DVC keeps an experiment as a commit.
        for role in ("AUTHOR", "COMMITTER"):
            os.environ.update({f"GIT_{role}_NAME": "faceparity", f"GIT_{role}_EMAIL": "faceparity@localhost"})
    overrides = [f"--set-param=params.yaml:++{key}={value}" for key, value in changes.items()]
    finished_work = ["--copy-paths=dvc.lock"] * (study.root / "dvc.lock").exists()  # Git may not track it yet.
    name = _name(changes)
    dvc(study.root, "exp", "run", "--temp", f"--name={name}", *overrides, *finished_work)
    return [
        f"In `faceparity ui`, the runs that this changed start with [{name}].",
        f"The study and its reports/ are as they were. To make these results the study's: dvc exp apply {name}",
    ]


def _check(study: Study, changes: Mapping[str, str]) -> None:
    """Names a wrong key or value before DVC has copied the study."""
    with TemporaryDirectory() as scratch:
        trial = copyfile(study.root / "params.yaml", Path(scratch, "params.yaml"))
        with editing_yaml(trial) as document:
            for key, value in changes.items():
                *sections, name = key.split(".")
                section = document
                try:
                    for part in sections:
                        section = section.setdefault(part, {})
                    section[name] = YAML(typ="safe").load(value)
                except (AttributeError, TypeError, YAMLError):
                    raise InputError(f"params.yaml cannot take {value!r} as {key}.") from None
        load_params(trial)


def _name(changes: Mapping[str, str]) -> str:
    """As in `seed=1-3fa9`. DVC refuses a name that it has seen, or that git would not take for a branch."""
    settings = ",".join(f"{key.rpartition('.')[2]}={value}" for key, value in changes.items())
    safe = re.sub(r"[^\w=,.]+|\.{2,}", "_", settings, flags=re.ASCII)
    return f"{safe[:LONGEST_NAME]}-{secrets.token_hex(2)}"
