"""A recipe in `params.yaml`: a network to train, or a pretrained recognizer to enrol."""

from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from faceparity.errors import suggestion
from faceparity.recognizers.specs import Model, Spec

Network = Literal["cnn2", "cnn3", "strong"]
NETWORKS, PRETRAINED = get_args(Network), get_args(Model)
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
STRONG_DEFAULTS = {"epochs": 30, "learning_rate": 0.0004, "open_set": True}
KIND_TAGS = TRAINED_TAG, PRETRAINED_TAG = "<trained>", "<pretrained>"
# The keys that mean nothing to each kind of model
GRAPH_KEYS = {"channels", "layout", "mean", "std"}
FOREIGN_KEYS = {"dlib": {"path", "files", "size", *GRAPH_KEYS}, "python": GRAPH_KEYS}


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


class TrainedRecipe(Section):
    model: Network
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

    @property
    def fine_tunes(self) -> bool:
        """Whether it starts from a pretrained backbone, and so augments every image and anneals its learning rate."""
        return self.model == "strong"

    @model_validator(mode="before")
    @classmethod
    def model_defaults(cls, values: Any) -> Any:
        return STRONG_DEFAULTS | values if isinstance(values, dict) and values.get("model") == "strong" else values

    @model_validator(mode="after")
    def keys_that_need_others(self) -> "TrainedRecipe":
        if self.balance_by and self.balance == "none":
            raise ValueError("balance_by needs balance: synthetic, resample or worst_group")
        if self.train_images == "all" and self.split != "trial":
            raise ValueError("train_images: all needs split: trial")
        if "backbone" in self.model_fields_set and not self.fine_tunes:
            raise ValueError("backbone needs model: strong")
        return self


class PretrainedRecipe(Spec, Section):
    threshold: float | None = None

    @model_validator(mode="after")
    def keys_that_fit_the_model(self) -> "PretrainedRecipe":
        if foreign := sorted(self.model_fields_set & FOREIGN_KEYS.get(self.model, set())):
            raise ValueError(f"model: {self.model} takes no {foreign[0]}")
        if self.model == "onnx" and not self.path:
            raise ValueError("model: onnx needs the file as its path")
        if self.model == "python" and not (self.function.isidentifier() and ":" in (self.path or "")):
            raise ValueError('model: python needs a path such as "mine.py:embed"')
        if (self.mean is None) != (self.std is None) or 0 in (self.std if isinstance(self.std, list) else [self.std]):
            raise ValueError("give both mean and std, as in (pixel − 127.5) / 127.5, or neither")
        is_distance = (self.compare or ("euclidean" if self.model == "dlib" else "cosine")) == "euclidean"
        if self.threshold is not None and not (self.threshold > 0 if is_distance else -1 < self.threshold < 1):
            raise ValueError(f"threshold is a {'distance above 0' if is_distance else 'cosine, between -1 and 1'}")
        return self


def _known_model(recipe: Any) -> Any:
    if isinstance(recipe, dict) and "model" in recipe and recipe["model"] not in (*NETWORKS, *PRETRAINED):
        raise ValueError(f"model cannot be {recipe['model']!r}. {suggestion(recipe['model'], NETWORKS + PRETRAINED)}")
    return recipe


def _kind(recipe: Any) -> str:
    model = recipe.get("model") if isinstance(recipe, dict) else getattr(recipe, "model", None)
    return PRETRAINED_TAG if model in PRETRAINED else TRAINED_TAG


Recipe: TypeAlias = Annotated[
    Annotated[TrainedRecipe, Tag(TRAINED_TAG)] | Annotated[PretrainedRecipe, Tag(PRETRAINED_TAG)],
    Discriminator(_kind),
    BeforeValidator(_known_model),
]
