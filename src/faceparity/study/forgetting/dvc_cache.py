"""DVC's caches. `dvc gc` will not do: it would also drop other people's originals from earlier versions of the data."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dvc.repo import Repo
from ruamel.yaml import YAML, YAMLError

from faceparity.datasets import store
from faceparity.datasets.originals import checksums
from faceparity.files import remove
from faceparity.study.forgetting.versions import DataVersion
from faceparity.study.tools import git

OUR_FOLDERS = ("data", "build", "reports")
MEMBER = re.compile(r"[0-9a-f]{12}-")
POINTERS = ("*.dvc", "*dvc.lock")


@dataclass(frozen=True)
class DvcCache:
    root: Path  # of the study
    folder: Path
    index: Path  # DVC's lists of file names and digests, outside the study
    remotes: list[str]

    @classmethod
    def of(cls, root: Path) -> "DvcCache":
        with Repo(str(root)) as repository:
            folder, index = Path(repository.cache.local_cache_dir), Path(repository.site_cache_dir)
            return cls(root, folder.resolve(), index, list(repository.config["remote"]))

    @property
    def is_shared(self) -> bool:
        """Outside the study it may serve other projects, whose files are not ours to judge."""
        return not self.folder.is_relative_to(self.root.resolve())

    def path_of(self, md5: str) -> Path:
        return self.folder / "files" / "md5" / md5[:2] / md5[2:]

    def listed_in(self, md5: str) -> dict[str, Path]:
        """The files of a cached folder, by name."""
        if not md5.endswith(".dir"):
            return {}
        try:
            return {file["relpath"]: self.path_of(file["md5"]) for file in json.loads(self.path_of(md5).read_bytes())}
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def data_versions(self) -> list[DataVersion]:
        digests = [path.parent.name + path.name for path in self.folder.glob("files/md5/*/*.dir")]
        folders = [DataVersion(md5.removesuffix(".dir"), self.listed_in(md5)) for md5 in digests if not self.is_shared]
        return [folder for folder in folders if {store.MANIFEST, store.DESCRIPTION} <= set(folder.files)]

    def purge(self, subjects: Collection[str], photographs: set[str], other_datasets: Collection[str]) -> None:
        """Keep only what is known to be free of these people. All that the pipeline made goes, and is made again."""
        if self.is_shared:
            return
        files = {path for path in self.folder.rglob("*") if path.is_file()}
        members = {path: checksums(path) for path in files}
        originals = {path for path in files if members[path] and all(map(MEMBER.match, members[path]))}
        theirs = {path for path in originals if not photographs.isdisjoint(members[path])}

        kept = (originals - theirs) | self._users_own_files
        for version in self.data_versions():
            is_readable = version.manifest is not None and version.labelled is not None
            is_free = is_readable and not version.names_any(subjects) and theirs.isdisjoint(version.files.values())
            tables = (store.MANIFEST, store.SUBJECTS, store.DESCRIPTION, *version.archives)
            if is_free or version.id in other_datasets:
                kept |= {self.path_of(f"{version.id}.dir"), *version.files.values()}
            else:
                kept |= {path for name, path in version.files.items() if name not in tables}
        # The lists go last, so that an attempt which is cut short can still be judged by them.
        for path in sorted(files - kept, key=lambda path: path.suffix == ".dir"):
            remove(path)
        remove(self.folder / "runs")

    @cached_property
    def _users_own_files(self) -> set[Path]:
        """What DVC tracks outside our folders, such as models, in the workspace or in any commit."""
        kept = set()
        for name, text in self._pointers():
            for path, md5 in _outputs(text):
                place = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
                if place.partition("/")[0] not in OUR_FOLDERS:
                    kept |= {self.path_of(md5), self.folder / md5[:2] / md5[2:], *self.listed_in(md5).values()}
        return kept

    def _pointers(self) -> Iterator[tuple[str, str]]:
        """The name and text of each version of each file by which DVC tracks something."""
        in_workspace = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *POINTERS)
        for name in in_workspace.split("\0"):
            if (self.root / name).is_file():
                yield name, (self.root / name).read_text(encoding="utf-8", errors="replace")
        for line in git(self.root, "rev-list", "--all", "--reflog", "--objects").splitlines():
            blob, _, name = line.partition(" ")
            if name.endswith(("dvc.lock", ".dvc")):
                yield name, git(self.root, "cat-file", "blob", blob)


def _outputs(pointer: str) -> Iterator[tuple[str, str]]:
    """The path and digest of each output in a `.dvc` file or a lock."""
    try:
        document = YAML(typ="safe").load(pointer) or {}
    except YAMLError:
        return
    for stage in (document, *document.get("stages", {}).values()):
        for output in stage.get("outs", ()):
            for file in (output, *output.get("files", ())):
                if "md5" in file:
                    yield output["path"], str(file["md5"])
