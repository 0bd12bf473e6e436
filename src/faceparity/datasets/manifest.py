"""The manifest: one row an image. Every layout becomes one, and nothing later knows where an image came from."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args

import pandas as pd

from faceparity.errors import InputError
from faceparity.faces.images import as_text
from faceparity.tables.reading import column_name, numbers, read_table, reject_cells, require
from faceparity.tables.subjects import respell, subject_key

Condition = Literal["visual-unmasked", "visual-masked", "thermal-unmasked", "thermal-masked"]
CONDITIONS: tuple[str, ...] = get_args(Condition)
BOX = ["x0", "y0", "x1", "y1"]
BOX_SPELLINGS = (BOX, ["x1", "y1", "x2", "y2"], ["left", "top", "right", "bottom"], ["xmin", "ymin", "xmax", "ymax"])
BOX_NAMES = {"x", "y", "w", "h", *(name for spelling in BOX_SPELLINGS for name in spelling)}
# A frame is one moment of one subject. Its images in different conditions always share a side of a split.
DEFAULTS = {"modality": "visual", "mask": "unmasked", "trial": "", "pose": "", "frame": "", "box": "", "landmarks": ""}
COLUMNS = ["path", "subject", *DEFAULTS]
MODALITIES = {
    **dict.fromkeys(("visual", "visible", "vis", "rgb"), "visual"),
    **dict.fromkeys(("thermal", "thr", "ir", "lwir"), "thermal"),
}
MASKS = {
    **dict.fromkeys(("unmasked", "nomask", "no_mask", "without_mask"), "unmasked"),
    **dict.fromkeys(("masked", "mask", "with_mask"), "masked"),
}
MASK_ANSWERS = {
    **dict.fromkeys(("no", "n", "false", "0", "none"), "unmasked"),
    **dict.fromkeys(("yes", "y", "true", "1"), "masked"),
}
CONDITION_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join([*MODALITIES, *MASKS])})(?![a-z])")


def conditions_of(manifest: pd.DataFrame) -> pd.Series:
    return (manifest["modality"] + "-" + manifest["mask"]).rename("condition")


def complete(rows: pd.DataFrame, labelled: Iterable[str] = ()) -> pd.DataFrame:
    """Fill in the columns that a layout does not give. `labelled` has the IDs in the labels file."""
    rows = rows.assign(**{name: value for name, value in DEFAULTS.items() if name not in rows})
    rows = rows[[*COLUMNS, *(name for name in rows if name not in COLUMNS)]]
    rows["mask"] = rows["mask"].replace("", DEFAULTS["mask"])
    rows["subject"] = respell(rows["subject"], labelled)
    if (rows["frame"] == "").any():
        rows["frame"] = rows["frame"].mask(rows["frame"] == "", _frames_by_name(rows))
    return rows


def _frames_by_name(rows: pd.DataFrame) -> pd.Series:
    """Pair images across conditions: their names must be the same but for words like `thermal` and `masked`."""
    stems = [CONDITION_WORD.sub("", path.rpartition("/")[2].rpartition(".")[0].lower()) for path in rows["path"]]
    frames = rows["trial"] + " " + rows["pose"] + " " + pd.Series(stems, index=rows.index, dtype="str")
    frames = frames.map(column_name)
    repeat = frames.groupby([rows["subject"], rows["modality"], rows["mask"], frames]).cumcount()
    return frames.mask(repeat > 0, frames + "~" + repeat.astype("str"))


def read_manifest(path: Path, labelled: Iterable[str] = (), usual_modality: str = "visual") -> pd.DataFrame:
    """Read a user's manifest, or the one that `import` wrote."""
    table, source = read_table(path, ["path", "subject"]), str(path)
    require(table, ["path", "subject"], source)
    for name in ("path", "subject"):
        reject_cells(table[name], table[name] == "", source, "cannot be empty")
    table["path"] = table["path"].str.replace("\\", "/")
    table = with_known_words(table.assign(modality=table.get("modality", "")), source, usual_modality)
    table["box"] = _points(_box_cells(table, source), (4,), source)
    if "landmarks" in table:
        table["landmarks"] = _points(table["landmarks"], (6, 8), source)
    corners = [name for name in table if _box_name(name) in BOX_NAMES and (table["box"] != "").any()]
    return complete(table.drop(columns=corners), labelled)


def with_known_words(table: pd.DataFrame, source: str, usual_modality: str) -> pd.DataFrame:
    """Give each modality, mask, trial and pose one spelling."""
    table = table.copy()
    for name, words, usual in (("modality", MODALITIES, usual_modality), ("mask", MASKS | MASK_ANSWERS, "unmasked")):
        if name in table:
            known = {
                cell: words.get(column_name(cell)) if column_name(cell) else usual for cell in table[name].unique()
            }
            rule = f"must be {' or '.join(dict.fromkeys(words.values()))}"
            reject_cells(table[name], table[name].map(known).isna(), source, rule)
            table[name] = table[name].map(known)
    for name in {"trial", "pose"} & set(table):
        table[name] = table[name].map({cell: subject_key(cell) for cell in table[name].unique()})
    return table


def _box_name(column: str) -> str:
    name = re.sub(r"^(face_)?(b?box_)?|_", "", column)
    return {"width": "w", "height": "h"}.get(name, name)


def _box_cells(table: pd.DataFrame, source: str) -> pd.Series:
    if "box" in table:
        return table["box"]
    table = table.rename(columns=_box_name)
    for spelling in (*BOX_SPELLINGS, ["x", "y", "w", "h"]):
        if set(spelling) <= set(table):
            corners = table[spelling].apply(numbers).to_numpy(copy=True)
            if "w" in spelling:
                corners[:, 2:] += corners[:, :2]
            cells = pd.Series([as_text(row) for row in corners], index=table.index, name="box")
            return cells.mask((table[spelling] == "").all(axis=1), "")
    if partial := sorted(set(table) & {name for spelling in BOX_SPELLINGS for name in spelling}):
        raise InputError(f"{source} has part of a face box ({', '.join(partial)}). Give all of {', '.join(BOX)}.")
    return pd.Series("", index=table.index, name="box")


def _points(cells: pd.Series, lengths: tuple[int, ...], source: str) -> pd.Series:
    spaced = cells.str.replace(r"[\s,;\[\]()]+", " ", regex=True).str.strip()
    number = r"-?\d+(?:\.\d+)?"
    shapes = "|".join(rf"(?:{number} ){{{length - 1}}}{number}" for length in lengths)
    bad = (spaced != "") & ~spaced.str.fullmatch(f"(?:{shapes})")
    reject_cells(cells, bad, source, f"must be {' or '.join(map(str, lengths))} numbers")
    return spaced
