"""The public functions, and their result."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from faceparity.auditing.embeddings import Operation, audit_vectors, read_vectors
from faceparity.auditing.inputs import IMAGE_LAYOUTS, TableLike, read_results, read_subjects, source_of
from faceparity.auditing.options import Names, Options
from faceparity.auditing.pairs import audit_pair_table
from faceparity.auditing.predictions import audit_prediction_table
from faceparity.errors import InputError
from faceparity.files import FORMAT, Json, write_text
from faceparity.matching.vectors import Comparison
from faceparity.reporting import frames
from faceparity.reporting.views import views_of
from faceparity.results.audits import AuditResult
from faceparity.results.verdicts import Verdict, worst_verdict
from faceparity.terms import AGE_EDGES, TARGET_FMR, TARGET_FPIR, TOLERANCE


@dataclass(frozen=True, repr=False)
class Audit:
    result: AuditResult

    def to_dict(self) -> Json:
        """The result as plain JSON values. Rates are fractions, and what is undefined is None."""
        return {"format": FORMAT, **self.result.model_dump(mode="json")}

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: found.verdict for name, found in self.result.attributes.items()}

    @property
    def verdict(self) -> Verdict:
        """The worst of the attributes' verdicts."""
        return worst_verdict(self.verdicts.values())

    @property
    def overall(self) -> pd.DataFrame:
        """Each kind of error over everybody."""
        return frames.overall(self.result)

    @property
    def tests(self) -> pd.DataFrame:
        """The verdict, gap and p-value of each attribute and kind of error."""
        return frames.tests(self.result)

    @property
    def groups(self) -> pd.DataFrame:
        """Each group's rate of each kind of error, with intervals."""
        return frames.groups(self.result)

    @property
    def by_column(self) -> pd.DataFrame:
        """Each kind of error for each value of the table's other columns, such as pose."""
        return frames.by_column(self.result)

    @property
    def between_groups(self) -> pd.DataFrame:
        """False matches between each two groups."""
        return frames.between_groups(self.result)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to an .html file, or with its tables and figures to a folder. It returns the page's path."""
        from faceparity.reporting.pages.writing import write_audit_report

        path = Path(path)
        if path.suffix.lower() != ".html":
            write_audit_report(path, self.result, "audit", [])
            return path / "index.html"
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file for the page, or a folder without .html.")
        with TemporaryDirectory() as folder:
            write_text(path, self.save(folder).read_text(encoding="utf-8"))
        return path

    def _repr_html_(self) -> str:
        from faceparity.reporting.pages.rendering import Page, render

        return render("notebook.html", Page("audit", [self.result], views_of([self.result])))

    def __repr__(self) -> str:
        return f"Audit({self.verdicts})"


def audit_predictions(
    predictions: TableLike,
    subjects: TableLike | None = None,
    *,
    attributes: Names | None = None,
    age_edges: Sequence[int] = AGE_EDGES,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    by: Names = (),
    adjust: Names | None = None,
    columns: Mapping[str, str] | None = None,
) -> Audit:
    """Audit a table with `subject`, `predicted` and, for several trainings of one model, `seed`.

    An empty prediction counts as a miss. `subjects` has a row of labels for each subject; without it there are overall
    rates and no verdicts. Each table is a DataFrame or a file's path. `by` names columns that are never pooled,
    `adjust` those that may account for a gap, and `columns` maps our column names to the table's.
    """
    options = Options(attributes, age_edges, tolerance, seed, by, adjust)
    source = source_of(predictions, "The predictions table")
    table = read_results(predictions, columns, source)
    return Audit(audit_prediction_table(table, read_subjects(subjects), options, source).result)


def audit_pairs(
    pairs: TableLike,
    subjects: TableLike | None = None,
    *,
    attributes: Names | None = None,
    age_edges: Sequence[int] = AGE_EDGES,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    by: Names = (),
    adjust: Names | None = None,
    columns: Mapping[str, str] | None = None,
    fmr: float = TARGET_FMR,
    threshold: float | None = None,
) -> Audit:
    """Audit a table of two subjects or images a row, with a `score`, a `distance` or whether they were `accepted`.

    Results are cut at `threshold`, or else where the overall false match rate is `fmr`. An empty one is a failure to
    acquire. The other arguments are those of `audit_predictions`.
    """
    options = Options(attributes, age_edges, tolerance, seed, by, adjust)
    source = source_of(pairs, "The pairs table")
    return Audit(
        audit_pair_table(
            read_results(pairs, columns, source), read_subjects(subjects), options, fmr, threshold, source
        ).result
    )


def audit_embeddings(
    vectors: Any,
    images: TableLike,
    subjects: TableLike | None = None,
    *,
    attributes: Names | None = None,
    age_edges: Sequence[int] = AGE_EDGES,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    by: Names = (),
    adjust: Names | None = None,
    columns: Mapping[str, str] | None = None,
    fmr: float = TARGET_FMR,
    threshold: float | None = None,
    fpir: float = TARGET_FPIR,
    compare: Comparison = "cosine",
) -> Audit:
    """Audit all pairs of vectors, and a search of a gallery made of some of them.

    `vectors` is an array or a .npy file with a row for each row of `images`, which has `subject` and optionally
    `trial`. A vector of NaN or zeros is a failure to acquire. The other arguments are those of `audit_pairs`.
    """
    options, operation = (
        Options(attributes, age_edges, tolerance, seed, by, adjust),
        Operation(compare, fmr, threshold, fpir),
    )
    source = source_of(images, "The images table")
    table = read_results(images, columns, source, IMAGE_LAYOUTS)
    return Audit(
        audit_vectors(read_vectors(vectors), table, read_subjects(subjects), options, operation, source).result
    )
