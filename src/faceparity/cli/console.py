"""Print to the terminal: aligned, coloured on a terminal, and plain when piped."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
COLOURS = {"disparity": "red", "within tolerance": "blue"}
WIDEST = 10_000  # A row stays on one line, for grep.


def say(lines: Iterable[str], aside: bool = False) -> None:
    """Lines that are `aside` go to standard error, and so stay out of piped JSON."""
    for line in lines:
        typer.echo(_printable(line), err=aside)


def show_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=1))


def show_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def styled(cell: str) -> Text:
        return Text(_printable(cell), next((colour for word, colour in COLOURS.items() if cell.startswith(word)), ""))

    table = Table(*(Column(Text(_printable(column))) for column in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(styled, row))
    Console(width=WIDEST).print(table)


def _printable(text: str) -> str:
    """Keeps a user's label from acting as a terminal command."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
