"""The publish stage."""

from faceparity.files import slug
from faceparity.reporting import summaries, wording
from faceparity.results.studies import RunResult, StudySummary
from faceparity.serving.card import ModelCard
from faceparity.study.folder import Study
from faceparity.study.linking import share_crops_with_dvc
from faceparity.study.results import Provenance, provenance, read_results
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tracking.runs import Publication, publish_run
from faceparity.tracking.store import open_store
from faceparity.tracking.ui import save_view


def publish(study: Study) -> list[str]:
    results, summary = read_results(study)
    share_crops_with_dvc(study)  # They may have come from `dvc pull`, with no training since.
    about = provenance(study, summary)
    # A temporary experiment must not change what `latest` serves.
    register = not study.is_temporary
    with open_store(study.home) as store:
        changed = sum(publish_run(store, _publication(study, result, summary, about), register) for result in results)
        store.close_abandoned_runs()
        save_view(store, [slug(name) for name in results[0].attributes])
    return [f"MLflow is up to date: {wording.count(len(results), 'run')}, {changed} of them changed."]


def _publication(study: Study, result: RunResult, summary: StudySummary, about: Provenance) -> Publication:
    run, dataset = result.run, summary.dataset.name
    outputs = RunOutputs(study.run_folder(run))
    names = {"recipe": result.recipe, "modality": result.modality, "mask": result.mask}
    tags = names | {f"verdict.{slug(name)}": found.verdict for name, found in result.attributes.items()}
    tags |= {"data": dataset, "data_version": about.data_version, "mlflow.source.git.commit": about.commit}
    tags |= {"hardware": outputs.training().hardware, "method": str(summary.method), "mlflow.source.name": "dvc repro"}
    figures = [study.reports / "figures" / f"{kind}-{run}.svg" for kind in ("recall", "det", "tsne")]
    return Publication(
        key=outputs.record.logged_as or outputs.record.key,
        result=result,
        params=names | result.params | summary.preparation | {"seed": result.seeds[0]},
        tags=tags,
        dataset=summary.dataset,
        metrics=summaries.run_metrics(result),
        histories={seed: outputs.training(seed).history for seed in result.seeds},
        seconds=outputs.training().seconds,
        description=summaries.run_description(result),
        model_card=summaries.model_card(result, ModelCard.read(outputs.model), dataset),
        files={study.result_path(run): None} | {path: "figures" for path in figures if path.exists()},
        model=outputs.model,
    )
