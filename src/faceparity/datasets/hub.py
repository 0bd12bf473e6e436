"""Download SF-TL54, or a sample of SpeakingFaces, from the Hugging Face hub."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from huggingface_hub import HfFileSystem, hf_hub_download

from faceparity.datasets.layouts.speaking_faces import speaking_faces, speaking_faces_frames
from faceparity.datasets.sampling import sample_frames
from faceparity.datasets.sources import Source, is_litter, open_archive, read_member
from faceparity.errors import InputError
from faceparity.files import read_record, replacing, write_record

SF_TL54_REPO, SF_TL54_ARCHIVE = "issai/SFTL54", "sftl.zip"
SPEAKING_FACES_REPO = "issai/Speaking_Faces"
SESSION_FOLDERS = ("image_only", "image_audio")
PUBLISHED_LABELS = "https://raw.githubusercontent.com/IS2AI/SpeakingFaces/master/metadata/subjects.csv"
PAIR_BYTES = 400_000  # an estimate for two 464×348 PNG files
# A frame is read with one or two range requests; the default block would fetch 5 MB for each.
BLOCK_BYTES = 2**18
SMALLEST_ZIP_BYTES = 22


def sf_tl54_bytes() -> int:
    return HfFileSystem().size(f"datasets/{SF_TL54_REPO}/{SF_TL54_ARCHIVE}")


def download_sf_tl54(folder: Path) -> Path:
    return Path(hf_hub_download(SF_TL54_REPO, SF_TL54_ARCHIVE, repo_type="dataset", local_dir=folder))


def sf_tl54_labels(archive: Path) -> Path:
    source = Source(archive)
    name = next((name for name in source.names() if name.endswith("/metadata.xlsx")), None)
    if name is None:
        return published_labels(archive.parent)
    return _save(archive.with_name("metadata.xlsx"), source.read(name))


def speaking_faces_labels(folder: Path) -> Path:
    hub, path = HfFileSystem(), f"datasets/{SPEAKING_FACES_REPO}/metadata/subjects.csv"
    return _save(folder / "subjects.csv", hub.read_bytes(path)) if hub.exists(path) else published_labels(folder)


def published_labels(folder: Path) -> Path:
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
            if match := re.search(r"/sub_(\d+)_i[oa]\.zip$", path):
                archives.setdefault(match[1], []).append(path)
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
        if sum(1 for _ in _download_sample(path, frames, folder)):
            break
        empty.append(PurePosixPath(path).name)
    write_record(receipt, {"empty": empty})
    return empty


def _download_sample(path: str, frames: int, folder: Path) -> Iterator[Path]:
    with HfFileSystem().open(path, "rb", block_size=BLOCK_BYTES) as file:
        if file.size < SMALLEST_ZIP_BYTES:
            return
        try:
            archive = open_archive(file, path)
        except zipfile.BadZipFile as error:
            # zipfile reports a failed request as a bad archive, and that must not pass for an empty one.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            return
        found = speaking_faces_frames((name for name in archive.namelist() if not is_litter(name)), [])
        if found.empty:
            return
        for member in sample_frames(speaking_faces(found, Counter()), frames)["path"]:
            target = folder / PurePosixPath(member).name
            if not target.exists():
                try:
                    content = read_member(archive, member)
                except InputError:
                    content = b""  # `prepare` then lists and counts it as unreadable.
                _save(target, content)
            yield target


def _save(path: Path, content: bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path
