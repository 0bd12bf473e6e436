"""A run of a recipe that trains, and the sweep that trains all such runs at once."""

import shutil

import torch
from filelock import FileLock

from faceparity.files import lock_path, remove, replacing
from faceparity.progress import track
from faceparity.study.cluster import spread
from faceparity.study.experiments import logged_key
from faceparity.study.folder import Study
from faceparity.study.plans import is_current, recipe_plan, run_key
from faceparity.study.recipes import TrainedRecipe
from faceparity.study.runs.examples import split_images
from faceparity.study.runs.fitting import Job, fit_seed
from faceparity.study.runs.outputs import RunOutputs, RunRecord
from faceparity.tracking.home import DEFAULT_NAME
from faceparity.tracking.runs.live import LiveCurve


def train_run(study: Study, run: str) -> list[str]:
    folder, jobs = study.run_folder(run), _jobs(study, run)
    first = jobs[0]
    skipped = _reason_to_skip(first)
    record = RunRecord(key=first.key, recipe=first.plan["recipe"], seeds=[job.seed for job in jobs], skipped=skipped)
    if skipped:
        with replacing(folder) as draft:
            record.write(RunOutputs(draft).record_path)
        return [f"Left out {run}: {skipped}."]

    # The lock also tells `publish` that a run which MLflow shows as running really is.
    with FileLock(lock_path(study.home, first.key)):
        experiment = study.params.tracking.experiment or DEFAULT_NAME
        with LiveCurve(study.home, experiment, logged_key(study, run, first.key)) as curve:
            fit_seed(first, curve.update)
        for job in jobs[1:]:
            fit_seed(job)
        with replacing(folder) as draft:
            for job in jobs:
                shutil.copytree(job.output, RunOutputs(draft).seed_folder(job.seed))
            record.write(RunOutputs(draft).record_path)
        remove(first.folder.parent)

    outputs = RunOutputs(folder)
    own = outputs.predictions.query("condition == @first.condition and seed == @first.seed")
    accuracy = (own["subject"] == own["predicted"]).mean()
    return [f"Trained {run} in {outputs.training().seconds:.0f} s: {accuracy:.1%} of {len(own):,} test images right."]


def sweep(study: Study) -> list[str]:
    """Fit every seed of every run that is not up to date. The train stages then find their work done."""
    jobs = []
    for run in (run for run in study.params.runs if isinstance(study.recipe_of(run), TrainedRecipe)):
        seeds = _jobs(study, run)
        if not is_current(study, run) and not _reason_to_skip(seeds[0]):
            jobs += [(job,) for job in seeds]
    results = spread(fit_seed, jobs, study.params.compute.cluster, training_threads=torch.get_num_threads())
    return [f"Swept {len(list(track(results, 'Sweeping', len(jobs))))} trainings."]


def _jobs(study: Study, run: str) -> list[Job]:
    plan = recipe_plan(study, study.params.runs[run][0])
    key, seeds = run_key(study, run, plan), range(plan["seed"], plan["seed"] + plan["recipe"]["seeds"])
    return [Job(study, run, plan, key, seed, torch.get_num_threads()) for seed in seeds]


def _reason_to_skip(job: Job) -> str | None:
    test = split_images(job.study.images, job.recipe, job.condition).test
    if test["subject"][test["condition"] == job.condition].nunique() >= 2:
        return None
    if job.recipe.split == "trial":
        return "the trial split needs subjects with two trials"
    return "fewer than two subjects have images left to test on"
