"""Where a study keeps things."""

import os
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from faceparity.datasets import store
from faceparity.datasets.manifest import COLUMNS, read_manifest
from faceparity.errors import InputError, suggestion
from faceparity.faces.detectors import DLIB, PUBLISHED_YUNET, DetectorChoice
from faceparity.files import FORMAT, Json, read_record
from faceparity.recognizers.specs import Spec
from faceparity.study.params import Params, load_params, read_yaml
from faceparity.study.recipes import PretrainedRecipe, TrainedRecipe
from faceparity.tables.labels import group_subjects, read_labels
from faceparity.tracking.home import current_home, is_study


@dataclass(frozen=True)
class Study:
    root: Path
    home: Path  # differs from `root` in a temporary DVC experiment, whose copy of the study is deleted afterwards

    @classmethod
    def here(cls, any_format: bool = False) -> "Study":
        root = current_home()
        if not is_study(root):
            raise InputError("This folder is not in a study. Make one with `faceparity init DIR`, and go there.")
        os.chdir(root)  # Paths in params.yaml, and those that we print, are relative to it.
        origin = Path(os.environ.get("DVC_ROOT", root)).resolve()
        study = cls(root, origin if root.is_relative_to(origin / ".dvc") else root)
        if study.replaced_data.exists() and not study.data.exists():  # An import was killed between its two renames.
            study.replaced_data.rename(study.data)
        if not any_format and study.withdrawal_note.exists():
            asked = shlex.join(read_record(study.withdrawal_note)["asked"])
            raise InputError(f"Somebody is only partly erased. Run `faceparity forget {asked}` to finish.")
        if not any_format and study.needs_upgrade:
            raise InputError("This study is from an earlier release. Run `faceparity upgrade`: nothing is retrained.")
        return study

    @property
    def needs_upgrade(self) -> bool:
        stages = (read_yaml(self.root / "dvc.yaml") or {}).get("stages", {})
        crops = self.prepared / "prepared.json"
        is_old = "plan" not in stages or (crops.exists() and read_record(crops)["format"] < FORMAT)
        return is_old or self.upgrade_note.exists()

    @property
    def upgrade_note(self) -> Path:
        """It is there while an upgrade is under way."""
        return self.root / ".cache" / "upgrade.json"

    @property
    def withdrawal_note(self) -> Path:
        """It is there while `forget` is under way."""
        return self.root / ".cache" / "withdrawal.json"

    @cached_property
    def params(self) -> Params:
        return load_params(self.root / "params.yaml")

    @property
    def is_temporary(self) -> bool:
        return self.root != self.home

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def replaced_data(self) -> Path:
        return self.root / ".cache" / "replaced-data"

    @property
    def cache(self) -> Path:
        """Work that outlasts a stage's outputs, which DVC deletes before it runs. It is keyed by content."""
        return self.home / ".cache"

    @property
    def build(self) -> Path:
        return self.root / "build"

    @property
    def prepared(self) -> Path:
        return self.build / "prepared"

    @property
    def previous_crops(self) -> Path:
        return self.root / ".cache" / "previous-crops"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def file(self, path: Path) -> Path:
        """A file that params.yaml names. A temporary experiment lacks those that nothing tracks."""
        return self.root / path if (self.root / path).exists() else self.home / path

    @cached_property
    def detector(self) -> DetectorChoice:
        name = self.params.prepare.detector
        return DetectorChoice.named(name if name in (DLIB, PUBLISHED_YUNET) else self.file(Path(name).expanduser()))

    def spec(self, recipe: PretrainedRecipe) -> Spec:
        spec = Spec(**recipe.model_dump())
        return spec.at(self.file(spec.file)) if spec.file else spec

    def recipe_of(self, run: str) -> TrainedRecipe | PretrainedRecipe:
        if run not in self.params.runs:
            raise InputError(f"params.yaml has no run '{run}'. {suggestion(run, self.params.runs)}")
        return self.params.recipes[self.params.runs[run][0]]

    def trained_recipe(self, run: str) -> TrainedRecipe:
        recipe = self.recipe_of(run)
        assert isinstance(recipe, TrainedRecipe), f"{run} does not train"
        return recipe

    def run_folder(self, run: str) -> Path:
        self.recipe_of(run)
        return self.build / "runs" / run

    def result_path(self, run: str) -> Path:
        return self.reports / "runs" / f"{run}.json"

    def dataset(self) -> Json:
        if not (self.data / store.DESCRIPTION).exists():
            raise InputError("data/ holds no dataset. Run `faceparity demo`, `faceparity import` or `dvc pull`.")
        return read_record(self.data / store.DESCRIPTION)

    def data_version(self) -> str:
        return read_yaml(self.root / "data.dvc")["outs"][0]["md5"].removesuffix(".dir")

    @cached_property
    def manifest(self) -> pd.DataFrame:
        self.dataset()
        manifest = read_manifest(self.data / store.MANIFEST, self.labels["subject"])
        if "digest" not in manifest:
            raise InputError("data/manifest.csv has lost its digest column. Restore it with `dvc checkout --force`.")
        return manifest

    @property
    def image_columns(self) -> list[str]:
        """What the manifest says of each image that could account for errors: its pose, and the user's own columns."""
        return ["pose", *(name for name in self.manifest if name not in (*COLUMNS, "digest", *self.labels))]

    def image_cells(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The `image_columns` of rows that have a subject and a path, with the rows' own index."""
        cells = self.manifest.drop_duplicates(["subject", "path"]).set_index(["subject", "path"])[self.image_columns]
        return rows[["subject", "path"]].join(cells, on=["subject", "path"])[self.image_columns]

    @cached_property
    def labels(self) -> pd.DataFrame:
        return read_labels(self.data / store.SUBJECTS)

    def groups(self, subjects: list[str], attributes: list[str] | None = None) -> pd.DataFrame:
        """These subjects' groups, by the attributes in params.yaml unless others are given."""
        wanted = self.params.labels
        if not (attributes or wanted.attributes):
            return pd.DataFrame(index=pd.Index(subjects, name="subject"))
        age_range = self.params.validation.age_range
        # A labelled group that has no images must still be seen, or the study could pass without it.
        absent = self.dataset().get("absent_labels", {})
        unimaged = [pd.DataFrame({"subject": "", name: absent[name]}) for name in absent if name in self.labels]
        labels = pd.concat([self.labels, *unimaged]).fillna("")
        return group_subjects(labels, subjects, attributes or wanted.attributes, wanted.age_edges, age_range)

    @cached_property
    def images(self) -> pd.DataFrame:
        """A row for each image in each condition: where its crop is and its splits, or why it was lost."""
        read_record(self.prepared / "prepared.json")
        return pd.read_parquet(self.prepared / "images.parquet")
