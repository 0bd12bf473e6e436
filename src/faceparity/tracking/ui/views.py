"""The saved view of the runs' table. What fits a screen of 1,280 pixels comes first: accuracy, then the verdicts."""

import json
from collections.abc import Sequence

from mlflow.entities import Experiment

from faceparity.files import Json, slug
from faceparity.results.audits import AuditResult, IdentificationAudit
from faceparity.tracking.home import DEFAULT_NAME
from faceparity.tracking.store import STUDY_TAG, Store

VIEW_TAG = "mlflow.sharedViewState.{}"
RUN_NAME, CREATED, DURATION = "attributes.`Run Name`", "runDateAndNestInfo", "duration"  # MLflow always shows them.
MODELS = "attributes.`Models`"
VERDICTS_IN_VIEW = 3


def view_id(store: Store) -> str:
    """Studies that share an experiment each have a view, of their own runs."""
    return DEFAULT_NAME if store.is_embedded else f"{DEFAULT_NAME}-{store.identity[:6]}"


def save_view(store: Store, results: Sequence[AuditResult], replace: bool) -> None:
    experiment, tag = _experiment(store), VIEW_TAG.format(view_id(store))
    state = _state(store, results)
    saved = saved_state(store)
    if saved is None or (replace and saved != state):
        name = "Accuracy and verdicts" + ("" if store.is_embedded else f" of study {store.identity[:6]}")
        times = dict.fromkeys(("createdAt", "updatedAt"), experiment.creation_time or 0)
        view = {"name": name, **times, "state": json.dumps(state)}
        store.client.set_experiment_tag(store.experiment, tag, json.dumps(view))


def saved_state(store: Store) -> Json | None:
    """None also for a view of format 1, which MLflow does not list."""
    view = json.loads(_experiment(store).tags.get(VIEW_TAG.format(view_id(store)), "{}"))
    return json.loads(view["state"]) if view.get("state", "").startswith("{") else None


def _experiment(store: Store) -> Experiment:
    return store.client.get_experiment(store.experiment)


def _state(store: Store, results: Sequence[AuditResult]) -> Json:
    widths = _column_widths(results)
    return {
        "searchFilter": "" if store.is_embedded else f"tags.`{STUDY_TAG}` = '{store.identity}'",
        "selectedColumns": [column for column in widths if column not in (RUN_NAME, CREATED, DURATION)],
        "columnOrder": list(widths),
        "columnWidths": widths,
        "runsHiddenMode": "SHOW_ALL",  # Charts would leave out all but ten runs.
    }


def _column_widths(results: Sequence[AuditResult]) -> dict[str, int]:
    """In pixels, and in order."""
    attributes = [slug(name) for name in results[0].attributes]
    verdicts = {f"tags.`verdict.{name}`": 125 for name in attributes}
    worst = {} if 0 < len(attributes) <= VERDICTS_IN_VIEW else {"tags.`verdict`": 125}
    overall = ["accuracy"] if isinstance(results[0], IdentificationAudit) else ["eer"]
    gaps = [f"{measure}.{name}" for measure in ("recall_gap", "fmr_ratio") for name in attributes]

    widths = {RUN_NAME: 245, CREATED: 110} | {f"metrics.`{name}`": 85 for name in overall}
    widths |= worst | verdicts | {"tags.`data`": 160}  # It says whether the faces are rendered.
    widths |= {f"metrics.`{name}`": 150 for name in (*gaps, "fmr", "fnmr", "refused", "strangers_named")}
    widths |= {f"params.`{name}`": 100 for name in ("recipe", "modality", "mask", "seed")}
    return widths | {"tags.`method`": 100, MODELS: 300, DURATION: 90}
