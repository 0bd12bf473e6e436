"""Measure how often verdicts and intervals are wrong, in seeded simulations.

python benchmarks/calibration.py [--runs 1000] [--fairlearn-runs 40]
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from joblib import Parallel, delayed
from simulation import (
    NEAR_PERFECT,
    PAPER,
    UNEVEN,
    Everything,
    Recalls,
    Vectors,
    in_last_group,
    population,
    true_rates,
    verdicts,
)

from faceparity.fairness.comparison import compare
from faceparity.fairness.contrasts import contrast_couples, contrast_people
from faceparity.fairness.evidence import Evidence, PersonErrors
from faceparity.results.audits import Subjects

THREE = {"ethnicity": (63, 17), "gender": (45, 35), "age": (31, 26, 10, 13)}
SMALLEST = {"ethnicity": (70, 5, 5), "gender": (75, 5)}
LARGEST = {"ethnicity": (1000, 100, 5), "gender": (555, 550)}
FIFTEENFOLD = Vectors(changed_pull=0.57)
FIFTEENFOLD_IN_CLUMPS = Vectors(noise=0.5, changed_pull=0.49)
PAIR_LISTS = {
    "all pairs": Vectors(),
    "all pairs at an FMR of 0.01": Vectors(fmr=0.01),
    "60 pairs a person": Vectors(listed_pairs=60),
    "1 to 40 images a person": Vectors(unequal_images=True),
    "one group with 2 images a person": Vectors(changed_images=2),
    "4% look-alikes": Vectors(noise=0.5, look_alikes=0.04),
}
RECALLS = {
    "90%": Recalls(),
    "99.5%": Recalls(NEAR_PERFECT),
    "60%": Recalls((1.5, 1)),
    "90%, one group varying more": Recalls(changed_shape=UNEVEN),
    "90%, one group with 5 images a person": Recalls(changed_frames=5),
    "98%, one group with 1 image a person": Recalls((49, 1), changed_frames=1),
}


def draws(sizes, runs):
    """A generator, groups, and who is in the changed group: the last of the first attribute."""
    for run in range(runs):
        rng = np.random.default_rng([1, run])
        groups = population(rng, sizes)
        yield rng, groups, in_last_group(groups.iloc[:, 0])


def verdict_rate(verdict, recognizer, sizes, runs, slices=1, first_only=False):
    """The share of runs with this verdict for any attribute in any slice, or for the first attribute."""
    hits = []
    for run, (rng, groups, changed) in enumerate(draws(sizes, runs)):
        judged = verdicts([recognizer.evidence(rng, changed) for _ in range(slices)], groups, run)
        names = groups.columns[:1] if first_only else groups.columns
        hits.append(any(found[name].verdict == verdict for found in judged for name in names))
    return np.mean(hits)


false_alarms = partial(verdict_rate, "disparity")
found = partial(verdict_rate, "disparity", first_only=True)
passes = partial(verdict_rate, "within_tolerance", first_only=True)


def covers(interval, truth):
    return interval[0] <= truth <= interval[1]


def rate_coverage(recognizer, sizes, runs):
    """The coverage of the worst covered group's intervals, on the mean or on the pooled rate."""
    covered = []
    for rng, groups, changed in draws({"group": sizes}, runs):
        if isinstance(recognizer, Vectors):
            threshold, truth, _ = true_rates(recognizer)
            contrast = contrast_couples(recognizer.evidence(rng, changed, threshold).matches.impostors, groups["group"])
        else:
            truth = recognizer.shape[1] / sum(recognizer.shape)
            contrast = contrast_people("recall", recognizer.misses(rng, changed), groups["group"], 0)
        for label, group in contrast.groups.items():
            covered.append((label, covers(group.mean.interval(), truth), covers(group.pooled.interval(), truth)))
    return pd.DataFrame(covered).groupby(0).mean().min(axis=None)


