"""A study's results: one for each run, and a summary."""

from typing import Literal

from pydantic import Field

from faceparity.files import Json
from faceparity.results.audits import GroupScores, IdentificationAudit, Scores
from faceparity.results.base import Defined, Interval, Result
from faceparity.results.comparisons import RecognizerComparison

Question = Literal["mask", "spectrum", "split", "mitigation"]


class Change(Result):
    before: float
    after: float
    change: float
    interval: Interval


class GapChange(Result):
    ahead: str
    behind: str
    gap: Change
    worst_group_recall: Change
    p_value: float


class Comparison(Result):
    """Two results on the same subjects."""

    subjects: int
    recall: Change
    attributes: dict[str, GapChange]


class RunComparison(Comparison):
    kind: Question
    before: str
    after: str
    accuracy: tuple[float, float]


class Transfer(IdentificationAudit):
    """A run's model and gallery, probed with one condition's images."""

    accuracy: float
    change: Comparison | None  # from the run's own condition


class Decisions(Result):
    """What the served model does with some people's images. Shares are pooled, and intervals count people."""

    refused: float | None = None  # of enrolled people's test images
    refused_interval: Interval | None = None
    refused_subjects: int = 0
    strangers_named: float | None = None  # None where it was not measured
    strangers_named_interval: Interval | None = None
    strangers_named_subjects: int = 0


class Serving(Decisions):
    calibration_error: float
    refused: float
    accepted_and_right: float
    attributes: dict[str, dict[str, Decisions]] = Field(default_factory=dict)


class UntestedSubjects(Result):
    id: list[str]
    by_group: dict[str, dict[str, int]]


class RunResult(IdentificationAudit):
    run: str
    recipe: str
    modality: str
    mask: str
    rendered: bool
    params: Json
    seeds: list[int]
    transfer: dict[str, Transfer]
    serving: Serving
    exact_ages: dict[str, GroupScores]
    untested_subjects: UntestedSubjects
    enrolled_trials: list[str] = Field(default_factory=list)  # that enrolled or trained; none without trials

    @property
    def condition(self) -> str:
        return f"{self.modality}-{self.mask}"

    @property
    def is_optimistic(self) -> bool:
        """The paper's split tests on frames next to those that it trained on."""
        return self.params.get("split") == "paper"

    @property
    def is_pretrained(self) -> bool:
        return "split" not in self.params


class DatasetFacts(Result):
    name: str
    rendered: bool
    version: str
    demo: Json | None = None
    skipped: dict[str, int] | None = None


class CensusRow(Result):
    attribute: str
    group: str
    condition: str
    subjects: int
    images: int
    lost: int
    no_face: int
    several_faces: int


class Parity(Result):
    dpd: Defined
    eod: Defined


class GuessScores(Scores):
    accuracy: float


class RandomGuess(Result):
    overall: GuessScores
    attributes: dict[str, Parity]


class StudySummary(Result):
    method: int
    inputs: str  # a digest of all that the results depend on
    dataset: DatasetFacts
    preparation: Json
    runs: list[str]
    left_out: dict[str, str]
    untested_subjects: list[str]
    absent_conditions: list[str]
    comparisons: list[RunComparison]
    recognizer_comparisons: list[RecognizerComparison] = Field(default_factory=list)
    random_guess: RandomGuess
    coverage: dict[str, float]
    census: list[CensusRow]
    drawn_masks: list[str]
