"""How numbers, runs and verdicts are written, the same in every output."""

import re
from collections.abc import Sequence

from faceparity.files import Json

UNDEFINED = "n/a"
RENDERED = "Rendered demo faces: these results show how the tool works, and say nothing about real people."
OUTSIDE_RUN = "audit"


def percent(rate: float | None, digits: int = 1) -> str:
    return UNDEFINED if rate is None else f"{100 * rate:.{digits}f}"


def signed(change: float) -> str:
    return f"{100 * change:+z.1f}"


def span(interval: Sequence[float] | None, digits: int = 1) -> str:
    return (
        UNDEFINED if interval is None else "[{:z.{d}f}, {:z.{d}f}]".format(*(100 * end for end in interval), d=digits)
    )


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


def run_name(result: Json) -> str:
    return result.get("run", OUTSIDE_RUN)


def condition(result: Json) -> str:
    return f"{result['modality']}-{result['mask']}"


def is_optimistic(result: Json) -> bool:
    """The paper's split tests on frames next to those that it trained on."""
    return result.get("params", {}).get("split") == "paper"


def leading_first(results: Sequence[Json]) -> list[Json]:
    return sorted(results, key=is_optimistic)


def markdown(text: str) -> str:
    """Users' text, so that Markdown shows it as it is."""
    text = re.sub(r"([\\`*\[\]|~$]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;")
