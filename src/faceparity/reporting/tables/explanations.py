"""Tables that say where errors lie, what to do next, and how recognizers differ."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from faceparity.reporting.answers.remedies import thresholded
from faceparity.reporting.tables.audits import each_finding, each_verified, share_cells
from faceparity.reporting.tables.formats import Table
from faceparity.reporting.views import View
from faceparity.reporting.wording import UNDEFINED, percent, slice_name, span
from faceparity.results.comparisons import RecognizerComparison
from faceparity.results.verdicts import ERROR_NAMES, INCONCLUSIVE


def by_column(views: Sequence[View]) -> Table:
    rows = [
        view.cells | {"Column": found.column, "Errors": ERROR_NAMES[found.kind], "Value": value} | share_cells(share)
        for view in views
        for found in view.audit.errors_by_column
        for value, share in found.overall.items()
    ]
    return Table.labelled_up_to("Value", "columns", "Errors by image column (%)", rows)


def between(views: Sequence[View]) -> Table:
    rows = []
    for where, judged in each_verified(views):
        found = judged.between
        for first, second in combinations_with_replacement(range(len(found.groups)), 2) if found else ():
            assert found is not None
            errors, pairs = found.false_matches[first][second], found.pairs[first][second]
            groups = {"Group": found.groups[first], "Other group": found.groups[second]}
            counts = {"Impostor pairs": str(pairs), "False matches": str(errors)}
            rows += [where | groups | counts | {"Rate (%)": percent(errors / pairs)}] if pairs else []
    return Table.labelled_up_to("Other group", "between", "False matches between each two groups", rows)


def scores(views: Sequence[View]) -> Table:
    rows = [
        where
        | {"Group": label, "Pairs": pairs}
        | {f"{100 * share:g}%": f"{value:.4g}" for share, value in zip(found.shares, values, strict=True)}
        for where, judged in each_verified(views)
        for label, found in judged.scores.items()
        for pairs, values in (("genuine", found.genuine), ("impostor", found.impostor))
    ]
    return Table.labelled_up_to("Pairs", "scores", "Percentiles of scores, from the least alike pairs up", rows)


def concentration(views: Sequence[View]) -> Table:
    rows = []
    for where, _, finding in each_finding(views):
        if (found := finding.concentration) and finding.worst_group and finding.reference_group:
            worst, reference = finding.groups[finding.worst_group], finding.groups[finding.reference_group]
            cells = {
                "Groups": f"{finding.worst_group} and {finding.reference_group}",
                "People with errors": f"{found.subjects_with_errors} of {worst.subjects}",
                "Rates": f"{percent(worst.mean)} and {percent(reference.mean)}",
                "Without the worst tenth": " and ".join(map(percent, found.means_without)),
                "Worst subjects": ", ".join(found.worst_subjects),
            }
            rows.append(where | cells)
    return Table.labelled_up_to("Groups", "concentration", "Whether a few people cause a gap (%)", rows)


def thresholds(views: Sequence[View]) -> Table:
    rows = []
    for view in thresholded(views):
        assert view.verification is not None and view.verification.common_threshold is not None
        found = view.verification.common_threshold
        moved = f"{view.verification.threshold:.4g} to {found.threshold:.6g}"
        for name, costs in found.attributes.items():
            for label, cost in costs.items():
                cells = {
                    "Attribute": name,
                    "Group": label,
                    "Threshold": moved,
                    "False matches": " to ".join(map(percent, cost.fmr)),
                    "False non-matches": " to ".join(map(percent, cost.fnmr)) if cost.fnmr else UNDEFINED,
                    "Enough pairs": "yes" if cost.supported else "no",
                }
                rows.append(view.cells | cells)
    return Table.labelled_up_to("Group", "threshold", "Moving to the threshold that suits every group (%)", rows)


def recruits(views: Sequence[View]) -> Table:
    rows = []
    for view in views:
        for name, judged in view.audit.attributes.items():
            for label, number in judged.subjects_to_add.items() if judged.verdict == INCONCLUSIVE else ():
                sizes = [found.groups[label].subjects for found in judged.errors.values() if label in found.groups]
                counts = {"People now": str(min(sizes, default=0)), "To add, roughly": str(number)}
                rows.append(view.cells | {"Attribute": name, "Group": label} | counts)
    return Table.labelled_up_to("Group", "recruits", "Whom to recruit where a verdict is open", rows)


def rivals(comparisons: Sequence[RecognizerComparison]) -> Table:
    sliced = any(rate.slice for found in comparisons for rate in found.rates)
    rows = [
        {"First": found.before, "Second": found.after}
        | ({"Slice": slice_name(rate.slice)} if sliced else {})
        | {
            "Errors": ERROR_NAMES[rate.kind],
            "Attribute": rate.attribute or "all",
            "Group": rate.group or "all",
            "People": str(rate.subjects),
            "First's rate": percent(rate.before),
            "Second's rate": percent(rate.after),
            "Difference": percent(rate.after - rate.before),
            "95% interval": span(rate.interval),
        }
        for found in comparisons
        for rate in found.rates
    ]
    return Table.labelled_up_to("Group", "recognizers", "Recognizers paired on the same people (%)", rows)
