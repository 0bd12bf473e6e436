"""Commands for one model: audit its output, or ask it who is in a picture."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from faceparity.cli.console import say, show_table
from faceparity.errors import InputError
from faceparity.terms import AGE_EDGES, TARGET_FMR, TOLERANCE

app = typer.Typer()

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


class Gate(StrEnum):
    disparity = "disparity"
    inconclusive = "inconclusive"


@app.command(epilog="Example: faceparity audit predictions.csv --subjects subjects.csv --out audit --fail-on disparity")
def audit(
    file: Annotated[Path, Argument(help="Predictions (subject, predicted) or pairs (subject_a, subject_b, score).")],
    subjects: Annotated[Path, Option(help="Labels: CSV, TSV or xlsx, with a row for each subject.")],
    as_json: AsJson = False,
    out: Annotated[Path | None, Option(help="Write the HTML report, tables and figures to this folder.")] = None,
    fail_on: Annotated[Gate | None, Option(help="Exit with status 1 on this verdict or a worse one.")] = None,
    attributes: Annotated[
        list[str] | None, Option("--attribute", help="Audit by this column only. Repeatable.")
    ] = None,
    age_edges: Annotated[list[int] | None, Option("--age-edge", help="Start an age group here. Repeatable.")] = None,
    tolerance: Annotated[float, Option(help="The recall gap that is acceptable.")] = TOLERANCE,
    fmr: Annotated[float, Option(help="For pairs: the overall false match rate to set the threshold at.")] = TARGET_FMR,
    threshold: Annotated[float | None, Option(help="For pairs: accept scores from here up.")] = None,
) -> None:
    """Audit any recognizer's predictions or verification scores."""
    from faceparity import auditing
    from faceparity.reporting import findings, tables
    from faceparity.tables.reading import read_table

    labels, table = read_table(subjects, ["subject"]), read_table(file, auditing.PREDICTIONS, auditing.PAIRS)
    edges = age_edges or AGE_EDGES
    if "predicted" in table and "subject" in table:
        found = auditing.audit_predictions(table, labels, attributes=attributes, age_edges=edges, tolerance=tolerance)
    else:
        found = auditing.audit_pairs(
            table, labels, attributes=attributes, age_edges=edges, tolerance=tolerance, fmr=fmr, threshold=threshold
        )
    result = found.to_dict()
    if out:
        from faceparity.reporting.page import write_audit_report

        write_audit_report(out, result, file, subjects)
    if as_json:
        typer.echo(json.dumps(result, indent=1))
    else:
        shown = tables.groups([result]) if result["task"] == "identification" else tables.verification([result])
        say([findings.headline([result]), ""])
        show_table(shown.columns, shown.cells)
        say(["", *findings.run_sentences(result), *findings.cautions(result), ""])
        say([f"Next: open {out / 'index.html'}." if out else "Next: add --out DIR for the full report."])
    if fail_on and found.verdict in (Gate.disparity, fail_on):
        raise typer.Exit(1)


@app.command(epilog="Example: faceparity predict cnn3-visual-unmasked face.png")
def predict(
    model: Annotated[str, Argument(help="A run's name, a models:/ URI or a model's folder.")],
    images: list[Path],
    box: Annotated[tuple[float, float, float, float] | None, Option(help="The face: X0 Y0 X1 Y1.")] = None,
    cropped: Annotated[bool, Option("--cropped", help="The images are face crops already.")] = False,
    as_json: AsJson = False,
) -> None:
    """Identify the faces in images."""
    from faceparity.datasets.sources import read_file
    from faceparity.reporting.wording import RENDERED
    from faceparity.serving.identifier import Identifier, Query
    from faceparity.study.runs.models import model_folder

    def query(name: Path, path: Path) -> Query:
        try:
            return Query(str(name), read_file(path), box, cropped)
        except InputError as error:
            raise InputError(f"{name}: {error}.") from None

    paths = [path.absolute() for path in images]
    with model_folder(model) as folder:
        recognizer = Identifier(folder)
    answers = [recognizer.identify([query(name, path)])[0] for name, path in zip(images, paths, strict=True)]
    if as_json:
        typer.echo(json.dumps({"predictions": answers}, indent=1))
        return
    rows = [
        [str(name), answer["subject"] or "(not enrolled)", f"{answer['confidence']:.3f}" if answer["subject"] else ""]
        for name, answer in zip(images, answers, strict=True)
    ]
    show_table(["image", "subject", "confidence"], rows)
    say([RENDERED] * recognizer.card.rendered)
