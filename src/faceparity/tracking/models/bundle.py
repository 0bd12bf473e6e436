"""Wrap a stored model with the code and requirements to serve it where faceparity is not installed."""

import shutil
import warnings
from functools import cache
from importlib.metadata import packages_distributions, version
from modulefinder import ModuleFinder
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow

from faceparity.serving.card import ModelCard
from faceparity.tracking import served

SOURCE = Path(__file__).parents[3]
REQUIREMENTS = (
    *("mlflow", "numpy", "pandas", "pydantic", "pyyaml", "safetensors"),
    *("pillow", "pillow-heif", "opencv-python-headless", "dlib-bin", "face-recognition-models"),
)
RUNTIMES = {
    "strong": ("torch", "timm", "torchvision"),
    **dict.fromkeys(("onnx", "sface"), ("onnx", "onnxruntime")),
    **dict.fromkeys(("dlib", "python"), ()),
}


def save_model(folder: Path, target: Path) -> None:
    needed = (*REQUIREMENTS, *RUNTIMES.get(ModelCard.read(folder).model, ("torch",)))
    warnings.filterwarnings("ignore", ".*input example was not provided")  # An example would put a face in MLflow.
    with TemporaryDirectory() as code:
        for module in serving_modules():
            Path(code, module).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(SOURCE / module, Path(code, module))
        mlflow.pyfunc.save_model(
            str(target),
            loader_module=served.__name__,
            data_path=str(folder),
            code_paths=[str(Path(code, "faceparity"))],
            signature=served.SIGNATURE,
            pip_requirements=[_pinned(name) for name in needed],
        )


@cache
def serving_modules() -> list[Path]:
    """The files of ours that the served module imports, directly or not."""
    # Once installed, the package lies beside every other. Its top file names the audits only for type checkers.
    neighbours = {path.name.partition(".")[0] for path in SOURCE.iterdir()} - {"faceparity"}
    finder = ModuleFinder([str(SOURCE)], excludes=[*neighbours, "faceparity.api", "faceparity.auditing"])
    finder.import_hook(served.__name__)
    files = (vars(module)["__file__"] for module in finder.modules.values())
    return sorted(Path(file).relative_to(SOURCE) for file in files if file)


def _pinned(name: str) -> str:
    installed = packages_distributions()[name][0] if name == "onnxruntime" else name  # Its GPU build has another name.
    return f"{installed}=={version(installed).partition('+')[0]}"
