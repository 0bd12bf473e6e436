"""What one version of `data/` holds, whether it is the current one or lies in DVC's cache."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from faceparity.datasets import store
from faceparity.datasets.originals import IMAGES, archive_path, checksums, member_name
from faceparity.errors import InputError
from faceparity.tables.reading import read_table


@dataclass(frozen=True)
class DataVersion:
    id: str  # DVC's digest of the folder
    files: Mapping[str, Path]  # by name within `data/`

    @classmethod
    def of_folder(cls, folder: Path) -> "DataVersion":
        return cls("", {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()})

    @cached_property
    def description(self) -> dict[str, object]:
        try:
            return json.loads(self.files[store.DESCRIPTION].read_bytes())
        except (KeyError, OSError, ValueError):
            return {}

    @cached_property
    def manifest(self) -> pd.DataFrame | None:
        """Each image's subject, digest and member. None where the table is gone or broken, as for `labelled`."""
        table = self._table(store.MANIFEST, ["path", "subject", "digest"])
        if table is None:
            return None
        members = map(member_name, table["path"].str.replace("\\", "/"), table["digest"])
        return table.assign(member=list(members))

    @cached_property
    def labelled(self) -> set[str] | None:
        table = self._table(store.SUBJECTS, ["subject"])
        return None if table is None else set(table["subject"])

    def _table(self, name: str, columns: list[str]) -> pd.DataFrame | None:
        try:
            return read_table(self.files[name], columns)[columns]
        except (KeyError, InputError):
            return None

    @cached_property
    def people(self) -> set[str]:
        return {*(() if self.manifest is None else self.manifest["subject"]), *(self.labelled or ())}

    @cached_property
    def digests(self) -> set[str]:
        return set() if self.manifest is None else set(self.manifest["digest"]) - {""}

    @property
    def archives(self) -> dict[str, Path]:
        return {name: path for name, path in self.files.items() if name.startswith(f"{IMAGES}/")}

    def own_archives(self, subjects: Collection[str]) -> list[Path]:
        names = {archive_path(Path(), subject).as_posix() for subject in subjects}
        names |= {f"{IMAGES}/{subject}.zip" for subject in subjects}  # for somebody known only by their archive
        return [self.files[name] for name in names & set(self.files)]

    def photographs(self, subjects: Collection[str]) -> set[str]:
        """The members that it lists for these people, or keeps in their archives for nobody else."""
        archived = {member for archive in self.own_archives(subjects) for member in checksums(archive)}
        if self.manifest is None:
            return archived
        listed = self.manifest[self.manifest["digest"] != ""]
        is_theirs = listed["subject"].isin(subjects)
        return set(listed["member"][is_theirs]) | (archived - set(listed["member"]))

    def names_any(self, subjects: Collection[str]) -> bool:
        return not self.people.isdisjoint(subjects) or bool(self.own_archives(subjects))

    def continues(self, other: "DataVersion") -> bool:
        """Whether the two are one dataset. In another, the same ID may be another person's."""
        return bool(self.digests & other.digests) or self.description.get("name") == other.description.get("name")
