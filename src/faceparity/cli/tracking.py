"""Commands for MLflow."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from faceparity.cli.console import say
from faceparity.errors import InputError

app = typer.Typer()

UNCHANGED = "params.yaml"  # the default of each parameter in MLproject


@app.command(epilog="Example: faceparity ui --port 5001")
def ui(port: Annotated[int, Option(min=1, max=65535, help="The loopback port to serve on.")] = 5000) -> None:
    """Open MLflow's UI on the table of runs, without telemetry."""
    from faceparity.tracking.home import current_home
    from faceparity.tracking.ui.server import serve_ui

    def show(address: str) -> None:
        say([f"The runs are at {address}", "Press Ctrl-C to stop."])
        if sys.stdout.isatty():
            typer.launch(address)

    serve_ui(current_home(), port, show)


@app.command(
    "try",
    context_settings={"ignore_unknown_options": True},
    epilog="Example: faceparity try --seed 1 --recipes.cnn2.epochs 5",
)
def try_params(
    settings: Annotated[
        list[str] | None, Argument(metavar="[--KEY VALUE]...", help="Dotted keys of params.yaml, and values for them.")
    ] = None,
) -> None:
    """Run with other params, as `mlflow run -P` does, and leave the study as it is."""
    from faceparity.study.experiments import run_with
    from faceparity.study.folder import Study

    say(run_with(Study.here(), _changes(settings or [])))


def _changes(settings: list[str]) -> dict[str, str]:
    changes, words = {}, iter(settings)
    for word in words:
        key, equals, value = word.removeprefix("--").partition("=")
        value = value if equals else next(words, "")
        if not (word.startswith("--") and key and value):
            raise InputError(f"{word} must be a key of params.yaml with a value, as in --seed 1.")
        if value != UNCHANGED:
            changes[key] = value
    return changes
