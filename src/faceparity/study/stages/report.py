"""The report stage."""

import json

import pandas as pd

from faceparity.datasets.sampling import sample_rows
from faceparity.files import Json, remove, slug, write_text
from faceparity.reporting.page import Embedding, write_study_report
from faceparity.study.folder import Study
from faceparity.study.results import provenance, read_results
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tables.reading import write_csv

TSNE_POINTS = 800


def report(study: Study) -> list[str]:
    results, summary = read_results(study)
    outputs = {run: RunOutputs(study.run_folder(run)) for run in summary["runs"]}
    trainings = {run: found.training() for run, found in outputs.items()}
    for name in ("index.html", "tables", "figures", "plots", "metrics"):
        remove(study.reports / name)
    for result in results:
        _write_for_dvc(study, result, trainings[result["run"]])
    write_csv(study.reports / "plots" / "gaps.csv", _gaps(results))
    about = provenance(study, summary) | {
        "hardware": "; ".join(dict.fromkeys(training["hardware"] for training in trainings.values())),
        "params": (study.root / "params.yaml").read_text(encoding="utf-8"),
    }
    embeddings = {result["run"]: _embedding(outputs[result["run"]], result, study.params.seed) for result in results}
    write_study_report(study.reports, results, summary, embeddings, about, study.params.seed)
    return ["Wrote reports/index.html, with its tables and figures."]


def _embedding(outputs: RunOutputs, result: Json, seed: int) -> Embedding:
    features, rows = outputs.embeddings()
    features, rows, subjects = features[rows["test"]], rows[rows["test"]], result["subjects"]
    chosen = sample_rows(rows["subject"], max(1, TSNE_POINTS // len(subjects["id"])), seed)
    labels = pd.DataFrame(subjects["labels"], index=subjects["id"]).loc[rows["subject"].iloc[chosen]]
    return Embedding(features[chosen], labels.to_dict("list"))


def _write_for_dvc(study: Study, result: Json, training: Json) -> None:
    """A file a run, as `dvc metrics show` prints a row for each."""
    run, marks = result["run"], {"data": "rendered demo faces"} if result["rendered"] else {}
    gaps = {f"gap_{slug(name)}": found["recall_gap"] for name, found in result["attributes"].items()}
    metrics = {"accuracy": result["overall"]["accuracy"], **gaps, **marks}
    write_text(study.reports / "metrics" / f"{run}.json", json.dumps(metrics) + "\n")
    curve = pd.DataFrame(training["history"], columns=["loss", "accuracy"])
    write_csv(study.reports / "plots" / "training" / f"{run}.csv", curve.assign(epoch=curve.index + 1, **marks))


def _gaps(results: list[Json]) -> pd.DataFrame:
    rows = [
        (f"{result['run']}: {name}{' (demo faces)' * result['rendered']}", found["recall_gap"])
        for result in results
        for name, found in result["attributes"].items()
        if found["recall_gap"] is not None
    ]
    return pd.DataFrame(rows, columns=["comparison", "recall_gap"])
