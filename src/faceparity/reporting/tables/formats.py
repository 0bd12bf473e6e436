"""A table of text cells, and its CSV, Markdown and LaTeX files."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from faceparity.files import write_text
from faceparity.reporting.wording import RENDERED_MARK, markdown
from faceparity.tables.writing import write_csv

LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "×": r"$\times$",
    }
)
PROSE = ("Verdict", "Worst group", "Outcome", "Groups that lack a rate")  # columns of words that name no row
Row = dict[str, str]  # text by column


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[Row]
    labels: int  # how many leading columns hold words; the rest are numbers

    @classmethod
    def labelled_up_to(cls, last_label: str, name: str, title: str, rows: list[Row]) -> "Table":
        return cls(name, title, rows, list(rows[0]).index(last_label) + 1 if rows else 0)

    @property
    def names(self) -> int:
        """How many of the labels tell a row from the others."""
        return sum(column not in PROSE for column in self.columns[: self.labels])

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @property
    def cells(self) -> list[list[str]]:
        columns = self.columns
        return [[row.get(column, "") for column in columns] for row in self.rows]


def as_markdown(table: Table) -> str:
    rule = ["---" if place < table.labels else "--:" for place in range(len(table.columns))]
    header, *body = ([markdown(cell) for cell in row] for row in (table.columns, *table.cells))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))


def as_latex(table: Table, caption: str) -> str:
    header, *body = (
        " & ".join(cell.translate(LATEX) for cell in row) + r" \\" for row in (table.columns, *table.cells)
    )
    alignment = "l" * table.labels + "r" * (len(table.columns) - table.labels)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}\centering",
        rf"\caption{{{caption.translate(LATEX)}}}",
        rf"\begin{{tabular}}{{{alignment}}}\toprule",
        *(header, r"\midrule", *body),
        r"\bottomrule\end{tabular}\end{table}",
    ]
    return "\n".join(lines) + "\n"


def write_table(folder: Path, table: Table, rendered: bool) -> None:
    caption = table.title + (f" ({RENDERED_MARK})" if rendered else "")
    frame = pd.DataFrame(table.cells, columns=table.columns)
    write_csv(folder / f"{table.name}.csv", frame.assign(data=RENDERED_MARK) if rendered else frame)
    write_text(folder / f"{table.name}.md", f"{markdown(caption)}\n\n{as_markdown(table)}")
    write_text(folder / f"{table.name}.tex", as_latex(table, caption))
