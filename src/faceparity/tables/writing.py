"""Write CSV that a spreadsheet will not run."""

import re
from pathlib import Path

import pandas as pd

from faceparity.files import write_text

FORMULA = re.compile(r"(?![-+][\d.]+$)[-+=@\t\r]")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    write_text(path, table.map(as_text).rename(columns=as_text).to_csv(index=False, lineterminator="\n"))
