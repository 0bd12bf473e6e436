"""The command that audits somebody's predictions, scores or vectors."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from faceparity.cli.console import AsJson, say, show_json, show_table
from faceparity.cli.gates import FAILED, FailOn
from faceparity.errors import InputError
from faceparity.terms import AGE_EDGES, TARGET_FMR, TARGET_FPIR, TOLERANCE

app = typer.Typer()

Names = list[str] | None


class Compare(StrEnum):
    cosine = "cosine"
    euclidean = "euclidean"


@app.command(epilog="Example: faceparity audit predictions.csv --subjects subjects.csv --out audit --fail-on disparity")
def audit(
    file: Annotated[Path, Argument(help="Predictions (subject, predicted) or pairs (subject_a, subject_b, score).")],
    subjects: Annotated[Path | None, Option(help="Labels: CSV, TSV or xlsx, with a row for each subject.")] = None,
    embeddings: Annotated[
        Path | None, Option(help="A .npy file of vectors. FILE then has a row for each: subject, trial.")
    ] = None,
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
    fmr: Annotated[
        float, Option(help="For pairs and vectors: the overall false match rate to set the threshold at.")
    ] = TARGET_FMR,
    threshold: Annotated[
        float | None, Option(help="For pairs and vectors: the lowest score, or highest distance, to accept.")
    ] = None,
    compare: Annotated[Compare, Option(help="For vectors: how two are compared.")] = Compare.cosine,
    fpir: Annotated[float, Option(help="For vectors: the share of strangers that a search may name.")] = TARGET_FPIR,
) -> None:
    """Audit any recognizer's predictions, verification scores or vectors."""
    from faceparity.auditing.audits import audit_embeddings, audit_file
    from faceparity.auditing.options import Options
    from faceparity.reporting.tables.audits import errors, search
    from faceparity.reporting.verdicts import audit_sentences, headline
    from faceparity.reporting.views import views_of

    options = Options(attributes, age_edges or AGE_EDGES, tolerance, by=by or (), adjust=adjust)
    headers = _headers(columns or [])
    if embeddings:
        found = audit_embeddings(
            embeddings,
            file,
            subjects,
            **vars(options),
            columns=headers,
            fmr=fmr,
            threshold=threshold,
            fpir=fpir,
            compare=compare.value,
        )
    else:
        found = audit_file(file, subjects, options, headers, fmr, threshold)
    if out:
        from faceparity.reporting.page import write_audit_report

        write_audit_report(out, found.result, [file, *filter(None, [subjects, embeddings])])
    if as_json:
        show_json(found.to_dict())
    else:
        say([headline([found.result]), "", *audit_sentences(found.result)])
        views = views_of([found.result])
        for table in (table for table in (errors(views), search(views)) if table.rows):
            say(["", table.title])
            show_table(table.columns, table.cells)
        say(["", *found.result.notes])
        say([f"Next: open {out / 'index.html'}." if out else "Next: add --out DIR for the full report."])
    if fail_on and (fail_on.stops(found.verdict) or not found.verdicts):
        raise typer.Exit(FAILED)


def _headers(columns: list[str]) -> dict[str, str]:
    parts = [column.partition("=") for column in columns]
    for ours, equals, theirs in parts:
        if not (ours and theirs):
            raise InputError(f"--column {ours}{equals}{theirs} must be OURS=THEIRS, as in --column score=cosine.")
    return {ours: theirs for ours, _, theirs in parts}
