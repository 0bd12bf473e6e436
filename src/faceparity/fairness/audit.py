"""The audit of an identification model: group tables, verdicts, intersections and confounding."""

from itertools import combinations

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame

from faceparity.fairness.identification import Outcomes, parity_differences, subject_scores
from faceparity.fairness.intervals import ALPHA, mean_rate
from faceparity.fairness.significance import association
from faceparity.fairness.verdicts import judge, members_of, testable
from faceparity.files import Json
from faceparity.terms import TOLERANCE, UNKNOWN

SCORES = ("precision", "recall", "f1", "mistaken_rate")
MIN_CONFOUNDING = 0.2
MAX_INTERSECTION_CELLS = 200


def audit(seeds: list[Outcomes], groups: pd.DataFrame, tolerance: float = TOLERANCE, seed: int = 0) -> Json:
    """Audit one model's outcomes for each of its training seeds.

    `groups` has a row for each subject, in the order of their numbers, and a categorical column for each attribute.
    """
    per_seed = [subject_scores(outcomes) for outcomes in seeds]
    scores = (sum(per_seed[1:], per_seed[0]) / len(seeds)).set_axis(groups.index)
    recalls, images = scores["recall"].to_numpy(), scores["images"].to_numpy()
    accuracies = [float(np.mean(outcomes.truth == outcomes.predicted)) for outcomes in seeds]

    attributes = judge(recalls, images, dict(groups.items()), tolerance, seed)
    for name, result in attributes.items():
        codes = groups[name].cat.codes.to_numpy()
        result["dpd"], result["eod"] = np.mean([parity_differences(outcomes, codes) for outcomes in seeds], axis=0)
        result["groups"] = group_table(scores, groups[name])
        if len(seeds) > 1:
            result["seeds"] = _training_luck(per_seed, groups[name], result)

    crossed = _intersections(groups)
    intersections = judge(recalls, images, crossed, tolerance, seed)
    for name, result in intersections.items():
        result["groups"] = group_table(scores, crossed[name])
        result["empty_groups"] = [label for label in crossed[name].cat.categories if label not in result["groups"]]

    labels = groups.astype(object).fillna(UNKNOWN)
    return {
        "overall": {
            "accuracy": np.mean(accuracies),
            **scores[["precision", "recall", "f1"]].mean(),
            "recall_interval": mean_rate(recalls, images.sum()).interval(),
            "subjects": len(scores),
            "images": round(images.sum()),
            "accuracy_by_seed": accuracies,
        },
        "tolerance": tolerance,
        "attributes": attributes,
        "intersections": intersections,
        "confounding": confounding(groups, seed),
        "subjects": {
            "id": scores.index.to_numpy(),
            "images": images.round().astype(int),
            "recall": recalls,
            "recall_by_seed": [table["recall"].to_numpy() for table in per_seed],
            "labels": {name: labels[name].to_numpy() for name in groups},
        },
    }


def group_table(scores: pd.DataFrame, groups: pd.Series) -> dict[str, Json]:
    """Each group's unweighted means over its subjects, with the subjects without a label last."""
    labels, codes = [*groups.cat.categories, UNKNOWN], groups.cat.codes.to_numpy().astype(int)
    columns = {name: scores[name].to_numpy() for name in scores}

    def summarise(positions: np.ndarray, _: np.ndarray) -> Json:
        images = columns["images"][positions].sum()
        return {
            "subjects": len(positions),
            "images": round(images),
            "prior": len(positions) / len(scores),
            **{name: columns[name][positions].mean() for name in SCORES},
            "recall_interval": mean_rate(columns["recall"][positions], images).interval(),
        }

    positions = np.arange(len(scores))
    frame = MetricFrame(metrics=summarise, y_true=positions, y_pred=positions, sensitive_features=codes % len(labels))
    return {labels[code]: row for code, row in frame.by_group.items()}


def _intersections(groups: pd.DataFrame) -> dict[str, pd.Series]:
    crossed = {}
    for first, second in combinations(groups, 2):
        left, right = groups[first].cat, groups[second].cat
        names = [f"{a} × {b}" for a in left.categories for b in right.categories]
        if 0 < len(names) <= MAX_INTERSECTION_CELLS:
            codes = left.codes.astype(int) * len(right.categories) + right.codes
            cells = pd.Categorical.from_codes(codes.where((left.codes >= 0) & (right.codes >= 0), -1), names)
            crossed[f"{first} × {second}"] = pd.Series(cells, index=groups.index)
    return crossed


def confounding(groups: pd.DataFrame, seed: int) -> list[Json]:
    """Pairs of attributes that go together among these subjects, so that a gap in one may belong to the other."""
    found = []
    for first, second in combinations(groups, 2):
        both = groups[[first, second]].dropna()
        if len(both):
            strength, p_value = association(both[first].cat.codes.to_numpy(), both[second].cat.codes.to_numpy(), seed)
            if p_value <= ALPHA and strength >= MIN_CONFOUNDING:
                found.append({"attributes": [first, second], "cramers_v": strength, "p_value": p_value})
    return found


def _training_luck(per_seed: list[pd.DataFrame], groups: pd.Series, result: Json) -> Json | None:
    """The gap between the same two groups in each seed. Its spread is what retraining alone changes."""
    members = members_of(groups)
    if len(testable(members)) < 2:
        return None
    best, worst = members[result["best_group"]], members[result["worst_group"]]
    gaps = [table["recall"].iloc[best].mean() - table["recall"].iloc[worst].mean() for table in per_seed]
    return {"gaps": gaps, "gap_sd": np.std(gaps, ddof=1)}
