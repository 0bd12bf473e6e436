"""The model that `mlflow models serve` loads. MLflow imports this module from the model's own copy of the code."""

import base64
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlflow
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import Array, DataType, Object, Property

from faceparity.errors import InputError

if TYPE_CHECKING:
    from faceparity.serving.identifier import Answer, Query

MAX_IMAGES, MAX_REQUEST_BYTES = 256, 64 * 2**20
CANDIDATE = Object([Property("subject", DataType.string), Property("confidence", DataType.double)])
SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec("string", "image")]),
    outputs=Schema(
        [
            ColSpec("string", "subject", required=False),
            ColSpec("double", "confidence", required=False),
            ColSpec(Array(CANDIDATE), "candidates"),
            ColSpec(Array(DataType.double), "box", required=False),
            ColSpec("long", "faces", required=False),
        ]
    ),
    params=ParamSchema([ParamSpec("box", "double", [], (-1,)), ParamSpec("cropped", "boolean", False)]),
)


class BadRequest(MlflowException):
    """A 400 that keeps its own words. MLflow would put the whole request, faces included, in front of them."""

    def serialize_as_json(self) -> str:
        return MlflowException.invalid_parameter_value(self.args[0]).serialize_as_json()


class ServedModel:
    def __init__(self, folder: Path) -> None:
        from faceparity.serving.identifier import Identifier  # Saving a model does without what it loads.

        self.recognizer = Identifier(folder)

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> list["Answer"]:
        try:
            return self.recognizer.identify(_queries(model_input["image"].tolist(), params or {}))
        except InputError as error:
            raise BadRequest.invalid_parameter_value(str(error)) from None


def _queries(images: list[Any], params: dict[str, Any]) -> list["Query"]:
    from faceparity.serving.identifier import Query

    if not 0 < len(images) <= MAX_IMAGES:
        raise InputError(f"A request takes 1 to {MAX_IMAGES} images, and this has {len(images):,}.")
    corners = list(params.get("box") or [])
    if len(corners) not in (0, 4, 4 * len(images)):
        raise InputError("box takes x0, y0, x1, y1: once for all the images, or once for each in turn.")
    queries, total = [], 0
    for index, text in enumerate(images):
        name, at = f"image {index}", 4 * index if len(corners) > 4 else 0
        if (total := total + len(str(text))) > MAX_REQUEST_BYTES:
            raise InputError(f"{name}: it takes the request past the limit of {MAX_REQUEST_BYTES // 2**20} MiB.")
        try:
            content = base64.b64decode("".join(re.sub(r"^data:[^,]*,", "", text).split()), validate=True)
        except (ValueError, TypeError):
            raise InputError(f"{name}: it is not base64 text.") from None
        queries.append(Query(name, content, corners[at : at + 4] or None, params.get("cropped", False)))
    return queries


def _load_pyfunc(data_path: str) -> ServedModel:
    return ServedModel(Path(data_path))


def download_model(uri: str, target: Path) -> Path:
    """The folder of weights inside a logged model. Its code is not run."""
    try:
        return Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(target))) / "data" / "model"
    except MlflowException as error:
        raise InputError(f"{uri} cannot be loaded ({error.message}). Run `dvc repro` in its study.") from None
