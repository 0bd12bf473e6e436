"""Erase people from the study's own folders."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from faceparity.datasets import store
from faceparity.datasets.originals import (
    IMAGES,
    Archives,
    Original,
    Reader,
    archive_path,
    checksums,
    originals_in,
    write_archive,
)
from faceparity.files import remove, replacing, write_record
from faceparity.study.folder import Study
from faceparity.study.forgetting.versions import DataVersion
from faceparity.study.forgetting.withdrawal import Withdrawal
from faceparity.study.ingest.adding import start_from_study
from faceparity.study.ingest.replacing import new_dataset
from faceparity.study.params import editing_yaml, read_yaml
from faceparity.tables.reading import read_table
from faceparity.tables.writing import write_csv

KEPT_IN_CACHE = ("locks", "identity")


def erase_from_data(study: Study, withdrawal: Withdrawal) -> None:
    subjects, photographs = withdrawal.subjects, set(withdrawal.photographs)
    tables = {name: _rows_without(study.data / name, subjects) for name in (store.MANIFEST, store.SUBJECTS)}
    manifest, description = tables[store.MANIFEST], study.dataset()
    own = {path.name for path in DataVersion.of_folder(study.data).own_archives(subjects)}
    with new_dataset(study, description["name"], {}) as folder:
        start_from_study(study, folder)
        for name, rows in tables.items():
            if rows is not None:
                write_csv(folder / name, rows)
        for path in (folder / IMAGES).glob("*.zip"):
            if path.name in own:
                remove(path)
            elif not photographs.isdisjoint(checksums(path)):
                _rewrite(path, [original for original in originals_in(path) if original.member not in photographs])
        if manifest is not None and own:
            _rehouse(manifest, study.data, folder, own)
        if skipped := description.get("skipped"):  # The names of damaged archives may hold an ID.
            description["skipped"] = _without_names(skipped)
        write_record(folder / store.DESCRIPTION, description)


def has_rows(table: Path) -> bool:
    """Once everybody is forgotten, only its header is left."""
    return len(table.read_bytes().strip().splitlines()) > 1


def _rows_without(path: Path, subjects: Collection[str]) -> pd.DataFrame | None:
    if not has_rows(path):
        return None
    table = read_table(path, ["subject"])
    return table[~table["subject"].isin(subjects)]


def _rewrite(archive: Path, originals: list[Original]) -> None:
    reader = Reader()
    with replacing(archive) as draft:
        write_archive(draft, ((original.member, reader.content(original)) for original in originals))


def _rehouse(manifest: pd.DataFrame, old: Path, new: Path, removed: set[str]) -> None:
    """Other people's images that were imported under the wrong subject move to their own archives."""
    archives = Archives(old)
    for subject, images in manifest.groupby("subject"):
        files = zip(images["path"], images["digest"], strict=True)
        if moved := [found for found in archives.locate(subject, files) if found.archive.name in removed]:
            target = archive_path(new, subject)
            _rewrite(target, [*originals_in(target), *moved])


def _without_names(skipped: dict[str, int]) -> dict[str, int]:
    counts = pd.Series(skipped).rename(lambda reason: re.sub(r"(?<=archive) \(.*\)$", "", reason))
    return counts.groupby(level=0, sort=False).sum().to_dict()


def derived_files(study: Study) -> list[Path]:
    """All that the pipeline made or cached. One array holds everybody's crops, and a model or a result all of them."""
    cached = [path for path in study.cache.glob("*") if path.name not in KEPT_IN_CACHE]
    made = [study.build, *_report_outputs(study), *study.reports.glob(".partial-*"), study.root / "dvc_plots"]
    paths = [*made, *cached, study.root / ".dvc" / "tmp" / "exps", study.root / ".dvc" / "tmp" / "crops"]
    return [path for path in paths if path.exists() and path not in (study.withdrawal_note, study.upgrade_note)]


def _report_outputs(study: Study) -> list[Path]:
    stages = read_yaml(study.root / "dvc.yaml")["stages"].values()
    entries = [entry for stage in stages for kind in ("outs", "metrics", "plots") for entry in stage.get(kind, ())]
    paths = [study.root / (entry if isinstance(entry, str) else next(iter(entry))) for entry in entries]
    return [path for path in paths if path.parent == study.reports]


def users_own_reports(study: Study) -> list[str]:
    ours = {*derived_files(study), study.reports / "README.md"}
    return sorted(f"reports/{path.name}" for path in study.reports.glob("[!.]*") if path not in ours)


def erase_derived(study: Study) -> None:
    lock = study.root / "dvc.lock"
    if lock.exists():  # Or `dvc pull` would bring the outputs back.
        with editing_yaml(lock) as document:
            for name, stage in list(document["stages"].items()):
                if str(stage["cmd"]).startswith("faceparity "):
                    del document["stages"][name]
    for path in derived_files(study):
        remove(path)
