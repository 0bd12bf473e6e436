"""Audit the files that the command is given, and compare them where there are several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from faceparity.auditing.audited import Audited
from faceparity.auditing.embeddings import Operation, audit_vectors, read_vectors
from faceparity.auditing.inputs import IMAGE_LAYOUTS, read_results
from faceparity.auditing.options import Options
from faceparity.auditing.pairs import audit_pair_table
from faceparity.auditing.predictions import audit_prediction_table
from faceparity.errors import InputError
from faceparity.fairness.rivals import compare_recognizers
from faceparity.results.comparisons import ComparedAudits
from faceparity.results.verdicts import worst_verdict


@dataclass(frozen=True)
class Source:
    """One recognizer's results."""

    table: Path
    vectors: Path | None
    threshold: float | None

    @property
    def own_file(self) -> Path:
        return self.vectors or self.table


def name_sources(tables: Sequence[Path], vectors: Sequence[Path], thresholds: Sequence[float]) -> dict[str, Source]:
    """Each list has one item for every recognizer, or one for all."""
    count = max(len(tables), len(vectors))
    given: dict[str, Sequence[Any]] = {
        "FILE": tables,
        "--embeddings": vectors or [None],
        "--threshold": thresholds or [None],
    }
    for option, items in given.items():
        if len(items) not in (1, count):
            each = f", or once for each of the {count} recognizers" * (count > 1)
            raise InputError(f"{option} is given {len(items)} times. Give it once{each}.")
    sources = [
        Source(*parts) for parts in zip(*(list(items) * (count // len(items)) for items in given.values()), strict=True)
    ]
    for name in (lambda source: source.own_file.stem, lambda source: str(source.own_file), _in_full):
        if len(named := {name(source): source for source in sources}) == count:
            return named
    raise InputError("The same file is given twice. Give each recognizer's results once.")


def _in_full(source: Source) -> str:
    at = "" if source.threshold is None else f" at {source.threshold:g}"
    return " with ".join(str(path) for path in (source.table, source.vectors) if path) + at


def audit_source(
    source: Source, labels: pd.DataFrame, options: Options, columns: Mapping[str, str], operation: Operation
) -> Audited:
    """Audit vectors, or else predictions or pairs, whichever the file's columns say that it holds."""
    name, operation = str(source.table), replace(operation, threshold=source.threshold)
    if source.vectors:
        images = read_results(source.table, columns, name, IMAGE_LAYOUTS)
        return audit_vectors(read_vectors(source.vectors), images, labels, options, operation, name)
    tables = [read_results(source.table, columns, name)]
    if "predicted" in tables[0] and ("subject" in tables[0] or "path" in tables[0]):
        return audit_prediction_table(tables[0], labels, options, name)
    # Handed over, so that its memory is freed once it is read.
    return audit_pair_table(tables.pop(), labels, options, operation.fmr, operation.threshold, name)


def compare_audits(audits: Mapping[str, Audited]) -> ComparedAudits:
    """Each is set against the first."""
    first, *others = audits
    return ComparedAudits(
        verdict=worst_verdict(found.verdict for audit in audits.values() for found in audit.result.attributes.values()),
        recognizers={name: audit.result for name, audit in audits.items()},
        comparisons=[compare_recognizers((first, name), audits[first].tried, audits[name].tried) for name in others],
    )
