"""Where a recognizer's errors lie, and what another threshold would do. None of it decides a verdict."""

from faceparity.results.base import Interval, Result
from faceparity.results.verdicts import Kind


class Share(Result):
    """Errors pooled over trials, with an interval that counts people."""

    subjects: int
    trials: int
    rate: float
    interval: Interval


class ColumnErrors(Result):
    """One kind of error, for each value of a column such as pose."""

    column: str
    kind: Kind
    overall: dict[str, Share]  # by value
    attributes: dict[str, dict[str, dict[str, float]]]  # the pooled rate, by attribute, group and value


class MatchesBetween(Result):
    """Impostor pairs with one person from each of two groups. Both tables are symmetric, [groups, groups]."""

    groups: list[str]
    false_matches: list[list[int]]
    pairs: list[list[int]]


class ScoreQuantiles(Result):
    """In the recognizer's own units. Each share is of the pairs that are less alike."""

    shares: list[float]
    genuine: list[float]
    impostor: list[float]


class GroupCost(Result):
    """A group's pooled rates at the audit's threshold, and at the common one."""

    fmr: tuple[float, float]
    fnmr: tuple[float, float] | None
    supported: bool  # whether it has the impostor pairs to show a rate as low as the target


class CommonThreshold(Result):
    """The audit's threshold, made stricter until every group that is tested meets the target."""

    target_fmr: float
    threshold: float
    set_by: tuple[str, str] | None  # an attribute and its group; None where the audit's own threshold will do
    fnmr_before: Share
    fnmr: Share
    attributes: dict[str, dict[str, GroupCost]]
