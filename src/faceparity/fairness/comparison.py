"""Compare two results on the same subjects: does a mask, a spectrum or a mitigation change a gap?"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from faceparity.fairness.evidence import members_of
from faceparity.fairness.rates import ALPHA, PRIOR_MASS, welch_interval
from faceparity.fairness.significance import equal_means_p, holm
from faceparity.results.audits import Subjects
from faceparity.results.studies import Change, Comparison, GapChange
from faceparity.terms import MIN_SUBJECTS

Terms = list[tuple[int, np.ndarray]]  # a signed sum of the means of these people


@dataclass(frozen=True)
class _Paired:
    before: np.ndarray  # recall, [subjects, seeds]
    after: np.ndarray
    images: np.ndarray  # [subjects]

    @property
    def changes(self) -> np.ndarray:
        return self.after.mean(axis=1) - self.before.mean(axis=1)


def compare(before: Subjects, after: Subjects, groups: pd.DataFrame, seed: int = 0) -> Comparison | None:
    """None if the two share too few subjects."""
    shared = pd.Index(before.id).intersection(pd.Index(after.id))
    if len(shared) < 2:
        return None
    first, second = (pd.Index(side.id).get_indexer(shared) for side in (before, after))
    paired = _Paired(
        np.array(before.recall_by_seed).T[first],
        np.array(after.recall_by_seed).T[second],
        np.minimum(np.array(before.images)[first], np.array(after.images)[second]),
    )
    gaps = {}
    for name, attribute in groups.loc[shared].items():
        tested = {label: members for label, members in members_of(attribute).items() if len(members) >= MIN_SUBJECTS}
        if len(tested) > 1:
            gaps[name] = _compare_groups(paired, tested, seed)
    corrected = holm({name: gap.p_value for name, gap in gaps.items()})
    return Comparison(
        subjects=len(shared),
        recall=_change(paired, [(1, np.arange(len(shared)))], ALPHA),
        attributes={name: gap.model_copy(update={"p_value": corrected[name]}) for name, gap in gaps.items()},
    )


def _compare_groups(paired: _Paired, members: dict[str, np.ndarray], seed: int) -> GapChange:
    recalls = {label: np.array([paired.before[own].mean(), paired.after[own].mean()]) for label, own in members.items()}
    # The groups furthest apart in either result. Intervals hold for all pairs at once, so choosing one is safe.
    pairs = list(combinations(members, 2))
    pair = max(pairs, key=lambda pair: np.abs(recalls[pair[0]] - recalls[pair[1]]).max())
    behind, ahead = sorted(pair, key=lambda label: tuple(recalls[label]))
    changes = [paired.changes[own] for own in members.values()]
    return GapChange(
        ahead=ahead,
        behind=behind,
        gap=_change(paired, [(1, members[ahead]), (-1, members[behind])], ALPHA / len(pairs)),
        worst_group_recall=_change(paired, [(1, members[behind])], ALPHA / len(members)),
        p_value=equal_means_p(changes, [paired.images[own] for own in members.values()], seed),
    )


def _change(paired: _Paired, terms: Terms, alpha: float) -> Change:
    """The change in a signed sum of group means. Its interval counts the spread over subjects and over seeds."""

    def by_seed(recalls: np.ndarray) -> np.ndarray:
        return np.sum([sign * recalls[own].mean(axis=0) for sign, own in terms], axis=0)

    before, after = by_seed(paired.before), by_seed(paired.after)
    variances, usual = [], abs(paired.changes.mean())
    for _, own in terms:
        # As for a rate, subjects who all stay the same are no proof that nobody would change.
        sampling_noise = np.mean(usual * (1 - usual) / paired.images[own])
        spread = max(paired.changes[own].var(ddof=1), sampling_noise) + PRIOR_MASS / len(own)
        variances.append((spread / len(own), len(own) - 1))
    for seeds in [after - before] if len(before) == len(after) else [before, after]:
        if len(seeds) > 1:
            variances.append((seeds.var(ddof=1) / len(seeds), len(seeds) - 1))
    change = float(after.mean() - before.mean())
    return Change(
        before=before.mean(), after=after.mean(), change=change, interval=welch_interval(change, variances, alpha)
    )
