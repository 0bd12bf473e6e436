"""The evaluate stage."""

import numpy as np
import pandas as pd

from faceparity.datasets.manifest import CONDITIONS
from faceparity.datasets.prepared.census import census
from faceparity.errors import InputError
from faceparity.fairness.evidence import Outcomes
from faceparity.fairness.measures.identification import parity_differences, subject_scores
from faceparity.files import read_record, remove, replacing
from faceparity.results.audits import Subjects
from faceparity.results.studies import DatasetFacts, GuessScores, Parity, RandomGuess, StudySummary
from faceparity.study import methods
from faceparity.study.folder import Study
from faceparity.study.plans import is_current, results_key
from faceparity.study.runs.columns import ImageColumns
from faceparity.study.runs.comparisons import compare_recipes, compare_runs
from faceparity.study.runs.evaluation import Evaluation
from faceparity.study.runs.pictures import write_error_pictures
from faceparity.tables.subjects import in_order


def evaluate(study: Study) -> list[str]:
    params, images = study.params, study.images
    groups = study.groups(in_order(images["subject"]))
    columns, pictures = ImageColumns.of(study, list(groups)), study.build / "errors"
    remove(pictures)
    results, tried, left_out = [], {}, {}
    for run in params.runs:
        evaluation = Evaluation(study, run, groups, columns)
        record = evaluation.outputs.record
        if not is_current(study, run):
            raise InputError(f"{run} was made from other params or data. Run `dvc repro`.")
        if record.skipped:
            left_out[run] = record.skipped
        else:
            results.append(evaluation.result())
            tried[run] = evaluation.tried
            write_error_pictures(evaluation, pictures)
    if not results:
        raise InputError(f"No run could be made: {'; '.join(dict.fromkeys(left_out.values()))}.")

    with replacing(study.reports / "runs") as draft:
        for result in results:
            result.write(draft / f"{result.run}.json")
    summary = StudySummary(
        method=methods.EVALUATE,
        inputs=results_key(study),
        dataset=DatasetFacts(**study.dataset(), version=study.data_version()),
        preparation=read_record(study.prepared / "prepared.json")["params"],
        runs=[result.run for result in results],
        left_out=left_out,
        untested_subjects=list(dict.fromkeys(name for result in results for name in result.untested_subjects.id)),
        absent_conditions=[name for name in CONDITIONS if name not in params.conditions],
        comparisons=compare_runs(results, groups, params.seed),
        recognizer_comparisons=compare_recipes(results, tried),
        random_guess=_random_guess(results[0].subjects, groups, params.seed),
        coverage=groups.notna().mean().to_dict(),
        census=census(images, groups).to_dict("records"),
        drawn_masks=list(images["condition"][images["synthetic"]].unique()),
    )
    summary.write(study.reports / "study.json")
    return [f"Evaluated {len(results)} runs (reports/runs). Their worst errors are pictured in build/errors."]


def _random_guess(subjects: Subjects, groups: pd.DataFrame, seed: int) -> RandomGuess:
    """The last row of the paper's Table 3: uniform guesses on a run's test images."""
    people = len(subjects.id)
    truth = np.repeat(np.arange(people), subjects.images)
    guesses = Outcomes(truth, np.random.default_rng(seed).integers(people, size=len(truth)), people)
    scores = subject_scores(guesses)[["precision", "recall", "f1"]].mean()
    parities = {}
    for name, attribute in groups.loc[subjects.id].items():
        dpd, eod = parity_differences(guesses, attribute.cat.codes.to_numpy())
        parities[name] = Parity(dpd=dpd, eod=eod)
    return RandomGuess(overall=GuessScores(accuracy=np.mean(truth == guesses.predicted), **scores), attributes=parities)
