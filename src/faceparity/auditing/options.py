"""What the user asks of an audit, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import pandas as pd

from faceparity.auditing.columns import Columns
from faceparity.errors import InputError
from faceparity.fairness.verdicts import Rule
from faceparity.tables.labels import group_subjects
from faceparity.tables.subjects import in_order
from faceparity.terms import AGE_EDGES, TARGET_FMR, TOLERANCE

Names = Sequence[str] | str
NO_LABELS = pd.DataFrame({"subject": pd.Series(dtype="str")})


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def check_fraction(name: str, value: object, example: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"The {name} is a fraction, such as {example}, but it is {value!r}.")


@dataclass(frozen=True)
class Options:
    attributes: Names | None = None
    age_edges: Sequence[int] = AGE_EDGES
    tolerance: float = TOLERANCE
    seed: int = 0
    by: Names = ()
    adjust: Names | None = None

    def __post_init__(self) -> None:
        check_fraction("tolerance", self.tolerance, "0.05 for five points")
        edges = list(self.age_edges) if pd.api.types.is_list_like(self.age_edges) else []
        if not edges or not all(isinstance(edge, Real) and float(edge).is_integer() for edge in edges):
            raise InputError(f"Age edges are whole years, such as {list(AGE_EDGES)}, but they are {self.age_edges!r}.")
        if not (pd.api.types.is_integer(self.seed) and self.seed >= 0):
            raise InputError(f"The seed is a whole number from 0 up, but it is {self.seed!r}.")

    @property
    def adjusted_for(self) -> list[str] | None:
        return None if self.adjust is None else as_list(self.adjust)

    def groups(self, labels: pd.DataFrame, subjects: pd.Index) -> pd.DataFrame:
        if labels is NO_LABELS:
            if self.attributes:
                raise InputError("--attribute names a column of the labels. Give those with --subjects.")
            return pd.DataFrame(index=pd.Index(in_order(subjects), name="subject"))
        attributes = None if self.attributes is None else as_list(self.attributes)
        return group_subjects(labels, in_order(subjects), attributes, sorted(set(map(int, self.age_edges))))

    def rule(self, columns: Columns, fmr: float = TARGET_FMR) -> Rule:
        return Rule(self.tolerance, self.seed, columns.adjust, columns.values, fmr)


def label_notes(labels: pd.DataFrame, groups: pd.DataFrame) -> list[str]:
    """What the labels hold beyond the audit."""
    notes = []
    if unused := [name for name in labels if name not in ("subject", *groups)]:
        notes.append(f"Label columns not audited: {', '.join(unused)}. See --attribute.")
    if (absent := labels["subject"].nunique() - len(groups)) > 0:
        notes.append(f"Labelled subjects who are not in the data: {absent:,}.")
    return notes
