"""Read tables as people save them."""

import csv
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from pandas.api.extensions import ExtensionArray
from pandas.api.types import union_categoricals

from faceparity.errors import InputError, listing

MAX_TABLE_BYTES = 2**30
HEADER_ROWS = 50
ROWS_AT_ONCE = 1_000_000
ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte order mark says otherwise
ALIASES = {
    "subject": ("sub_id", "subject_id", "face_id", "person", "person_id", "identity", "id"),
    "age": ("face_age", "age_years"),
    "gender": ("face_gender", "sex"),
    "ethnicity": ("face_eth", "race"),
    "path": ("file", "filename", "image"),
    "predicted": ("prediction", "predicted_subject"),
}


class NoHeaderError(InputError):
    """No row near the top has the columns that are needed."""


@dataclass(frozen=True)
class Naming:
    """How a table's headers become our column names."""

    aliases: Mapping[str, Sequence[str]] = field(default_factory=lambda: ALIASES)
    chosen: Mapping[str, str] = field(default_factory=dict)  # by our name, the header that the user says it has
    numeric: Sequence[str] = ()  # columns whose numbers need not become text
    categorical: Sequence[str] = ()  # columns of few values in perhaps millions of rows, to hold as categories


USUAL = Naming()


def column_name(header: object) -> str:
    return re.sub(r"[\W_]+", "_", str(header).casefold()).strip("_")


def column_names(headers: Iterable[object], naming: Naming = USUAL) -> list[str]:
    """Our name for each header, taking a published or common alias where ours is absent."""
    names = [column_name(header) for header in headers]
    ours = {column_name(header): name for name, header in naming.chosen.items() if column_name(header) in names}
    names = [ours.get(name, f"other_{name}" if name in ours.values() else name) for name in names]
    for name, aliases in naming.aliases.items():
        present = [alias for alias in (name, *aliases) if alias in names]
        if present:
            names[names.index(present[0])] = name
    return names


def tidy(table: pd.DataFrame, source: str, naming: Naming = USUAL) -> pd.DataFrame:
    """Give a table our column names and trimmed text cells, without its empty rows."""
    table = table.reset_index() if table.index.name and table.index.name not in table else table
    headers = [column_name(header) for header in table.columns]
    if missing := [header for header in naming.chosen.values() if column_name(header) not in headers]:
        raise InputError(f"{source} has no column {listing(missing)}. Its columns are: {listing(table.columns)}.")
    table = table.set_axis(column_names(table.columns, naming), axis=1)
    table = table.loc[:, table.columns != ""]
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"{source} has more than one column called {listing(repeated)}. Rename or remove one.")
    table = pd.DataFrame(
        {name: _cleaned(cells, naming) for name, cells in table.items()}, index=table.index, copy=False
    )
    is_filled = (table.notna() & (table != "")).any(axis=1)
    if not is_filled.all():
        table = table[is_filled].apply(
            lambda cells: cells.cat.remove_unused_categories() if cells.dtype == "category" else cells
        )
    if table.empty:
        raise InputError(f"{source} has a header but no rows.")
    return table


def require(table: pd.DataFrame, columns: Sequence[str], source: str) -> None:
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"{source} has no column {listing(missing)}. Its columns are: {listing(table.columns)}.")


def _cleaned(cells: pd.Series, naming: Naming) -> pd.Series:
    if cells.name in naming.numeric:
        return cells if pd.api.types.is_float_dtype(cells) else _trimmed(cells)
    if cells.name not in naming.categorical:
        return _trimmed(cells)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    merged, names = pd.factorize(_trimmed(pd.Series(np.asarray(distinct))))
    return pd.Series(pd.Categorical.from_codes(merged.astype(np.int32)[codes], names), index=cells.index)


def _trimmed(cells: pd.Series) -> pd.Series:
    # A leading apostrophe is how spreadsheets, and write_csv, mark a cell as text.
    return cells.astype("str").fillna("").str.strip().str.replace(r"^'([-+=@\d])", r"\1", regex=True)


