"""MLflow's UI, opened on a table that compares the runs.

By itself it opens on its GenAI pages: that choice is kept in the browser, and only the address can override it.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import mlflow

from faceparity.errors import InputError
from faceparity.tracking.store import Store, open_store

VIEW = "faceparity"


def save_view(store: Store, attributes: list[str]) -> None:
    columns = [
        "metrics.`accuracy`",
        *(f"metrics.`{measure}.{name}`" for measure in ("recall_gap", "fmr_ratio") for name in attributes),
        *(f"params.`{name}`" for name in ("recipe", "modality", "mask")),
        "tags.`data`",
        "tags.`method`",
        *(f"tags.`verdict.{name}`" for name in attributes),
    ]
    view = json.dumps({"selectedColumns": columns})
    store.client.set_experiment_tag(store.experiment, f"mlflow.sharedViewState.{VIEW}", view)


def serve_ui(home: Path, port: int, on_ready: Callable[[str], None]) -> None:
    with open_store(home) as store:
        page = f"#/experiments/{store.experiment}/runs?workflowType=machine_learning&viewStateShareKey={VIEW}"
    uri = mlflow.get_tracking_uri()
    if uri.startswith("http"):
        raise InputError(f"The store is a server with its own UI: {uri.rstrip('/')}/{page}")
    if _answers(port):
        raise InputError(f"Port {port} is taken. Choose another with --port.")
    options = ["--backend-store-uri", uri, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}  # Job workers take 2 GB.
    log = home / ".cache" / "mlflow-ui.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [sys.executable, "-m", "mlflow", "ui", *options], env=environment, stdout=output, stderr=output
        ) as server,
    ):
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is not None:
            raise InputError(f"MLflow's UI did not start. Its output is in {log}.")
        on_ready(f"http://127.0.0.1:{port}/{page}")


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
