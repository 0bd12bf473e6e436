"""Write the page with its tables and figures, for a study or for somebody else's results."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, parallel_config

from faceparity.files import file_key, write_text
from faceparity.reporting import figures, findings, verdicts, wording
from faceparity.reporting.fonts import web_fonts_for
from faceparity.reporting.pages.folders import RESULT, replacing_audit
from faceparity.reporting.pages.rendering import Page, render
from faceparity.reporting.style import Palette, palette, save_figure
from faceparity.reporting.tables import audits, explanations, paper, studies
from faceparity.reporting.tables.formats import Table, write_table
from faceparity.reporting.views import View, named_views, transfer_views, views_of
from faceparity.results.audits import AuditResult
from faceparity.results.comparisons import ComparedAudits
from faceparity.results.studies import RandomGuess, RunResult, StudySummary

Drawings = dict[str, tuple[Any, ...]]  # by file name: a function of `figures`, and its arguments
WORTH_WORKERS = 12  # figures; starting a worker costs as much as drawing a few


class Embedding(NamedTuple):
    features: np.ndarray
    labels: dict[str, list[str]]


def write_study_report(
    folder: Path,
    results: Sequence[RunResult],
    study: StudySummary,
    embeddings: dict[str, Embedding],
    about: dict[str, str],
    seed: int,
) -> None:
    results = wording.leading_first(results)
    views, transfers = views_of(results), transfer_views(results)
    looks = palette(views)
    drawings = _view_drawings(views, looks) | _comparison_drawings(results, study)
    drawings |= {
        f"tsne-{run}": (figures.tsne, *embedding, looks, seed) for run, embedding in embeddings.items() if looks
    }
    tables = [
        *_view_tables(views, study.random_guess),
        audits.verdicts(transfers, "transfer_verdicts", "The test of each kind of error, in each transfer"),
        audits.errors(transfers, "transfer_errors", "Errors by group in each transfer (%)"),
        audits.search(transfers, "transfer_search", "Searching the gallery in each transfer (%)"),
        explanations.rivals(study.recognizer_comparisons),
        studies.comparisons(study.comparisons),
        studies.mitigations(study.comparisons),
        studies.transfer(results),
        studies.serving(results),
        studies.census(study, results),
    ]
    sentences = findings.study_sentences(results, study)
    page = Page(study.dataset.name, results, views, study.recognizer_comparisons, sentences, about, study, transfers)
    _write(folder, page, tables, drawings)


def write_audit_report(folder: Path, found: AuditResult | ComparedAudits, title: str, files: Sequence[Path]) -> None:
    """`files` are those that were audited."""
    results, comparisons = (
        ({title: found}, []) if isinstance(found, AuditResult) else (found.recognizers, found.comparisons)
    )
    about = {_shown_name(path, files): f"SHA-256 digest {file_key(path)[:24]}…" for path in files}
    about["faceparity"] = version("faceparity")
    views = named_views(results)
    page = Page(title, list(results.values()), views, comparisons, verdicts.named_sentences(results), about)
    tables = [*_view_tables(views, None), explanations.rivals(comparisons)]
    with replacing_audit(folder) as draft:
        found.write(draft / RESULT)
        _write(draft, page, tables, _view_drawings(views, palette(views)))


def _shown_name(path: Path, files: Sequence[Path]) -> str:
    return path.name if [other.name for other in files].count(path.name) == 1 else str(path)


def _view_drawings(views: Sequence[View], looks: Palette) -> Drawings:
    drawings: Drawings = {}
    for view in views if looks else ():
        if recall := view.recall:
            drawings[f"recall-{view.name}"] = (figures.recall_by_group, recall.attributes, recall.subjects, looks)
        if view.verification and view.verification.overall.det:
            drawings[f"det-{view.name}"] = (figures.det_curves, view.verification.attributes, looks)
    return drawings


def _comparison_drawings(results: Sequence[RunResult], study: StudySummary) -> Drawings:
    drawings: Drawings = {}
    by_run = {result.run: result for result in results}
    for kind, held_fixed in (("mask", "modality"), ("spectrum", "mask"), ("mitigation", "")):
        if found := [item for item in study.comparisons if item.kind == kind]:
            after = [by_run[item.after] for item in found]
            names = [f"{run.recipe}, {getattr(run, held_fixed)}" if held_fixed else run.run for run in after]
            drawings[kind] = (figures.paired_changes, found, names)
    if found := [item for item in study.comparisons if item.kind == "split"]:
        drawings["split"] = (figures.splits, found)
    if any(len(result.transfer) > 1 for result in results):
        drawings["transfer"] = (figures.transfer, results)
    return drawings


def _view_tables(views: Sequence[View], guess: RandomGuess | None) -> list[Table]:
    return [
        *(audits.overall(views), audits.verdicts(views), audits.errors(views), audits.adjustments(views)),
        *(audits.groups(views), audits.intersections(views)),
        *(audits.verification(views), audits.differentials(views), audits.search(views)),
        *(explanations.by_column(views), explanations.between(views), explanations.scores(views)),
        *(explanations.concentration(views), explanations.thresholds(views), explanations.recruits(views)),
        *(paper.table_2(views), paper.table_3(views, guess)),
    ]


def _write(folder: Path, page: Page, tables: list[Table], drawings: Drawings) -> None:
    filled = {table.name: table for table in tables if table.rows}
    for table in filled.values():
        write_table(folder / "tables", table, page.rendered)
    pictures = folder / "figures"
    pictures.mkdir(parents=True, exist_ok=True)
    names = _names_in(page.views)
    jobs = [delayed(save_figure)(pictures / name, page.rendered, names, *drawing) for name, drawing in drawings.items()]
    with parallel_config("loky", inner_max_num_threads=1):  # t-SNE's threads would fight those of the other workers.
        images: Mapping[str, object] = dict(
            zip(drawings, Parallel(-1 if len(jobs) > WORTH_WORKERS else 1)(jobs), strict=True)
        )
    write_text(
        folder / "index.html", render("report.html", page, tables=filled, images=images, fonts=web_fonts_for(names))
    )


def _names_in(views: Sequence[View]) -> str:
    """The users' own words that the page and its figures show."""
    groups = "".join(name + "".join(labels) for name, labels in palette(views).items())
    values = "".join("".join(found.overall) for view in views for found in view.audit.errors_by_column)
    return groups + values + "".join(view.title for view in views)
