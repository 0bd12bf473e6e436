"""What tracking needs to know of the folder that it logs for: whether it is a study, and which one."""

import re
import secrets
from pathlib import Path

import yaml

from faceparity.errors import InputError
from faceparity.files import write_text

DEFAULT_NAME = "faceparity"  # of the experiment, and the start of each registered model's
IDENTITY = ".study-id"


def is_study(folder: Path) -> bool:
    return (folder / "dvc.yaml").exists() and (folder / "params.yaml").exists()


def current_home() -> Path:
    """The study that the current folder is in, or else that folder."""
    here = Path.cwd()
    return next(filter(is_study, [here, *here.parents]), here)


def study_identity(home: Path) -> str:
    """Tells a study from others that share a server. Git carries it to clones, and it names no path."""
    path = home / IDENTITY
    if not path.exists():
        cached = home / ".cache" / "identity"  # where format 1 kept it
        identity = cached.read_text() if cached.exists() else secrets.token_hex(8)
        write_text(path, f"{identity}\n")
    identity = path.read_text(errors="replace").strip()
    if not re.fullmatch("[0-9a-f]{16}", identity):
        raise InputError(f"{path} is damaged. Restore it from git, or delete it to become a new study in MLflow.")
    return identity


def named_experiment(home: Path) -> str:
    """`tracking.experiment`, for commands that work whatever else is wrong with params.yaml."""
    try:
        params = yaml.safe_load((home / "params.yaml").read_bytes())
        return str(params["tracking"]["experiment"] or DEFAULT_NAME)
    except (FileNotFoundError, KeyError, TypeError):
        return DEFAULT_NAME
    except yaml.YAMLError:
        raise InputError("params.yaml is not valid YAML. `faceparity validate` says where.") from None
