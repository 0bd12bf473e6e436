"""The command that audits somebody's predictions or scores."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from faceparity.cli.console import AsJson, say, show_json, show_table
from faceparity.cli.gates import FAILED, FailOn
from faceparity.errors import InputError
from faceparity.terms import AGE_EDGES, TARGET_FMR, TOLERANCE

app = typer.Typer()

Names = list[str] | None


@app.command(epilog="Example: faceparity audit predictions.csv --subjects subjects.csv --out audit --fail-on disparity")
def audit(
    file: Annotated[Path, Argument(help="Predictions (subject, predicted) or pairs (subject_a, subject_b, score).")],
    subjects: Annotated[Path, Option(help="Labels: CSV, TSV or xlsx, with a row for each subject.")],
    as_json: AsJson = False,
    out: Annotated[Path | None, Option(help="Write the HTML report, tables and figures to this folder.")] = None,
    fail_on: FailOn = None,
    attributes: Annotated[Names, Option("--attribute", help="Audit by this label column only. Repeatable.")] = None,
    age_edges: Annotated[list[int] | None, Option("--age-edge", help="Start an age group here. Repeatable.")] = None,
    by: Annotated[
        Names, Option(help="Never pool this column, as with condition, modality and mask. Repeatable.")
    ] = None,
    adjust: Annotated[
        Names, Option(help="Say how much of a gap this column accounts for. Repeatable. [default: all with few values]")
    ] = None,
    columns: Annotated[
        Names, Option("--column", metavar="OURS=THEIRS", help="The file's header for one of our columns. Repeatable.")
    ] = None,
    tolerance: Annotated[float, Option(help="The gap in misses that is acceptable.")] = TOLERANCE,
    fmr: Annotated[float, Option(help="For pairs: the overall false match rate to set the threshold at.")] = TARGET_FMR,
    threshold: Annotated[
        float | None, Option(help="For pairs: the lowest score, or highest distance, to accept.")
    ] = None,
) -> None:
    """Audit any recognizer's predictions or verification scores."""
    from faceparity.auditing.audits import audit_file
    from faceparity.auditing.options import Options
    from faceparity.reporting.tables.audits import errors
    from faceparity.reporting.verdicts import audit_sentences, headline
    from faceparity.reporting.views import views_of

    options = Options(attributes, age_edges or AGE_EDGES, tolerance, by=by or (), adjust=adjust)
    found = audit_file(file, subjects, options, _headers(columns or []), fmr, threshold)
    if out:
        from faceparity.reporting.page import write_audit_report

        write_audit_report(out, found.result, file, subjects)
    if as_json:
        show_json(found.to_dict())
    else:
        table = errors(views_of([found.result]))
        say([headline([found.result]), "", *audit_sentences(found.result), "", table.title])
        show_table(table.columns, table.cells)
        say(["", *found.result.notes])
        say([f"Next: open {out / 'index.html'}." if out else "Next: add --out DIR for the full report."])
    if fail_on and fail_on.stops(found.verdict):
        raise typer.Exit(FAILED)


def _headers(columns: list[str]) -> dict[str, str]:
    parts = [column.partition("=") for column in columns]
    for ours, equals, theirs in parts:
        if not (ours and theirs):
            raise InputError(f"--column {ours}{equals}{theirs} must be OURS=THEIRS, as in --column score=cosine.")
    return {ours: theirs for ours, _, theirs in parts}
