"""A result as DataFrames of numbers. Rates are fractions, and `low` and `high` end a 95% interval."""

from collections.abc import Callable, Iterator
from itertools import product

import pandas as pd

from faceparity.reporting.views import verification_of
from faceparity.results.audits import AuditResult
from faceparity.results.explanations import Share

Row = dict[str, object]
SHARE = ["subjects", "trials", "rate", "low", "high"]
FINDING = ["verdict", "worst_group", "reference_group", "gap", "ratio", "upper_bound", "p_value"]
GROUP = ["subjects", "trials", "errors", "mean", "low", "high", "pooled"]


def _frame(
    result: AuditResult, rows: Callable[[AuditResult], Iterator[Row]], index: list[str], columns: list[str]
) -> pd.DataFrame:
    """The columns that slice an audit come first in the index."""
    parts = result.slices or [result]
    slicing = [f"{name} (slice)" if name in (*index, *columns) else name for name in parts[0].slice]
    records = [dict(zip(slicing, part.slice.values(), strict=True)) | row for part in parts for row in rows(part)]
    return pd.DataFrame(records, columns=[*slicing, *index, *columns]).set_index([*slicing, *index]).sort_index()


def _ends(interval: tuple[float, float]) -> Row:
    return {"low": interval[0], "high": interval[1]}


def _share(share: Share) -> Row:
    return dict(share) | _ends(share.interval)


def overall(result: AuditResult) -> pd.DataFrame:
    def rows(part: AuditResult) -> Iterator[Row]:
        return ({"kind": kind} | _share(share) for kind, share in part.errors.items())

    return _frame(result, rows, ["kind"], SHARE)


def tests(result: AuditResult) -> pd.DataFrame:
    def rows(part: AuditResult) -> Iterator[Row]:
        for name, judged in part.attributes.items():
            yield from ({"attribute": name, "kind": kind} | dict(finding) for kind, finding in judged.errors.items())

    return _frame(result, rows, ["attribute", "kind"], FINDING)


def groups(result: AuditResult) -> pd.DataFrame:
    def rows(part: AuditResult) -> Iterator[Row]:
        for name, judged in part.attributes.items():
            for kind, finding in judged.errors.items():
                for label, group in finding.groups.items():
                    yield {"attribute": name, "kind": kind, "group": label} | dict(group) | _ends(group.mean_interval)

    return _frame(result, rows, ["attribute", "kind", "group"], GROUP)


def by_column(result: AuditResult) -> pd.DataFrame:
    def rows(part: AuditResult) -> Iterator[Row]:
        for found in part.errors_by_column:
            where: Row = {"column": found.column, "kind": found.kind}
            yield from (where | {"value": value} | _share(share) for value, share in found.overall.items())

    return _frame(result, rows, ["column", "kind", "value"], SHARE)


def between_groups(result: AuditResult) -> pd.DataFrame:
    def rows(part: AuditResult) -> Iterator[Row]:
        verification = verification_of(part)
        for name, judged in verification.attributes.items() if verification else ():
            if found := judged.between:
                for (row, label), (column, other) in product(enumerate(found.groups), repeat=2):
                    counts = {"pairs": found.pairs[row][column], "false_matches": found.false_matches[row][column]}
                    yield {"attribute": name, "group": label, "other_group": other, **counts}

    frame = _frame(result, rows, ["attribute", "group", "other_group"], ["pairs", "false_matches"])
    return frame.assign(rate=frame["false_matches"] / frame["pairs"])
