"""What stands between a recognizer and a pass, other than a disparity. Each obstacle is a sentence."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from faceparity.errors import listing
from faceparity.fairness.contrasts import RATIO_TOLERANCE, Contrast, contrast_couples
from faceparity.fairness.evidence import Evidence
from faceparity.fairness.rates import ALPHA
from faceparity.results.audits import VerificationRates
from faceparity.results.verdicts import ERROR_NAMES, NOT_TESTED, Adjustment, Kind
from faceparity.terms import MIN_SUBJECTS, UNKNOWN

MIN_RECALL = 0.5
MAX_MEAN_ERROR = 0.25
MIN_LABELLED = 0.95
TRIALS: dict[Kind, str] = {
    "recall": "test images",
    "fnmr": "genuine pairs",
    "fmr": "impostor pairs within the group",
    "acquisition": "attempts to acquire a face",
    "refusal": "test images",
    "stranger": "images tried as a stranger's",
}


def fault_of(evidence: Evidence, verification: VerificationRates | None) -> str | None:
    """Why the recognizer does not work. One that fails everybody alike has no gap, and earns no pass by that."""
    if (misses := evidence.misses) is not None:
        tried = misses.trials > 0
        recall = 1 - max(
            misses.errors.sum() / misses.trials.sum(), np.mean(misses.errors[tried] / misses.trials[tried])
        )
        if recall < MIN_RECALL:
            return f"its recall is {recall:.1%}"
    if verification is not None:
        if verification.eer is not None and verification.eer > MAX_MEAN_ERROR:
            return f"its equal error rate is {verification.eer:.1%}"
        fmr, fnmr = verification.fmr, verification.fnmr
        if verification.eer is None and fmr is not None and fnmr is not None and (fmr + fnmr) / 2 > MAX_MEAN_ERROR:
            return f"it accepts {fmr:.1%} of impostor pairs and refuses {fnmr:.1%} of genuine ones"
    if (lost := evidence.acquisition) is not None and lost.errors.sum() > (1 - MIN_RECALL) * lost.trials.sum():
        return f"it fails to acquire a face in {lost.errors.sum() / lost.trials.sum():.1%} of attempts"
    return None


def slice_obstacles(evidence: Evidence, verification: VerificationRates | None) -> Iterator[str]:
    """Those that hold for every attribute."""
    if fault := fault_of(evidence, verification):
        yield f"The recognizer does not work: {fault}."
    elif evidence.matches is not None and verification is not None:
        fmr, fnmr = verification.fmr or 0, verification.fnmr or 0
        if not evidence.matches.decided:
            yield f"{verification.impostor_pairs:,} impostor pairs are too few to set a threshold."
        elif (fmr + fnmr) / 2 > MAX_MEAN_ERROR:
            yield f"The threshold accepts {fmr:.1%} of impostor pairs and refuses {fnmr:.1%} of genuine ones."
    served = {
        "refuses {:.1%} of enrolled people's": evidence.refusals,
        "names {:.1%} of strangers'": evidence.strangers_named,
    }
    for words, counts in served.items():
        if counts is not None and counts.errors.sum() > MAX_MEAN_ERROR * counts.trials.sum():
            yield f"The served model {words.format(counts.errors.sum() / counts.trials.sum())} images."


def attribute_obstacles(
    contrasts: Mapping[Kind, Contrast], evidence: Evidence, attribute: pd.Series, tolerance: float
) -> Iterator[str]:
    """People and groups that the tests did not reach."""
    everyone = [group.members for contrast in contrasts.values() for group in contrast.groups.values()]
    present = attribute.iloc[np.unique(np.concatenate([np.empty(0, dtype=int), *everyone]))]
    if present.isna().mean() > 1 - MIN_LABELLED + 1e-9:
        unlabelled = f"{present.isna().sum():,} of {len(present):,} subjects"
        yield f"{unlabelled} have no label for {attribute.name}, and a pass needs {MIN_LABELLED:.0%} to have one."
    if len(attribute.cat.categories) == 1:
        yield f"There is no group to compare {attribute.cat.categories[0]} with."

    untested: dict[str, list[str]] = {}
    for label in attribute.cat.categories:
        if why := _why_untested(label, contrasts):
            untested.setdefault(why, []).append(label)
    for why, labels in untested.items():
        yield f"{NOT_TESTED}, {why}: {listing(labels)}."

    if evidence.unscored_impostors is not None:
        groups = contrast_couples(evidence.unscored_impostors, attribute).groups
        shares = {label: group.pooled.value for label, group in groups.items() if label != UNKNOWN}
        if shares and np.ptp(list(shares.values())) > tolerance:
            most = max(shares, key=shares.__getitem__)
            yield f"{shares[most]:.1%} of the impostor pairs of {most} have no score, more than in other groups."


def _why_untested(label: str, contrasts: Mapping[Kind, Contrast]) -> str | None:
    lacking = [kind for kind, contrast in contrasts.items() if label in contrast.untested]
    if not lacking:
        return None
    groups = {kind: contrast.groups[label] for kind, contrast in contrasts.items() if label in contrast.groups}
    if not groups:
        return "as labelled but absent from the data"
    if "acquisition" in groups and groups["acquisition"].pooled.value == 1:
        return "as no face was acquired"
    if lacking[0] not in groups and any(len(group.members) > 1 or lacking[0] != "fmr" for group in groups.values()):
        return f"for lack of {TRIALS[lacking[0]]}"
    return f"with fewer than {MIN_SUBJECTS} subjects who have {TRIALS[lacking[0]]}"


def kind_obstacles(contrast: Contrast, adjustments: list[Adjustment], tolerance: float) -> Iterator[str]:
    """Why one kind of error is not shown to be harmless."""
    errors, limit = ERROR_NAMES[contrast.kind], contrast.limit(tolerance)
    if contrast.p_value is None:
        return
    if contrast.mean_bound >= limit:
        yield f"{errors.capitalize()} {_could_differ(contrast, contrast.mean_bound)}."
    elif contrast.pooled_bound >= limit:
        yield f"Pooled over trials, {errors} {_could_differ(contrast, contrast.pooled_bound)}."
    elif contrast.p_value <= ALPHA and not contrast.is_within_ratio:
        yield f"{errors.capitalize()} differ more than {RATIO_TOLERANCE:g}-fold, which only the correction leaves open."
    for adjustment in adjustments if contrast.kind != "fmr" and contrast.mean_bound < limit else ():
        low, high = adjustment.adjusted_interval or (0, 0)
        if low > tolerance or high < -tolerance:
            yield f"Within each {adjustment.by}, {errors} differ by more than the tolerance."


def _could_differ(contrast: Contrast, bound: float) -> str:
    if contrast.kind != "fmr":
        return f"could differ by {100 * bound:.1f} points"
    return f"could differ {bound:,.1f}-fold" if bound < 1000 else "are too few to bound their ratio"
