"""The stages that `dvc repro` calls."""

from importlib import import_module
from typing import Annotated

import typer

from faceparity.cli.console import say
from faceparity.cli.results import show_results

app = typer.Typer()


def _run(stage: str, *arguments: str) -> None:
    from faceparity.study.folder import Study

    study = Study.here()
    study.params  # noqa: B018  Names a mistake before a stage spends seconds on its imports.
    say(getattr(import_module(f"faceparity.study.stages.{stage}"), stage)(study, *arguments))


@app.command(epilog="Example: dvc repro validate")
def validate() -> None:
    """Stage 1: check params, labels and the manifest."""
    _run("validate")


@app.command(epilog="Example: dvc repro plan")
def plan() -> None:
    """Stage 2: note the methods and model files that later stages depend on."""
    _run("plan")


@app.command(epilog="Example: dvc repro prepare")
def prepare() -> None:
    """Stage 3: crop faces, draw masks and make the splits."""
    _run("prepare")


@app.command(epilog="Example: dvc repro train@cnn3-thermal-masked")
def train(run: Annotated[str, typer.Argument(help="<recipe>-<modality>-<mask>")]) -> None:
    """Stage 4: train or enrol one run, and predict the test images."""
    _run("train", run)


@app.command(epilog="Example: dvc repro evaluate")
def evaluate() -> None:
    """Stage 5: audit every run."""
    _run("evaluate")


@app.command(epilog="Example: dvc repro report")
def report() -> None:
    """Stage 6: write reports/index.html, tables and figures."""
    _run("report")


@app.command(epilog="Example: faceparity publish && mlflow ui")
def publish() -> None:
    """Stage 7: bring MLflow's runs and models up to date."""
    from faceparity.study.folder import Study
    from faceparity.study.results import read_results

    _run("publish")
    show_results(*read_results(Study.here()))
