"""The `data/` folder of a study: a manifest, labels, and one zip of original files for each subject.

DVC checks every file on every run, so 80 archives cost it milliseconds where 170,000 images would cost a minute.
"""

import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import pandas as pd

from faceparity.errors import InputError
from faceparity.files import digest, slug
from faceparity.tables.writing import write_csv

MANIFEST, SUBJECTS, DESCRIPTION, IMAGES = "manifest.csv", "subjects.csv", "dataset.json", "images"


def archive_path(folder: Path, subject: str) -> Path:
    return folder / IMAGES / f"{slug(subject)}.zip"


def member_name(path: str, content_digest: str) -> str:
    return f"{content_digest[:12]}-{PurePosixPath(path).name}"


def store_subject(folder: Path, images: pd.DataFrame, read: Callable[[str], bytes]) -> pd.DataFrame:
    """Archive one subject's files, and return their rows with a digest. A file that cannot be read has none."""
    path = archive_path(folder, images["subject"].iloc[0])
    path.parent.mkdir(parents=True, exist_ok=True)
    digests, stored = [], set()
    with zipfile.ZipFile(path, "w") as archive:
        for name in images["path"]:
            try:
                content = read(name)
            except InputError:
                digests.append("")
                continue
            digests.append(digest(content))
            member = member_name(name, digests[-1])
            if member not in stored:
                # A bare ZipInfo has a fixed date, so the same files always give the same archive.
                archive.writestr(zipfile.ZipInfo(member), content)
                stored.add(member)
    return images.assign(digest=digests)


def store_tables(folder: Path, manifest: pd.DataFrame, labels: pd.DataFrame) -> None:
    write_csv(folder / MANIFEST, manifest)
    write_csv(folder / SUBJECTS, labels)
