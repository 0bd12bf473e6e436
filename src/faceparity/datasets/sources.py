"""List and read the files of a dataset, whether they lie in folders or in zip archives."""

import io
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from faceparity.errors import InputError
from faceparity.faces.images import MAX_IMAGE_BYTES

MAX_EXPANSION = 100
FREE_EXPANSION_BYTES = 2**30
LITTER = ("__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")


def is_litter(name: str) -> bool:
    return any(part in name for part in LITTER) or "/." in f"/{name}".replace("/./", "/")


def open_archive(file: Path | IO[bytes] | io.RawIOBase, name: str) -> zipfile.ZipFile:
    """Open a zip, refusing one that expands absurdly or whose paths leave its folder."""
    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    expanded = sum(member.file_size for member in members)
    if expanded > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * sum(member.compress_size for member in members)):
        raise InputError(f"{name} expands to {expanded / 2**30:.1f} GiB, past the limit of {MAX_EXPANSION}× its size.")
    for member in members:
        path = member.filename.replace("\\", "/")
        if path.startswith("/") or "/../" in f"/{path}":
            raise InputError(f"{name} holds the path {member.filename!r}, which leaves the archive's folder.")
    return archive


def read_member(archive: zipfile.ZipFile, member: str) -> bytes:
    try:
        _check_size(archive.getinfo(member).file_size)
        return archive.read(member)
    except KeyError:
        raise InputError("the file is missing") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"its archive cannot be unpacked ({error})") from None


def read_file(path: Path) -> bytes:
    if not path.is_file():
        raise InputError("the file is missing")
    _check_size(path.stat().st_size)
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"it cannot be opened ({error.strerror})") from None


def _check_size(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_IMAGE_BYTES // 2**20} MiB")


class Source:
    """A folder or a zip. A file inside an archive has a name like `sub_1_io.zip/trial_1/1.png`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.root = path if path.is_dir() else path.parent
        self.skipped: Counter[str] = Counter()
        self._archives: set[str] = set()
        self._open = lru_cache(maxsize=4)(lambda name: open_archive(self.root / name, name))

    def names(self) -> Iterator[str]:
        for name in self._walk(self.path, "", set()) if self.path.is_dir() else [self.path.name]:
            inside = self._members(name) if name.lower().endswith(".zip") and not is_litter(name) else [name]
            for found in inside:
                if is_litter(found):
                    self.skipped["hidden or system files"] += 1
                else:
                    yield found

    def _walk(self, folder: Path, prefix: str, above: set[Path]) -> Iterator[str]:
        if folder.resolve() in above:  # A link that leads back up.
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir():
                    yield from self._walk(Path(entry.path), f"{prefix}{entry.name}/", above | {folder.resolve()})
                else:
                    yield prefix + entry.name

    def _members(self, name: str) -> list[str]:
        try:
            members = [f"{name}/{member}" for member in self._open(name).namelist() if not member.endswith("/")]
        except zipfile.BadZipFile:
            members = []
        if not members:
            self.skipped[f"empty or damaged archive ({name})"] += 1
        self._archives.add(name)
        return members

    def read(self, name: str) -> bytes:
        for parent in map(str, PurePosixPath(name).parents if self._archives else ()):
            if parent in self._archives:
                return read_member(self._open(parent), name[len(parent) + 1 :])
        return read_file(self.root / name)
