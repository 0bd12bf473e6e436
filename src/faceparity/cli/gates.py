"""Exit statuses for pipelines."""

from enum import StrEnum
from typing import Annotated

from typer import Option

FAILED, BAD_INPUT = 1, 2
# Where nothing was tested, no disparity can be found, so even the laxer gate must stop.
UNLABELLED = "the lack of labels, without which nothing was tested"


class Gate(StrEnum):
    disparity = "disparity"
    inconclusive = "inconclusive"

    def stops(self, verdict: str) -> bool:
        return verdict in (Gate.disparity, self)


FailOn = Annotated[Gate | None, Option(help="Exit with status 1 on this verdict or a worse one.")]
