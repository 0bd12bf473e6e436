"""Write the HTML report with its tables and figures, for a study or for somebody else's predictions."""

import base64
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from joblib import Parallel, delayed

from faceparity.errors import InputError
from faceparity.files import Json, digest, write_record, write_text
from faceparity.reporting import figures, findings, tables, wording
from faceparity.reporting.formats import Table, write_table
from faceparity.reporting.style import Palette, palette, save_figure

Drawings = dict[str, tuple[Any, ...]]  # by file name: a function of `figures`, and its arguments


class Embedding(NamedTuple):
    features: np.ndarray
    labels: dict[str, list[str]]


def write_study_report(
    folder: Path, results: Sequence[Json], study: Json, embeddings: dict[str, Embedding], about: Json, seed: int
) -> None:
    results, changes = wording.leading_first(results), study["comparisons"]
    looks = palette(results)
    verifications = [result["verification"] | {"run": result["run"]} for result in results]
    drawings = _result_drawings(results, verifications, looks)
    drawings |= {f"tsne-{run}": (figures.tsne, *embedding, looks, seed) for run, embedding in embeddings.items()}
    by_run = {result["run"]: result for result in results}
    for kind, held_fixed in (("mask", "modality"), ("spectrum", "mask"), ("mitigation", "")):
        if found := [item for item in changes if item["kind"] == kind]:
            after = [by_run[item["after"]] for item in found]
            names = [f"{run['recipe']}, {run[held_fixed]}" if held_fixed else run["run"] for run in after]
            drawings[kind] = (figures.paired_changes, found, names)
    if found := [item for item in changes if item["kind"] == "split"]:
        drawings["split"] = (figures.splits, found)
    if len(results[0]["transfer"]) > 1:
        drawings["transfer"] = (figures.transfer, results)
    listed = [
        *_result_tables(results, verifications, study["random_guess"]),
        *(
            tables.comparisons(changes),
            tables.mitigations(changes),
            tables.transfer(results),
            tables.census(study, results),
        ),
    ]
    page = {"title": study["dataset"]["name"], "findings": findings.study_sentences(results, study), "study": study}
    _write(folder, results, verifications, listed, drawings, study["dataset"]["rendered"], page | {"about": about})


def write_audit_report(folder: Path, result: Json, file: Path, subjects: Path) -> None:
    if (folder / "index.html").exists() and not (folder / "audit.json").exists():
        raise InputError(f"{folder} holds an index.html that is not from an audit. Choose another folder for --out.")
    write_record(folder / "audit.json", result)
    about = {path.name: f"SHA-256 {digest(path.read_bytes())}…" for path in (file, subjects)}
    about["faceparity"] = version("faceparity")
    identifications, verifications = ([result], []) if result["task"] == "identification" else ([], [result])
    drawings = _result_drawings(identifications, verifications, palette([result]))
    sentences = [*findings.run_sentences(result), *findings.cautions(result)]
    page = {"title": file.name, "findings": sentences, "study": None, "about": about}
    _write(
        folder,
        identifications,
        verifications,
        _result_tables(identifications, verifications, None),
        drawings,
        False,
        page,
    )


def _result_drawings(results: Sequence[Json], verifications: Sequence[Json], looks: Palette) -> Drawings:
    recalls = {f"recall-{wording.run_name(result)}": (figures.recall_by_group, result, looks) for result in results}
    scored = [found for found in verifications if found["overall"]["det"]]
    return recalls | {f"det-{wording.run_name(found)}": (figures.det_curves, found, looks) for found in scored}


def _result_tables(results: Sequence[Json], verifications: Sequence[Json], random_guess: Json | None) -> list[Table]:
    return [
        *(tables.verdicts(results), tables.verdicts(results, "intersections"), tables.groups(results)),
        *(tables.paper_table_2(results), tables.paper_table_3(results, random_guess)),
        *(tables.verification(verifications), tables.differentials(verifications)),
    ]


def _write(
    folder: Path,
    results: Sequence[Json],
    verifications: Sequence[Json],
    listed: list[Table],
    drawings: Drawings,
    rendered: bool,
    page: Json,
) -> None:
    filled = {table.name: table for table in listed if table.rows}
    for table in filled.values():
        write_table(folder / "tables", table, rendered)
    pictures = folder / "figures"
    pictures.mkdir(parents=True, exist_ok=True)
    # Starting a worker costs as much as drawing a few figures.
    jobs = [delayed(save_figure)(pictures, name, rendered, *drawing) for name, drawing in drawings.items()]
    Parallel(-1 if len(jobs) > 12 else 1)(jobs)
    images = {name: base64.b64encode((pictures / f"{name}.svg").read_bytes()).decode() for name in drawings}
    loader = PackageLoader("faceparity.reporting")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    html = environment.get_template("report.html").render(
        **page,
        headline=findings.headline(results or verifications),
        results=results,
        verifications=verifications,
        tables=filled,
        images=images,
        rendered=rendered,
        wording=wording,
    )
    write_text(folder / "index.html", html)
