"""The train stage, and the sweep that runs all of its jobs at once."""

import shutil

import pandas as pd
import torch
from filelock import FileLock

from faceparity.files import read_record, remove, replacing, write_record
from faceparity.progress import track
from faceparity.study.cluster import spread
from faceparity.study.folder import Study
from faceparity.study.runs.examples import split_images
from faceparity.study.runs.fitting import Job, fit_seed
from faceparity.study.runs.plans import recipe_plan, run_key
from faceparity.tracking.live import LiveCurve


def train(study: Study, run: str) -> list[str]:
    folder, jobs = study.run_folder(run), _jobs(study, run)
    first = jobs[0]
    record = {"key": first.key, "recipe": first.plan["recipe"], "seeds": [job.seed for job in jobs]}
    if reason := _reason_to_skip(first):
        with replacing(folder) as draft:
            write_record(draft / "run.json", record | {"skipped": reason})
        return [f"Left out {run}: {reason}."]

    # The lock also tells `publish` that a run which MLflow shows as running really is.
    with FileLock(study.cache / "locks" / first.key):
        with LiveCurve(study.home, run, first.key) as curve:
            fit_seed(first, curve.update)
        for job in jobs[1:]:
            fit_seed(job)
        with replacing(folder) as draft:
            for job in jobs:  # Only the first seed is served, so only its model is kept.
                left_out = shutil.ignore_patterns() if job is first else shutil.ignore_patterns("model")
                shutil.copytree(job.output, draft / f"seed-{job.seed}", ignore=left_out)
            write_record(draft / "run.json", record | {"skipped": None})
        remove(first.folder.parent)

    predictions = pd.read_parquet(folder / f"seed-{first.seed}" / "predictions.parquet")
    own = predictions[predictions["condition"] == first.condition]
    training = read_record(folder / f"seed-{first.seed}" / "training.json")
    accuracy = (own["subject"] == own["predicted"]).mean()
    return [f"Trained {run} in {training['seconds']:.0f} s: {accuracy:.1%} of {len(own):,} test images right."]


def sweep(study: Study) -> list[str]:
    """Fit every seed of every run that is not up to date. The train stages then find their work done."""
    jobs = []
    for run in study.params.runs:
        seeds, record = _jobs(study, run), study.run_folder(run) / "run.json"
        if not (record.exists() and read_record(record)["key"] == seeds[0].key) and not _reason_to_skip(seeds[0]):
            jobs += [(job,) for job in seeds]
    results = spread(fit_seed, jobs, study.params.compute.cluster, training_threads=torch.get_num_threads())
    return [f"Swept {len(list(track(results, 'Sweeping', len(jobs))))} trainings."]


def _jobs(study: Study, run: str) -> list[Job]:
    plan = recipe_plan(study, study.params.runs[run][0])
    key, seeds = run_key(study, run, plan), range(plan["seed"], plan["seed"] + plan["recipe"]["seeds"])
    return [Job(study, run, plan, key, seed, torch.get_num_threads()) for seed in seeds]


def _reason_to_skip(job: Job) -> str | None:
    test = split_images(job.study.images(), job.recipe, job.condition).test
    if test["subject"][test["condition"] == job.condition].nunique() >= 2:
        return None
    if job.recipe.split == "trial":
        return "the trial split needs subjects with two trials"
    return "fewer than two subjects have images left to test on"
