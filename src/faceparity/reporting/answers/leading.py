"""Put the answers together, for the page, the terminal and a notebook alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from faceparity.reporting import wording
from faceparity.reporting.answers.causes import cause_sentences, column_sentences, other_disparities, worst_sentences
from faceparity.reporting.answers.quality import quality_sentences
from faceparity.reporting.answers.remedies import next_sentences
from faceparity.reporting.answers.rivals import rival_sentence
from faceparity.reporting.views import Lead, View, lead_of
from faceparity.results.comparisons import RecognizerComparison

MOST_RIVALS = 2


@dataclass(frozen=True)
class Answers:
    """All are about `view`, unless they name another."""

    view: View
    lead: Lead | None
    how_good: list[str]
    worst: list[str]
    why: list[str]
    next: list[str]
    rivals: list[str]

    @property
    def closing_lines(self) -> list[str]:
        """For a terminal."""
        about = f" ({self.view.title})" if self.view.title else ""
        parts = {"Why": self.why, "What to do": self.next}
        return [f"{question}{about}: {' '.join(sentences)}" for question, sentences in parts.items() if sentences]


def answer(views: Sequence[View], comparisons: Sequence[RecognizerComparison] = ()) -> Answers:
    lead = lead_of(views)
    view = lead.view if lead else views[0]
    if view.run:
        comparisons = [found for found in comparisons if view.run.run in (found.before, found.after)]
    return Answers(
        view=view,
        lead=lead,
        how_good=quality_sentences(views, view),
        worst=[*worst_sentences(lead), *other_disparities(views, lead)] if lead else [wording.NO_LABELS],
        why=cause_sentences(lead) if lead else list(column_sentences(view)),
        next=next_sentences(view),
        rivals=[rival_sentence(comparison) for comparison in comparisons[:MOST_RIVALS]],
    )
