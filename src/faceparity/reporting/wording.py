"""How numbers, runs and verdicts are written, the same in every output."""

import math
import re
from collections.abc import Sequence

from faceparity.results.audits import AuditResult
from faceparity.results.studies import RunResult

UNDEFINED = "n/a"
LARGEST_RATIO = 10_000
RENDERED = "Rendered demo faces: these results show how the tool works, and say nothing about real people."
RENDERED_MARK = "rendered demo faces"
NO_LABELS = "There are no labels, so no groups were compared and there are no verdicts."
OUTSIDE_RUN = "audit"


def _digits(rate: float) -> int:
    """One decimal, or as many as show two digits of a rate's distance from 0 or 100%."""
    distance = float(f"{100 * min(abs(rate), abs(1 - rate)):.2g}")
    return 1 if distance < 1e-6 else max(1, 1 - math.floor(math.log10(distance)))


def percent(rate: float | None, digits: int | None = None) -> str:
    return UNDEFINED if rate is None else f"{100 * rate:z.{digits or _digits(rate)}f}"


def fold(ratio: float | None) -> str:
    if ratio is None:
        return UNDEFINED
    return f">{LARGEST_RATIO:,}" if ratio > LARGEST_RATIO else f"{ratio:,.{int(ratio < 10)}f}"


def signed(change: float) -> str:
    return f"{100 * change:+z.1f}"


def span(interval: Sequence[float] | None, digits: int | None = None) -> str:
    if interval is None:
        return UNDEFINED
    digits = digits or min(max(map(_digits, interval)), _digits(interval[1] - interval[0]) + 1)
    return f"[{', '.join(percent(end, digits) for end in interval)}]"


def decimal(value: float | None, digits: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:.{digits}f}"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else decimal(value)


def p_clause(value: float | None) -> str:
    return "not tested" if value is None else "p < 0.001" if value < 0.001 else f"p = {decimal(value)}"


def verdict(name: str) -> str:
    return name.replace("_", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def people(number: int) -> str:
    return "1 person" if number == 1 else f"{number:,} people"


def interval_clause(interval: Sequence[float]) -> str:
    return f"95% interval {span(interval)[1:-1].replace(', ', '% to ')}%"


def group_name(attribute: str, label: str) -> str:
    """A label such as B or <25 says little alone."""
    return f"{label} ({attribute})"


def run_name(result: AuditResult) -> str:
    return result.run if isinstance(result, RunResult) else OUTSIDE_RUN


def slice_name(values: dict[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())


def leading_first(results: Sequence[RunResult]) -> list[RunResult]:
    return sorted(results, key=lambda result: result.is_optimistic)


def markdown(text: str) -> str:
    """Users' text, so that Markdown shows it as it is."""
    text = re.sub(r"([\\`*\[\]|~$]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;")
