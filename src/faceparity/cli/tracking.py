"""Commands for MLflow."""

import sys
from typing import Annotated

import typer
from typer import Option

from faceparity.cli.console import say

app = typer.Typer()


@app.command(epilog="Example: faceparity ui --port 5001")
def ui(port: Annotated[int, Option(min=1, max=65535, help="The loopback port to serve on.")] = 5000) -> None:
    """Open MLflow's UI on the table of runs, without telemetry."""
    from faceparity.study.folder import Study
    from faceparity.tracking.ui import serve_ui

    def show(address: str) -> None:
        say([f"The runs are at {address}", "Press Ctrl-C to stop."])
        if sys.stdout.isatty():
            typer.launch(address)

    serve_ui(Study.here(any_format=True).home, port, show)
