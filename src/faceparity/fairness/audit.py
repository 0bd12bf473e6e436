"""Put verdicts and measures together as the audit of a recognizer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from faceparity.fairness.evidence import Evidence, Matches, members_of
from faceparity.fairness.measures.breakdowns import errors_by_column, matches_between, overall_errors
from faceparity.fairness.measures.confounding import confounding, intersections
from faceparity.fairness.measures.differentials import differentials
from faceparity.fairness.measures.identification import (
    group_scores,
    overall_scores,
    parity_differences,
)
from faceparity.fairness.measures.operating import common_threshold
from faceparity.fairness.measures.verification import describe_groups, overall_rates
from faceparity.fairness.obstacles import fault_of
from faceparity.fairness.verdicts import Rule, judge
from faceparity.results.audits import (
    Confounding,
    IdentificationAudit,
    IdentifiedAttribute,
    Intersection,
    RecallByGroup,
    SeedGaps,
    Subjects,
    VerificationAudit,
    VerificationRates,
    VerifiedAttribute,
)
from faceparity.results.verdicts import Judgement
from faceparity.terms import UNKNOWN

J = TypeVar("J", bound=Judgement)


def audit_identification(
    slices: Sequence[Evidence], whole: Evidence, groups: pd.DataFrame, rule: Rule
) -> IdentificationAudit:
    """`whole` is all slices together.

    `groups` has a row for each subject, in the order of their numbers, and a categorical column for each attribute.
    """
    rates = [overall_rates(evidence.matches) if evidence.matches else None for evidence in slices]
    judged = judge(slices, rates, groups, rule)
    crossed, confounded = intersections(groups), confounding(groups, rule.seed)
    # Intersections are exploratory: a second family, on recall alone.
    recalls = [Evidence(misses=evidence.misses, slice=evidence.slice) for evidence in slices]
    observed = pd.DataFrame({name: cells.cat.remove_unused_categories() for name, cells in crossed.items()})
    explored = judge(recalls, [None] * len(slices), observed, replace(rule, adjust=[]))

    audits = []
    for evidence, overall, judgements, cells in zip(slices, rates, judged, explored, strict=True):
        scores = evidence.scores
        verification = _verification(evidence, overall, judgements, groups, confounded, rule) if overall else None
        audit = IdentificationAudit(
            tolerance=rule.tolerance,
            fault=fault_of(evidence, overall),
            slice=evidence.slice,
            identification=evidence.search,
            errors=overall_errors(evidence.counts),
            errors_by_column=errors_by_column(evidence.counts, groups, rule.values) if rule.explains else [],
            overall=overall_scores(evidence.seeds, scores),
            attributes={name: _attribute(judgements[name], evidence, groups[name]) for name in groups},
            intersections={name: _intersection(cells[name], scores, crossed[name]) for name in crossed},
            confounding=confounded,
            subjects=_subjects(evidence, groups),
            verification=verification,
        )
        audits.append(audit)
    if len(audits) == 1:
        return audits[0]
    verified = [audit.verification for audit in audits if audit.verification]
    return IdentificationAudit(
        tolerance=rule.tolerance,
        fault=_first_fault(audits),
        slices=audits,
        identification=whole.search,
        errors=overall_errors(whole.counts),
        overall=overall_scores(whole.seeds, whole.scores),
        attributes=_deciding([audit.attributes for audit in audits]),
        intersections=_deciding([audit.intersections for audit in audits]),
        confounding=confounded,
        subjects=_subjects(whole, groups),
        verification=_together(verified, slices, whole, groups, rule) if verified else None,
    )


def audit_verification(
    slices: Sequence[Evidence], whole: Evidence | None, groups: pd.DataFrame, rule: Rule
) -> VerificationAudit:
    """`whole` is all slices together. Where they share no threshold, it is None, and the worst stands for it."""
    rates = [overall_rates(_matches(evidence)) for evidence in slices]
    judged, confounded = judge(slices, rates, groups, rule), confounding(groups, rule.seed)
    audits = []
    for evidence, overall, judgements in zip(slices, rates, judged, strict=True):
        audit = _verification(evidence, overall, judgements, groups, confounded, rule)
        breakdown = errors_by_column(evidence.counts, groups, rule.values)
        audits.append(audit.model_copy(update={"errors_by_column": breakdown}))
    if len(audits) == 1:
        return audits[0]
    if whole is None:
        ranks = [sorted(found.leading[1].rank for found in audit.attributes.values()) for audit in audits]
        worst = audits[ranks.index(min(ranks))]
        return worst.model_copy(update=_of_all_slices(audits) | {"slices": audits})
    return _together(audits, slices, whole, groups, rule).model_copy(update={"slices": audits})


def _of_all_slices(audits: Sequence[VerificationAudit]) -> dict[str, object]:
    attributes = _deciding([audit.attributes for audit in audits])
    return {"fault": _first_fault(audits), "attributes": attributes, "errors_by_column": []}


def _together(
    audits: Sequence[VerificationAudit], slices: Sequence[Evidence], whole: Evidence, groups: pd.DataFrame, rule: Rule
) -> VerificationAudit:
    """Slices that share `whole`'s threshold."""
    matches, parts = _matches(whole), [evidence.matches for evidence in slices if evidence.matches]
    pooled = {
        "slice": {},
        "threshold": matches.threshold.value,
        "target_fmr": matches.threshold.target_fmr,
        "identification": whole.search,
        "errors": overall_errors(whole.counts),
        "overall": overall_rates(matches),
        "common_threshold": common_threshold(matches, parts, groups, rule.target_fmr) if rule.explains else None,
    }
    return audits[0].model_copy(update=_of_all_slices(audits) | pooled)