def comparisons(recalls, sizes, runs):
    """A mask costs everybody about a tenth of their recall, whatever their group."""
    for run, (rng, groups, changed) in enumerate(draws(sizes, runs)):
        groups.index = groups.index.astype(str)
        skills = recalls.skills(rng, changed)
        sides = []
        for skill in (skills, skills * rng.beta(4.5, 0.5, len(skills))):
            misses = recalls.misses(rng, changed, skill)
            recall = 1 - misses.errors / misses.trials
            sides.append(
                Subjects(id=groups.index, images=misses.trials, recall=recall, recall_by_seed=[recall], labels={})
            )
        yield compare(*sides, groups, run).attributes.values()


def comparison_false_alarms(recalls, sizes, runs):
    return np.mean([any(gap.p_value <= 0.05 for gap in gaps) for gaps in comparisons(recalls, sizes, runs)])


def comparison_coverage(recalls, sizes, runs):
    covered = [[covers(gap.gap.interval, 0) for gap in gaps] for gaps in comparisons(recalls, sizes, runs)]
    return np.mean(covered, axis=0).min()


def adjustment_coverage(sizes, runs):
    """Profiles cost 20 points. One group has 30 points more of them, which makes 6 of its 10 points of deficit."""
    covered = []
    for rng, groups, changed in draws({"group": sizes}, runs):
        person = np.repeat(np.arange(len(groups)), 40)
        profile = rng.random(len(person)) < (rng.uniform(0.1, 0.3, len(groups)) + 0.3 * changed)[person]
        chance = (rng.beta(1, 19, len(groups)) + 0.04 * changed)[person] + 0.2 * profile
        misses = PersonErrors.count(
            person, rng.random(len(person)) < chance, len(groups), {"pose": profile.astype(int)}
        )
        finding = verdicts([Evidence(misses=misses)], groups, adjust=["pose"])[0]["group"].errors["recall"]
        sign = 1 if finding.worst_group == "group 1" else -1
        for each in finding.adjustments:
            covered.append([covers(each.explained_interval, sign * 0.06), covers(each.adjusted_interval, sign * 0.04)])
    return np.mean(covered, axis=0).min()


def fairlearn_once(rng, groups, changed):
    """Whether fairlearn's bootstrap over frames separates two groups of a fair model, and covers their recall."""
    misses = Recalls().misses(rng, changed)
    correct = (np.arange(Recalls.frames) >= misses.errors[:, None]).ravel().astype(int)
    separated, covered = False, []
    for _, attribute in groups.items():
        low, high = MetricFrame(
            metrics=lambda _, predicted: predicted.mean(),
            y_true=correct,
            y_pred=correct,
            sensitive_features=np.repeat(attribute.cat.codes.to_numpy(), Recalls.frames),
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        ).by_group_ci
        separated |= low.max() > high.min()
        covered += list((low <= 0.9) & (high >= 0.9))
    return separated, np.mean(covered)


