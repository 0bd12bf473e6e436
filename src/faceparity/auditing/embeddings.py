"""Audit vectors: all their pairs, and a search of a gallery."""

import os
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from faceparity.auditing.audited import Audited
from faceparity.auditing.columns import sort_columns
from faceparity.auditing.options import Options, as_list, check_fraction, label_notes
from faceparity.auditing.people import number_subjects
from faceparity.auditing.scores import check_operating_point, too_few_pairs
from faceparity.errors import InputError, suggestion
from faceparity.fairness.audit import audit_verification
from faceparity.fairness.evidence import Evidence, PersonErrors
from faceparity.fairness.measures.search import search_rates
from faceparity.fairness.rivals import Tried
from faceparity.matching.crossed import known_scores, match_all
from faceparity.matching.galleries import Gallery
from faceparity.matching.protocols import choose_enrolment
from faceparity.matching.vectors import Comparison, Faces, Metric
from faceparity.tables.subjects import subject_key

MAX_NUMBERS = 2**31  # in all vectors together


@dataclass(frozen=True)
class Operation:
    """How the recognizer compares and decides."""

    compare: Comparison
    fmr: float
    threshold: float | None
    fpir: float

    def __post_init__(self) -> None:
        check_operating_point(self.fmr, self.threshold)
        check_fraction("FPIR", self.fpir, "0.01")
        if self.compare not in get_args(Comparison):
            raise InputError(f"compare cannot be {self.compare!r}. {suggestion(self.compare, get_args(Comparison))}")
        if self.compare == "euclidean" and (self.threshold or 0) < 0:
            raise InputError("The threshold is a distance, so it cannot be negative.")


def read_vectors(vectors: Any) -> np.ndarray:
    """[images, numbers] in fp32, from an array or a .npy file."""
    is_file = isinstance(vectors, str | os.PathLike)
    name = str(vectors) if is_file else "The vectors"
    try:
        array = np.lib.format.open_memmap(vectors, "r") if is_file else np.asarray(vectors)
    except (ValueError, TypeError, EOFError, RuntimeError):
        raise InputError(f"{name} must be an array of numbers, or a .npy file as numpy.save writes it.") from None
    if array.ndim != 2 or array.shape[1] < 2 or array.dtype.kind not in "fiu":
        raise InputError(
            f"{name} must have a row of numbers for each image, but is {array.dtype} of shape {array.shape}."
        )
    if array.size > MAX_NUMBERS:
        raise InputError(f"{name} has {array.size:,} numbers, and the limit is {MAX_NUMBERS:,}.")
    return np.asarray(array, dtype=np.float32, order="C")


def audit_vectors(
    vectors: np.ndarray, table: pd.DataFrame, labels: pd.DataFrame, options: Options, operation: Operation, source: str
) -> Audited:
    who, groups, (person,) = number_subjects(table, [], labels, options, source)
    if len(table) != len(vectors):
        raise InputError(
            f"{source} has {len(table):,} rows, but there are {len(vectors):,} vectors. Give a row for each."
        )
    others = table.drop(columns=[who, "path", "trial"], errors="ignore")
    columns = sort_columns(others, list(groups), as_list(options.by), options.adjusted_for, paired=False)
    faces = Faces(vectors, person, columns.levels)
    trial = table["trial"].map(subject_key).astype("str").to_numpy() if "trial" in table else np.full(len(table), "")

    repeated = np.zeros(len(table), dtype=bool)
    if "path" in table:
        listed = pd.DataFrame({"": table["path"].array, "subject": person, **columns.slicing})
        repeated = listed.duplicated().to_numpy() & (table["path"] != "").to_numpy()
    lengths = np.einsum("ij,ij->i", vectors, vectors)
    failed = ~(np.isfinite(lengths) & (lengths > 0))

    slices = []
    for values, rows in columns.slices(np.ones(len(table), dtype=bool)):
        rows = rows & ~repeated
        evidence = _match(faces.take(rows & ~failed), trial[rows & ~failed], groups, operation, source)
        if failed.any():
            levels = {name: each[rows] for name, each in columns.levels.items()}
            evidence = replace(
                evidence, acquisition=PersonErrors.count(person[rows], failed[rows], len(groups), levels)
            )
        slices.append(replace(evidence, slice=values))

    counts = {
        "Vectors that are zero or not finite, which count as failures to acquire": failed,
        "Repeats of an earlier path, which are left out": repeated,
    }
    notes = [f"{what}: {np.count_nonzero(rows):,}." for what, rows in counts.items() if rows.any()]
    audit = audit_verification(slices, None, groups, options.rule(columns, operation.fmr))
    return Audited(audit, Tried.of(slices, groups)).with_notes([*notes, *columns.notes, *label_notes(labels, groups)])


def _match(faces: Faces, trial: np.ndarray, groups: pd.DataFrame, operation: Operation, source: str) -> Evidence:
    if len(np.unique(faces.person)) < 2:
        raise InputError(f"{source} needs usable vectors of at least two subjects, in each of its slices.")
    images = pd.DataFrame({"subject": faces.person, "trial": trial, "frame": np.arange(len(faces))})
    enrolment = choose_enrolment(images, pd.Series(True, images.index))
    enrols, metric = enrolment.enrols.to_numpy(), Metric(operation.compare)
    probes, references = faces.take(~enrols), faces.take(enrols)
    down, across = (probes, references) if enrolment.by_trial else (faces, None)
    matches = match_all(down, across, len(groups), metric, operation.fmr, operation.threshold)
    if not matches.decided:
        raise too_few_pairs(
            round(matches.impostors.pairing.exposure(np.zeros(len(groups), int)).pairs.sum() / 2), operation.fmr
        )
    if enrols.all():
        return Evidence(matches=matches)

    gallery = Gallery(references, metric)
    searches = gallery.search(probes, operation.fpir, known_scores(matches, enrols, one_set=across is None))
    misses = PersonErrors.count(probes.person, searches.rank > 1, len(groups), probes.columns)
    search = search_rates(searches, groups, len(gallery.people), operation.fpir)
    return Evidence(misses=misses, matches=matches, search=search)
