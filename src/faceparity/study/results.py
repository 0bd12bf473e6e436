"""Read what the evaluate stage wrote, and where it came from."""

from importlib.metadata import version

from faceparity.files import Json, read_record
from faceparity.study.folder import Study
from faceparity.study.tools import git


def read_results(study: Study) -> tuple[list[Json], Json]:
    """Each run's result, and the summary of the study."""
    summary = read_record(study.reports / "study.json")
    return [read_record(study.result_path(run)) for run in summary["runs"]], summary


def provenance(study: Study, summary: Json) -> dict[str, str]:
    return {
        "data version": summary["dataset"]["version"],
        "commit": git(study.root, "rev-parse", "HEAD") or "none",
        "faceparity": version("faceparity"),
    }
