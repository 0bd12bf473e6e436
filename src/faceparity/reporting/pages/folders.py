"""An audit's folder, which may hold an earlier audit and files of the user's."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from faceparity.errors import InputError, listing
from faceparity.files import read_record, replacing, write_text

RESULT, WRITTEN = "audit.json", ".faceparity-files.json"
FOLDERS = ("tables", "figures")
# What an audit wrote before it kept a list, besides figures of slices
EARLIER_TABLES = "verdicts errors adjustments groups intersections verification differentials search table2 table3"
EARLIER_FILES = {
    "index.html",
    RESULT,
    *(f"tables/{name}.{suffix}" for name in EARLIER_TABLES.split() for suffix in ("csv", "md", "tex")),
    *(f"figures/{name}-audit.{suffix}" for name in ("recall", "det") for suffix in ("svg", "pdf")),
}


@contextmanager
def replacing_audit(folder: Path) -> Iterator[Path]:
    """Yield a folder to write in. Its files then replace all of the earlier audit's, and none of anybody else's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the report.")
    with TemporaryDirectory() as draft:
        yield Path(draft)
        new, present = _files(Path(draft)), _files(folder)
        ours = present & _written_before(folder)
        if taken := sorted(new & present - ours):
            raise InputError(f"{folder} holds {listing(taken, 3)}, not from an audit. Choose another folder for --out.")
        # Both audits' files are listed until the work is done, so that an interruption orphans none.
        write_text(folder / WRITTEN, json.dumps(sorted(new | ours)))
        for name in ours - new:
            (folder / name).unlink()
        for name in new:
            with replacing(folder / name) as target:
                shutil.copyfile(Path(draft, name), target)
        write_text(folder / WRITTEN, json.dumps(sorted(new)))


def _files(folder: Path) -> set[str]:
    paths = [*folder.glob("*"), *(path for name in FOLDERS for path in (folder / name).glob("*"))]
    return {path.relative_to(folder).as_posix() for path in paths if path.name not in FOLDERS or path.is_file()}


def _written_before(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, TypeError):
        return set(json.loads((folder / WRITTEN).read_bytes()))
    with suppress(InputError, TypeError):
        if "attributes" in (record := read_record(folder / RESULT)):
            sliced = folder.glob("figures/*-audit-*-??????.???") if record.get("slices") else ()
            return EARLIER_FILES | {f"figures/{path.name}" for path in sliced}
    return set()
