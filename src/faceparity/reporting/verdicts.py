"""An audit's verdicts in plain sentences: what was found, how sure that is, and what would settle the rest."""

from collections.abc import Iterator, Mapping, Sequence

from faceparity.errors import listing
from faceparity.fairness.rates import ALPHA
from faceparity.reporting import wording
from faceparity.reporting.answers.quality import shortfall
from faceparity.reporting.wording import count, fold, p_clause, percent
from faceparity.results.audits import AuditResult
from faceparity.results.studies import RunResult
from faceparity.results.verdicts import (
    DISPARITY,
    ERROR_NAMES,
    WITHIN_TOLERANCE,
    Finding,
    GroupErrors,
    Judgement,
    Kind,
)
from faceparity.terms import UNKNOWN

MEASURES: dict[Kind, str] = {
    "recall": "Recall",
    "fnmr": "The false non-match rate",
    "fmr": "The false match rate",
    "acquisition": "The rate of failures to acquire a face",
    "refusal": "The share of enrolled people's images that are refused",
    "stranger": "The share of strangers' images that get a name",
}
MOST_GROUPS_NAMED = 3
# The pooled rate is given beside the mean where they differ by this share, and there are this many errors.
NOTABLE_DIFFERENCE, NOTABLE_ERRORS = 0.25, 10


def headline(results: Sequence[AuditResult]) -> str:
    noun = "run" if isinstance(results[0], RunResult) else "recognizer"
    faults = [result.fault for result in results if result.fault]
    poor = [why for result in results if not result.fault and (why := shortfall(result))]
    if len(results) == 1:
        sentences = [f"The recognizer does not work: {why}." for why in faults]
        sentences += [f"The recognizer is poor: {why}." for why in poor]
    else:
        failing = [f"{len(faults)} {'does' if len(faults) == 1 else 'do'} not work"] if faults else []
        failing += [f"{len(poor)} {'is' if len(poor) == 1 else 'are'} poor"] if poor else []
        sentences = [f"Of {count(len(results), noun)}, {' and '.join(failing)}."] if failing else []

    unfair = [[name for name, found in result.attributes.items() if found.verdict == DISPARITY] for result in results]
    if not results[0].attributes:
        sentences.append(wording.NO_LABELS)
    elif any(unfair):
        names = dict.fromkeys(name for names in unfair for name in names)
        where = f" in {sum(map(bool, unfair))} of {count(len(results), noun)}" if len(results) > 1 else ""
        sentences.insert(bool(faults), f"A disparity by {' and '.join(names)} was found{where}.")
    elif all(found.verdict == WITHIN_TOLERANCE for result in results for found in result.attributes.values()):
        sentences.append("Every difference between groups is shown to be within tolerance.")
    elif len(faults) < len(results):
        who = "the recognizer is not" if len(results) == 1 else f"the {noun}s are not"
        sentences.append(f"No disparity was found, but {who} shown to be fair.")
    return " ".join(sentences)


def named_sentences(results: Mapping[str, AuditResult]) -> list[str]:
    """Each audit's sentences and notes, after its name where there are several."""
    return [
        f"{name}: " * (len(results) > 1) + sentence
        for name, result in results.items()
        for sentence in (*audit_sentences(result), *result.notes)
    ]


def audit_sentences(result: AuditResult) -> list[str]:
    """A sentence for each attribute in each slice, the gravest first."""
    judged = [(name, found) for part in result.slices or [result] for name, found in part.attributes.items()]
    judged.sort(key=lambda item: item[1].leading[1].rank)
    return [*(attribute_sentence(name, found, result.tolerance) for name, found in judged), *cautions(result)]


def attribute_sentence(name: str, found: Judgement, tolerance: float) -> str:
    where = f" ({wording.slice_name(found.slice)})" if found.slice else ""
    sentences = [f"{name}{where}: {wording.verdict(found.verdict)}."]
    if found.verdict == WITHIN_TOLERANCE:
        bounds = [bound_phrase(kind, finding, tolerance) for kind, finding in found.errors.items()]
        sentences.append(f"{'; '.join(bounds).capitalize()}.")
    for kind, finding in sorted(found.errors.items(), key=lambda item: item[1].rank):
        if found.verdict != WITHIN_TOLERANCE and (kind == found.leading[0] or is_suspect(finding)):
            sentences += gap_sentences(kind, finding)
        sentences += pooling_sentences(kind, finding)
    if found.verdict != DISPARITY:
        sentences += found.reasons
    if found.subjects_to_add:
        sentences.append(f"To settle it, add about this many subjects: {whom_to_add(found)}.")
    return " ".join(sentences)


