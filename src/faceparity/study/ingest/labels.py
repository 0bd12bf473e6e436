"""Take from a user's tables only what a study needs: its own people, and the columns that could be audited."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from faceparity.datasets.manifest import COLUMNS
from faceparity.errors import InputError, listing
from faceparity.tables.labels import attribute_names, conflicts, read_labels, rows_of, unlabelled
from faceparity.terms import ATTRIBUTES

FEW_VALUES = 30


@dataclass(frozen=True)
class KeptLabels:
    rows: pd.DataFrame
    absent: dict[str, list[str]]  # by column, the labels that only people without images have
    lines: list[str]


@dataclass(frozen=True)
class GivenLabels:
    table: pd.DataFrame
    attributes: list[str]  # to audit by
    path: Path | None = None

    @classmethod
    def read(cls, path: Path | None, more_attributes: Sequence[str]) -> "GivenLabels":
        if path is None:
            if more_attributes:
                raise InputError("--attribute names a column of the labels. Give their file with --subjects.")
            return cls(pd.DataFrame({"subject": pd.Series(dtype="str")}), [])
        table = read_labels(path)
        named = [*(name for name in ATTRIBUTES if name in table), *more_attributes]
        return cls(table, attribute_names(table, named or None), path)

    def of(self, subjects: list[str]) -> KeptLabels:
        if self.path is None:
            return KeptLabels(pd.DataFrame({"subject": subjects}), {}, [])
        audited = rows_of(self.table, subjects, self.attributes)
        if audited.empty:
            raise InputError(
                f"{self.path} has none of the images' subjects ({listing(subjects, 3)}). "
                f"Its IDs are {listing(self.table['subject'], 3)}."
            )
        if problem := conflicts(audited):
            raise InputError(f"{self.path}: {problem}")
        others = [name for name in self.table if name not in ("subject", *self.attributes)]
        auditable = [name for name in others if self._could_be_audited(name, subjects)]
        columns = [name for name in self.table if name in (*self.attributes, *auditable)]
        rows = rows_of(self.table, subjects, columns)

        absent = {name: sorted(set(self.table[name]) - set(rows[name]) - {""}) for name in columns}
        lines = [unlabelled(rows, subjects) or ""]
        if (unimaged := self.table["subject"].nunique() - len(rows)) > 0:
            lines.append(f"Did not copy the labels of {unimaged:,} people who have no images here.")
        if dropped := [name for name in others if name not in auditable]:
            lines.append(f"Did not copy the label columns {listing(dropped)}. To audit by one, add --attribute.")
        return KeptLabels(rows, {name: absent[name] for name in absent if absent[name]}, list(filter(None, lines)))

    def _could_be_audited(self, column: str, subjects: list[str]) -> bool:
        """A few values that repeat, and one for each person. Names and addresses are not that."""
        cells = self.table[["subject", column]].drop_duplicates()[column]
        filled = cells[cells != ""]
        is_few = 0 < filled.nunique() <= min(FEW_VALUES, len(filled) / 2)
        return is_few and not conflicts(rows_of(self.table, subjects, [column]))


def personal_columns(manifest: pd.DataFrame, attributes: Sequence[str]) -> list[str]:
    """Those of a manifest's own columns that describe a person and not an image: labels, or one value for each."""
    by_subject = manifest.groupby("subject")

    def singles_people_out(column: str) -> bool:
        filled = by_subject[column].first().loc[lambda cells: cells != ""]
        return by_subject[column].nunique().max() == 1 and filled.nunique() > max(2, len(filled) / 2)

    return [name for name in manifest if name not in COLUMNS and (name in attributes or singles_people_out(name))]
