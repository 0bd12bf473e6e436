"""The verdict on an attribute, and the findings behind it."""

from collections.abc import Iterable
from typing import Literal, get_args

from faceparity.results.base import Defined, Interval, Result

Verdict = Literal["disparity", "inconclusive", "within_tolerance"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # worst first
DISPARITY, INCONCLUSIVE, WITHIN_TOLERANCE = VERDICTS
Kind = Literal["recall", "fnmr", "fmr", "acquisition", "refusal", "stranger"]
ERROR_NAMES: dict[Kind, str] = {
    "recall": "misses",
    "fnmr": "false non-matches",
    "fmr": "false matches",
    "acquisition": "failures to acquire",
    "refusal": "refusals",
    "stranger": "strangers named",
}
NOT_TESTED = "Not tested"  # starts each reason that names groups


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=VERDICTS.index, default=INCONCLUSIVE)


class GroupErrors(Result):
    subjects: int
    trials: int
    errors: float  # a mean, where there are several seeds
    mean: float  # over people, or for false matches over couples of people
    mean_interval: Interval
    pooled: float
    pooled_interval: Interval
    top_subject: str | None  # who is in the most errors
    top_share: float


class Adjustment(Result):
    """How much of the gap between the worst group and the reference group goes with another column."""

    by: str
    gap: float
    # All None where the two groups have no value of the column in common.
    adjusted_gap: Defined = None
    adjusted_interval: Interval | None = None
    explained: Defined = None
    explained_interval: Interval | None = None
    share: Defined = None
    share_interval: Interval | None = None  # None unless the gap itself is clear of zero


class Concentration(Result):
    """The worst group and the reference group, without the tenth of each that has the highest rates."""

    subjects_with_errors: int  # in the worst group, as are the next two
    set_aside: int
    worst_subjects: list[str]  # the first few of those
    means_without: tuple[float, float]


class Finding(Result):
    """One kind of error, compared across the groups of one attribute."""

    verdict: Verdict
    p_value: float | None
    p_value_uncorrected: float | None
    worst_group: str | None
    best_group: str | None
    reference_group: str | None  # the one whose rate is most surely low
    gap: Defined  # worst minus best
    ratio: Defined  # worst over reference
    upper_bound: Defined  # on the gap, or for false matches on the ratio
    pooled_upper_bound: Defined
    untested_groups: list[str]
    adjustments: list[Adjustment]
    groups: dict[str, GroupErrors]
    concentration: Concentration | None = None  # for a gap that is significant before the correction

    @property
    def rank(self) -> tuple[int, float, bool]:
        """Sorts the worst verdict first, then the strongest evidence, and then any gap before none."""
        p_value = 2 if self.p_value_uncorrected is None else self.p_value_uncorrected
        return VERDICTS.index(self.verdict), p_value, not self.gap


class Judgement(Result):
    """An attribute's one verdict. A kind of error that the data does not show has None."""

    verdict: Verdict
    recall_verdict: Verdict | None = None
    fnmr_verdict: Verdict | None = None
    fmr_verdict: Verdict | None = None
    acquisition_verdict: Verdict | None = None
    refusal_verdict: Verdict | None = None
    stranger_verdict: Verdict | None = None
    reasons: list[str]  # why it is no pass, other than a disparity
    more_subjects_needed: int | None
    subjects_to_add: dict[str, int]
    slice: dict[str, str]
    errors: dict[Kind, Finding]

    @property
    def leading(self) -> tuple[Kind, Finding]:
        """The kind of error that weighs most in the verdict."""
        return min(self.errors.items(), key=lambda item: item[1].rank)
