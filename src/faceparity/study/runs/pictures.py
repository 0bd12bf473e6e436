"""A run's worst misses and false matches, to look at. They show faces, so they go under build/ and in no report."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from faceparity.datasets.prepared.packing import open_pixels
from faceparity.faces.images import resize
from faceparity.files import replacing
from faceparity.reporting.fonts import font_file_for
from faceparity.reporting.wording import RENDERED_MARK
from faceparity.study.runs.evaluation import Evaluation

MOST_PAIRS, ACROSS = 16, 4
MOST_LOOKED_AT = 10_000  # of the highest scores, among which different couples are sought
FACE, LINE, GAP = 128, 16, 14  # pixels
CAPTION_LINES, LETTERS_A_LINE = 3, 40


class Mistake(NamedTuple):
    probe: pd.Series  # a row with the image's subject and path, as is the next
    other: pd.Series
    strength: str


def write_error_pictures(evaluation: Evaluation, folder: Path) -> None:
    sheets = {
        "misses": ("the most confident misses: a test image, and the person it was named as", _misses(evaluation)),
        "false-matches": ("the strongest false matches: two different people", _false_matches(evaluation)),
    }
    mark = f" ({RENDERED_MARK})" * evaluation.study.dataset()["rendered"]
    for name, (title, mistakes) in sheets.items():
        if mistakes:
            sheet = _sheet(evaluation, f"{evaluation.run}, {title}{mark}", mistakes)
            with replacing(folder / f"{evaluation.run}-{name}.jpg") as draft:
                sheet.save(draft, "JPEG", quality=88)


def _misses(evaluation: Evaluation) -> list[Mistake]:
    served, references = evaluation.served, evaluation.references
    wrong = served[(served["subject"] != served["predicted"]) & served["predicted"].isin(references["subject"])]
    worst = wrong.sort_values("confidence", ascending=False, kind="stable").drop_duplicates(["subject", "predicted"])

    def portrait(probe: pd.Series) -> pd.Series:
        """Of the person who was named, in the same pose if there is one."""
        theirs = references[references["subject"] == probe["predicted"]]
        return theirs.iloc[np.argmax(theirs["pose"] == probe["pose"])]

    return [
        Mistake(row, portrait(row), f"confidence {row['confidence']:.2f}")
        for _, row in worst.head(MOST_PAIRS).iterrows()
    ]


def _false_matches(evaluation: Evaluation) -> list[Mistake]:
    """Each couple's strongest, as two look-alikes would otherwise fill the sheet."""
    matches = evaluation.probed.whole.matches
    if matches is None or matches.known is None or matches.faces_of is None:
        return []
    known, (probes, references) = matches.known, evaluation.paired_rows(evaluation.own)
    highest = np.argsort(-known.accepted, kind="stable")[:MOST_LOOKED_AT]
    couples = np.sort([known.first[highest], known.second[highest]], axis=0)  # [2, pairs]
    places = highest[~pd.DataFrame(couples.T).duplicated().to_numpy()][:MOST_PAIRS]
    measure = "distance" if matches.threshold.distances else "cosine"
    across = probes if references is None else references
    return [
        Mistake(probes.iloc[probe], across.iloc[other], f"{measure} {known.scale.in_own_units(score):.3f}")
        for probe, other, score in zip(*matches.faces_of(places), known.accepted[places], strict=True)
    ]


def _sheet(evaluation: Evaluation, title: str, mistakes: list[Mistake]) -> Image.Image:
    images = evaluation.study.images
    own = images[(images["condition"] == evaluation.own) & (images["lost"] == "")]
    rows = own.drop_duplicates(["subject", "path"]).set_index(["subject", "path"])["row"]
    pixels = open_pixels(evaluation.study.prepared, evaluation.own)
    width, height = 2 * FACE + GAP, FACE + CAPTION_LINES * LINE + GAP
    sheet = Image.new("RGB", (ACROSS * width + GAP, -(-len(mistakes) // ACROSS) * height + LINE + 2 * GAP), "white")
    _write(sheet, GAP, GAP, title)
    for place, (probe, other, strength) in enumerate(mistakes):
        left, top = GAP + place % ACROSS * width, LINE + 2 * GAP + place // ACROSS * height
        for side, image in enumerate((probe, other)):
            crop = resize(pixels[rows[image["subject"], image["path"]]], FACE, FACE)
            sheet.paste(Image.fromarray(crop), (left + side * FACE, top))
        lines = [f"{probe['subject']} and {other['subject']}, {strength}", probe["path"], other["path"]]
        for number, line in enumerate(lines):
            shortened = line if len(line) <= LETTERS_A_LINE else f"…{line[1 - LETTERS_A_LINE :]}"
            _write(sheet, left, top + FACE + 2 + number * LINE, shortened)
    return sheet


def _write(sheet: Image.Image, left: int, top: int, text: str) -> None:
    ImageDraw.Draw(sheet).text((left, top), text, fill="black", font=ImageFont.truetype(font_file_for(text), 11))
