"""The verdict rule: one verdict for each attribute, over every kind of error, under one correction."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from faceparity.fairness.adjustment import adjust
from faceparity.fairness.contrasts import Contrast, contrast_couples, contrast_people
from faceparity.fairness.evidence import Counts, Evidence, FalseMatches
from faceparity.fairness.measures.concentration import concentration
from faceparity.fairness.obstacles import attribute_obstacles, kind_obstacles, slice_obstacles
from faceparity.fairness.rates import ALPHA
from faceparity.fairness.recruiting import subjects_to_add
from faceparity.fairness.significance import holm
from faceparity.results.audits import VerificationRates
from faceparity.results.verdicts import (
    DISPARITY,
    INCONCLUSIVE,
    WITHIN_TOLERANCE,
    Adjustment,
    Finding,
    Judgement,
    Kind,
    Verdict,
    worst_verdict,
)
from faceparity.terms import TARGET_FMR, TOLERANCE


@dataclass(frozen=True)
class Rule:
    tolerance: float = TOLERANCE
    seed: int = 0
    adjust: list[str] = field(default_factory=list)  # attributes and image columns
    values: dict[str, list[str]] = field(default_factory=dict)  # the names of each image column's values
    target_fmr: float = TARGET_FMR  # for every group to meet
    explains: bool = True  # whether the result also says where its errors lie


@dataclass(frozen=True)
class _Case:
    """One attribute in one slice."""

    evidence: Evidence
    attribute: str
    contrasts: dict[Kind, Contrast]
    obstacles: list[str]


def judge(
    slices: Sequence[Evidence], overall: Sequence[VerificationRates | None], groups: pd.DataFrame, rule: Rule
) -> list[dict[str, Judgement]]:
    """Each slice's verdict on each attribute. `overall` has each slice's verification rates, if it has pairs."""
    cases = {}
    for place, evidence in enumerate(slices):
        shared = list(slice_obstacles(evidence, overall[place]))
        for name, attribute in groups.items():
            contrasts = {kind: _contrast(kind, counts, attribute, rule) for kind, counts in evidence.counts.items()}
            cases[place, name] = _Case(evidence, name, contrasts, shared)

    family = {
        (key, kind): contrast.p_value
        for key, case in cases.items()
        for kind, contrast in case.contrasts.items()
        if contrast.can_reject and contrast.p_value is not None
    }
    corrected = holm(family)
    judgements: list[dict[str, Judgement]] = [{} for _ in slices]
    for (place, name), case in cases.items():
        p_values = {kind: corrected.get(((place, name), kind), found.p_value) for kind, found in case.contrasts.items()}
        judgements[place][name] = _judgement(case, p_values, groups, rule, len(family))
    return judgements


def _contrast(kind: Kind, counts: Counts, attribute: pd.Series, rule: Rule) -> Contrast:
    if isinstance(counts, FalseMatches):
        return contrast_couples(counts, attribute)
    return contrast_people(kind, counts, attribute, rule.seed)


def _judgement(
    case: _Case, p_values: dict[Kind, float | None], groups: pd.DataFrame, rule: Rule, tests: int
) -> Judgement:
    blocking = [
        *case.obstacles,
        *attribute_obstacles(case.contrasts, case.evidence, groups[case.attribute], rule.tolerance),
    ]
    findings, reasons = {}, list(blocking)
    for kind, counts in case.evidence.counts.items():
        contrast, p_value = case.contrasts[kind], p_values[kind]
        adjustments = adjust(contrast, counts, case.attribute, groups, rule.adjust)
        if p_value is not None and p_value <= ALPHA and not _is_harmless(contrast, rule.tolerance):
            verdict = DISPARITY
        else:
            doubts = list(kind_obstacles(contrast, adjustments, rule.tolerance))
            verdict = INCONCLUSIVE if blocking or doubts or p_value is None else WITHIN_TOLERANCE
            reasons += doubts
        findings[kind] = _finding(contrast, counts, verdict, p_value, adjustments, groups.index)

    verdict = worst_verdict(finding.verdict for finding in findings.values())
    to_add = {}
    if verdict == INCONCLUSIVE and not case.obstacles:  # More people do not mend a recognizer or a threshold.
        to_add = subjects_to_add(list(case.contrasts.values()), rule.tolerance, tests)
    return Judgement(
        verdict=verdict,
        **{f"{kind}_verdict": finding.verdict for kind, finding in findings.items()},
        reasons=reasons,
        more_subjects_needed=sum(to_add.values()) or None,
        subjects_to_add=to_add,
        slice=case.evidence.slice,
        errors=findings,
    )


def _is_harmless(contrast: Contrast, tolerance: float) -> bool:
    return contrast.mean_bound < contrast.limit(tolerance) and contrast.is_within_ratio


def _finding(
    contrast: Contrast,
    counts: Counts,
    verdict: Verdict,
    p_value: float | None,
    adjustments: list[Adjustment],
    subjects: pd.Index,
) -> Finding:
    worst = best = gap = ratio = None
    if contrast.extremes and contrast.reference is not None:
        worst, best = contrast.extremes
        high, low, base = (contrast.tested[label].mean.value for label in (worst, best, contrast.reference))
        gap, ratio = high - low, high / base if base else None
    return Finding(
        verdict=verdict,
        p_value=p_value,
        p_value_uncorrected=contrast.p_value,
        worst_group=worst,
        best_group=best,
        reference_group=contrast.reference,
        gap=gap,
        ratio=ratio,
        upper_bound=contrast.mean_bound,
        pooled_upper_bound=contrast.pooled_bound,
        untested_groups=contrast.untested,
        adjustments=adjustments,
        groups={label: group.result(subjects) for label, group in contrast.groups.items()},
        concentration=concentration(contrast, counts, subjects),
    )
