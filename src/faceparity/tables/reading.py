"""Read tables as people save them, and write CSV that a spreadsheet will not run."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from faceparity.errors import InputError, listing
from faceparity.files import write_text

MAX_TABLE_BYTES = 2**30
HEADER_ROWS = 50
ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte order mark says otherwise
FORMULA = re.compile(r"(?![-+][\d.]+$)[-+=@\t\r]")
ALIASES = {
    "subject": ("sub_id", "subject_id", "face_id", "person", "person_id", "identity", "id"),
    "age": ("face_age", "age_years"),
    "gender": ("face_gender", "sex"),
    "ethnicity": ("face_eth", "race"),
    "path": ("file", "filename", "image"),
    "predicted": ("prediction", "predicted_subject"),
}


def column_name(header: object) -> str:
    return re.sub(r"[\W_]+", "_", str(header).casefold()).strip("_")


def column_names(headers: Iterable[object]) -> list[str]:
    """Our name for each header, taking a published or common alias where ours is absent."""
    names = [column_name(header) for header in headers]
    for name, aliases in ALIASES.items():
        present = [alias for alias in (name, *aliases) if alias in names]
        if present:
            names[names.index(present[0])] = name
    return names


def tidy(table: pd.DataFrame, required: Sequence[str], source: str, also: Sequence[str] | None = None) -> pd.DataFrame:
    """Give a table our column names and trimmed text cells, without its empty rows.

    With `also`, only those columns and the required ones are kept.
    """
    table = table.reset_index() if table.index.name and table.index.name not in table else table
    table = table.set_axis(column_names(table.columns), axis=1)
    table = table.loc[:, table.columns != ""]
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"{source} has more than one column called {listing(repeated)}. Rename or remove one.")
    if missing := [name for name in required if name not in table]:
        raise InputError(f"{source} has no column {listing(missing)}. Its columns are: {listing(table.columns)}.")
    kept = [name for name in table if also is None or name in (*required, *also)]
    table = table[kept].apply(_trimmed)
    table = table[(table != "").any(axis=1)]
    if table.empty:
        raise InputError(f"{source} has a header but no rows.")
    return table


def _trimmed(cells: pd.Series) -> pd.Series:
    # A leading apostrophe is how spreadsheets, and write_csv, mark a cell as text.
    return cells.astype("str").fillna("").str.strip().str.replace(r"^'([-+=@\d])", r"\1", regex=True)


def read_table(path: Path, *layouts: Sequence[str]) -> pd.DataFrame:
    """Read the table whose header has all the columns of one of `layouts`. The index holds line numbers."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    _check_size(path, path.stat().st_size)
    try:
        if path.suffix.lower() == ".parquet":
            table = pd.read_parquet(path)
        else:
            rows = _read_workbook(path, layouts) if zipfile.is_zipfile(path) else _read_text(path, layouts)
            table = rows.iloc[1:].set_axis(rows.iloc[0].fillna(""), axis=1)
    except InputError:
        raise
    except (ValueError, KeyError, OSError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error).strip()}") from None
    return tidy(table, (), str(path))


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(f"{path} holds {size / 2**30:.1f} GiB, and the limit for a table is 1 GiB.")


def _is_header(cells: Iterable[object], layouts: Sequence[Sequence[str]]) -> bool:
    names = set(column_names(cells))
    return any(names.issuperset(layout) for layout in layouts)


def _no_header(path: Path, layouts: Sequence[Sequence[str]], start: str) -> InputError:
    wanted = " or ".join(f"({', '.join(layout)})" for layout in layouts)
    return InputError(f"{path} needs a header row with the columns {wanted}. It starts with: {start[:100]!r}")


def _read_text(path: Path, layouts: Sequence[Sequence[str]]) -> pd.DataFrame:
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS).unicode_markup or ""
    text = io.TextIOWrapper(io.BytesIO(decoded.encode()), encoding="utf-8")  # StringIO takes four bytes a character.
    del decoded
    head = list(islice(text, HEADER_ROWS))
    for number, line in enumerate(head):
        splits = {sep: next(csv.reader([line], delimiter=sep, skipinitialspace=True), []) for sep in ",;\t|"}
        separator = max(splits, key=lambda sep: len(splits[sep]))
        if _is_header(splits[separator], layouts):
            text.seek(0)
            rows = pd.read_csv(
                text,
                sep=separator,
                header=None,
                skiprows=number,
                dtype="str",
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
            return rows.set_axis(rows.index + number + 1)
    raise _no_header(path, layouts, "".join(head[:1]).strip())


def _read_workbook(path: Path, layouts: Sequence[Sequence[str]]) -> pd.DataFrame:
    with zipfile.ZipFile(path) as workbook:
        _check_size(path, sum(part.file_size for part in workbook.infolist()))
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype="str", na_filter=False, engine="openpyxl")
    for rows in sheets.values():
        for number, cells in enumerate(rows.head(HEADER_ROWS).to_numpy()):
            if _is_header(cells, layouts):
                return rows.set_axis(rows.index + 1).iloc[number:]
    raise _no_header(path, layouts, ", ".join(next(iter(sheets.values())).head(1).to_numpy().ravel()))


def numbers(cells: pd.Series) -> pd.Series:
    """Text as numbers, with a point or a comma for decimals. Anything else becomes NaN."""
    return pd.to_numeric(cells.str.replace(",", ".").str.replace("−", "-"), errors="coerce").astype(float)


def reject_cells(cells: pd.Series, bad: pd.Series, source: str, rule: str) -> None:
    """Stop at cells that break a rule, naming their rows."""
    if bad.any():
        found = listing((f"row {row} has {cell!r}" for row, cell in cells[bad].head(5).items()), 5)
        rest = f", and {bad.sum() - 5:,} more" if bad.sum() > 5 else ""
        raise InputError(f"{source}: {cells.name} {rule}, but {found}{rest}.")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    write_text(path, table.map(as_text).rename(columns=as_text).to_csv(index=False, lineterminator="\n"))
