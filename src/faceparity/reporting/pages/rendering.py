"""From what a page says to its HTML."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from jinja2 import Environment, PackageLoader, StrictUndefined

from faceparity.reporting import findings, verdicts, wording
from faceparity.reporting.answers import causes, quality, remedies, rivals
from faceparity.reporting.answers.leading import Answers, answer
from faceparity.reporting.pages import charts
from faceparity.reporting.views import View
from faceparity.results.audits import AuditResult
from faceparity.results.comparisons import RecognizerComparison
from faceparity.results.studies import StudySummary

RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff]+(?: [\u0590-\u08ff]+)*")


@dataclass(frozen=True)
class Page:
    title: str
    results: Sequence[AuditResult]
    views: Sequence[View]
    comparisons: Sequence[RecognizerComparison] = ()
    findings: Sequence[str] = ()
    about: Mapping[str, str] = field(default_factory=dict)
    study: StudySummary | None = None
    transfers: Sequence[View] = ()

    @property
    def rendered(self) -> bool:
        return self.study is not None and self.study.dataset.rendered

    @cached_property
    def answers(self) -> Answers:
        return answer(self.views, self.comparisons)


def _isolated(value: object) -> object:
    """An Arabic or Hebrew name would otherwise turn the numbers after it around. Markup is done already."""
    return RIGHT_TO_LEFT.sub("\u2068\\g<0>\u2069", value) if type(value) is str and not value.isascii() else value


def render(template: str, page: Page, **more: object) -> str:
    loader = PackageLoader("faceparity.reporting")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_isolated,
    )
    modules = (causes, charts, findings, quality, remedies, rivals, verdicts, wording)
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in modules}
    environment.globals |= {"page": page, "study": page.study, "views": page.views, **more}
    return environment.get_template(template).render()
