"""Keep one copy of the crops on disk, where DVC's cache would make a second.

DVC can link all outputs or none, and linking all would make the tables in `data/` unsafe to edit.
"""

import hashlib
import stat
from contextlib import suppress

from faceparity.files import remove
from faceparity.study.folder import Study

READ_ONLY = 0o444  # as DVC keeps its cache, and so the mark of an array that is linked


def share_crops_with_dvc(study: Study) -> None:
    """Replace DVC's copy of each array by a link to it. Nothing writes to an array in place."""
    objects, link = study.root / ".dvc" / "cache" / "files" / "md5", study.root / ".dvc" / "tmp" / "crops"
    for array in study.prepared.glob("*.npy") if objects.is_dir() else ():
        if array.stat().st_mode & stat.S_IWUSR:
            with suppress(OSError):  # A file system that cannot link keeps both copies.
                remove(link)
                link.hardlink_to(array)
                with array.open("rb") as file:
                    md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
                if (copy := objects / md5[:2] / md5[2:]).exists():
                    link.chmod(READ_ONLY)
                    link.replace(copy)
            remove(link)
