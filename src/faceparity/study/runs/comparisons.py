"""Decide which runs answer a question together: those that differ in one thing only."""

from itertools import permutations

import pandas as pd

from faceparity.fairness.comparison import compare
from faceparity.files import Json


def compare_runs(
    results: dict[str, Json], recalls: dict[str, pd.DataFrame], groups: pd.DataFrame, seed: int
) -> list[Json]:
    comparisons = []
    for before, after in permutations(results, 2):
        kind = _question(results[before], results[after])
        if kind and (comparison := compare(recalls[before], recalls[after], groups, seed)):
            accuracy = [results[run]["overall"]["accuracy"] for run in (before, after)]
            comparisons.append({"kind": kind, "before": before, "after": after, "accuracy": accuracy, **comparison})
    return comparisons


def compare_transfer(recalls: pd.DataFrame, own: str, other: str, groups: pd.DataFrame, seed: int) -> Json:
    """How one model's recall and gaps change on another condition's test images."""
    return {} if other == own else {"change": compare(recalls.loc[own], recalls.loc[other], groups, seed)}


def _question(before: Json, after: Json) -> str | None:
    first, second = (run["params"] | {"modality": run["modality"], "mask": run["mask"]} for run in (before, after))
    differing = {key for key in first | second if first.get(key) != second.get(key)} - {"seeds"}
    same_recipe = before["recipe"] == after["recipe"]
    if same_recipe and differing == {"mask"} and second["mask"] == "masked":
        return "mask"
    if same_recipe and differing == {"modality"} and second["modality"] == "thermal":
        return "spectrum"
    if differing == {"split"} and second["split"] == "trial":
        return "split"
    if differing - {"balance_by"} == {"balance"} and first["balance"] == "none":
        return "mitigation"
    return None
