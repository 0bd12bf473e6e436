"""The audit of one recognizer, on one set of images or pairs."""

from typing import Literal

from pydantic import Field

from faceparity.results.base import Defined, Interval, Result
from faceparity.results.explanations import ColumnErrors, CommonThreshold, MatchesBetween, ScoreQuantiles, Share
from faceparity.results.verdicts import Judgement, Kind


class Scores(Result):
    """Means over subjects."""

    precision: float
    recall: float
    f1: float


class GroupScores(Scores):
    subjects: int
    images: int
    prior: float
    recall_interval: Interval
    mistaken_rate: float


class OverallScores(Scores):
    accuracy: float
    recall_interval: Interval
    subjects: int
    images: int
    accuracy_by_seed: list[float]
    training_images: int | None = None


class SeedGaps(Result):
    gaps: list[float]
    gap_sd: float


class RecallByGroup(Judgement):
    """The fields beside the verdict's are about recall."""

    p_value: float | None
    recall_gap: Defined
    recall_ratio: Defined
    gap_upper_bound: Defined
    worst_group: str | None
    best_group: str | None
    untested_groups: list[str]
    groups: dict[str, GroupScores]


class IdentifiedAttribute(RecallByGroup):
    dpd: Defined
    eod: Defined
    seeds: SeedGaps | None


class Intersection(RecallByGroup):
    empty_groups: list[str]


class Confounding(Result):
    attributes: tuple[str, str]
    cramers_v: float
    p_value: float


class Subjects(Result):
    """Columns, with an entry for each tested subject."""

    id: list[str]
    images: list[int]
    recall: list[float]
    recall_by_seed: list[list[Defined]]
    labels: dict[str, list[str]]


class Curve(Result):
    fmr: list[float]
    fnmr: list[float]


class VerificationRates(Result):
    """Rates pooled over pairs."""

    subjects: int
    genuine_pairs: int
    impostor_pairs: int
    fmr: float | None
    fmr_interval: Interval | None
    fnmr: float | None
    fnmr_interval: Interval | None
    eer: float | None
    det: Curve | None


class Ratios(Result):
    max_over_min: float | None = None
    max_over_geomean: float | None = None
    undefined: str | None = None  # why


class Differentials(Result):
    fdr: float | None
    garbe: float | None
    fmr_ratios: Ratios
    fnmr_ratios: Ratios
    groups_left_out: list[str]  # those that lack one of the rates


class VerifiedAttribute(Differentials, Judgement):
    groups: dict[str, VerificationRates]
    scores: dict[str, ScoreQuantiles] = Field(default_factory=dict)  # by group
    between: MatchesBetween | None = None


class SearchRates(Result):
    """1:N search, as means over people."""

    subjects: int
    probes: int
    rank_1: float
    rank_1_interval: Interval
    rank_5: float
    rank_5_interval: Interval
    fnir: float | None
    fnir_interval: Interval | None
    fpir: float | None
    fpir_interval: Interval | None


class Search(Result):
    gallery_subjects: int
    target_fpir: float
    threshold: float | None  # None with too few probes for that FPIR
    overall: SearchRates
    attributes: dict[str, dict[str, SearchRates]]


class AuditBase(Result):
    tolerance: float
    fault: str | None  # why the recognizer does not work
    notes: list[str] = Field(default_factory=list)  # what was done with the input
    slice: dict[str, str] = Field(default_factory=dict)
    identification: Search | None = None  # where there is a gallery to search
    errors: dict[Kind, Share] = Field(default_factory=dict)  # over everybody
    errors_by_column: list[ColumnErrors] = Field(default_factory=list)


class VerificationAudit(AuditBase):
    task: Literal["verification"] = "verification"
    threshold: float | None
    distances: bool  # whether pairs are accepted up to the threshold, and not from it up
    target_fmr: float | None
    overall: VerificationRates
    attributes: dict[str, VerifiedAttribute]
    confounding: list[Confounding]
    slices: list["VerificationAudit"] = Field(default_factory=list)
    common_threshold: CommonThreshold | None = None
    pairs: str | None = None  # which images a run's pairs are
    identities: str | None = None  # whether its model was trained on these people


class IdentificationAudit(AuditBase):
    task: Literal["identification"] = "identification"
    overall: OverallScores
    attributes: dict[str, IdentifiedAttribute]
    intersections: dict[str, Intersection]
    confounding: list[Confounding]
    subjects: Subjects
    slices: list["IdentificationAudit"] = Field(default_factory=list)
    verification: VerificationAudit | None = None


AuditResult = IdentificationAudit | VerificationAudit
