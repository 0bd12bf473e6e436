"""The stages that `dvc repro` calls."""

from importlib import import_module
from typing import Annotated

import typer

from faceparity.cli.console import say, show_table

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


@app.command(epilog="Example: dvc repro prepare")
def prepare() -> None:
    """Stage 2: crop faces, draw masks and make the splits."""
    _run("prepare")


@app.command(epilog="Example: dvc repro train@cnn3-thermal-masked")
def train(run: Annotated[str, typer.Argument(help="<recipe>-<modality>-<mask>")]) -> None:
    """Stage 3: train one run, and predict the test images."""
    _run("train", run)


@app.command(epilog="Example: dvc repro evaluate")
def evaluate() -> None:
    """Stage 4: audit every run."""
    _run("evaluate")


@app.command(epilog="Example: dvc repro report")
def report() -> None:
    """Stage 5: write reports/index.html, tables and figures."""
    _run("report")


@app.command(epilog="Example: faceparity publish && mlflow ui")
def publish() -> None:
    """Stage 6: bring MLflow's runs and models up to date."""
    _run("publish")
    results()


@app.command(epilog="Example: faceparity results")
def results() -> None:
    """Print the study's verdicts and what to do next."""
    from faceparity.reporting import findings, wording
    from faceparity.study.folder import Study
    from faceparity.study.results import read_results

    runs, summary = read_results(Study.here())
    runs = wording.leading_first(runs)
    rows = [
        [run["run"] + "*" * wording.is_optimistic(run), f"{wording.percent(run['overall']['accuracy']):>7}%"]
        + [
            f"{wording.verdict(found['verdict'])} ({wording.percent(found['recall_gap'])})"
            for found in run["attributes"].values()
        ]
        for run in runs
    ]
    say(["", findings.headline(runs), *findings.chance_caution(runs), *findings.verification_sentences(runs), ""])
    show_table(["run", "accuracy", *(f"{name} (recall gap)" for name in runs[0]["attributes"])], rows)
    say(["* The paper's split, which is optimistic."] * any(map(wording.is_optimistic, runs)))
    say([*findings.omissions(summary), *[wording.RENDERED] * summary["dataset"]["rendered"]])
    say(["", "Next: open reports/index.html, or compare the runs in MLflow with `faceparity ui`."])
    if summary["dataset"]["rendered"]:
        say(["For real faces: `faceparity fetch sftl54` or `faceparity import --help`, then `dvc repro`."])
