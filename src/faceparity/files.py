"""Stored files: written whole or not at all, versioned, and named by content."""

import hashlib
import json
import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from faceparity.errors import InputError

FORMAT = 2
Json = dict[str, Any]


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It takes the place of `target` only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".partial-{target.name}")
    remove(draft)
    try:
        yield draft
        if target.is_dir():
            shutil.rmtree(target)
        draft.replace(target)
    finally:
        remove(draft)


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every file system can link.
        shutil.copyfile(source, target)


def lock_path(study: Path, name: str) -> Path:
    """Commands that share a study take turns by locking these files."""
    return study / ".cache" / "locks" / name


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def plain(value: Any) -> Any:
    """Turn NumPy values into Python's own, and undefined numbers into None."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_record(path: Path, record: Json) -> None:
    write_text(path, json.dumps({"format": FORMAT, **plain(record)}, indent=1, ensure_ascii=False) + "\n")


def read_record(path: Path) -> Json:
    try:
        record = json.loads(path.read_bytes())
        version = record["format"]
    except FileNotFoundError:
        raise InputError(f"{path} is missing. Run `dvc repro` to make it, or `dvc pull` to fetch it.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Run `dvc checkout --force` to restore it.") from None
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this faceparity reads up to {FORMAT}. Upgrade it.")
    return record


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def key_of(*values: object) -> str:
    """A digest of JSON-like values."""
    return digest(json.dumps(plain(values), sort_keys=True).encode())


def file_key(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_key(folder: Path, leaving_out: str = "") -> str:
    """A digest of the names and bytes of every file under a folder."""
    passed_over = {leaving_out, ".DS_Store", "__pycache__"}
    files = sorted(
        path for path in folder.rglob("*") if path.is_file() and passed_over.isdisjoint(path.relative_to(folder).parts)
    )
    return key_of([(path.relative_to(folder).as_posix(), file_key(path)) for path in files])


def slug(text: str) -> str:
    """A name that is safe for a file or an MLflow key. Texts that differ keep different names."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", text.lower())[:40]
    return safe if safe == text else f"{safe}-{digest(text.encode())[:6]}"
