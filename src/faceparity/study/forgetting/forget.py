"""The `forget` command: say what will go, and then erase it. Every step can be repeated."""

from collections.abc import Callable, Sequence

from filelock import FileLock, Timeout

from faceparity.datasets.store import MANIFEST
from faceparity.errors import InputError, listing
from faceparity.files import lock_path, remove
from faceparity.reporting.wording import count
from faceparity.study.folder import Study
from faceparity.study.forgetting.dvc_cache import OUR_FOLDERS, DvcCache
from faceparity.study.forgetting.files import derived_files, erase_derived, erase_from_data, has_rows, users_own_reports
from faceparity.study.forgetting.versions import DataVersion
from faceparity.study.forgetting.withdrawal import Withdrawal, trace
from faceparity.study.params import read_yaml
from faceparity.study.tools import git
from faceparity.tracking.erasure import erase_runs, logged_runs


def forget(study: Study, asked: Sequence[str], confirm: Callable[[list[str]], None]) -> list[str]:
    study.dataset()
    _check_idle(study)
    cache, stores = DvcCache.of(study.root), logged_runs(study.home)
    current, earlier = DataVersion.of_folder(study.data), cache.data_versions()
    if current.manifest is None and has_rows(study.data / MANIFEST):
        study.manifest  # noqa: B018  It says what is wrong, before anything is deleted.
    if study.withdrawal_note.exists():
        withdrawal = Withdrawal.read(study.withdrawal_note)
        if not set(asked) <= {*withdrawal.asked, *withdrawal.subjects}:
            raise InputError(f"First finish forgetting {listing(withdrawal.asked)}: run `faceparity forget` with them.")
    else:
        logged = {name for store in stores for run in store.runs for name in run.people or ()}
        withdrawal = trace(asked, current, earlier, logged)
    subjects, others = withdrawal.subjects, withdrawal.other_datasets
    runs = {store.is_embedded: store.made_with(subjects, others) for store in stores}

    beyond = _beyond_reach(study, withdrawal, cache, current, earlier, on_server=bool(runs.get(False)))
    confirm([*_plan(study, withdrawal, cache, sum(map(len, runs.values()))), "It cannot reach:", *beyond])

    withdrawal.write(study.withdrawal_note)
    erase_derived(study)
    for is_embedded, run_ids in runs.items():
        erase_runs(study.home, is_embedded, run_ids)
    remove(cache.index)
    erase_from_data(study, withdrawal)
    cache.purge(subjects, set(withdrawal.photographs), others)
    remove(cache.index)  # Again, as DVC has since compared the new data with the old.
    remove(study.withdrawal_note)
    return [f"Forgot {listing(withdrawal.asked)}, but for what is out of reach. Next: run `dvc repro`."]


def _check_idle(study: Study) -> None:
    """A stage that is running would write the person back."""
    for lock in lock_path(study.home, "").glob("*"):
        try:
            with FileLock(lock, timeout=2):
                continue
        except Timeout:
            raise InputError("Another command is at work in this study. Wait for it, or stop it.") from None


def _plan(study: Study, withdrawal: Withdrawal, cache: DvcCache, runs: int) -> list[str]:
    folders = dict.fromkeys(path.relative_to(study.root).parts[0] for path in derived_files(study))
    lines = [f"{count(len(withdrawal.photographs), 'photograph')}, and their rows in the manifest and the labels"]
    if folders:
        lines.append(f"all crops, detections, vectors, models and results in {listing(folders)}")
    if not cache.is_shared:
        lines.append("from DVC's cache, the same, and the tables of earlier versions of the data that name them")
    if runs:
        lines.append(f"{count(runs, 'MLflow run')}, with their models")
    return [f"Forgetting {listing(withdrawal.subjects)} deletes, for good:", *(f"  - {line}" for line in lines)]


def _beyond_reach(
    study: Study,
    withdrawal: Withdrawal,
    cache: DvcCache,
    current: DataVersion,
    earlier: list[DataVersion],
    on_server: bool,
) -> list[str]:
    lines = ["the files that you imported from, other clones, backups, and models that were copied or are being served"]
    if cache.remotes:
        remedy = "after `dvc repro` and `dvc push`, `dvc gc --workspace --cloud` clears it of all but this version"
        lines.append(f"the DVC remote {listing(cache.remotes)}: {remedy}")
    if cache.is_shared:
        lines.append(f"the shared DVC cache {cache.folder}: run `dvc gc --projects` with every project that uses it")
    if on_server:
        lines.append("the MLflow server's database, which keeps the runs' rows until its owner runs `mlflow gc`")
    else:
        lines.append("an MLflow server that the study has logged to: name it in MLFLOW_TRACKING_URI before you go on")
    for version in earlier:
        is_real = not version.description.get("rendered")
        if version.id in withdrawal.other_datasets and is_real and version.names_any(withdrawal.subjects):
            name = version.description.get("name")
            lines.append(f"{name}, another dataset in DVC's cache and MLflow, where the ID may be another person's")
    if twins := _also_filed_under(current, withdrawal):
        lines.append(f"pictures of theirs that are also filed under {listing(twins)}, and stay as that person's")
    if files := [*users_own_reports(study), *_users_own_outputs(study)]:
        lines.append(f"your own {listing(files)}")
    if committed := _committed(study):
        lines.append(f"git's history, which holds {listing(committed, 3)}")
    return [f"  - {line}" for line in dict.fromkeys(lines)]


def _also_filed_under(current: DataVersion, withdrawal: Withdrawal) -> list[str]:
    if current.manifest is None:
        return []
    rows = current.manifest[current.manifest["digest"] != ""]
    is_theirs = rows["subject"].isin(withdrawal.subjects)
    return list(rows["subject"][~is_theirs & rows["digest"].isin(rows["digest"][is_theirs])].unique())


def _users_own_outputs(study: Study) -> list[str]:
    """What stages that the user added have made from the study's files."""

    def is_ours(entry: dict[str, str]) -> bool:
        return entry["path"].partition("/")[0] in OUR_FOLDERS

    lock = study.root / "dvc.lock"
    stages = read_yaml(lock)["stages"].values() if lock.exists() else ()
    downstream = [stage for stage in stages if any(map(is_ours, stage.get("deps", ())))]
    return [output["path"] for stage in downstream for output in stage.get("outs", ()) if not is_ours(output)]


def _committed(study: Study) -> list[str]:
    folders = (*OUR_FOLDERS, "mlartifacts", "mlflow.db")
    names = git(study.root, "log", "--all", "--format=", "--name-only", "--", *folders).splitlines()
    return sorted(set(names) - {"", "reports/README.md"})