def _matches(evidence: Evidence) -> Matches:
    assert evidence.matches is not None, "verification needs pairs"
    return evidence.matches


def _deciding(slices: Sequence[Mapping[str, J]]) -> dict[str, J]:
    """For each attribute, the slice that decides its verdict: the worst, and of those the most significant."""
    return {
        name: min((found[name] for found in slices), key=lambda judged: judged.leading[1].rank) for name in slices[0]
    }


def _first_fault(audits: Sequence[IdentificationAudit | VerificationAudit]) -> str | None:
    for audit in audits:
        if audit.fault:
            return f"{audit.fault} where {' and '.join(f'{name} is {value}' for name, value in audit.slice.items())}"
    return None


def _recall_by_group(judgement: Judgement, scores: pd.DataFrame, attribute: pd.Series) -> RecallByGroup:
    finding, ratio = judgement.errors["recall"], None
    if finding.worst_group is not None and finding.best_group is not None:
        worst, best = (1 - finding.groups[label].mean for label in (finding.worst_group, finding.best_group))
        ratio = worst / best if best else None
    return RecallByGroup(
        **dict(judgement),
        p_value=finding.p_value,
        recall_gap=finding.gap,
        recall_ratio=ratio,
        gap_upper_bound=finding.upper_bound,
        worst_group=finding.worst_group,
        best_group=finding.best_group,
        untested_groups=finding.untested_groups,
        groups=group_scores(scores, attribute),
    )


def _attribute(judgement: Judgement, evidence: Evidence, attribute: pd.Series) -> IdentifiedAttribute:
    recall = _recall_by_group(judgement, evidence.scores, attribute)
    codes = attribute.cat.codes.to_numpy()
    dpd, eod = np.mean([parity_differences(outcomes, codes) for outcomes in evidence.seeds], axis=0)
    luck = _training_luck(recall, evidence.seed_scores, attribute)
    return IdentifiedAttribute(**dict(recall), dpd=dpd, eod=eod, seeds=luck)


def _intersection(judgement: Judgement, scores: pd.DataFrame, cells: pd.Series) -> Intersection:
    recall = _recall_by_group(judgement, scores, cells)
    empty = [label for label in cells.cat.categories if label not in recall.groups]
    return Intersection(**dict(recall), empty_groups=empty)


def _training_luck(recall: RecallByGroup, seeds: Sequence[pd.DataFrame], attribute: pd.Series) -> SeedGaps | None:
    """The gap between the same two groups in each seed. Its spread is what retraining alone changes."""
    if len(seeds) < 2 or recall.best_group is None or recall.worst_group is None:
        return None
    members = members_of(attribute)
    best, worst = members[recall.best_group], members[recall.worst_group]
    recalls = [scores["recall"] for scores in seeds]
    gaps = [found.reindex(best).mean() - found.reindex(worst).mean() for found in recalls]
    return SeedGaps(gaps=gaps, gap_sd=np.std(gaps, ddof=1))


def _subjects(evidence: Evidence, groups: pd.DataFrame) -> Subjects:
    scores = evidence.scores
    labels = groups.iloc[scores.index].astype(object).fillna(UNKNOWN)
    return Subjects(
        id=[str(name) for name in labels.index],
        images=scores["images"].round().astype(int).tolist(),
        recall=scores["recall"].tolist(),
        recall_by_seed=[seed["recall"].reindex(scores.index).tolist() for seed in evidence.seed_scores],
        labels=labels.to_dict("list"),
    )


def _verification(
    evidence: Evidence,
    overall: VerificationRates,
    judgements: dict[str, Judgement],
    groups: pd.DataFrame,
    confounded: list[Confounding],
    rule: Rule,
) -> VerificationAudit:
    matches, attributes = _matches(evidence), {}
    explains = rule.explains and matches.decided
    for name, judgement in judgements.items():
        described = describe_groups(matches, groups[name])
        rows = {label: found.rates for label, found in described.items()}
        scores = {label: found.scores for label, found in described.items() if found.scores and rule.explains}
        summary = differentials({label: row for label, row in rows.items() if label != UNKNOWN})
        between = matches_between(matches.impostors, groups[name]) if explains else None
        attributes[name] = VerifiedAttribute(
            **dict(judgement), **dict(summary), groups=rows, scores=scores, between=between
        )
    return VerificationAudit(
        tolerance=rule.tolerance,
        fault=fault_of(evidence, overall),
        slice=evidence.slice,
        threshold=matches.threshold.value,
        distances=matches.threshold.distances,
        target_fmr=matches.threshold.target_fmr,
        overall=overall,
        attributes=attributes,
        confounding=confounded,
        identification=evidence.search,
        errors=overall_errors(evidence.counts),
        common_threshold=common_threshold(matches, [matches], groups, rule.target_fmr) if explains else None,
    )
