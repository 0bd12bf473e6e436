"""The run that `mlflow run` makes for itself. It holds the parameters, and is pointed at the runs that they gave."""

from collections.abc import Mapping
from contextlib import suppress

from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from faceparity.tracking.runs.records import DESCRIPTION_TAG
from faceparity.tracking.store import Store


def link_project_run(store: Store, run_id: str, runs: Mapping[str, Run], data: str) -> None:
    """`runs` are by the study's names for them, which are safe in Markdown."""
    with suppress(MlflowException):  # The ID may be left over from another store.
        if store.client.get_run(run_id).data.tags.get("mlflow.source.type") == "PROJECT":
            pages = {name: f"#/experiments/{store.experiment}/runs/{run.info.run_id}" for name, run in runs.items()}
            description = "The results are in these runs:\n\n" + "".join(
                f"- [`{name}`]({page})\n" for name, page in pages.items()
            )
            store.set_tags(run_id, store.ownership | {"data": data, DESCRIPTION_TAG: description})
