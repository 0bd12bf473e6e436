"""The last `prepare`'s crops, so that the next does not crop unchanged subjects again.

DVC deletes `build/prepared` before that runs. Links to its arrays outlast this, and take no room until then.
"""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from faceparity.files import replacing

IMAGES = "images.parquet"


def remember(prepared: Path, folder: Path) -> None:
    """Where the file system cannot link, nothing is kept, and only the detections are reused."""
    if (prepared / IMAGES).exists():
        with suppress(OSError), replacing(folder) as draft:
            draft.mkdir()
            for path in (prepared / IMAGES, *prepared.glob("*.npy")):
                (draft / path.name).hardlink_to(path)


def remembered_rows(folder: Path) -> pd.DataFrame:
    """The table of images, in which `shard` names each subject's files and settings."""
    rows = pd.read_parquet(folder / IMAGES) if (folder / IMAGES).exists() else pd.DataFrame()
    return rows if "shard" in rows else pd.DataFrame({"shard": pd.Series(dtype="str")})
