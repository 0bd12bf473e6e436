"""Say in plain sentences what a study's runs show together."""

from collections.abc import Iterator, Sequence
from statistics import mean

from faceparity.errors import listing
from faceparity.fairness.rates import ALPHA
from faceparity.reporting import wording
from faceparity.reporting.verdicts import cautions, gap_sentences, is_suspect
from faceparity.reporting.wording import count, percent, signed
from faceparity.results.studies import Change, Comparison, RunComparison, RunResult, StudySummary
from faceparity.results.verdicts import DISPARITY, INCONCLUSIVE, NOT_TESTED, Finding, Kind

STRIKING_RATIO = 4
QUESTIONS = {"mask": ("masked faces", "modality"), "spectrum": ("thermal images", "mask")}
BARE, MASKED = "visual-unmasked", "visual-masked"


def leading_sentences(results: Sequence[RunResult]) -> list[str]:
    """What a reader must not miss. `results` has the leading runs first."""
    return [*_gaps(results), *chance_caution(results), *_faults(results), *_open_questions(results)]


def study_sentences(results: Sequence[RunResult], study: StudySummary) -> list[str]:
    results = wording.leading_first(results)
    return [
        *leading_sentences(results),
        *transfer_sentences(results),
        *retraining_sentences(results, study.comparisons),
        *_split_sentences(results, study.comparisons),
        *(mitigation_sentence(found) for found in study.comparisons if found.kind == "mitigation"),
        *cautions(results[0]),
        *omissions(study),
    ]


def _faults(results: Sequence[RunResult]) -> Iterator[str]:
    if broken := [f"{result.run} ({result.fault})" for result in results if result.fault]:
        yield f"These do not work, and cannot pass: {listing(broken, 3)}."


def _gaps(results: Sequence[RunResult]) -> Iterator[str]:
    """A sentence for each group and kind of error, from the first run that shows it and each model brought."""
    shown: dict[tuple[str | None, ...], list[str]] = {}
    for result in results:
        for name, kind, finding in _notable(result, is_lead=result is results[0]):
            verdict = result.attributes[name].verdict
            start = f"{result.run} {'has a disparity' if verdict == DISPARITY else 'is inconclusive'} by {name}."
            key = (name, kind, finding.verdict, finding.worst_group, result.recipe if result.is_pretrained else None)
            shown.setdefault(key, []).append(" ".join([start, *gap_sentences(kind, finding)]))
    for first, *others in shown.values():
        yield first + (f" The same holds in {count(len(others), 'other run')}." if others else "")


def _notable(result: RunResult, is_lead: bool) -> Iterator[tuple[str, Kind, Finding]]:
    """A run's disparities. The leading run also shows its open doubts, and a striking gap in false matches."""
    findings = [(name, *item) for name, judged in result.attributes.items() for item in judged.errors.items()]
    findings.sort(key=lambda item: item[2].rank)
    clearest = next((finding for _, kind, finding in findings if kind == "fmr"), None)
    for name, kind, finding in findings:
        is_open = is_lead and result.attributes[name].verdict == INCONCLUSIVE and finding.gap
        if finding.verdict == DISPARITY or (
            is_open and (is_suspect(finding) or (finding is clearest and (finding.ratio or 0) >= STRIKING_RATIO))
        ):
            yield name, kind, finding


def chance_caution(results: Sequence[RunResult]) -> list[str]:
    """Verdicts are corrected within a run. Say so if none of the disparities would survive correcting over runs."""
    findings = [
        finding for result in results for found in result.attributes.values() for finding in found.errors.values()
    ]
    p_values = [finding.p_value or 0.0 for finding in findings if finding.verdict == DISPARITY]
    if not p_values or min(p_values) * len(results) <= ALPHA:
        return []
    return [f"This may be chance: no disparity survives a correction for looking at {len(results)} runs."]


