"""Download SF-TL54, or a sample of SpeakingFaces, and the labels that they share."""

import re
import zipfile
from collections import Counter
from itertools import pairwise
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from huggingface_hub import HfFileSystem

from faceparity.datasets.hub.remote import RemoteFile
from faceparity.datasets.layouts.speaking_faces import speaking_faces, speaking_faces_frames
from faceparity.datasets.sampling import sample_frames
from faceparity.datasets.sources import is_litter, open_archive, read_member
from faceparity.errors import InputError
from faceparity.files import file_key, read_record, remove, replacing, slug, write_record
from faceparity.progress import Progress

SF_TL54_REPO, SF_TL54_ARCHIVE = "issai/SFTL54", "sftl.zip"
SPEAKING_FACES_REPO, LABELS = "issai/Speaking_Faces", "metadata/subjects.csv"
SESSION_FOLDERS = ("image_only", "image_audio")
PUBLISHED_LABELS = f"https://raw.githubusercontent.com/IS2AI/SpeakingFaces/master/{LABELS}"
PAIR_BYTES = 400_000  # an estimate for two 464×348 PNG files
SMALLEST_ZIP_BYTES, ZIP_ENDING_BYTES = 22, 128
SHA256_DIGITS = 64


def sf_tl54_archive() -> RemoteFile:
    return RemoteFile(SF_TL54_REPO, SF_TL54_ARCHIVE)


def download_whole(file: RemoteFile, folder: Path) -> Path:
    """It goes on from what an earlier attempt left."""
    folder /= slug(file.etag or "")  # Bytes of another version of the file are of no use.
    target, part = folder / file.path, folder / f"{file.path}.part"
    if target.exists():
        return target
    folder.mkdir(parents=True, exist_ok=True)
    progress = Progress("Downloading")
    with part.open("ab") as output:
        for chunk in file.stream(output.tell(), file.size):
            output.write(chunk)
            progress.reach(output.tell() // 2**20, -(-file.size // 2**20))
    if len(file.etag or "") == SHA256_DIGITS and file_key(part) != file.etag:
        remove(part)
        raise InputError(f"{file.path} was damaged on its way here, and is deleted. Run the same command again.")
    return part.replace(target)


def download_labels(folder: Path) -> Path:
    """SpeakingFaces' own. SF-TL54 shows the same people, and its `metadata.xlsx` has no age or ethnicity."""
    if HfFileSystem().exists(f"datasets/{SPEAKING_FACES_REPO}/{LABELS}"):
        return _save(folder / "subjects.csv", RemoteFile(SPEAKING_FACES_REPO, LABELS).read())
    try:
        with urlopen(PUBLISHED_LABELS, timeout=60) as response:
            return _save(folder / "subjects.csv", response.read())
    except OSError as error:
        raise InputError(f"The labels at {PUBLISHED_LABELS} cannot be fetched ({error}). Pass --subjects.") from None


def speaking_faces_archives() -> dict[str, list[str]]:
    """Each subject's archives on the hub, the still session first."""
    archives: dict[str, list[str]] = {}
    for folder in SESSION_FOLDERS:
        for path in map(str, HfFileSystem().ls(f"datasets/{SPEAKING_FACES_REPO}/{folder}", detail=False)):
            if match := re.search(r"/(sub_(\d+)_i[oa]\.zip)$", path):
                archives.setdefault(match[2], []).append(f"{folder}/{match[1]}")
    if not archives:
        raise InputError(f"{SPEAKING_FACES_REPO} has no archives named like image_only/sub_1_io.zip.")
    return dict(sorted(archives.items(), key=lambda item: int(item[0])))


def download_subject(archives: list[str], frames: int, folder: Path) -> list[str]:
    """Copy a sample out of a subject's first usable archive. Returns the archives that held no frames."""
    receipt = folder / ".complete.json"
    if receipt.exists():
        return read_record(receipt)["empty"]
    empty = []
    for path in archives:
        if _download_sample(RemoteFile(SPEAKING_FACES_REPO, path), frames, folder):
            break
        empty.append(PurePosixPath(path).name)
    write_record(receipt, {"empty": empty})
    return empty


def _download_sample(file: RemoteFile, frames: int, folder: Path) -> bool:
    """Returns whether the archive has frames."""
    if (archive := _open(file)) is None:
        return False
    found = speaking_faces_frames((name for name in archive.namelist() if not is_litter(name)), [])
    if found.empty:
        return False
    # A member's header and bytes reach to the next member's.
    ends = dict(pairwise([*sorted(member.header_offset for member in archive.infolist()), archive.start_dir]))
    for member in sample_frames(speaking_faces(found, Counter()), frames)["path"]:
        target, start = folder / PurePosixPath(member).name, archive.getinfo(member).header_offset
        if not target.exists():
            file.hold(start, ends[start])
            try:
                content = read_member(archive, member)
            except InputError:
                content = b""  # `prepare` then lists and counts it as unreadable.
            _save(target, content)
    return True


def _open(file: RemoteFile) -> zipfile.ZipFile | None:
    if file.size < SMALLEST_ZIP_BYTES:
        return None
    file.hold(max(0, file.size - ZIP_ENDING_BYTES), file.size)
    try:
        return open_archive(file, file.path)
    except zipfile.BadZipFile as error:
        # zipfile reports a failed request as a bad archive, and that must not pass for an empty one.
        if isinstance(error.__context__, OSError):
            raise error.__context__ from None
        return None


def _save(path: Path, content: bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path
