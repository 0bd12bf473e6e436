"""A user's Python function as a recognizer."""

import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from faceparity.errors import InputError
from faceparity.files import digest


class PythonRecognizer:
    def __init__(self, file: Path, function: str) -> None:
        self.file, self.name = file, f"{file.name}:{function}"
        found = importlib.util.spec_from_file_location(f"recognizer_{digest(bytes(file))}", file)
        if found is None:
            raise InputError(f"{file} is not a Python file.")
        module = sys.modules[found.name] = importlib.util.module_from_spec(found)
        sys.path.insert(0, str(file.parent))  # as for a script, so that it can import its neighbours
        with self._named_errors():
            # From its source: cached bytecode misses an edit that keeps the file's size and second.
            exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
        if not callable(getattr(module, function, None)):
            raise InputError(f"{file} has no function {function}.")
        self.function = getattr(module, function)

    def embed(self, faces: np.ndarray) -> np.ndarray:
        with self._named_errors():
            return np.asarray(self.function(faces), dtype=np.float32)

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # It is the user's code, and may raise anything.
            theirs = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self.file)]
            where = f" at line {theirs[-1].lineno}" if theirs else ""
            raise InputError(f"{self.name} failed{where} with {type(error).__name__}: {error}") from None
