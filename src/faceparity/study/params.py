"""`params.yaml`, typed. A misspelt key or an impossible value is named before any work starts."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from ruamel.yaml import YAML, YAMLError

from faceparity.datasets.manifest import Condition
from faceparity.errors import InputError, suggestion
from faceparity.files import Json, replacing
from faceparity.terms import AGE_EDGES, AGE_RANGE, ATTRIBUTES, TARGET_FMR, TARGET_FPIR, TOLERANCE

Fraction = Annotated[float, Field(gt=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]
RecipeName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
STRONG_DEFAULTS = {"epochs": 30, "learning_rate": 0.0004, "open_set": True}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def known_keys_only(cls, values: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values if isinstance(values, dict) else ():
            if key not in keys:
                raise ValueError(f"unknown key '{key}'. {suggestion(key, keys)}")
        return values


class Labels(Section):
    attributes: Annotated[list[str], Field(min_length=1)] = list(ATTRIBUTES)
    age_edges: Annotated[list[int], Field(min_length=1)] = list(AGE_EDGES)

    @field_validator("age_edges")
    @classmethod
    def rising(cls, edges: list[int]) -> list[int]:
        if edges != sorted(set(edges)):
            raise ValueError("the edges must rise, as in [25, 31, 36]")
        return edges


class Validation(Section):
    min_coverage: Share = 0.95
    age_range: Annotated[list[Annotated[float, Field(ge=0)]], Field(min_length=2, max_length=2)] = list(AGE_RANGE)

    @field_validator("age_range")
    @classmethod
    def youngest_first(cls, ages: list[float]) -> list[float]:
        if ages[0] >= ages[1]:
            raise ValueError("the youngest age comes first, as in [0, 110]")
        return ages


class Preparation(Section):
    size: Annotated[int, Field(ge=16, le=1024)] = 256
    crop: bool = True
    train_fraction: Fraction = 0.1
    noise: Annotated[float, Field(ge=0, le=255)] = 0
    mask_style: Literal["surgical", "cloth", "respirator"] = "surgical"
    max_lost: Share = 0.05


class Recipe(Section):
    model: Literal["cnn2", "cnn3", "strong"]
    split: Literal["paper", "trial"]
    epochs: Annotated[int, Field(ge=1, le=10_000)] = 10
    batch_size: Annotated[int, Field(ge=2, le=65_536)] = 32
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.001
    recompute_batch_norm: bool = True
    train_images: Literal["matched", "all"] = "matched"
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    balance: Literal["none", "synthetic", "resample", "worst_group"] = "none"
    balance_by: str | None = None
    backbone: str = "convnext_atto.d2_in1k"
    open_set: bool = False

    @model_validator(mode="before")
    @classmethod
    def model_defaults(cls, values: Any) -> Any:
        return STRONG_DEFAULTS | values if isinstance(values, dict) and values.get("model") == "strong" else values

    @model_validator(mode="after")
    def keys_that_need_others(self) -> "Recipe":
        if self.balance_by and self.balance == "none":
            raise ValueError("balance_by needs balance: synthetic, resample or worst_group")
        if self.train_images == "all" and self.split != "trial":
            raise ValueError("train_images: all needs split: trial")
        if "backbone" in self.model_fields_set and self.model != "strong":
            raise ValueError("backbone needs model: strong")
        return self


class Evaluation(Section):
    tolerance: Fraction = TOLERANCE
    fmr: Fraction = TARGET_FMR
    fpir: Fraction = TARGET_FPIR
    adjust: list[str] | None = None


class Compute(Section):
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto"
    cluster: str | None = None


class Params(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    conditions: Annotated[list[Condition], Field(min_length=1)]
    labels: Labels
    validation: Validation = Field(default=Validation(), alias="validate")
    prepare: Preparation
    recipes: Annotated[dict[RecipeName, Recipe], Field(min_length=1)]
    evaluate: Evaluation
    compute: Compute = Compute()

    @field_validator("conditions")
    @classmethod
    def each_once(cls, conditions: list[str]) -> list[str]:
        if len(set(conditions)) < len(conditions):
            raise ValueError("a condition is listed twice")
        return conditions

    @property
    def runs(self) -> dict[str, tuple[str, str]]:
        """Each run's recipe and condition."""
        return {f"{name}-{condition}": (name, condition) for name in self.recipes for condition in self.conditions}


def _read(path: Path, yaml: YAML) -> Any:
    try:
        return yaml.load(path)
    except YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None


def load_params(path: Path) -> Params:
    try:
        return Params.model_validate(_read(path, YAML(typ="safe")))
    except ValidationError as error:
        raise InputError("\n".join(f"{path.name}: {_explain(problem)}" for problem in error.errors())) from None


def _explain(problem: Any) -> str:
    place = ".".join(map(str, problem["loc"])) or "top level"
    match problem["type"]:
        case "value_error":
            return f"{place}: {problem['ctx']['error']}"
        case "missing":
            return f"{place} is missing."
        case "literal_error":
            choices = problem["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"{place} cannot be {problem['input']!r}. {suggestion(problem['input'], choices)}"
        case _:
            return f"{place} cannot be {problem['input']!r}. {problem['msg']}."


def update_yaml(path: Path, changes: Json) -> None:
    """Set values by dotted key, keeping the file's comments and layout."""
    yaml = YAML()
    yaml.width = 120
    yaml.representer.add_representer(type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null"))
    document = _read(path, yaml)
    for key, value in changes.items():
        *sections, name = key.split(".")
        section = document
        for part in sections:
            section = section[part]
        if isinstance(section.get(name), list):
            section[name][:] = value
        else:
            section[name] = value
    with replacing(path) as draft:
        yaml.dump(document, draft)
