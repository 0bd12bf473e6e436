"""The report stage."""

import json

import pandas as pd

from faceparity.data.sampling import sample_rows
from faceparity.data.tables import write_csv
from faceparity.files import Json, remove, write_text
from faceparity.reporting.page import Embedding, write_study_report
from faceparity.study.folder import Study
from faceparity.study.outputs import RunOutputs
from faceparity.study.results import provenance, read_results

TSNE_POINTS = 800


def report(study: Study) -> list[str]:
    results, summary = read_results(study)
    outputs = {run: RunOutputs(study.run_folder(run)) for run in summary["runs"]}
    trainings = {run: found.training() for run, found in outputs.items()}
    for name in ("index.html", "tables", "figures", "plots"):
        remove(study.reports / name)
    _write_for_dvc(study, results, trainings)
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


def _write_for_dvc(study: Study, results: list[Json], trainings: dict[str, Json]) -> None:
    """`dvc metrics show` prints a column for each value, so it gets only two for a run."""
    rendered = results[0]["rendered"]
    metrics: Json = {"data": "rendered demo faces"} if rendered else {}
    gaps = []
    for result in results:
        found = {
            name: item["recall_gap"] for name, item in result["attributes"].items() if item["recall_gap"] is not None
        }
        metrics[result["run"]] = {
            "accuracy": result["overall"]["accuracy"],
            "largest_gap": max(found.values(), default=None),
        }
        gaps += [(f"{result['run']}: {name}{' (demo faces)' * rendered}", gap) for name, gap in found.items()]
    write_text(study.reports / "metrics.json", json.dumps(metrics, indent=1) + "\n")
    write_csv(study.reports / "plots" / "gaps.csv", pd.DataFrame(gaps, columns=["comparison", "recall_gap"]))
    for run, training in trainings.items():
        curve = pd.DataFrame(training["history"], columns=["loss", "accuracy"])
        write_csv(study.reports / "plots" / "training" / f"{run}.csv", curve.assign(epoch=curve.index + 1))
