"""The publish stage."""

import os
from collections.abc import Iterator
from functools import partial

from faceparity.reporting import summaries, wording
from faceparity.results.studies import RunResult, StudySummary
from faceparity.serving.card import ModelCard
from faceparity.study.experiments import logged_key
from faceparity.study.folder import Study
from faceparity.study.linking import share_crops_with_dvc
from faceparity.study.results import Provenance, provenance, read_results
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tracking.home import DEFAULT_NAME
from faceparity.tracking.models.logged import StoredModel
from faceparity.tracking.models.registry import Registry
from faceparity.tracking.runs.projects import link_project_run
from faceparity.tracking.runs.publishing import Publication, publish_run
from faceparity.tracking.runs.records import RESULT, figures_of
from faceparity.tracking.store import open_store
from faceparity.tracking.ui.views import save_view


def publish(study: Study) -> list[str]:
    results, summary = read_results(study)
    share_crops_with_dvc(study)  # They may have come from `dvc pull`, with no training since.
    about, names = provenance(study, summary), study.params.tracking
    items = {result.run: _publication(study, result, summary, about) for result in results}
    project_run = os.environ.get("MLFLOW_RUN_ID")  # Opening the store forgets it.
    with open_store(study.home, names.experiment or DEFAULT_NAME) as store:
        published = {run: publish_run(store, item) for run, item in items.items()}
        changed = {run for run, found in published.items() if found.changed}
        notes = []
        if not study.is_temporary:  # A temporary experiment must not change what `latest` serves.
            registry = Registry(store, names.models or DEFAULT_NAME)
            models = {run: registry.claim(run) for run in items}
            changed |= {run for run in items if registry.register(models[run], published[run].model, items[run].model)}
            notes = [*_names_set_apart(registry, models), *_retire(registry, models)]
        store.close_abandoned_runs()
        save_view(store, results, replace=not study.is_temporary)
        if project_run:
            link_project_run(
                store, project_run, {run: found.run for run, found in published.items()}, summary.dataset.name
            )
    return [f"MLflow is up to date: {wording.count(len(results), 'run')}, {len(changed)} of them changed.", *notes]


def _names_set_apart(registry: Registry, models: dict[str, str]) -> Iterator[str]:
    apart = {registry.usual_name(run): name for run, name in models.items() if name != registry.usual_name(run)}
    for usual, name in apart.items():
        yield f"Another study registered {usual} first, so this one serves models:/{name}/latest."
    if apart:
        yield "To choose this study's names, set tracking.models in params.yaml."


def _retire(registry: Registry, models: dict[str, str]) -> Iterator[str]:
    for name, retired in registry.retire_all_but(models.values()):
        yield f"The study no longer has {name}. Its versions are kept as {retired}."


def _publication(study: Study, result: RunResult, summary: StudySummary, about: Provenance) -> Publication:
    run, dataset = result.run, summary.dataset.name
    outputs = RunOutputs(study.run_folder(run))
    card = ModelCard.read(outputs.model)
    names = {"recipe": result.recipe, "modality": result.modality, "mask": result.mask}
    tags = names | {"data": dataset, "data_version": about.data_version, "mlflow.source.git.commit": about.commit}
    tags |= {"hardware": outputs.training().hardware, "method": str(summary.method), "mlflow.source.name": "dvc repro"}
    return Publication(
        key=logged_key(study, run, outputs.record.logged_as or outputs.record.key),
        result=result,
        params=names | result.params | summary.preparation | {"seed": result.seeds[0]},
        tags=tags,
        dataset=summary.dataset,
        histories={seed: outputs.training(seed).history for seed in result.seeds},
        seconds=outputs.training().seconds,
        description=summaries.run_description(result),
        model_card=summaries.model_card(result, card, dataset),
        files={RESULT: study.result_path(run)} | figures_of(study.reports / "figures", run, summary.runs),
        model=StoredModel.at(outputs.model, partial(summaries.model_page, result, card, dataset)),
    )
