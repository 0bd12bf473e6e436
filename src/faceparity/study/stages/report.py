"""The report stage."""

import json

import pandas as pd

from faceparity.datasets.sampling import sample_rows
from faceparity.errors import listing
from faceparity.files import remove, slug, write_text
from faceparity.recognizers.specs import Spec
from faceparity.reporting.pages.writing import Embedding, write_study_report
from faceparity.results.studies import RunResult
from faceparity.study.folder import Study
from faceparity.study.results import provenance, read_results
from faceparity.study.runs.outputs import Embedded, RunOutputs, Training
from faceparity.tables.writing import write_csv

TSNE_POINTS = 800


def report(study: Study) -> list[str]:
    results, summary = read_results(study)
    for name in ("index.html", "tables", "figures", "plots", "metrics"):
        remove(study.reports / name)
    embeddings, hardware = {}, []
    for result in results:
        outputs = RunOutputs(study.run_folder(result.run))
        _write_for_dvc(study, result, outputs.training())
        embeddings[result.run] = _embedding(outputs.embedded, result, study.params.seed)
        hardware.append(outputs.training().hardware)
    write_csv(study.reports / "plots" / "gaps.csv", _gaps(results))
    about = {name.replace("_", " "): value for name, value in provenance(study, summary)._asdict().items()}
    about |= {
        result.recipe: f"is given {Spec(**result.params).describe()}" for result in results if result.is_pretrained
    }
    about |= {
        f"{result.recipe} {'enrols' if result.is_pretrained else 'trains on'}": f"trial {listing(trials, 6, ' or ')}"
        for result in results
        if (trials := result.enrolled_trials) and not result.is_optimistic
    }
    about["hardware"] = "; ".join(dict.fromkeys(hardware))
    about["params"] = (study.root / "params.yaml").read_text(encoding="utf-8")
    write_study_report(study.reports, results, summary, embeddings, about, study.params.seed)
    return ["Wrote reports/index.html, with its tables and figures."]


def _embedding(embedded: Embedded, result: RunResult, seed: int) -> Embedding:
    rows = embedded.rows
    tested = rows["subject"][rows["test"] & (rows["condition"] == result.condition)]
    each = max(1, TSNE_POINTS // len(result.subjects.id))
    chosen = tested.iloc[sample_rows(tested, each, seed)]
    chosen = chosen.sample(min(len(chosen), TSNE_POINTS), random_state=seed)
    labels = pd.DataFrame(result.subjects.labels, index=result.subjects.id).loc[chosen]
    return Embedding(embedded.vectors[chosen.index], labels.to_dict("list"))


def _write_for_dvc(study: Study, result: RunResult, training: Training) -> None:
    """A file a run, as `dvc metrics show` prints a row for each."""
    marks = {"data": "rendered demo faces"} if result.rendered else {}
    verdicts = {f"verdict_{slug(name)}": found.verdict for name, found in result.attributes.items()}
    gaps = {f"gap_{slug(name)}": found.recall_gap for name, found in result.attributes.items()}
    metrics = {"accuracy": result.overall.accuracy, **verdicts, **gaps, **marks}
    write_text(study.reports / "metrics" / f"{result.run}.json", json.dumps(metrics) + "\n")
    curves = study.reports / "plots" / "training"
    curves.mkdir(parents=True, exist_ok=True)
    if training.history:
        curve = pd.DataFrame(training.history, columns=["loss", "accuracy"])
        write_csv(curves / f"{result.run}.csv", curve.assign(epoch=curve.index + 1, **marks))


def _gaps(results: list[RunResult]) -> pd.DataFrame:
    rows = [
        (f"{result.run}: {name}{' (demo faces)' * result.rendered}", found.recall_gap)
        for result in results
        for name, found in result.attributes.items()
        if found.recall_gap is not None
    ]
    return pd.DataFrame(rows, columns=["comparison", "recall_gap"])
