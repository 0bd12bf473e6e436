"""Turn `import`'s --model and --detector into params, and bring their files into the study."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from faceparity.errors import InputError, suggestion
from faceparity.faces.detectors import DLIB, PUBLISHED_YUNET, DetectorChoice
from faceparity.files import Json, file_key, replacing
from faceparity.recognizers import pretrained
from faceparity.recognizers.specs import Spec
from faceparity.study.folder import Study
from faceparity.study.params import REMOVED, load_params
from faceparity.study.recipes import NETWORKS
from faceparity.study.runs.enrolling import explain
from faceparity.study.scaffold import TEMPLATE
from faceparity.study.tools import dvc, git

FOLDER = Path("models")
BY_NAME = ("dlib", "sface")


@dataclass
class ModelChoices:
    """What the options come to. Nothing in the study changes until `bring_files`."""

    study: Study
    caller: Path  # the folder that the user's paths are relative to
    replace: bool
    trains: bool = True  # whether any recipe will
    params: Json = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    files: dict[Path, Path] = field(default_factory=dict)  # by place in the study, each one's source

    def choose_detector(self, wanted: str | None) -> DetectorChoice:
        name, kept = wanted or PUBLISHED_YUNET, self.study.params.prepare.detector
        if wanted is None and kept not in (DLIB, PUBLISHED_YUNET):
            self.lines.append(f"Faces are found by {kept}, as params.yaml says.")
            return self.study.detector
        is_file = name not in (DLIB, PUBLISHED_YUNET)
        detector, why = DetectorChoice.named(self.caller / name if is_file else name), ""
        try:
            detector.load()
        except InputError:
            if wanted:
                raise
            name, detector, why = DLIB, DetectorChoice.named(DLIB), ", as the hub does not serve YuNet here"
        if is_file:
            name = self._place(self.caller / name)
        self.params["prepare.detector"] = name
        self.lines.append(f"Faces are found by {name}{why}.")
        return detector

    def choose_models(self, models: Sequence[str]) -> None:
        """They take the place of the default recipes, as far as those are untouched."""
        recipes: dict[str, Json] = {}
        for model in dict.fromkeys(models):
            name, recipe = self._recipe(model)
            if name in recipes:
                raise InputError(f"Two models would both be called {name}. Rename one's file.")
            recipes[name] = recipe
        present, defaults = self.study.params.recipes, load_params(TEMPLATE / "params.yaml").recipes
        for name, recipe in recipes.items():
            if name in present and present[name].model == recipe["model"]:  # Its other settings stay.
                self.params |= {f"recipes.{name}.path": recipe["path"]} if "path" in recipe else {}
            else:
                self.params[f"recipes.{name}"] = recipe
        untouched = [
            name for name in present if recipes and name not in recipes and present[name] == defaults.get(name)
        ]
        self.params |= {f"recipes.{name}": REMOVED for name in untouched}
        kinds = [recipe.model for name, recipe in present.items() if name not in (*untouched, *recipes)]
        self.trains = any(kind in NETWORKS for kind in (*kinds, *(recipe["model"] for recipe in recipes.values())))

    def _recipe(self, model: str) -> tuple[str, Json]:
        if model in NETWORKS:
            return model, {"model": model, "split": "trial"}
        if model in BY_NAME:
            spec = Spec.model_validate({"model": model})
        elif re.search(r"\.py(:\w*)?$", model):
            file, _, function = model.rpartition(".py")
            spec = Spec(model="python", path=f"{self.caller / file}.py:{function.lstrip(':') or 'embed'}")
        elif (self.caller / model).is_file():
            spec = Spec(model="onnx", path=str(self.caller / model))
        else:
            choices = suggestion(model, [*BY_NAME, *NETWORKS])
            raise InputError(f"--model {model} is not a file, nor a model's name. {choices}")
        name = model if spec.file is None else _recipe_name(spec.file)
        self.lines += explain(name, *_tried(spec))
        if spec.file is None:
            return name, {"model": spec.model}
        if spec.model == "python":  # It stays where it is, beside whatever it imports and reads.
            inside = spec.file.resolve().is_relative_to(self.study.root)
            place = spec.file.resolve().relative_to(self.study.root) if inside else spec.file.resolve()
        else:
            place = Path(self._place(spec.file, pretrained.companions(spec)))
        return name, {"model": spec.model, "path": spec.at(place).path}

    def _place(self, file: Path, companions: Sequence[str] = ()) -> str:
        """Where a file will be in the study, so that DVC versions it with the results."""
        for name in (file.name, *companions):
            source, target = file.parent / name, FOLDER / name
            taken = self.files.get(target) or (None if self.replace else self.study.root / target)
            if taken and taken.exists() and file_key(taken) != file_key(source):
                raise InputError(f"{target} would stand for two different files. Rename one, or add --replace.")
            self.files[target] = source
        return (FOLDER / file.name).as_posix()

    def bring_files(self) -> None:
        root = self.study.root
        for target, source in self.files.items():
            with replacing(root / target) as draft:
                shutil.copyfile(source, draft)
        if untracked := [str(target) for target in self.files if not git(root, "ls-files", str(target))]:
            dvc(root, "add", "--quiet", *untracked)
            git(root, "add", *(f"{name}.dvc" for name in untracked), str(FOLDER / ".gitignore"))


def _recipe_name(file: Path) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", file.stem).strip("_-")[:64] or "model"


def _tried(spec: Spec) -> tuple[Spec, list[str]]:
    """Run the model once, so that a wrong file stops the import before any work."""
    settled, notes = pretrained.settle(spec)
    size = settled.framing.size
    pretrained.load(settled).embed(np.random.default_rng(0).integers(256, size=(2, size, size, 3), dtype=np.uint8))
    return settled, notes
