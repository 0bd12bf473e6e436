"""Which device a stored model runs on."""

import os
from pathlib import Path
from typing import get_args

import yaml

from faceparity.errors import InputError, suggestion
from faceparity.terms import DeviceName

DEVICES = get_args(DeviceName)
VARIABLE = "FACEPARITY_DEVICE"


def wanted_device() -> str:
    """The one that the environment names, or else `compute.device` of the study that the command is run in."""
    device = os.environ.get(VARIABLE) or _device_of_study()
    if device not in DEVICES:
        raise InputError(f"The device cannot be {device!r}. {suggestion(device, DEVICES)}")
    return device


def _device_of_study() -> str:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "params.yaml").is_file() and (folder / "data.dvc").is_file():
            try:
                return yaml.safe_load((folder / "params.yaml").read_bytes())["compute"]["device"]
            except (yaml.YAMLError, KeyError, TypeError):
                break  # It does not say, and its faults are for `dvc repro` to name.
    return "auto"