def whom_to_add(found: Judgement) -> str:
    numbers, finding = found.subjects_to_add, found.leading[1]
    if len(numbers) > 1 and len(set(numbers.values())) == 1 and set(finding.groups) - {UNKNOWN} == set(numbers):
        return f"{max(numbers.values()):,} for each of the {len(numbers)} groups"
    return listing((f"{number:,} for {label}" for label, number in found.subjects_to_add.items()), 6)


def is_suspect(finding: Finding) -> bool:
    """Significant before the correction."""
    return finding.p_value_uncorrected is not None and finding.p_value_uncorrected <= ALPHA


def bound_phrase(kind: Kind, finding: Finding, tolerance: float) -> str:
    if kind == "fmr":
        return f"{ERROR_NAMES[kind]} differ at most {fold(finding.upper_bound)}-fold"
    bound = percent(finding.upper_bound)
    return f"{ERROR_NAMES[kind]} differ by at most {bound} points, of the {percent(tolerance)} allowed"


def gap_sentences(kind: Kind, finding: Finding) -> list[str]:
    """The groups with most errors beside the reference group, and what may account for the gap."""
    reference = finding.reference_group
    if reference is None or not finding.gap:
        return []
    base = finding.groups[reference]
    others = [label for label in finding.groups if label not in (reference, UNKNOWN, *finding.untested_groups)]
    others.sort(key=lambda label: -finding.groups[label].mean)
    higher = [label for label in others[:MOST_GROUPS_NAMED] if finding.groups[label].mean >= base.mean]
    rates = " and ".join(_rate(kind, label, finding.groups[label], base.mean) for label in higher)
    sentence = f"{MEASURES[kind]} is {rates}, against {_rate(kind, reference, base, 0)}; {p_clause(finding.p_value)}."
    return [sentence, *adjustment_sentences(finding)]


def _rate(kind: Kind, label: str, group: GroupErrors, base: float) -> str:
    """A group's rate, with its ratio to `base` where that is not zero."""
    if kind == "recall":
        ratio = f" ({fold(group.mean / base)} times the misses)" if group.mean > 2 * base > 0 else ""
        return f"{percent(1 - group.mean)}% for {label}{ratio}"
    if not group.errors:
        return f"0% for {label} (at most {percent(group.mean_interval[1])}%)"
    return f"{percent(group.mean)}% for {label}" + (f" (ratio {fold(group.mean / base)})" if base else "")


def adjustment_sentences(finding: Finding) -> Iterator[str]:
    if finding.verdict != DISPARITY:
        return
    unrelated = []
    for adjustment in finding.adjustments:
        if adjustment.share is None:
            yield f"The gap cannot be told apart from {adjustment.by}: the two groups share no value of it."
        elif adjustment.share_interval and adjustment.share_interval[0] >= 0.01:
            low, high = (f"{end:.0%}" for end in adjustment.share_interval)
            share = f"{adjustment.share:.0%} of the gap (95% interval {low} to {high})"
            yield f"{adjustment.by.capitalize()} accounts for {share}."
        else:
            unrelated.append(adjustment.by)
    if unrelated:
        yield f"The gap is not shown to go with {listing(unrelated, separator=' or ')}."


def pooling_sentences(kind: Kind, finding: Finding, least_top_share: float = 0) -> Iterator[str]:
    """Where people count unequally, the pooled rate tells another story than the mean over them."""
    for label, group in finding.groups.items():
        differs = abs(group.pooled - group.mean) > NOTABLE_DIFFERENCE * max(group.pooled, group.mean)
        is_notable = differs and group.errors >= NOTABLE_ERRORS and group.top_share >= least_top_share
        if is_notable and label not in (UNKNOWN, *finding.untested_groups):
            sentence = (
                f"For {label}, {ERROR_NAMES[kind]} are {percent(group.pooled)}% pooled over trials, "
                f"and {percent(group.mean)}% as a mean over people"
            )
            cause = f": one person, {group.top_subject}, is in {group.top_share:.0%} of them"
            yield f"{sentence}{cause * (group.top_share >= (least_top_share or 0.5))}."


def brief(found: Judgement) -> str:
    """A few words on the kind of error that weighs most, for a cell of a table."""
    kind, finding = found.leading
    if finding.gap is None:
        return "too few subjects"
    if not finding.gap:
        return "no gap seen"
    size = f"×{fold(finding.ratio)}" if kind == "fmr" and finding.ratio else f"+{percent(finding.gap)} points"
    return f"{finding.worst_group}: {ERROR_NAMES[kind]} {size}"


def cautions(result: AuditResult) -> list[str]:
    return [
        f"{' and '.join(found.attributes).capitalize()} go together among these subjects "
        f"(Cramér's V {found.cramers_v:.2f}), so a gap in one may belong to the other."
        for found in result.confounding
    ]
