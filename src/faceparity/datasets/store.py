"""The `data/` folder of a study: a manifest, labels, and one zip of original files for each subject.

DVC checks every file on every run, so 80 archives cost it milliseconds where 170,000 images would cost a minute.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from faceparity.datasets.originals import Original, Reader, archive_path, member_name, write_archive
from faceparity.errors import InputError
from faceparity.files import digest, replacing
from faceparity.tables.writing import write_csv

MANIFEST, SUBJECTS, DESCRIPTION = "manifest.csv", "subjects.csv", "dataset.json"


def store_subject(
    folder: Path, images: pd.DataFrame, read: Callable[[str], bytes], kept: Sequence[Original] = ()
) -> pd.DataFrame:
    """Archive one subject's files after those `kept`, and return their rows with a digest, if readable."""
    digests, reader = [], Reader()

    def files() -> Iterator[tuple[str, bytes]]:
        yield from ((original.member, reader.content(original)) for original in kept)
        for name in images["path"]:
            try:
                content = read(name)
            except InputError:
                digests.append("")
                continue
            digests.append(digest(content))
            yield member_name(name, digests[-1]), content

    with replacing(archive_path(folder, images["subject"].iloc[0])) as draft:
        write_archive(draft, files())
    return images.assign(digest=digests)


def store_tables(folder: Path, manifest: pd.DataFrame, labels: pd.DataFrame) -> None:
    write_csv(folder / MANIFEST, manifest)
    write_csv(folder / SUBJECTS, labels)