def scenarios(runs):
    """Name, the function that measures it, and the range that the rate must fall in. Large ones run less often."""
    rare, sure, reported, few = (0, 0.05), (0.93, 1), (0, 1), runs // 4
    for name, vectors in PAIR_LISTS.items():
        yield f"Fair, every kind: {name}", partial(false_alarms, Everything(vectors), THREE, runs), rare
    yield "Fair, every kind: 4 slices", partial(false_alarms, Everything(), THREE, runs, slices=4), rare
    yield "Fair, every kind: groups of 5", partial(false_alarms, Everything(), SMALLEST, runs), rare
    for name, vectors in (("all pairs", Vectors(images=2)), ("sparse", Vectors(images=2, listed_pairs=60))):
        yield (
            f"Fair, every kind: groups of 5 to 1,000, {name}",
            partial(false_alarms, Everything(vectors), LARGEST, few),
            rare,
        )
    crowd = {"gender": (100, 100), "age": (50, 50, 50, 50)}
    yield (
        "Fair, pairs alone: 200 people, 4% look-alikes",
        partial(false_alarms, PAIR_LISTS["4% look-alikes"], crowd, runs),
        rare,
    )
    for name, recalls in RECALLS.items():
        yield f"Fair, recall alone: {name}", partial(false_alarms, recalls, THREE, runs), rare
        yield f"Paired comparison finds a change: {name}", partial(comparison_false_alarms, recalls, THREE, runs), rare

    deficit = Recalls(deficit=0.12)
    yield "Found: 12 points of recall, 35 of 80 people", partial(found, deficit, PAPER, runs), (0.85, 1)
    yield "Found: 12 points of recall, 17 of 80 people", partial(found, deficit, THREE, runs), (0.8, 1)
    yield "Found: a 15-fold FMR ratio, 17 of 80 people", partial(found, FIFTEENFOLD, THREE, runs), (0.8, 1)
    yield "... where false matches come in larger clumps", partial(found, FIFTEENFOLD_IN_CLUMPS, THREE, runs), reported

    thousand = {"gender": (500, 500)}
    yield "Passes: a 5.1-point gap, 1,000 people", partial(passes, Recalls(deficit=0.051), thousand, runs), rare
    yield (
        "Passes: a 2-fold FMR ratio, 1,000 people",
        partial(passes, Vectors(3, 0.5, changed_pull=0.32), thousand, few),
        rare,
    )
    for name, recognizer, sizes in (
        ("recall of 99.5%", Recalls(NEAR_PERFECT), (75, 100)),
        ("recall of 90%", Recalls(), (150, 200)),
        ("every kind", Everything(Vectors(4, 0.6)), (200, 300, 400)),
    ):
        for size in sizes:
            target = (0.8, 1) if size == sizes[-1] else reported
            yield (
                f"Passes: fair, {name}, {size} a group",
                partial(passes, recognizer, {"gender": (size, size)}, few),
                target,
            )

    for name, recalls in RECALLS.items():
        yield f"Coverage, recall: {name}", partial(rate_coverage, recalls, (5, 10, 35, 1000, 17), runs), sure
        yield f"Coverage, paired change: {name}", partial(comparison_coverage, recalls, THREE, runs), sure
    for name, vectors in PAIR_LISTS.items():
        yield f"Coverage, FMR: {name}", partial(rate_coverage, vectors, (5, 35, 100, 17), runs), sure
    yield "Coverage, FMR: 1,000 people", partial(rate_coverage, Vectors(images=2), (1000, 5), runs), sure
    for sizes in ((63, 17), (200, 200)):
        yield f"Coverage, adjustment: {sizes[0]} and {sizes[1]} people", partial(adjustment_coverage, sizes, runs), sure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--fairlearn-runs", type=int, default=40)
    arguments = parser.parse_args()
    for vectors, share in (
        (FIFTEENFOLD, 17 / 80),
        (FIFTEENFOLD_IN_CLUMPS, 17 / 80),
        (Vectors(3, 0.5, changed_pull=0.32), 0.5),
    ):
        _, changed, others = true_rates(vectors, share)
        print(f"True FMR ratio at a pull of {vectors.changed_pull}: {changed / others:.1f}")
    cases, missed = list(scenarios(arguments.runs)), 0
    rates = Parallel(-1, return_as="generator")(delayed(measure)() for _, measure, _ in cases)
    for (name, _, (low, high)), rate in zip(cases, rates, strict=True):
        missed += not low <= rate <= high
        print(f"{name:70}{rate:7.1%}  {'' if low <= rate <= high else 'MISSED '}({low:.0%} to {high:.0%})", flush=True)
    if arguments.fairlearn_runs:
        outcomes = Parallel(-1)(delayed(fairlearn_once)(*draw) for draw in draws(PAPER, arguments.fairlearn_runs))
        separated, covered = np.mean(outcomes, axis=0)
        print(f"fairlearn's bootstrap over frames: fair model called unfair {separated:.0%}, coverage {covered:.0%}")
    raise SystemExit(missed > 0)


if __name__ == "__main__":
    main()
