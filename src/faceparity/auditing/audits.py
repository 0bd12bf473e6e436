"""The public functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from faceparity.auditing.inputs import TableLike, read_results, read_subjects, source_of
from faceparity.auditing.options import Names, Options
from faceparity.auditing.pairs import audit_pair_table
from faceparity.auditing.predictions import audit_prediction_table
from faceparity.files import FORMAT, Json
from faceparity.results.audits import AuditResult
from faceparity.results.verdicts import Verdict, worst_verdict
from faceparity.terms import AGE_EDGES, TARGET_FMR, TOLERANCE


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

    def __repr__(self) -> str:
        return f"Audit({self.verdicts})"


def audit_predictions(
    predictions: TableLike,
    subjects: TableLike,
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

    An empty prediction counts as a miss. `subjects` has a row of labels for each subject. Each table is a DataFrame
    or a file's path. `by` names columns that are never pooled, `adjust` those that may account for a gap, and
    `columns` maps our column names to the table's.
    """
    options = Options(attributes, age_edges, tolerance, seed, by, adjust)
    source = source_of(predictions, "The predictions table")
    table = read_results(predictions, columns, source)
    return Audit(audit_prediction_table(table, read_subjects(subjects), options, source))


def audit_pairs(
    pairs: TableLike,
    subjects: TableLike,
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
    table = read_results(pairs, columns, source)
    return Audit(audit_pair_table(table, read_subjects(subjects), options, fmr, threshold, source))


def audit_file(
    file: TableLike,
    subjects: TableLike,
    options: Options,
    columns: Mapping[str, str],
    fmr: float,
    threshold: float | None,
) -> Audit:
    """Audit predictions or pairs, whichever the file's columns say that it holds."""
    labels, table = read_subjects(subjects), read_results(file, columns, str(file))
    if "predicted" in table and ("subject" in table or "path" in table):
        return Audit(audit_prediction_table(table, labels, options, str(file)))
    return Audit(audit_pair_table(table, labels, options, fmr, threshold, str(file)))