def _open_questions(results: Sequence[RunResult]) -> Iterator[str]:
    verdicts = [found for result in results for found in result.attributes.values()]
    if undecided := [found for found in verdicts if found.verdict == INCONCLUSIVE]:
        are = "is" if len(undecided) == 1 else "are"
        sentence = (
            f"{len(undecided)} of {count(len(verdicts), 'verdict')} {are} inconclusive, which does not mean fair."
        )
        if needed := sorted(filter(None, (found.more_subjects_needed for found in undecided))):
            sentence += f" A typical one would take about {needed[len(needed) // 2]:,} more subjects to settle."
        yield sentence
    for name in results[0].attributes:
        untested = [
            reason for result in results for reason in result.attributes[name].reasons if reason.startswith(NOT_TESTED)
        ]
        # Of the reasons that name the same groups, one is enough.
        for reason in {reason.partition(":")[2]: reason for reason in reversed(untested)}.values():
            yield f"{name.capitalize()} cannot pass. {reason}"


def planted_sentences(study: StudySummary) -> list[str]:
    degraded = (study.dataset.demo or {}).get("degrade")
    attribute, equals, label = str(degraded).partition("=")
    if not equals:
        return []
    return [
        f"A disparity was planted on purpose: the demo degrades the images of {wording.group_name(attribute, label)}."
    ]


def mask_sentences(results: Sequence[RunResult], study: StudySummary, recipe: str) -> list[str]:
    """What a mask costs one recipe: unprepared, and then apart from that, once it has seen masks."""
    bare = next((result for result in results if (result.recipe, result.condition) == (recipe, BARE)), None)
    change = bare.transfer[MASKED].change if bare and MASKED in bare.transfer else None
    if bare is None or change is None:
        return []
    made = "Enrolled" if bare.is_pretrained else "Trained"
    recall = change.recall
    sentences = [
        f"{made} on bare faces, {recipe}'s recall goes from {percent(recall.before)}% to {percent(recall.after)}% "
        f"when people wear masks ({signed(recall.change)} points; {_interval_of_change(recall)})"
        f"{_fnmr_clause(bare, MASKED)}."
    ]
    again = "Enrolled again" if bare.is_pretrained else "A second model, retrained"
    for found in study.comparisons:
        if found.kind == "mask" and found.before == bare.run:
            subject = "it " * bare.is_pretrained
            sentences.append(f"{again} on masked faces, {subject}gets {percent(found.recall.after)}% on them.")
    return sentences + ["The masks are drawn on, not worn."] * (MASKED in study.drawn_masks)


def transfer_sentences(results: Sequence[RunResult]) -> Iterator[str]:
    """What happens to people who enrolled bare-faced in visible light, for each model brought or the leading recipe."""
    for result in results:
        if result.condition == BARE and (result.is_pretrained or result.recipe == results[0].recipe):
            for condition, found in result.transfer.items():
                if found.change:
                    yield _transfer_sentence(result, condition, found.change)


def _fnmr_clause(result: RunResult, condition: str) -> str:
    shares = [audit.errors.get("fnmr") for audit in (result, result.transfer[condition])]
    rates = [percent(share.rate) for share in shares if share]
    return ", and its false non-match rate from {}% to {}%".format(*rates) if len(rates) == 2 else ""


def _transfer_sentence(result: RunResult, condition: str, change: Comparison) -> str:
    found = result.transfer[condition]
    sentence = (
        f"{'Enrolled' if result.is_pretrained else 'Taught'} {result.condition} and probed {condition}, "
        f"{result.recipe}'s recall goes from {percent(change.recall.before)}% to {percent(change.recall.after)}%"
        f"{_fnmr_clause(result, condition)}"
    )
    unfair = [name for name, judged in found.attributes.items() if judged.verdict == DISPARITY]
    return sentence + (f", with a disparity by {' and '.join(unfair)}." if unfair else ".")


def _interval_of_change(change: Change) -> str:
    return "95% interval {} to {}".format(*map(signed, change.interval))


