"""MLflow's UI, opened on a table that compares the runs.

MLflow keeps the columns, and its choice of GenAI or model training, in the browser. `additions.html` sets them.
"""

import json
import logging
import os
import socket
import warnings
from collections.abc import Callable
from pathlib import Path

import mlflow
from jinja2 import Template

from faceparity.errors import InputError
from faceparity.tracking.embedded import DATABASE, MLFLOWS_ARTIFACTS
from faceparity.tracking.home import is_study
from faceparity.tracking.store import Store, open_store
from faceparity.tracking.ui.views import saved_state, view_id

ADDITIONS = Path(__file__).with_name("additions.html")


def serve_ui(home: Path, port: int, on_ready: Callable[[str], None]) -> None:
    """It serves from this process, so that whatever ends the command ends the server."""
    if not (is_study(home) or (home / DATABASE).exists() or os.environ.get("MLFLOW_TRACKING_URI")):
        raise InputError("This folder is not in a study, and `faceparity audit --mlflow` has logged nothing in it.")
    with open_store(home) as store:
        table = f"#/experiments/{store.experiment}/runs?workflowType=machine_learning"
    uri = store.client.tracking_uri
    if uri.startswith("databricks"):
        raise InputError(f"The store is Databricks. Open the experiment {store.experiment_name} in its workspace.")
    if uri.startswith("http"):
        raise InputError(
            f"The store is a server with its own UI: {uri.rstrip('/')}/{table}&viewStateShareKey={view_id(store)}\n"
            'Choose "Override saved view" there once, to keep the columns.'
        )
    with _listen(port) as listener:
        _serve(store, listener, lambda: on_ready(f"http://127.0.0.1:{port}/"))


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = "is not open to this user" if isinstance(error, PermissionError) else "is taken"
        raise InputError(f"Port {port} {reason}. Choose another with --port.") from None


def _serve(store: Store, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    import uvicorn  # First: MLflow turns on its checks of hosts and origins only if this is loaded.

    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    warnings.filterwarnings("ignore", "starlette")  # It is about MLflow's own code.
    from mlflow.server import app, handlers
    from mlflow.server.fastapi_app import create_fastapi_app

    artifacts = str(store.home / MLFLOWS_ARTIFACTS)
    handlers.initialize_backend_stores(store.client.tracking_uri, mlflow.get_registry_uri(), artifacts)
    front_page, _ = app.url_map.bind("127.0.0.1").match("/")
    app.view_functions[front_page] = lambda: _with_additions(Path(str(app.static_folder), "index.html"), store)
    config = uvicorn.Config(
        create_fastapi_app(app), log_level=logging.ERROR, lifespan="off", timeout_graceful_shutdown=2
    )
    on_ready()  # The socket already queues requests.
    uvicorn.Server(config).run([listener])


def _with_additions(page: Path, store: Store) -> str:
    view = saved_state(store)
    additions = Template(ADDITIONS.read_text()).render(experiment=store.experiment, view=view and json.dumps(view))
    return page.read_text().replace("</head>", f"{additions}</head>")