def read_table(path: Path, *layouts: Sequence[str], naming: Naming = USUAL) -> pd.DataFrame:
    """Read the table whose header has all the columns of one of `layouts`. The index holds line numbers."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    _check_size(path, path.stat().st_size)
    header = _Header(layouts, naming)
    try:
        if path.suffix.lower() == ".parquet":
            table = pd.read_parquet(path)
        else:
            table = _read_workbook(path, header) if zipfile.is_zipfile(path) else _read_text(path, header)
    except InputError:
        raise
    except (ValueError, KeyError, OSError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error).strip()}") from None
    return tidy(table, str(path), naming)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(f"{path} holds {size / 2**30:.1f} GiB, and the limit for a table is 1 GiB.")


@dataclass(frozen=True)
class _Header:
    layouts: Sequence[Sequence[str]]
    naming: Naming

    def is_in(self, cells: Iterable[object]) -> bool:
        names = set(column_names(cells, self.naming))
        return any(names.issuperset(layout) for layout in self.layouts)

    def missing(self, path: Path, start: str) -> NoHeaderError:
        wanted = " or ".join(f"({', '.join(layout)})" for layout in self.layouts)
        return NoHeaderError(f"{path} needs a header row with the columns {wanted}. It starts with: {start[:100]!r}")


def _read_text(path: Path, header: _Header) -> pd.DataFrame:
    encoding = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS).original_encoding
    with path.open(encoding=encoding, errors="replace") as text:
        head = list(islice(text, HEADER_ROWS))
        for number, line in enumerate(head):
            splits = {sep: next(csv.reader([line], delimiter=sep, skipinitialspace=True), []) for sep in ",;\t|"}
            separator = max(splits, key=lambda sep: len(splits[sep]))
            if header.is_in(splits[separator]):
                text.seek(0)
                return _read_rows(
                    text, separator, number, column_names(splits[separator], header.naming), header.naming
                )
    raise header.missing(path, "".join(head[:1]).strip())


def _read_rows(text: IO[str], separator: str, title_rows: int, names: list[str], naming: Naming) -> pd.DataFrame:
    """A chunk at a time, as the parser needs many times the memory of what it keeps."""
    types = ["category" if name in naming.categorical else "str" for name in names]
    chunks = pd.read_csv(
        text,
        sep=separator,
        header=None,
        skiprows=title_rows,
        dtype=dict(enumerate(types)),
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=ROWS_AT_ONCE,
        low_memory=False,
    )
    parts = zip(*([cells for _, cells in chunk.items()] for chunk in chunks), strict=True)  # by column
    columns = [_joined(each) for each in parts]
    rows = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return _under_header(rows.set_axis(rows.index + title_rows + 1))


def _joined(parts: Sequence[pd.Series]) -> ExtensionArray:
    if parts[0].dtype != "category":
        return pd.concat(parts).array
    return union_categoricals([part.cat.rename_categories(part.cat.categories.astype("str")) for part in parts])


def _under_header(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.iloc[1:].set_axis(rows.head(1).astype("str").iloc[0].fillna(""), axis=1)


def _read_workbook(path: Path, header: _Header) -> pd.DataFrame:
    with zipfile.ZipFile(path) as workbook:
        _check_size(path, sum(part.file_size for part in workbook.infolist()))
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype="str", na_filter=False, engine="openpyxl")
    for rows in sheets.values():
        for number, cells in enumerate(rows.head(HEADER_ROWS).to_numpy()):
            if header.is_in(cells):
                return _under_header(rows.set_axis(rows.index + 1).iloc[number:])
    raise header.missing(path, ", ".join(next(iter(sheets.values())).head(1).to_numpy().ravel()))


def numbers(cells: pd.Series) -> pd.Series:
    """Text as numbers, with a point or a comma for decimals. Anything else becomes NaN."""
    if pd.api.types.is_float_dtype(cells):
        return cells.astype(float)
    if cells.dtype == "category":
        return pd.Series(numbers(cells.cat.categories.to_series()).to_numpy()[cells.cat.codes], index=cells.index)
    parts = [cells.iloc[start : start + ROWS_AT_ONCE] for start in range(0, len(cells) or 1, ROWS_AT_ONCE)]
    return pd.concat(
        pd.to_numeric(part.str.replace(",", ".").str.replace("−", "-"), errors="coerce").astype(float) for part in parts
    )


def reject_cells(cells: pd.Series, bad: pd.Series, source: str, rule: str) -> None:
    """Stop at cells that break a rule, naming their rows."""
    if bad.any():
        found = listing((f"row {row} has {cell!r}" for row, cell in cells[bad].head(5).items()), 5)
        rest = f", and {bad.sum() - 5:,} more" if bad.sum() > 5 else ""
        raise InputError(f"{source}: {cells.name} {rule}, but {found}{rest}.")
