"""Recognizers side by side, on the same people."""

from faceparity.results.audits import AuditResult
from faceparity.results.base import Interval, Result
from faceparity.results.verdicts import Kind, Verdict


class PairedRate(Result):
    """One kind of error under two recognizers, as a mean over the people whom both were tried on."""

    kind: Kind
    slice: dict[str, str]
    attribute: str | None  # None for everybody, as is the next
    group: str | None
    subjects: int
    before: float
    after: float
    interval: Interval  # of after minus before; it holds for all of a comparison's rates at once

    @property
    def is_clear(self) -> bool:
        return not self.interval[0] <= 0 <= self.interval[1]


class RecognizerComparison(Result):
    before: str
    after: str
    subjects: int  # that both have
    unpaired_subjects: int
    rates: list[PairedRate]


class ComparedAudits(Result):
    verdict: Verdict  # the worst
    recognizers: dict[str, AuditResult]
    comparisons: list[RecognizerComparison]
