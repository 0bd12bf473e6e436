"""Find and read the original files in `data/images`. It loads no table library, so that workers start quickly."""

import zipfile
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from faceparity.datasets.sources import read_member
from faceparity.errors import InputError
from faceparity.faces.images import decode
from faceparity.files import slug

IMAGES = "images"


def archive_path(folder: Path, subject: str) -> Path:
    return folder / IMAGES / f"{slug(subject)}.zip"


def member_name(path: str, content_digest: str) -> str:
    return f"{content_digest[:12]}-{PurePosixPath(path).name}"


def write_archive(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """A name that comes again is stored once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = set()
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in files:
            if member not in stored:
                # A bare ZipInfo has a fixed date, so the same files always give the same archive.
                archive.writestr(zipfile.ZipInfo(member), content)
                stored.add(member)


def checksums(archive: Path) -> dict[str, int]:
    """By member. An archive that is missing or damaged has none."""
    try:
        with zipfile.ZipFile(archive) as files:
            return {member.filename: member.CRC for member in files.infolist()}
    except (FileNotFoundError, zipfile.BadZipFile):
        return {}


class Original(NamedTuple):
    archive: Path
    member: str
    checksum: int | None  # None where no archive holds it


def originals_in(archive: Path) -> list[Original]:
    return [Original(archive, member, checksum) for member, checksum in checksums(archive).items()]


class Archives:
    """A file lies in the archive of the subject that it was imported under, who the manifest may since have changed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def locate(self, subject: str, files: Iterable[tuple[str, str]]) -> list[Original]:
        """Where a subject's files are, from the path and digest of each."""
        own = archive_path(self.folder, subject)
        held, found = checksums(own), []
        for path, digest in files:
            member = member_name(path, digest)
            original = Original(own, member, held.get(member))
            if digest and original.checksum is None:
                original = self._anywhere.get(member, original)
            if digest and original.checksum is None and not held:
                raise InputError(
                    f"Subject {subject}'s images (data/{own.relative_to(self.folder)}) are missing or damaged. "
                    "Run `dvc pull`, or import again with --replace."
                )
            found.append(original)
        return found

    @cached_property
    def _anywhere(self) -> dict[str, Original]:
        archives = sorted((self.folder / IMAGES).glob("*.zip"))
        return {original.member: original for archive in archives for original in originals_in(archive)}


class Reader:
    """It keeps the last archives open, as opening one reads its whole list of files."""

    def __init__(self) -> None:
        self._open = lru_cache(maxsize=2)(zipfile.ZipFile)

    def content(self, original: Original) -> bytes:
        return read_member(self._open(original.archive), original.member)

    def pixels(self, original: Original) -> np.ndarray:
        return decode(self.content(original))