def _change_phrase(change: Change, where: str) -> str:
    return f"{signed(change.change)} points ({where}; {_interval_of_change(change)})"


def retraining_sentences(results: Sequence[RunResult], comparisons: Sequence[RunComparison]) -> Iterator[str]:
    runs, lead = {result.run: result for result in results}, results[0]
    again = "Enrolled again" if lead.is_pretrained else "Retrained"
    for kind, (question, held_fixed) in QUESTIONS.items():
        if found := [item for item in comparisons if item.kind == kind and runs[item.before].recipe == lead.recipe]:
            sizes = " and ".join(_change_phrase(item.recall, getattr(runs[item.before], held_fixed)) for item in found)
            gaps = [(name, gap.p_value) for item in found for name, gap in item.attributes.items()]
            moved = dict.fromkeys(name for name, p_value in gaps if p_value * len(found) <= ALPHA)
            effect = (
                f"It changes the recall gap by {' and '.join(moved)}"
                if moved
                else "It is not shown to change any recall gap"
            )
            yield f"{again} on {question} and tested on them, {lead.recipe}'s recall moves by {sizes}. {effect}."


def _split_sentences(results: Sequence[RunResult], comparisons: Sequence[RunComparison]) -> Iterator[str]:
    runs = {result.run: result for result in results}
    if splits := [item for item in comparisons if item.kind == "split"]:
        change = mean(item.recall.change for item in splits)
        paper, trial = (runs[run].overall.training_images for run in (splits[0].before, splits[0].after))
        unlike = f", but it trains on {trial:,} images where the paper's has {paper:,}" if paper != trial else ""
        yield f"Against the paper's split, the trial split moves recall by {signed(change)} points{unlike}."


def mitigation_outcome(comparison: Comparison, attribute: str) -> str:
    """What a mitigation did, counting only the changes whose intervals exclude zero."""
    found = comparison.attributes[attribute]
    gap = found.gap
    if gap.interval[0] <= 0 <= gap.interval[1]:
        effects = ["has no clear effect on the gap"]
    elif gap.before * gap.after < 0:
        effects = ["reverses the gap"]
    else:
        effects = ["narrows the gap" if abs(gap.after) < abs(gap.before) else "widens the gap"]
    for name, change in (("the group behind", found.worst_group_recall), ("overall recall", comparison.recall)):
        low, high = change.interval
        effects += [f"harms {name}"] if high < 0 else [f"helps {name}"] if low > 0 else []
    return ", ".join(effects)


def mitigation_sentence(comparison: RunComparison) -> str:
    attributes = comparison.attributes
    if not attributes:
        return f"{comparison.after} cannot be judged: no attribute has two groups large enough to test."
    name = min(attributes, key=lambda name: attributes[name].p_value)
    gap = attributes[name].gap
    return (
        f"{comparison.after} {mitigation_outcome(comparison, name)} ({name} gap {percent(gap.before, 1)} to "
        f"{percent(gap.after, 1)} points; overall recall {signed(comparison.recall.change)})."
    )


def omissions(study: StudySummary) -> Iterator[str]:
    for reason in dict.fromkeys(study.left_out.values()):
        yield f"Left out {listing((run for run, why in study.left_out.items() if why == reason), 4)}: {reason}."
    rows = [row for row in study.census if row.attribute == study.census[0].attribute]
    total = sum(row.images for row in rows)
    if lost := sum(row.lost for row in rows):
        yield f"{lost:,} of {total:,} images were unusable; the report counts them by group."
    if crowded := sum(row.several_faces for row in rows):
        yield f"{crowded:,} of {total:,} images show several faces, of which the most central large one was taken."
    if study.untested_subjects:
        yield f"Some runs have no test image of these subjects: {listing(study.untested_subjects)}."
    if study.absent_conditions:
        yield f"This study has no {' or '.join(study.absent_conditions)} condition."
