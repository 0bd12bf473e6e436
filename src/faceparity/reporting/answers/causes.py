"""Who has the most errors, and what goes with that."""

from collections.abc import Iterator, Sequence

import numpy as np

from faceparity.errors import listing
from faceparity.reporting.verdicts import MEASURES, adjustment_sentences, bound_phrase, pooling_sentences
from faceparity.reporting.views import Lead, View
from faceparity.reporting.wording import fold, group_name, p_clause, people, percent
from faceparity.results.verdicts import DISPARITY, ERROR_NAMES, WITHIN_TOLERANCE, Finding, Kind
from faceparity.terms import MIN_SUBJECTS, UNKNOWN

MOSTLY, LITTLE = 0.5, 0.1  # of a gap
NOTABLE_RATIO = 2
HEAVY = 0.3  # of a group's errors that one person is in


def worst_sentences(lead: Lead) -> Iterator[str]:
    view, attribute, kind, finding = lead
    judged = view.audit.attributes[attribute]
    if finding.worst_group is None or finding.reference_group is None:
        yield f"No groups could be compared: that takes two with {MIN_SUBJECTS} people each."
        return
    if not finding.gap:
        yield f"No tested group has more errors than another by {attribute}."
    else:
        worst, reference = finding.groups[finding.worst_group], finding.groups[finding.reference_group]
        rates = [1 - group.mean if kind == "recall" else group.mean for group in (worst, reference)]
        times = f": {fold(finding.ratio)} times the {ERROR_NAMES[kind]}" if finding.ratio else ""
        yield (f"The worst group is {group_name(attribute, finding.worst_group)}, with {people(worst.subjects)}.")
        yield (
            f"{MEASURES[kind]} is {percent(rates[0])}% for them, against {percent(rates[1])}% for "
            f"{finding.reference_group} ({people(reference.subjects)}){times}."
        )
    if finding.verdict == DISPARITY:
        yield f"That is a disparity ({p_clause(finding.p_value)})."
    elif judged.verdict == WITHIN_TOLERANCE:
        yield f"That is within tolerance: {bound_phrase(kind, finding, view.audit.tolerance)}."
    elif finding.gap:
        yield f"That is shown neither to be a disparity ({p_clause(finding.p_value)}) nor to be fair."
    yield from _worse_but_untested(kind, finding, finding.groups[finding.worst_group].mean)


def other_disparities(views: Sequence[View], lead: Lead) -> Iterator[str]:
    """Each further group that has one, where it first shows."""
    found: dict[tuple[str, str | None], str] = {(lead.attribute, lead.finding.worst_group): ""}
    for view in views:
        for name, judged in view.audit.attributes.items():
            for kind, finding in judged.errors.items():
                if finding.verdict == DISPARITY and finding.worst_group:
                    where = f" of {view.title}" * (view is not lead.view)
                    phrase = f"{group_name(name, finding.worst_group)} in the {ERROR_NAMES[kind]}{where}"
                    found.setdefault((name, finding.worst_group), phrase)
    if len(found) > 1:
        yield f"There is also a disparity for {listing(list(found.values())[1:], 3, ', and for ')}."


def _worse_but_untested(kind: Kind, finding: Finding, worst: float) -> Iterator[str]:
    untested = {
        label: finding.groups[label] for label in (*finding.untested_groups, UNKNOWN) if label in finding.groups
    }
    label = max(untested, key=lambda label: untested[label].mean, default=None)
    if label is not None and (group := untested[label]).mean > worst:
        who = "People without a label" if label == UNKNOWN else f"Too few to test, but {label}"
        yield f"{who} ({people(group.subjects)}) have more {ERROR_NAMES[kind]} still: {percent(group.mean)}%."


def cause_sentences(lead: Lead) -> list[str]:
    found = [*concentration_sentences(lead.finding), *adjustment_sentences(lead.finding), *_look_alikes(lead)]
    for kind, finding in lead.view.audit.attributes[lead.attribute].errors.items():
        found += pooling_sentences(kind, finding, least_top_share=HEAVY)
    if not found and lead.finding.verdict != DISPARITY:
        found.append("No gap is clear enough to explain.")
    return [*found, *column_sentences(lead.view)]


def concentration_sentences(finding: Finding) -> Iterator[str]:
    found = finding.concentration
    if not (found and finding.worst_group and finding.reference_group) or finding.verdict == WITHIN_TOLERANCE:
        return
    worst, reference = finding.groups[finding.worst_group], finding.groups[finding.reference_group]
    high, low = found.means_without
    share_left = (high - low) / (worst.mean - reference.mean) if worst.mean > reference.mean else 1
    is_few = share_left < LITTLE or (share_left < MOSTLY and high <= NOTABLE_RATIO * low)
    start = "A few people cause most of the gap" if is_few else "The gap is not down to a few people"
    yield (
        f"{start}: without the worst tenth of each group, the rates of error are {percent(high)}% and {percent(low)}%."
    )


def _look_alikes(lead: Lead) -> Iterator[str]:
    """Whether a group's false matches are with its own people or with anybody."""
    verification, label = lead.view.verification, lead.finding.worst_group
    between = verification.attributes[lead.attribute].between if verification else None
    if lead.kind != "fmr" or lead.finding.verdict != DISPARITY or between is None or label not in between.groups:
        return
    row = between.groups.index(label)
    errors, pairs = np.array(between.false_matches[row]), np.array(between.pairs[row])
    if pairs_across := pairs.sum() - pairs[row]:
        within, across = errors[row] / pairs[row], (errors.sum() - errors[row]) / pairs_across
        whom = "mostly for one another" if within > NOTABLE_RATIO * across else "for people of other groups too"
        rates = f"{percent(within)}% of pairs within the group, and {percent(across)}% across"
        yield f"Its people are mistaken {whom}: in {rates}."


def column_sentences(view: View) -> Iterator[str]:
    """The widest contrast in each column, where the two values' intervals lie apart."""
    widest: dict[str, tuple[float, str]] = {}
    for found in view.audit.errors_by_column:
        worst = max(found.overall, key=lambda value: found.overall[value].interval[0])
        best = min(found.overall, key=lambda value: found.overall[value].interval[1])
        high, low = found.overall[worst], found.overall[best]
        apart = high.interval[0] - low.interval[1]
        if apart > widest.get(found.column, (0, ""))[0]:
            rates = f"{percent(high.rate)}% for {worst}, and {percent(low.rate)}% for {best}"
            widest[found.column] = apart, f"{ERROR_NAMES[found.kind].capitalize()} go with {found.column}: {rates}."
    yield from (sentence for _, sentence in widest.values())
