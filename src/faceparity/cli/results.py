"""The command that prints a study's verdicts, and gates on them."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from faceparity.cli.console import AsJson, say, show_json, show_table
from faceparity.cli.gates import FAILED, UNLABELLED, FailOn, Gate
from faceparity.errors import InputError, listing

if TYPE_CHECKING:
    from faceparity.results.studies import RunResult, StudySummary

app = typer.Typer()

OUT_OF_DATE = "These results are out of date: the params, data or models have changed since. Run `dvc repro`."


@app.command(epilog="Example: faceparity results --fail-on disparity --min-accuracy 0.95")
def results(
    fail_on: FailOn = None,
    min_accuracy: Annotated[float | None, Option(help="Exit with status 1 if a run's accuracy is lower.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the study's verdicts, and gate on them."""
    from faceparity.auditing.options import check_fraction
    from faceparity.files import FORMAT
    from faceparity.results.verdicts import worst_verdict
    from faceparity.study.folder import Study
    from faceparity.study.plans import results_key
    from faceparity.study.results import read_results

    if min_accuracy not in (None, 0, 1):
        check_fraction("--min-accuracy", min_accuracy, "0.95")
    study = Study.here()
    runs, summary = read_results(study)
    if summary.inputs != results_key(study):
        if fail_on or min_accuracy is not None or as_json:
            raise InputError(OUT_OF_DATE)
        say([OUT_OF_DATE])

    verdicts = {f"{run.run} by {name}": found.verdict for run in runs for name, found in run.attributes.items()}
    verdicts |= {f"{run}, left out": "inconclusive" for run in summary.left_out}
    failures = [f"{where} ({verdict})" for where, verdict in verdicts.items() if fail_on and fail_on.stops(verdict)]
    failures += [UNLABELLED] if fail_on and not runs[0].attributes else []
    failures += [
        f"{run.run} (accuracy {run.overall.accuracy:.2%})" for run in runs if run.overall.accuracy < (min_accuracy or 0)
    ]
    if as_json:
        whole = {run.run: run.model_dump(mode="json") for run in runs}
        verdict = worst_verdict(verdicts.values())
        show_json(
            {"format": FORMAT, "verdict": verdict, "failures": failures, "left_out": summary.left_out, "runs": whole}
        )
    else:
        show_results(runs, summary)
        say([f"The gate fails on: {listing(failures)}."] if failures else [])
    if failures:
        raise typer.Exit(FAILED)


def show_results(runs: list["RunResult"], summary: "StudySummary") -> None:
    from faceparity.reporting import findings, verdicts, wording
    from faceparity.reporting.answers.leading import answer
    from faceparity.reporting.answers.quality import shortfall
    from faceparity.reporting.views import views_of

    runs = wording.leading_first(runs)
    answers = answer(views_of(runs), summary.recognizer_comparisons)
    say([" ".join([verdicts.headline(runs), *findings.planted_sentences(summary)]), " ".join(answers.how_good)])
    say([*findings.leading_sentences(runs), *findings.transfer_sentences(runs), *answers.rivals, ""])
    rows = []
    for run in runs:
        grade = " (does not work)" if run.fault else " (poor)" if shortfall(run) else ""
        cells = [run.run + "*" * run.is_optimistic, f"{wording.percent(run.overall.accuracy):>7}%{grade}"]
        for found in run.attributes.values():
            cause = f" ({verdicts.brief(found)})" if found.verdict == Gate.disparity else ""
            cells.append(wording.verdict(found.verdict) + cause)
        rows.append(cells)
    show_table(["run", "accuracy", *runs[0].attributes], rows)
    say(["* The paper's split, which is optimistic."] * any(run.is_optimistic for run in runs))
    say([*findings.omissions(summary), *[wording.RENDERED] * summary.dataset.rendered])
    say(["", *answers.closing_lines])
    say(["", "Next: open reports/index.html, or compare the runs in MLflow with `faceparity ui`."])
    if summary.dataset.rendered:
        say(["For real faces: `faceparity fetch sftl54` or `faceparity import --help`, then `dvc repro`."])
