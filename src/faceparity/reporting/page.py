"""Write the HTML report with its tables and figures, for a study or for somebody else's predictions."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from joblib import Parallel, delayed, parallel_config

from faceparity.errors import InputError
from faceparity.files import file_key, write_text
from faceparity.reporting import figures, findings, verdicts, wording
from faceparity.reporting.style import Palette, palette, save_figure
from faceparity.reporting.tables import audits, paper, studies
from faceparity.reporting.tables.formats import Table, write_table
from faceparity.reporting.views import View, transfer_views, views_of
from faceparity.results.audits import AuditResult
from faceparity.results.studies import RandomGuess, RunResult, StudySummary

Drawings = dict[str, tuple[Any, ...]]  # by file name: a function of `figures`, and its arguments


class Embedding(NamedTuple):
    features: np.ndarray
    labels: dict[str, list[str]]


@dataclass(frozen=True)
class Page:
    title: str
    results: Sequence[AuditResult]
    findings: list[str]
    about: dict[str, str]
    study: StudySummary | None = None
    transfers: Sequence[View] = ()

    @property
    def rendered(self) -> bool:
        return self.study is not None and self.study.dataset.rendered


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
        studies.comparisons(study.comparisons),
        studies.mitigations(study.comparisons),
        studies.transfer(results),
        studies.census(study, results),
    ]
    page = Page(study.dataset.name, results, findings.study_sentences(results, study), about, study, transfers)
    _write(folder, page, tables, drawings)


def write_audit_report(folder: Path, result: AuditResult, files: Sequence[Path]) -> None:
    if (folder / "index.html").exists() and not (folder / "audit.json").exists():
        raise InputError(f"{folder} holds an index.html that is not from an audit. Choose another folder for --out.")
    result.write(folder / "audit.json")
    about = {path.name: f"SHA-256 {file_key(path)[:24]}…" for path in files}
    about["faceparity"] = version("faceparity")
    views = views_of([result])
    page = Page(files[0].name, [result], [*verdicts.audit_sentences(result), *result.notes], about)
    _write(folder, page, _view_tables(views, None), _view_drawings(views, palette(views)))


def _view_drawings(views: Sequence[View], looks: Palette) -> Drawings:
    drawings: Drawings = {}
    for view in views if looks else ():
        if view.recall:
            drawings[f"recall-{view.name}"] = (
                figures.recall_by_group,
                view.recall.attributes,
                view.recall.subjects,
                looks,
            )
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
    if len(results[0].transfer) > 1:
        drawings["transfer"] = (figures.transfer, results)
    return drawings


def _view_tables(views: Sequence[View], guess: RandomGuess | None) -> list[Table]:
    return [
        *(audits.verdicts(views), audits.errors(views), audits.adjustments(views)),
        *(audits.groups(views), audits.intersections(views)),
        *(audits.verification(views), audits.differentials(views), audits.search(views)),
        *(paper.table_2(views), paper.table_3(views, guess)),
    ]


def _write(folder: Path, page: Page, tables: list[Table], drawings: Drawings) -> None:
    filled = {table.name: table for table in tables if table.rows}
    for table in filled.values():
        write_table(folder / "tables", table, page.rendered)
    pictures = folder / "figures"
    pictures.mkdir(parents=True, exist_ok=True)
    # Starting a worker costs as much as drawing a few figures.
    jobs = [delayed(save_figure)(pictures, name, page.rendered, *drawing) for name, drawing in drawings.items()]
    with parallel_config("loky", inner_max_num_threads=1):  # t-SNE's threads would fight those of the other workers.
        Parallel(-1 if len(jobs) > 12 else 1)(jobs)
    images = {name: base64.b64encode((pictures / f"{name}.svg").read_bytes()).decode() for name in drawings}
    loader = PackageLoader("faceparity.reporting")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    html = environment.get_template("report.html").render(
        page=page,
        study=page.study,
        views=views_of(page.results),
        tables=filled,
        images=images,
        verdicts=verdicts,
        wording=wording,
    )
    write_text(folder / "index.html", html)
