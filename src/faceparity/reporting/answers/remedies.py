"""What to do next: which threshold would suit every group, and whom to recruit."""

from collections.abc import Iterator, Mapping, Sequence

from faceparity.reporting.verdicts import whom_to_add
from faceparity.reporting.views import View, lead_of, verification_of
from faceparity.reporting.wording import group_name, interval_clause, percent, slice_name
from faceparity.results.audits import VerificationAudit
from faceparity.results.explanations import CommonThreshold
from faceparity.results.verdicts import DISPARITY, ERROR_NAMES, INCONCLUSIVE, WITHIN_TOLERANCE, Judgement

UNUSABLE = 0.75  # of genuine pairs refused
FIRST_STEP = "Where a group has no false matches yet, that many would show a wide gap, and a pass may take more."
ADD_LABELS = "Give each person's age, gender or ethnicity (--subjects), to see whether any group is served worse."


def next_sentences(view: View) -> list[str]:
    """For the recognizer of this view, over all its slices."""
    whole = view.whole
    if not whole.attributes:
        return [ADD_LABELS]
    if whole.fault:
        return [f"Mend the recognizer first, as {whole.fault}. More people would settle nothing."]
    shown = thresholded([view])
    sentences = list(threshold_sentences(shown[0].verification)) if shown and shown[0].verification else []
    if sentences and view.sliced_from and not shown[0].sliced_from:
        sentences.append("That threshold suits every slice, and its cost is over all of them.")
    if all(judged.verdict == WITHIN_TOLERANCE for judged in whole.attributes.values()):
        return ["Nothing is left open. Audit again when the model, the cameras or the people change.", *sentences]
    is_first_step = any(map(_lacks_false_matches, whole.attributes.values()))
    return [*_mending(view), *sentences, *_settling(whole.attributes), *[FIRST_STEP] * is_first_step]


def _mending(view: View) -> Iterator[str]:
    lead = lead_of([view])
    if lead and lead.finding.verdict == DISPARITY and lead.kind != "fmr" and lead.finding.worst_group:
        errors = f"the {ERROR_NAMES[lead.kind]} of {group_name(lead.attribute, lead.finding.worst_group)}"
        yield f"Look at {errors}, mend their cause, and audit again."
    elif lead and lead.finding.verdict == DISPARITY and not thresholded([view]):
        yield "Audit scores, and not bare decisions, to learn which threshold would suit every group."


def thresholded(views: Sequence[View]) -> list[View]:
    """A view for each threshold that a common one could replace. Slices that share theirs count as one."""
    found: dict[int, View] = {}
    for view in views:
        whole = verification_of(view.whole)
        if view.sliced_from and whole and not whole.slice:
            cells = {name: cell for name, cell in view.cells.items() if name != "Slice"}
            found[id(view.whole)] = View(view.name, cells, view.whole)
        else:
            found[id(view.audit)] = view
    return [view for view in found.values() if view.verification and view.verification.common_threshold]


def threshold_sentences(verification: VerificationAudit) -> Iterator[str]:
    found = verification.common_threshold
    if found is None:
        return
    target = f"a false match rate of {100 * found.target_fmr:g}%"
    if found.set_by is None:
        yield f"Every tested group already meets {target}, at the threshold {found.threshold:.4g}."
        return
    if found.fnmr.rate > UNUSABLE >= found.fnmr_before.rate:
        refused = f"{percent(found.fnmr.rate)}% of genuine pairs, and not {percent(found.fnmr_before.rate)}%"
        yield f"No usable threshold lets every tested group meet {target}: {found.threshold} would refuse {refused}."
        return
    move = f"{'lower' if verification.distances else 'raise'} the threshold from {verification.threshold:.4g}"
    cost = f"from {percent(found.fnmr_before.rate)}% to {percent(found.fnmr.rate)}%"
    attribute, label = found.set_by
    own = found.attributes.get(attribute, {}).get(label)
    doubt = (
        "That rests on too few pairs to be more than rough" if own and not own.supported else "That is on these pairs"
    )
    needs = f"as {group_name(attribute, label)} needs"
    yield f"For every tested group to meet {target}, {move} to {found.threshold}, {needs}."
    yield (
        f"Genuine pairs refused then go {cost} ({interval_clause(found.fnmr.interval)}){_hardest_hit(found)}. "
        f"{doubt}: confirm it on other people."
    )


def _hardest_hit(found: CommonThreshold) -> str:
    rates = {
        group_name(attribute, label): cost.fnmr[1]
        for attribute, costs in found.attributes.items()
        for label, cost in costs.items()
        if cost.fnmr
    }
    name = max(rates, key=rates.__getitem__, default=None)
    return f", and to {percent(rates[name])}% for {name}" if name and rates[name] > found.fnmr.rate else ""


def _lacks_false_matches(judged: Judgement) -> bool:
    """Whether a tested group that is to grow has none."""
    finding = judged.errors.get("fmr")
    if finding is None:
        return False
    return any(not finding.groups[label].errors for label in set(judged.subjects_to_add) - set(finding.untested_groups))


def _settling(attributes: Mapping[str, Judgement]) -> Iterator[str]:
    """Attributes that the same step would settle share a sentence."""
    steps: dict[str, list[str]] = {}
    for name, judged in attributes.items():
        if judged.verdict == INCONCLUSIVE and (judged.subjects_to_add or judged.reasons):
            recruit = f"recruit about this many more people: {whom_to_add(judged)}."
            step = recruit if judged.subjects_to_add else f"mend this: {judged.reasons[0]}"
            steps.setdefault(step, []).append(name + (f" ({slice_name(judged.slice)})" if judged.slice else ""))
    yield from (f"To settle {' and '.join(names)}, {step}" for step, names in steps.items())
