"""A view is one audit that the report shows: a run or a file, or one slice of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from faceparity.files import slug
from faceparity.reporting import wording
from faceparity.results.audits import AuditResult, IdentificationAudit, VerificationAudit
from faceparity.results.studies import RunResult
from faceparity.results.verdicts import DISPARITY, Finding, Kind


@dataclass(frozen=True)
class View:
    name: str  # for files
    cells: dict[str, str]  # what names it in a table
    audit: AuditResult
    sliced_from: AuditResult | None = None

    @property
    def title(self) -> str:
        return ", ".join(self.cells.values())

    @property
    def whole(self) -> AuditResult:
        return self.sliced_from or self.audit

    @property
    def run(self) -> RunResult | None:
        return self.whole if isinstance(self.whole, RunResult) else None

    @property
    def recall(self) -> IdentificationAudit | None:
        return self.audit if isinstance(self.audit, IdentificationAudit) else None

    @property
    def verification(self) -> VerificationAudit | None:
        return verification_of(self.audit)


class Lead(NamedTuple):
    """The finding that a reader should see first."""

    view: View
    attribute: str
    kind: Kind
    finding: Finding


def verification_of(audit: AuditResult) -> VerificationAudit | None:
    return audit if isinstance(audit, VerificationAudit) else audit.verification


def views_of(results: Sequence[AuditResult]) -> list[View]:
    """Of a study's runs, or of a lone audit."""
    return [
        view
        for result in results
        for view in _sliced(
            wording.run_name(result), {"Run": result.run} if isinstance(result, RunResult) else {}, result
        )
    ]


def named_views(results: Mapping[str, AuditResult]) -> list[View]:
    """Of audits side by side. A lone one needs no name."""
    if len(results) == 1:
        return views_of(list(results.values()))
    return [view for name, result in results.items() for view in _sliced(slug(name), {"Recognizer": name}, result)]


def transfer_views(results: Sequence[RunResult]) -> list[View]:
    return [
        view
        for result in results
        for condition, audit in result.transfer.items()
        if condition != result.condition
        for view in _sliced(f"{result.run}-{condition}", {"Run": result.run, "Probed with": condition}, audit)
    ]


def _sliced(name: str, cells: dict[str, str], result: AuditResult) -> list[View]:
    parts = {wording.slice_name(part.slice): part for part in result.slices}
    views = [View(f"{slug(where)}-{name}", cells | {"Slice": where}, part, result) for where, part in parts.items()]
    return views or [View(name, cells, result)]


def lead_of(views: Sequence[View]) -> Lead | None:
    """The strongest finding of the first recognizer with a disparity, or else of the very first.

    The strongest of many runs would be a matter of luck. None without labels.
    """
    leads = [
        Lead(view, name, kind, finding)
        for view in views
        for name, judged in view.audit.attributes.items()
        for kind, finding in judged.errors.items()
    ]
    if not leads:
        return None
    first = min(leads, key=lambda lead: (lead.finding.verdict != DISPARITY, lead.view.whole.fault is not None))
    own = [lead for lead in leads if lead.view.whole is first.view.whole]
    # A gap that can be seen says more than one that was not tested.
    return min(own, key=lambda lead: (lead.finding.verdict != DISPARITY, not lead.finding.gap, lead.finding.rank))
