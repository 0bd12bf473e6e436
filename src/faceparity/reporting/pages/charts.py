"""Charts that the page draws in HTML, so that they fit any screen and their names wrap in any script.

Every position is in percent of the axis.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from faceparity.reporting.views import Lead, View, lead_of
from faceparity.reporting.wording import group_name, people, percent, slice_name
from faceparity.results.audits import VerificationAudit
from faceparity.results.comparisons import PairedRate, RecognizerComparison
from faceparity.results.explanations import ColumnErrors, MatchesBetween
from faceparity.results.verdicts import DISPARITY, ERROR_NAMES, Finding, Kind
from faceparity.terms import UNKNOWN

MOST_ROWS = 12
FURTHEST_REACH = 3  # An axis ends at this many times the highest rate, and longer intervals run off it.
Tone = Literal["plain", "alarm", "suspect", "worst", "reference", "untested", "genuine", "impostor"]


class Mark(NamedTuple):
    shape: Literal["bar", "whisker", "band", "dot"]
    tone: Tone
    start: float
    end: float
    runs_off: bool = False


class Row(NamedTuple):
    label: str
    note: str
    value: str
    marks: list[Mark]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def spanning(cls, low: float, high: float) -> "Axis":
        return cls(low, high if high > low else low + 0.01)

    def place(self, value: float) -> float:
        return round(float(np.interp(value, [self.low, self.high], [0, 100])), 1)

    def span(self, shape: Literal["bar", "whisker", "band"], tone: Tone, ends: Sequence[float]) -> Mark:
        low, high = sorted(ends)
        return Mark(shape, tone, self.place(low), self.place(high), high > self.high)

    def dot(self, tone: Tone, value: float) -> Mark:
        return Mark("dot", tone, self.place(value), self.place(value))

    def labels(self, scale: float = 100, unit: str = "%") -> list[tuple[float, str]]:
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
        return [(self.place(tick), f"{scale * tick:z.6g}{unit}") for tick in ticks if self.low <= tick <= self.high]


@dataclass(frozen=True)
class Chart:
    title: str
    rows: list[Row]
    ticks: list[tuple[float, str]]
    line: float | None = None  # a threshold, or no change
    keys: dict[Tone, str] = field(default_factory=dict)
    note: str = ""


class Cell(NamedTuple):
    text: str
    detail: str
    heat: float  # from 0 to 1


class HeatMap(NamedTuple):
    title: str
    groups: list[str]
    cells: list[list[Cell]]
    note: str


def _rate_axis(rates: Sequence[float], upper_limits: Sequence[float]) -> Axis:
    highest = max(rates)
    reach = min(max(upper_limits), FURTHEST_REACH * highest or 1)
    return Axis.spanning(0, max(highest, reach))


def _left_out(shown: int, total: int, which: str) -> str:
    return f"The {shown} {which} of {total}; the tables have all." if shown < total else ""


def lead_chart(lead: Lead) -> Chart | None:
    """Each group's rate of one kind of error, worst first."""
    finding = lead.finding
    untested = {*finding.untested_groups, UNKNOWN}
    ranked = sorted(finding.groups, key=lambda label: (label in untested, -finding.groups[label].mean))
    shown = [label for place, label in enumerate(ranked) if place < MOST_ROWS or label == finding.reference_group]
    if not shown:
        return None
    scaled = [finding.groups[label] for label in [label for label in shown if label not in untested] or shown]
    axis = _rate_axis([finding.groups[label].mean for label in shown], [group.mean_interval[1] for group in scaled])
    rows = []
    for label in shown:
        group, tone = finding.groups[label], _tone(label, finding)
        marks = [axis.span("bar", tone, (0, group.mean)), axis.span("whisker", tone, group.mean_interval)]
        note = people(group.subjects) + ", not tested" * (label in untested)
        rows.append(Row(label, note, f"{percent(group.mean)}%", marks))
    title = f"{ERROR_NAMES[lead.kind].capitalize()} by {lead.attribute}" + f": {lead.view.title}" * bool(
        lead.view.title
    )
    note = f"Shorter is better. Lines are 95% intervals. {_left_out(len(shown), len(ranked), 'worst groups')}"
    return Chart(title, rows, axis.labels(), note=note)


def _tone(label: str, finding: Finding) -> Tone:
    if label in (*finding.untested_groups, UNKNOWN):
        return "untested"
    if label != finding.worst_group or not finding.gap:
        return "plain"
    return "alarm" if finding.verdict == DISPARITY else "suspect"


def column_charts(view: View) -> Iterator[Chart]:
    lead = lead_of([view])
    for found in view.audit.errors_by_column:
        finding = view.audit.attributes[lead.attribute].errors[found.kind] if lead else None
        marked: dict[Tone, str] = {}
        if finding and finding.gap and finding.worst_group and finding.reference_group:
            marked = {"worst": finding.worst_group, "reference": finding.reference_group}
        yield _column_chart(found, lead.attribute if lead else "", marked)


