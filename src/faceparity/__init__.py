"""Find out whether a face recognizer works equally well across age, gender and ethnicity."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from faceparity.errors import InputError

if TYPE_CHECKING:
    from faceparity.api import Audit, audit_embeddings, audit_pairs, audit_predictions

__all__ = ["Audit", "InputError", "audit_embeddings", "audit_pairs", "audit_predictions"]

# These libraries report usage unless they are told otherwise before they load.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true",
    DVC_NO_ANALYTICS="1",
    GX_ANALYTICS_ENABLED="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `faceparity --help` does not wait for pandas.
    if name in __all__:
        return getattr(import_module("faceparity.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
