"""What all results share."""

import math
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from faceparity.errors import InputError
from faceparity.files import read_record, write_record


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


Defined = Annotated[float | None, AfterValidator(_finite)]  # None where a measure is undefined
Interval = tuple[float, float]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_record(path))
        except ValidationError:
            raise InputError(f"{path} is not a result of this release. Run `dvc repro` to make it again.") from None

    def write(self, path: Path) -> None:
        write_record(path, self.model_dump())
