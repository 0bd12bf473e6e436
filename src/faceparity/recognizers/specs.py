"""A pretrained recognizer as a recipe describes it, and as it is once every default is settled."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from faceparity.faces.alignment import Alignment, Framing

Model = Literal["dlib", "sface", "onnx", "python"]
Side = Annotated[int, Field(ge=16, le=1024)]
Channels = Annotated[list[float], Field(min_length=3, max_length=3)]


class Spec(BaseModel):
    """None leaves a setting to the model's file, or to what such models usually want."""

    model_config = ConfigDict(frozen=True)

    model: Model
    path: str | None = None  # an ONNX file, or `file.py:function`
    files: list[str] = Field(default_factory=list)  # others that the model reads, relative to its own
    size: Side | None = None
    alignment: Alignment | None = None
    compare: Literal["cosine", "euclidean"] | None = None
    channels: Literal["rgb", "bgr"] | None = None
    layout: Literal["nchw", "nhwc"] | None = None
    mean: float | Channels | None = None
    std: float | Channels | None = None

    @property
    def file(self) -> Path | None:
        if self.path is None:
            return None
        return Path(self.path.rpartition(":")[0] if self.model == "python" else self.path).expanduser()

    @property
    def function(self) -> str:
        return (self.path or "").rpartition(":")[2]

    @property
    def framing(self) -> Framing:
        assert self.alignment is not None and self.size is not None, "the spec is not settled"
        return Framing(self.alignment, self.size)

    def at(self, file: Path) -> "Spec":
        """The same model, with its file somewhere else."""
        return self.model_copy(update={"path": f"{file}:{self.function}" if self.model == "python" else str(file)})

    def with_defaults(self, **defaults: object) -> "Spec":
        return self.model_copy(update={name: value for name, value in defaults.items() if getattr(self, name) is None})

    def describe(self) -> str:
        """What a settled spec feeds its model."""
        words = f"{self.size}-pixel {(self.channels or 'rgb').upper()} faces, with {self.alignment} alignment"
        if self.mean is not None:
            scaling = "from 0 to 255" if (self.mean, self.std) == (0, 1) else f"as (pixel − {self.mean}) / {self.std}"
            words += f", {scaling}, in {(self.layout or '').upper()} order"
        return f"{words}, compared by {'Euclidean distance' if self.compare == 'euclidean' else 'cosine'}"
