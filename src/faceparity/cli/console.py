"""Print to the terminal: aligned, coloured on a terminal, and plain when piped."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
COLOURS = {"disparity": "red", "within tolerance": "blue"}


def say(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(_printable(line))


def show_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=1))


def show_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=True)]
    for row in (columns, *rows):
        cells = []
        for cell, width in zip(row, widths, strict=True):
            colour = next((colour for word, colour in COLOURS.items() if cell.startswith(word)), None)
            cells.append(typer.style(_printable(cell).ljust(width), fg=colour, bold=row is columns))
        typer.echo("  ".join(cells))


def _printable(text: str) -> str:
    """Keeps a user's label from acting as a terminal command."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
