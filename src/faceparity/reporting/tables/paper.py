"""The paper's Tables 2 and 3."""

from collections.abc import Mapping, Sequence

from faceparity.reporting.tables.formats import Row, Table
from faceparity.reporting.views import View
from faceparity.reporting.wording import percent
from faceparity.results.audits import IdentifiedAttribute, Scores
from faceparity.results.studies import Parity, RandomGuess


def _score_cells(scores: Scores, prefix: str, digits: int) -> Row:
    values = {"Precision": scores.precision, "Recall": scores.recall, "F1": scores.f1}
    return {prefix + title: percent(value, digits) for title, value in values.items()}


def table_2(views: Sequence[View]) -> Table:
    """A recipe's runs share their rows, with columns for each condition."""
    rows: dict[tuple[str, ...], Row] = {}
    for view in views:
        if (audit := view.recall) is None:
            continue
        sections = {name: found.groups for name, found in audit.attributes.items()}
        where, prefix = view.cells, ""
        if run := view.run:
            sections["exact age"] = {} if audit.slice else run.exact_ages
            where = {"Recipe": run.recipe} | {name: cell for name, cell in view.cells.items() if name != "Run"}
            prefix = f"{run.modality} {run.mask} "
        for name, groups in sections.items():
            for label, scores in groups.items():
                names = where | {"Attribute": name, "Group": label}
                rows.setdefault(tuple(names.values()), names).update(_score_cells(scores, prefix, 1))
    title = "The paper's Table 2: precision, recall and F1 by group (%)"
    return Table.labelled_up_to("Group", "table2", title, list(rows.values()))


def table_3(views: Sequence[View], guess: RandomGuess | None) -> Table:
    def row(name: str, overall: Scores, parities: Mapping[str, Parity | IdentifiedAttribute]) -> Row:
        dpd = {f"DPD {attribute}": percent(found.dpd, 2) for attribute, found in parities.items()}
        eod = {f"EOD {attribute}": percent(found.eod, 2) for attribute, found in parities.items()}
        return {"Run": name} | _score_cells(overall, "", 2) | dpd | eod

    rows = [row(view.title or view.name, view.recall.overall, view.recall.attributes) for view in views if view.recall]
    if guess:
        rows.append(row("random guess", guess.overall, guess.attributes))
    return Table.labelled_up_to("Run", "table3", "The paper's Table 3: performance, DPD and EOD (%)", rows)
