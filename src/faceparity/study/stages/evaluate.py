"""The evaluate stage."""

import numpy as np
import pandas as pd

from faceparity.auditing import numbered, outcomes_by_seed
from faceparity.datasets.manifest import CONDITIONS
from faceparity.datasets.prepared.census import census
from faceparity.errors import InputError
from faceparity.fairness.audit import audit, group_table
from faceparity.fairness.identification import Outcomes, calibration_error, parity_differences, subject_scores
from faceparity.fairness.pairing import score_pairs
from faceparity.fairness.verification import threshold_for, verify
from faceparity.files import Json, read_record, replacing, write_record
from faceparity.study.folder import Study
from faceparity.study.params import Params
from faceparity.study.runs.comparisons import compare_runs, compare_transfer
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tables.labels import as_groups, has_exact_ages, rows_of, with_unknown
from faceparity.tables.subjects import in_order


def evaluate(study: Study) -> list[str]:
    params, images, dataset = study.params, study.images(), study.dataset()
    groups = study.groups(in_order(images["subject"]))
    labels = study.labels()
    results, recalls, left_out = {}, {}, {}
    for run, (recipe, condition) in params.runs.items():
        outputs = RunOutputs(study.run_folder(run))
        if outputs.record["skipped"]:
            left_out[run] = outputs.record["skipped"]
            continue
        modality, mask = condition.split("-")
        about = {"run": run, "recipe": recipe, "modality": modality, "mask": mask, "rendered": dataset["rendered"]}
        about |= {"task": "identification", "params": outputs.record["recipe"], "seeds": outputs.record["seeds"]}
        result, recalls[run] = _evaluate_run(params, outputs, condition, groups, labels)
        results[run] = about | result
    if not results:
        raise InputError(f"No run could be trained: {'; '.join(dict.fromkeys(left_out.values()))}.")

    with replacing(study.reports / "runs") as draft:
        for run, result in results.items():
            write_record(draft / f"{run}.json", result)
    summary = {
        "dataset": {name: dataset.get(name) for name in ("name", "rendered", "demo", "skipped")}
        | {"version": study.data_version()},
        "preparation": read_record(study.prepared / "prepared.json")["params"],
        "runs": list(results),
        "left_out": left_out,
        "untested_subjects": list({name: None for run in results.values() for name in run["untested_subjects"]["id"]}),
        "absent_conditions": [name for name in CONDITIONS if name not in params.conditions],
        "comparisons": compare_runs(results, recalls, groups, params.seed),
        "random_guess": _random_guess(next(iter(results.values())), groups, params.seed),
        "coverage": groups.notna().mean().to_dict(),
        "census": census(images, groups).to_dict("records"),
        "drawn_masks": list(images["condition"][images["synthetic"]].unique()),
    }
    write_record(study.reports / "study.json", summary)
    return [f"Evaluated {len(results)} runs (reports/runs)."]


def _evaluate_run(
    params: Params, outputs: RunOutputs, condition: str, groups: pd.DataFrame, labels: pd.DataFrame
) -> tuple[Json, pd.DataFrame]:
    predictions = outputs.predictions
    correct = predictions["subject"] == predictions["predicted"]
    recalls = correct.groupby([predictions[name] for name in ("condition", "subject", "seed")]).mean().unstack()
    own = predictions[predictions["condition"] == condition]
    people = in_order(own["subject"])
    seeds = outcomes_by_seed(own, people)
    result = audit(seeds, groups.loc[people], params.evaluate.tolerance, params.seed)

    result["overall"]["training_images"] = outputs.training()["images"]
    untested = groups.drop(people)
    result["untested_subjects"] = {
        "id": list(untested.index),
        "by_group": {name: with_unknown(untested[name]).value_counts(sort=False).to_dict() for name in groups},
    }
    result["serving"] = {
        "calibration_error": calibration_error(own["confidence"].to_numpy(), correct[own.index].to_numpy()),
        "refused": 1 - own["enrolled"].mean(),
        "accepted_and_right": (own["enrolled"] & correct[own.index]).mean(),
    }
    result["transfer"] = {
        name: {"accuracy": accuracy, **compare_transfer(recalls, condition, name, groups, params.seed)}
        for name, accuracy in correct.groupby(predictions["condition"], sort=False).mean().items()
    }
    features, rows = outputs.embeddings()
    pairs = score_pairs(features, numbered(rows["subject"], people), pd.factorize(rows["trial"])[0])
    fmr = params.evaluate.fmr
    checked = verify(pairs, groups.loc[people], threshold_for(pairs, fmr), fmr, params.evaluate.tolerance, params.seed)
    result["verification"] = {"identities": "seen in training", **checked}
    if "age" in groups:
        result["exact_ages"] = _by_exact_age(labels, seeds, people)
    return result, recalls.loc[condition]


def _by_exact_age(labels: pd.DataFrame, seeds: list[Outcomes], people: list[str]) -> Json:
    """The rows of the paper's Table 2 that list each age."""
    rows = rows_of(labels, people, ["age"])
    if not has_exact_ages(rows):
        return {}
    ages = as_groups(rows.assign(years=rows["age"].str.partition(".")[0]).drop(columns="age"), ())
    scores = pd.concat(map(subject_scores, seeds)).groupby(level=0).mean()
    return group_table(scores, ages["years"].loc[people])


def _random_guess(result: Json, groups: pd.DataFrame, seed: int) -> Json:
    """The last row of the paper's Table 3: uniform guesses on a run's test images."""
    subjects = result["subjects"]
    truth = np.repeat(np.arange(len(subjects["id"])), subjects["images"])
    guesses = Outcomes(truth, np.random.default_rng(seed).integers(len(subjects["id"]), size=len(truth)), truth[-1] + 1)
    differences = {
        name: parity_differences(guesses, groups.loc[subjects["id"], name].cat.codes.to_numpy()) for name in groups
    }
    return {
        "overall": {
            "accuracy": np.mean(truth == guesses.predicted),
            **subject_scores(guesses)[["precision", "recall", "f1"]].mean(),
        },
        "attributes": {name: {"dpd": dpd, "eod": eod} for name, (dpd, eod) in differences.items()},
    }
