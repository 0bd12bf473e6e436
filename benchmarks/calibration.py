"""Measure how often the verdicts are wrong, in seeded simulations on the real SpeakingFaces labels.

python benchmarks/calibration.py PATH/TO/subjects.csv [--runs 2000] [--fairlearn-runs 50]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from joblib import Parallel, delayed

from faceparity.fairness.intervals import mean_rate
from faceparity.fairness.verdicts import judge, members_of
from faceparity.tables.labels import group_subjects, read_labels
from faceparity.terms import TOLERANCE

FRAMES = 478
USUAL = (4.5, 0.5)  # Beta distribution of a subject's recall, with mean 0.9
UNEVEN, NEAR_PERFECT = (1.35, 0.15), (19.9, 0.1)
WOMEN, CAUCASIAN = ("gender", "female"), ("ethnicity", "Caucasian")


def paper_groups(path):
    return group_subjects(read_labels(path), [str(number) for number in range(1, 81)])


def simulate(groups, rng, shape=USUAL, group=None, group_shape=None, group_frames=FRAMES, deficit=0.0):
    """Each subject's observed recall and number of frames. A deficit scales the group's recalls down."""
    inside = (groups[group[0]] == group[1]).to_numpy() if group else np.zeros(len(groups), dtype=bool)
    skill = np.where(inside, rng.beta(*(group_shape or shape), len(groups)), rng.beta(*shape, len(groups)))
    skill[inside] *= 1 - deficit * sum(shape) / shape[0]
    frames = np.where(inside, group_frames, FRAMES)
    return rng.binomial(frames, skill) / frames, frames


def verdict_rate(groups, runs, verdict, attribute=None, **scenario):
    """The share of runs with this verdict for the attribute, or for any attribute."""
    hits = 0
    for run in range(runs):
        recalls, frames = simulate(groups, np.random.default_rng([1, run]), **scenario)
        results = judge(recalls, frames, dict(groups.items()), TOLERANCE, run)
        hits += any(results[name]["verdict"] == verdict for name in ([attribute] if attribute else results))
    return hits / runs


def lowest_coverage(groups, runs, shape=USUAL, frames=FRAMES):
    """The coverage of the 95% interval, for the worst covered group of ten or more."""
    rng, truth = np.random.default_rng(2), shape[0] / sum(shape)
    sizes = {len(own) for name in groups for own in members_of(groups[name]).values() if len(own) >= 10}

    def covers(size):
        low, high = mean_rate(rng.binomial(frames, rng.beta(*shape, size)) / frames, size * frames).interval()
        return low <= truth <= high

    return min(np.mean([covers(size) for _ in range(runs)]) for size in sorted(sizes))


def fairlearn_once(groups, run):
    """Whether fairlearn's bootstrap over frames separates two groups of a fair model, and covers their recall."""
    recalls, frames = simulate(groups, np.random.default_rng([1, run]))
    correct = (np.arange(FRAMES) < np.rint(recalls * frames)[:, None]).ravel().astype(int)
    separated, covered = False, []
    for name in groups:
        low, high = MetricFrame(
            metrics=lambda _, predicted: predicted.mean(),
            y_true=correct,
            y_pred=correct,
            sensitive_features=np.repeat(groups[name].cat.codes.to_numpy(), FRAMES),
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
            random_state=run,
        ).by_group_ci
        separated |= low.max() > high.min()
        large = groups[name].cat.codes.value_counts().sort_index() >= 10
        covered += list(((low <= 0.9) & (high >= 0.9))[large.to_numpy()])
    return separated, np.mean(covered)


def scenarios(groups):
    """Name, function, its arguments, and the range that the rate must fall in."""
    many = groups.sample(1000, replace=True, random_state=0)[["gender"]]
    fair = {"groups": groups, "verdict": "disparity"}
    tolerant = {"groups": many, "verdict": "within_tolerance"}
    women = {"attribute": "gender", "group": WOMEN}
    caucasian = {"attribute": "ethnicity", "group": CAUCASIAN}
    false_alarms = {
        "Caucasian subjects have 5 images": {"group": CAUCASIAN, "group_frames": 5},
        "women have 5 images": {"group": WOMEN, "group_frames": 5},
        "Caucasian subjects vary more": {"group": CAUCASIAN, "group_shape": UNEVEN},
        "women vary more": {"group": WOMEN, "group_shape": UNEVEN},
        "recall is 99.5%": {"shape": NEAR_PERFECT},
    }
    coverages = {
        "usual": {},
        "recall is 99.5%": {"shape": NEAR_PERFECT},
        "recall is 60%": {"shape": (1.5, 1)},
        "subjects vary more": {"shape": UNEVEN},
        "5 images a subject": {"frames": 5},
    }
    just_over = tolerant | women | {"deficit": 0.051}
    return [
        ("Fair model: any disparity", verdict_rate, fair, (0, 0.06)),
        *((f"... {name}", verdict_rate, fair | change, (0, 0.08)) for name, change in false_alarms.items()),
        ("12-point deficit found: women", verdict_rate, fair | women | {"deficit": 0.12}, (0.8, 1)),
        ("12-point deficit found: Caucasian", verdict_rate, fair | caucasian | {"deficit": 0.12}, (0.8, 1)),
        ("5.1-point gap called tolerable, 80 subjects", verdict_rate, just_over | {"groups": groups}, (0, 0.05)),
        ("5.1-point gap called tolerable, 1,000 subjects", verdict_rate, just_over, (0, 0.05)),
        ("Fair model called tolerable, 1,000 subjects", verdict_rate, tolerant, (0.9, 1)),
        *(
            (f"Coverage: {name}", lowest_coverage, {"groups": groups} | change, (0.92, 1))
            for name, change in coverages.items()
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", type=Path)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--fairlearn-runs", type=int, default=50)
    arguments = parser.parse_args()
    groups = paper_groups(arguments.subjects)
    cases = scenarios(groups)
    rates = Parallel(-1)(delayed(measure)(runs=arguments.runs, **options) for _, measure, options, _ in cases)
    rows = [
        (name, f"{rate:.1%}", f"{low:.0%} to {high:.0%}", low <= rate <= high)
        for (name, *_, (low, high)), rate in zip(cases, rates, strict=True)
    ]
    print(pd.DataFrame(rows, columns=["scenario", "rate", "target", "met"]).to_string(index=False))
    if arguments.fairlearn_runs:
        found = Parallel(-1)(delayed(fairlearn_once)(groups, run) for run in range(arguments.fairlearn_runs))
        separated, covered = np.mean(found, axis=0)
        print(f"fairlearn's bootstrap over frames: fair model called unfair {separated:.0%}, coverage {covered:.0%}")
    raise SystemExit(not all(row[-1] for row in rows))


if __name__ == "__main__":
    main()
