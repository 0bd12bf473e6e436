"""`params.yaml`, typed. A misspelt key or an impossible value is named before any work starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator
from ruamel.yaml import YAML, CommentedMap, YAMLError

from faceparity.datasets.manifest import Condition
from faceparity.errors import InputError, suggestion
from faceparity.files import Json, replacing
from faceparity.study.recipes import KIND_TAGS, NAME_PATTERN, Recipe, Section
from faceparity.tables.subjects import subject_key
from faceparity.terms import AGE_EDGES, AGE_RANGE, ATTRIBUTES, TARGET_FMR, TARGET_FPIR, TOLERANCE, DeviceName

Fraction = Annotated[float, Field(gt=0, lt=1)]
Age = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
RecipeName = Annotated[str, Field(pattern=NAME_PATTERN)]
REMOVED = object()  # as a value for `update_yaml`


class Labels(Section):
    attributes: list[str] = Field(default=list(ATTRIBUTES))  # none in a study without labels
    age_edges: Annotated[list[int], Field(min_length=1)] = Field(default=list(AGE_EDGES))

    @field_validator("age_edges")
    @classmethod
    def rising(cls, edges: list[int]) -> list[int]:
        if edges != sorted(set(edges)):
            raise ValueError("the edges must rise, as in [25, 31, 36]")
        return edges


class Validation(Section):
    min_coverage: Share = 0.95
    age_range: Annotated[list[Age], Field(min_length=2, max_length=2)] = Field(
        default_factory=lambda: [*map(float, AGE_RANGE)]
    )

    @field_validator("age_range")
    @classmethod
    def youngest_first(cls, ages: list[float]) -> list[float]:
        if ages[0] >= ages[1]:
            raise ValueError("the youngest age comes first, as in [0, 110]")
        return ages


class Preparation(Section):
    size: Annotated[int, Field(ge=16, le=1024)] = 256
    crop: bool = True
    detector: str = "dlib"
    train_fraction: Fraction = 0.1
    noise: Annotated[float, Field(ge=0, le=255)] = 0
    mask_style: Literal["surgical", "cloth", "respirator"] = "surgical"
    max_lost: Share = 0.05
    enrol_trial: str | None = None  # by default each subject's first

    @field_validator("enrol_trial", mode="before")
    @classmethod
    def spelt_as_in_the_manifest(cls, trial: object) -> object:
        return subject_key(str(trial)) if isinstance(trial, str | int) else trial


class Evaluation(Section):
    tolerance: Fraction = TOLERANCE
    fmr: Fraction = TARGET_FMR
    fpir: Fraction = TARGET_FPIR
    adjust: list[str] | None = None
    by: list[str] = Field(default_factory=list)


class Compute(Section):
    device: DeviceName = "auto"
    cluster: str | None = None


class Tracking(Section):
    experiment: Annotated[str, Field(min_length=1, max_length=500)] | None = None
    models: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]{0,127}$")] | None = None  # their names start with it


class Params(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    conditions: Annotated[list[Condition], Field(min_length=1)]
    labels: Labels
    validation: Validation = Field(default_factory=Validation, alias="validate")
    prepare: Preparation
    recipes: Annotated[dict[RecipeName, Recipe], Field(min_length=1)]
    evaluate: Evaluation
    compute: Compute = Compute()
    tracking: Tracking = Tracking()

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


def read_yaml(path: Path, yaml: YAML | None = None) -> Any:
    try:
        return (yaml or YAML(typ="safe")).load(path)
    except YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None


def load_params(path: Path) -> Params:
    try:
        return Params.model_validate(read_yaml(path))
    except ValidationError as error:
        raise InputError("\n".join(f"{path.name}: {_explain(problem)}" for problem in error.errors())) from None


def _explain(problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"] if part not in KIND_TAGS) or "top level"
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


@contextmanager
def editing_yaml(path: Path, save: bool = True) -> Iterator[Any]:
    """Yield a file's document to change, keeping its comments and layout."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 120, True
    yaml.representer.add_representer(type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null"))
    if path.name == "dvc.yaml":
        yaml.indent(sequence=4, offset=2)
    document = read_yaml(path, yaml)
    yield document
    if save:
        with replacing(path) as draft:
            yaml.dump(document, draft)


def update_yaml(path: Path, changes: Json) -> None:
    """Set values by dotted key."""
    with editing_yaml(path) as document:
        for key, value in changes.items():
            *sections, name = key.split(".")
            section = document
            for part in sections:
                section = section[part]
            if value is REMOVED:
                del section[name]
            elif isinstance(section.get(name), list):
                section[name][:] = value
            elif isinstance(value, dict) and sections:  # A recipe takes one line.
                section[name] = CommentedMap(value)
                section[name].fa.set_flow_style()
            else:
                section[name] = value
