"""Compare two results on the same subjects: does a mask, a spectrum or a mitigation change a gap?"""

from itertools import combinations

import numpy as np
import pandas as pd

from faceparity.fairness.intervals import ALPHA, PRIOR_MASS, welch_interval
from faceparity.fairness.significance import holm, welch_p
from faceparity.fairness.verdicts import members_of, testable
from faceparity.files import Json


def compare(before: pd.DataFrame, after: pd.DataFrame, groups: pd.DataFrame, seed: int = 0) -> Json | None:
    """Pair two tables of recall, each with a row a subject and a column a seed. None if they share too few subjects."""
    shared = before.index.intersection(after.index)
    if len(shared) < 2:
        return None
    first, second = before.loc[shared].to_numpy(), after.loc[shared].to_numpy()
    attributes = {name: _compare_groups(first, second, members_of(groups.loc[shared, name]), seed) for name in groups}
    found = {name: result for name, result in attributes.items() if result}
    for name, p_value in holm({name: result["p_value"] for name, result in found.items()}).items():
        found[name]["p_value"] = p_value
    everyone = np.arange(len(shared))
    return {"subjects": len(shared), "recall": _change(first, second, [(1, everyone)], ALPHA), "attributes": found}


def _compare_groups(first: np.ndarray, second: np.ndarray, members: dict[str, np.ndarray], seed: int) -> Json | None:
    tested = testable(members)
    if len(tested) < 2:
        return None
    recalls = {label: np.array([first[members[label]].mean(), second[members[label]].mean()]) for label in tested}
    # The groups furthest apart in either result. Intervals hold for all pairs at once, so choosing one is safe.
    pairs = list(combinations(tested, 2))
    pair = max(pairs, key=lambda pair: np.abs(recalls[pair[0]] - recalls[pair[1]]).max())
    behind, ahead = sorted(pair, key=lambda label: tuple(recalls[label]))
    changes = second.mean(axis=1) - first.mean(axis=1)
    return {
        "ahead": ahead,
        "behind": behind,
        "gap": _change(first, second, [(1, members[ahead]), (-1, members[behind])], ALPHA / len(pairs)),
        "worst_group_recall": _change(first, second, [(1, members[behind])], ALPHA / len(tested)),
        "p_value": welch_p([changes[members[label]] for label in tested], seed),
    }


def _change(first: np.ndarray, second: np.ndarray, terms: list[tuple[int, np.ndarray]], alpha: float) -> Json:
    """The change in a signed sum of group means. Its interval counts the spread over subjects and over seeds."""
    before, after = (sum(sign * table[own].mean(axis=0) for sign, own in terms) for table in (first, second))
    changes = second.mean(axis=1) - first.mean(axis=1)
    # As for a rate, subjects who all stay the same are no proof that nobody would change.
    variances = [((changes[own].var(ddof=1) + PRIOR_MASS / len(own)) / len(own), len(own) - 1) for _, own in terms]
    paired = first.shape == second.shape
    for by_seed in map(np.asarray, [after - before] if paired else [before, after]):
        if len(by_seed) > 1:
            variances.append((by_seed.var(ddof=1) / len(by_seed), len(by_seed) - 1))
    change = float(np.mean(after) - np.mean(before))
    interval = welch_interval(change, variances, alpha)
    return {"before": np.mean(before), "after": np.mean(after), "change": change, "interval": interval}
