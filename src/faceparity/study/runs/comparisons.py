"""Decide which runs answer a question together: those that differ in one thing only."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import pandas as pd

from faceparity.fairness.comparison import compare
from faceparity.fairness.rivals import Tried, compare_recognizers
from faceparity.results.comparisons import RecognizerComparison
from faceparity.results.studies import Question, RunComparison, RunResult


def compare_runs(results: Sequence[RunResult], groups: pd.DataFrame, seed: int) -> list[RunComparison]:
    comparisons = []
    for before, after in permutations(results, 2):
        kind = _question(before, after)
        if kind and (found := compare(before.subjects, after.subjects, groups, seed)):
            accuracy = before.overall.accuracy, after.overall.accuracy
            comparisons.append(
                RunComparison(**dict(found), kind=kind, before=before.run, after=after.run, accuracy=accuracy)
            )
    return comparisons


def compare_recipes(results: Sequence[RunResult], tried: Mapping[str, Tried]) -> list[RecognizerComparison]:
    """Each recipe against the first, within a condition. The paper's split is easier, so it is kept apart."""
    alike: dict[tuple[str, bool], list[str]] = {}
    for result in sorted(results, key=lambda result: result.is_optimistic):
        alike.setdefault((result.condition, result.is_optimistic), []).append(result.run)
    return [
        compare_recognizers((first, other), tried[first], tried[other])
        for first, *others in alike.values()
        for other in others
    ]


def _question(before: RunResult, after: RunResult) -> Question | None:
    first, second = (run.params | {"modality": run.modality, "mask": run.mask} for run in (before, after))
    differing = {key for key in first | second if first.get(key) != second.get(key)} - {"seeds"}
    same_recipe = before.recipe == after.recipe
    if same_recipe and differing == {"mask"} and second["mask"] == "masked":
        return "mask"
    if same_recipe and differing == {"modality"} and second["modality"] == "thermal":
        return "spectrum"
    if differing == {"split"} and second["split"] == "trial":
        return "split"
    if differing - {"balance_by"} == {"balance"} and first["balance"] == "none":
        return "mitigation"
    return None
