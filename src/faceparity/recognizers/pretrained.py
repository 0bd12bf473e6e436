"""Settle, name and load any pretrained recognizer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceparity.errors import InputError
from faceparity.faces.alignment import ARCFACE_SIZE, DLIB_SIZE
from faceparity.files import file_key, folder_key, key_of
from faceparity.recognizers.interface import Recognizer
from faceparity.recognizers.specs import Spec
from faceparity.weights import SFACE

FACES_AT_ONCE = 32


def _own_file(spec: Spec) -> Path:
    file = spec.file or SFACE.download("Name a copy of it with `path:` in the recipe, or with --model FILE.")
    if not file.is_file():
        raise InputError(f"The model {file} is not a file.")
    return file


def companions(spec: Spec) -> list[str]:
    """What a model needs beside its own file, relative to that."""
    if spec.file is None:
        return []
    names = list(spec.files)
    if spec.model != "python":
        from faceparity.recognizers.onnx_graph import external_files

        names += external_files(_own_file(spec))
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts or not (spec.file.parent / name).exists():
            raise InputError(f"{spec.file} needs {name}, which is not in its folder.")
    return list(dict.fromkeys(names))


def files_key(spec: Spec) -> str:
    """Changes with the model's weights or code. It downloads nothing."""
    if spec.file is None:
        return SFACE.revision if spec.model == "sface" else spec.model
    paths = [_own_file(spec), *(spec.file.parent / name for name in companions(spec))]
    return key_of([folder_key(path) if path.is_dir() else file_key(path) for path in paths])


def settle(spec: Spec) -> tuple[Spec, list[str]]:
    """The spec with every setting filled in, and notes on those that were read from the file or assumed."""
    if spec.model == "dlib":
        return spec.with_defaults(size=DLIB_SIZE, alignment="dlib", compare="euclidean"), []
    file = _own_file(spec)
    if spec.model == "python":
        return spec.with_defaults(size=ARCFACE_SIZE, alignment="arcface", compare="cosine"), []
    from faceparity.recognizers.onnx_graph import settle_onnx

    settled, notes = settle_onnx(spec.at(file), file)
    return settled, notes if spec.model == "onnx" else []


@dataclass(frozen=True)
class Checked:
    """A recognizer whose answers are known to be one finite vector for each face."""

    recognizer: Recognizer
    name: str

    def embed(self, faces: np.ndarray) -> np.ndarray:
        parts = []
        for start in range(0, len(faces), FACES_AT_ONCE):
            batch = faces[start : start + FACES_AT_ONCE]
            vectors = self.recognizer.embed(batch)
            if vectors.ndim != 2 or len(vectors) != len(batch) or vectors.shape[1] < 2:
                raise InputError(
                    f"{self.name} must give a vector for each face, but for {len(batch)} it gave {vectors.shape}."
                )
            parts.append(vectors.astype(np.float32))
        if len({part.shape[1] for part in parts}) > 1:
            raise InputError(f"{self.name} gives vectors of different lengths.")
        vectors = np.concatenate(parts)
        if len(broken := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
            raise BadVectorError(f"{self.name} gave a vector with NaN or infinity", int(broken[0]))
        return vectors


class BadVectorError(InputError):
    def __init__(self, message: str, face: int = 0) -> None:
        super().__init__(message)
        self.face = face


def load(spec: Spec, device: str = "auto", threads: int = 0) -> Recognizer:
    """`spec` is settled. No number of threads means all."""
    if spec.model == "dlib":
        from faceparity.recognizers.dlib_model import DlibRecognizer

        return Checked(DlibRecognizer(), spec.model)
    file = _own_file(spec)
    if spec.model == "python":
        from faceparity.recognizers.python_model import PythonRecognizer

        return Checked(PythonRecognizer(file.absolute(), spec.function), f"{file.name}:{spec.function}")
    from faceparity.recognizers.onnx_model import OnnxRecognizer

    return Checked(OnnxRecognizer(spec, file, device, threads), file.name)


def runs_in_workers(spec: Spec, device: str) -> bool:
    """A model on a GPU, or a function that may put one there, is loaded once."""
    if spec.model in ("dlib", "python"):
        return spec.model == "dlib"
    from faceparity.recognizers.onnx_model import uses_gpu

    return not uses_gpu(device)
