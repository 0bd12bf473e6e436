"""Tables that compare a study's runs, or describe its data."""

from collections.abc import Sequence

from faceparity.reporting.findings import mitigation_outcome
from faceparity.reporting.tables.formats import Row, Table
from faceparity.reporting.wording import p_value, percent, signed, span
from faceparity.results.studies import CensusRow, Change, Decisions, RunComparison, RunResult, Serving, StudySummary


def _change_cells(name: str, change: Change) -> Row:
    return {
        name: f"{percent(change.before, 1)} to {percent(change.after, 1)}",
        f"{name} change": f"{signed(change.change)} {span(change.interval, 1)}",
    }


def comparisons(found: Sequence[RunComparison]) -> Table:
    rows = [
        {"Before": item.before, "After": item.after, "Attribute": name, "Groups": f"{gap.ahead} over {gap.behind}"}
        | _change_cells("Gap", gap.gap)
        | {"p (Holm)": p_value(gap.p_value)}
        for item in found
        if item.kind != "mitigation"
        for name, gap in item.attributes.items()
    ]
    return Table.labelled_up_to("Groups", "comparisons", "Paired changes in recall gaps (points)", rows)


def mitigations(found: Sequence[RunComparison]) -> Table:
    rows = [
        {"Run": item.after, "Group behind": f"{name} {gap.behind}", "Outcome": mitigation_outcome(item, name)}
        | _change_cells("Its recall", gap.worst_group_recall)
        | _change_cells("Gap", gap.gap)
        | {"Accuracy": " to ".join(map(percent, item.accuracy))}
        for item in found
        if item.kind == "mitigation"
        for name, gap in item.attributes.items()
    ]
    return Table.labelled_up_to("Outcome", "mitigation", "Mitigation, paired over subjects and seeds (%)", rows)


def transfer(results: Sequence[RunResult]) -> Table:
    rows = [
        {"Recipe": result.recipe, "Trained on": result.condition}
        | {f"Tested on {name}": percent(found.accuracy) for name, found in result.transfer.items()}
        for result in results
    ]
    return Table.labelled_up_to("Trained on", "transfer", "Accuracy on each condition's test images (%)", rows)


def serving(results: Sequence[RunResult]) -> Table:
    def by_attribute(found: Serving) -> dict[str, dict[str, Decisions]]:
        return {"all": {"all": found}, **found.attributes}

    rows = [
        {"Run": result.run, "Attribute": name, "Group": label}
        | {"Refused": percent(found.refused), "Refused, interval": span(found.refused_interval)}
        | {
            "Strangers tried": str(found.strangers_named_subjects),
            "Strangers named": percent(found.strangers_named),
            "Named, interval": span(found.strangers_named_interval),
        }
        for result in results
        for name, groups in by_attribute(result.serving).items()
        for label, found in groups.items()
    ]
    return Table.labelled_up_to("Group", "serving", "Images that the served model refuses, or names wrongly (%)", rows)


def _untested(result: RunResult, row: CensusRow) -> int:
    found = result.untested_subjects
    return found.by_group[row.attribute].get(row.group, 0) if result.attributes else len(found.id)


def census(study: StudySummary, results: Sequence[RunResult]) -> Table:
    rows: dict[tuple[str, str], Row] = {}
    any_crowded = any(row.several_faces for row in study.census)
    for row in study.census:
        untested = max(_untested(result, row) for result in results)
        start = {
            "Attribute": row.attribute,
            "Group": row.group,
            "Subjects": str(row.subjects),
            "Most untested in a run": str(untested),
        }
        cells = rows.setdefault((row.attribute, row.group), start)
        no_face = f" ({row.no_face / row.images:.1%} no face)" if row.no_face else ""
        cells[f"Lost, {row.condition}"] = f"{row.lost} of {row.images}{no_face}"
        if any_crowded:
            cells[f"Several faces, {row.condition}"] = str(row.several_faces)
    return Table.labelled_up_to("Group", "census", "Subjects, and images lost, by group", list(rows.values()))
