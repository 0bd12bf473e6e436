"""Attributes that go together, and the groups that two attributes make."""

from itertools import combinations

import pandas as pd

from faceparity.fairness.rates import ALPHA
from faceparity.fairness.significance import association
from faceparity.results.audits import Confounding

MIN_CONFOUNDING = 0.2
MAX_INTERSECTION_CELLS = 200


def confounding(groups: pd.DataFrame, seed: int) -> list[Confounding]:
    """Pairs of attributes that go together among these subjects, so that a gap in one may belong to the other."""
    found = []
    for first, second in combinations(groups, 2):
        both = groups[[first, second]].dropna()
        if len(both):
            strength, p_value = association(both[first].cat.codes.to_numpy(), both[second].cat.codes.to_numpy(), seed)
            if p_value <= ALPHA and strength >= MIN_CONFOUNDING:
                found.append(Confounding(attributes=(first, second), cramers_v=strength, p_value=p_value))
    return found


def intersections(groups: pd.DataFrame) -> pd.DataFrame:
    """A categorical column for each pair of attributes, with every combination of their groups as a category."""
    crossed = {}
    for first, second in combinations(groups, 2):
        left, right = groups[first].cat, groups[second].cat
        names = [f"{a} × {b}" for a in left.categories for b in right.categories]
        if 0 < len(names) <= MAX_INTERSECTION_CELLS:
            codes = left.codes.astype(int) * len(right.categories) + right.codes
            labelled = (left.codes >= 0) & (right.codes >= 0)
            crossed[f"{first} × {second}"] = pd.Categorical.from_codes(codes.where(labelled, -1), names)
    return pd.DataFrame(crossed, index=groups.index)