def _column_chart(found: ColumnErrors, attribute: str, marked: dict[Tone, str]) -> Chart:
    """Everybody's rate for each value, with a dot for each of the `marked` groups of one attribute."""
    worst = sorted(found.overall, key=lambda value: -found.overall[value].rate)[:MOST_ROWS]
    shown = {value: share for value, share in found.overall.items() if value in worst}
    dots = {tone: found.attributes[attribute][label] for tone, label in marked.items()}
    rates = [share.rate for share in shown.values()] + [own.get(value, 0) for own in dots.values() for value in shown]
    axis = _rate_axis(rates, [share.interval[1] for share in shown.values()])
    rows = []
    for value, share in shown.items():
        marks = [axis.span("bar", "plain", (0, share.rate)), axis.span("whisker", "plain", share.interval)]
        marks += [axis.dot(tone, own[value]) for tone, own in dots.items() if value in own]
        rows.append(Row(value, people(share.subjects), f"{percent(share.rate)}%", marks))
    keys: dict[Tone, str] = {
        "plain": "everybody",
        **{tone: group_name(attribute, label) for tone, label in marked.items()},
    }
    title = f"{ERROR_NAMES[found.kind].capitalize()} by {found.column}"
    return Chart(title, rows, axis.labels(), keys=keys, note=_left_out(len(shown), len(found.overall), "worst values"))


def score_charts(verification: VerificationAudit) -> Iterator[Chart]:
    """All attributes share one axis."""
    every = [found for judged in verification.attributes.values() for found in judged.scores.values()]
    if verification.threshold is None or not every:
        return
    scores = [verification.threshold, *(score for found in every for score in (*found.genuine, *found.impostor))]
    axis = Axis.spanning(min(scores), max(scores))
    for name, judged in verification.attributes.items():
        largest = sorted(judged.scores, key=lambda label: -judged.groups[label].subjects)[:MOST_ROWS]
        rows = [
            Row(
                label,
                people(judged.groups[label].subjects),
                "",
                [*_spread(axis, "impostor", found.impostor), *_spread(axis, "genuine", found.genuine)],
            )
            for label, found in judged.scores.items()
            if label in largest
        ]
        if rows:
            title = f"{'Distances' if verification.distances else 'Scores'} by {name}"
            keys: dict[Tone, str] = {"impostor": "impostor pairs", "genuine": "genuine pairs"}
            note = _left_out(len(rows), len(judged.scores), "largest groups")
            yield Chart(title, rows, axis.labels(1, ""), axis.place(verification.threshold), keys, note)


def _spread(axis: Axis, tone: Tone, quantiles: list[float]) -> list[Mark]:
    """From the outermost two quantiles inwards, each pair thicker."""
    shapes: tuple[Literal["whisker", "band", "bar"], ...] = ("whisker", "band", "bar")
    return [axis.span(shape, tone, (quantiles[depth], quantiles[-1 - depth])) for depth, shape in enumerate(shapes)]


def heat_maps(verification: VerificationAudit) -> Iterator[HeatMap]:
    for name, judged in verification.attributes.items():
        if judged.between and len(judged.between.groups) > 1:
            yield _heat_map(name, judged.between, verification.overall.fmr or 0)


def _heat_map(name: str, between: MatchesBetween, overall: float) -> HeatMap:
    """Heat rises on a log scale, from a third of the overall rate to thirty times it."""
    shown = np.sort(np.argsort(-np.sum(between.pairs, axis=1), kind="stable")[:MOST_ROWS]).tolist()

    def cell(row: int, column: int) -> Cell:
        errors, pairs = between.false_matches[row][column], between.pairs[row][column]
        if not errors:
            return Cell("0" if pairs else "", f"0 of {pairs:,} pairs", 0)
        heat = np.interp(np.log10(errors / pairs / overall), [-0.5, 1.5], [0.05, 1])
        return Cell(percent(errors / pairs), f"{errors:,} of {pairs:,} pairs", round(float(heat), 2))

    return HeatMap(
        title=f"False matches across {name} (%)",
        groups=[between.groups[row] for row in shown],
        cells=[[cell(row, column) for column in shown] for row in shown],
        note=_left_out(len(shown), len(between.groups), "largest groups"),
    )


def rival_charts(comparison: RecognizerComparison) -> Iterator[Chart]:
    alike: dict[tuple[str, Kind], list[PairedRate]] = {}
    for rate in comparison.rates:
        alike.setdefault((slice_name(rate.slice), rate.kind), []).append(rate)
    for (where, kind), rates in alike.items():
        if any(rate.before or rate.after for rate in rates):
            yield _rival_chart(f"{ERROR_NAMES[kind].capitalize()}{f', {where}' * bool(where)}", rates, comparison)


def _rival_chart(title: str, rates: list[PairedRate], comparison: RecognizerComparison) -> Chart:
    axis = Axis.spanning(0, max(max(rate.before, rate.after) for rate in rates))
    rows = []
    for rate in rates[: 2 * MOST_ROWS]:
        marks = [axis.span("band", "plain", (rate.before, rate.after))] * rate.is_clear
        marks += [axis.dot("reference", rate.before), axis.dot("worst", rate.after)]
        note = f"{rate.attribute}, " * (rate.attribute is not None) + people(rate.subjects)
        rows.append(Row(rate.group or "everybody", note, f"{percent(rate.before)} → {percent(rate.after)}", marks))
    keys: dict[Tone, str] = {"reference": comparison.before, "worst": comparison.after, "plain": "a clear difference"}
    return Chart(title, rows, axis.labels(), keys=keys, note=_left_out(len(rows), len(rates), "first groups"))
