"""Read what the evaluate stage wrote, and where it came from."""

from importlib.metadata import version
from typing import NamedTuple

from faceparity.errors import InputError
from faceparity.files import read_record
from faceparity.results.studies import RunResult, StudySummary
from faceparity.study import methods
from faceparity.study.folder import Study
from faceparity.study.tools import git


class Provenance(NamedTuple):
    data_version: str
    commit: str
    faceparity: str


def read_results(study: Study) -> tuple[list[RunResult], StudySummary]:
    """Each run's result, and the summary of the study."""
    path = study.reports / "study.json"
    if read_record(path).get("method") != methods.EVALUATE:
        raise InputError("These results were made by another release's method. Run `dvc repro` to make them again.")
    summary = StudySummary.read(path)
    return [RunResult.read(study.result_path(run)) for run in summary.runs], summary


def provenance(study: Study, summary: StudySummary) -> Provenance:
    return Provenance(summary.dataset.version, git(study.root, "rev-parse", "HEAD") or "none", version("faceparity"))
