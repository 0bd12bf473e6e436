"""Log an audit of somebody's predictions, scores or vectors as a run."""

from pathlib import Path
from tempfile import TemporaryDirectory

from faceparity.files import file_key, key_of, slug
from faceparity.results.audits import AuditResult
from faceparity.tracking.home import current_home
from faceparity.tracking.runs.measures import metrics_of, tags_of
from faceparity.tracking.runs.records import (
    DESCRIPTION_TAG,
    PUBLISHED_TAG,
    RESULT,
    artifact_names,
    figures_of,
    log_files,
    log_values,
)
from faceparity.tracking.store import KIND_TAG, open_store
from faceparity.tracking.ui.views import save_view

LONE_AUDIT = "audit"  # what a report's files call the recognizer where there is only one


def log_audit(result: AuditResult, name: str, report: Path | None, description: str = "") -> str:
    """Logs to the study that the current folder is in, or else to `mlflow.db` there. Returns a line to print.

    For the run's page to say what was found, pass `reporting.summaries.run_description(result)` as `description`.
    """
    with TemporaryDirectory() as scratch, open_store(current_home()) as store:
        files = {RESULT: Path(scratch, RESULT)} | (_report_files(report, name, result) if report else {})
        result.write(files[RESULT])
        run = store.run_for(key_of(name, file_key(files[RESULT])), name, {KIND_TAG: "audit"})
        fingerprint = key_of(description, {path: file_key(source) for path, source in files.items()})
        is_whole = run.info.status == "FINISHED" and RESULT in artifact_names(store, run)
        is_logged = is_whole and (report is None or run.data.tags.get(PUBLISHED_TAG) == fingerprint)
        if not is_logged:
            tags = tags_of(result) | {"mlflow.source.name": "faceparity audit", DESCRIPTION_TAG: description}
            log_values(store, run, metrics_of(result), {"task": result.task}, tags)
            log_files(store, run, files)
            save_view(store, [result], replace=False)
            store.client.set_terminated(run.info.run_id, end_time=run.info.end_time)
            store.client.set_tag(run.info.run_id, PUBLISHED_TAG, fingerprint)
        done = "MLflow already has" if is_logged else "Logged"
        return f"{done} {name} in the experiment {store.experiment_name}. See it with `faceparity ui`."


def _report_files(report: Path, name: str, result: AuditResult) -> dict[str, Path]:
    """The page and this recognizer's figures. Whatever else the folder holds may show faces, and stays out."""
    files: dict[str, Path] = {}
    for written_as in (LONE_AUDIT, slug(name)):
        files |= figures_of(report / "figures", written_as, [written_as])
    if not result.slices:  # Then `recall-new-model.svg` is not a figure of the recognizer `model`.
        files = {kind: path for kind, path in files.items() if "-" not in kind}
    page = report / "index.html"
    return files | ({"report.html": page} if page.exists() else {})
