"""How two recognizers differ on the same people. It names only differences whose intervals exclude zero."""

from collections.abc import Iterator

from faceparity.errors import listing
from faceparity.reporting.wording import group_name, people, percent, slice_name
from faceparity.results.comparisons import PairedRate, RecognizerComparison
from faceparity.results.verdicts import ERROR_NAMES

MOST_NAMED = 3
STANDS_OUT = 1.5  # times the change for everybody


def rival_sentence(comparison: RecognizerComparison) -> str:
    before, after = comparison.before, comparison.after
    if not comparison.rates:
        return f"{after} cannot be paired with {before}: they share too few people, or no slice or kind of error."
    same = f"On the same {people(comparison.subjects)}"
    if comparison.unpaired_subjects:
        same += f" (leaving out {comparison.unpaired_subjects:,} that only one has)"
    if not (differences := list(_differences(comparison.rates))):
        return f"{same}, {after} is not shown to differ from {before}."
    return f"{same}, against {before}, {after} has {listing(differences, 4, '; ')}."


def _differences(rates: list[PairedRate]) -> Iterator[str]:
    """A phrase for each slice, kind and direction. Beside everybody's rate, it names a group that stands out."""
    alike: dict[tuple[str, str], list[PairedRate]] = {}
    for rate in rates:
        if rate.is_clear:
            what = f"{'more' if rate.after > rate.before else 'fewer'} {ERROR_NAMES[rate.kind]}"
            alike.setdefault((what, slice_name(rate.slice)), []).append(rate)
    for (what, where), found in alike.items():
        overall = [rate for rate in found if rate.group is None]
        by_group = sorted((rate for rate in found if rate.group), key=_size, reverse=True)
        if overall:
            by_group = [rate for rate in by_group[:1] if _size(rate) > STANDS_OUT * _size(overall[0])]
        phrases = map(_rates_phrase, [*overall, *by_group])
        yield f"{what} {listing(phrases, MOST_NAMED, ' and ')}{f', with {where}' * bool(where)}"


def _size(rate: PairedRate) -> float:
    return abs(rate.after - rate.before)


def _rates_phrase(rate: PairedRate) -> str:
    who = "overall" if rate.attribute is None or rate.group is None else f"for {group_name(rate.attribute, rate.group)}"
    return f"{who} ({percent(rate.after)}% against {percent(rate.before)}%)"
