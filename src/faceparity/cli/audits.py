"""The command that audits somebody's predictions, scores or vectors."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from faceparity.cli.console import AsJson, say, show_json, show_table
from faceparity.cli.gates import FAILED, UNLABELLED, FailOn
from faceparity.errors import InputError
from faceparity.terms import AGE_EDGES, TARGET_FMR, TARGET_FPIR, TOLERANCE

if TYPE_CHECKING:
    from faceparity.results.comparisons import ComparedAudits

app = typer.Typer()

Names = list[str] | None


class Compare(StrEnum):
    cosine = "cosine"
    euclidean = "euclidean"


@app.command(epilog="Example: faceparity audit predictions.csv --subjects subjects.csv --out audit --fail-on disparity")
def audit(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="Predictions (subject, predicted) or pairs (subject_a, subject_b, score). Several are compared.",
        ),
    ],
    subjects: Annotated[Path | None, Option(help="Labels: CSV, TSV or xlsx, with a row for each subject.")] = None,
    embeddings: Annotated[
        list[Path] | None,
        Option(help="A .npy file of vectors. FILE then has a row for each: subject, trial. Repeatable."),
    ] = None,
    as_json: AsJson = False,
    out: Annotated[Path | None, Option(help="Write the HTML report, tables and figures to this folder.")] = None,
    mlflow: Annotated[bool, Option("--mlflow", help="Log each audit as a run in MLflow.")] = False,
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
    thresholds: Annotated[
        list[float] | None,
        Option(
            "--threshold",
            help="For pairs and vectors: the lowest score, or highest distance, to accept. Once, or once a file.",
        ),
    ] = None,
    compare: Annotated[Compare, Option(help="For vectors: how two are compared.")] = Compare.cosine,
    fpir: Annotated[float, Option(help="For vectors: the share of strangers that a search may name.")] = TARGET_FPIR,
) -> None:
    """Audit any recognizer's predictions, verification scores or vectors."""
    from faceparity.auditing.embeddings import Operation
    from faceparity.auditing.files import audit_source, compare_audits, name_sources
    from faceparity.auditing.inputs import read_subjects
    from faceparity.auditing.options import Options
    from faceparity.files import FORMAT

    options = Options(attributes, age_edges or AGE_EDGES, tolerance, by=by or (), adjust=adjust)
    operation, headers = Operation(compare.value, fmr, None, fpir), _headers(columns or [])
    sources, labels = name_sources(files, embeddings or [], thresholds or []), read_subjects(subjects)
    compared = compare_audits(
        {name: audit_source(source, labels, options, headers, operation) for name, source in sources.items()}
    )
    first = next(iter(compared.recognizers.values()))
    found = compared if len(sources) > 1 else first
    if out:
        from faceparity.reporting.pages.writing import write_audit_report

        inputs = list(dict.fromkeys([*files, *filter(None, [subjects]), *(embeddings or [])]))
        write_audit_report(out, found, ", ".join(sources) if len(sources) > 1 else files[0].name, inputs)
    logged = _log(compared, out) if mlflow else []
    if as_json:
        show_json({"format": FORMAT, **found.model_dump(mode="json")})
        say(logged, aside=True)
    else:
        _show(compared)
        say([*logged, f"Next: open {out / 'index.html'}." if out else "Next: add --out DIR for the full report."])
    if fail_on and not first.attributes:
        say([f"The gate fails on: {UNLABELLED}."], aside=True)
    if fail_on and (fail_on.stops(compared.verdict) or not first.attributes):
        raise typer.Exit(FAILED)


def _show(compared: "ComparedAudits") -> None:
    from faceparity.reporting.answers.leading import answer
    from faceparity.reporting.answers.rivals import rival_sentence
    from faceparity.reporting.tables.audits import errors, search
    from faceparity.reporting.verdicts import headline, named_sentences
    from faceparity.reporting.views import named_views

    results, views = compared.recognizers, named_views(compared.recognizers)
    answers = answer(views)
    say([headline(list(results.values())), " ".join(answers.how_good), "", *named_sentences(results)])
    say(map(rival_sentence, compared.comparisons))
    for table in (table for table in (errors(views), search(views)) if table.rows):
        say(["", table.title])
        show_table(table.columns, table.cells)
    say(["", *answers.closing_lines])


def _log(compared: "ComparedAudits", out: Path | None) -> list[str]:
    from faceparity.reporting.summaries import run_description
    from faceparity.tracking.runs.audits import log_audit

    return [log_audit(result, name, out, run_description(result)) for name, result in compared.recognizers.items()]


def _headers(columns: list[str]) -> dict[str, str]:
    parts = [column.partition("=") for column in columns]
    for ours, equals, theirs in parts:
        if not (ours and theirs):
            raise InputError(f"--column {ours}{equals}{theirs} must be OURS=THEIRS, as in --column score=cosine.")
    return {ours: theirs for ours, _, theirs in parts}
