"""A view is one audit that the report shows: a run, a slice of somebody's table, or the whole of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from faceparity.files import slug
from faceparity.reporting import wording
from faceparity.results.audits import AuditResult, IdentificationAudit, VerificationAudit
from faceparity.results.studies import RunResult


@dataclass(frozen=True)
class View:
    name: str  # for files
    cells: dict[str, str]  # what names it in a table
    audit: AuditResult

    @property
    def title(self) -> str:
        return ", ".join(self.cells.values())

    @property
    def recall(self) -> IdentificationAudit | None:
        return self.audit if isinstance(self.audit, IdentificationAudit) else None

    @property
    def verification(self) -> VerificationAudit | None:
        return self.audit if isinstance(self.audit, VerificationAudit) else self.audit.verification


def views_of(results: Sequence[AuditResult]) -> list[View]:
    views = []
    for result in results:
        name = wording.run_name(result)
        for part in result.slices:
            where = wording.slice_name(part.slice)
            views.append(View(f"{name}-{slug(where)}", {"Slice": where}, part))
        if not result.slices:
            views.append(View(name, {"Run": name} if isinstance(result, RunResult) else {}, result))
    return views


def transfer_views(results: Sequence[RunResult]) -> list[View]:
    return [
        View(f"{result.run}-{condition}", {"Run": result.run, "Probed with": condition}, audit)
        for result in results
        for condition, audit in result.transfer.items()
        if condition != result.condition
    ]
