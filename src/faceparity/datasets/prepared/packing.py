"""Packed arrays: all of a condition's crops in one uint8 file, which is mapped and never loaded whole."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from faceparity.datasets.sampling import evenly_spaced
from faceparity.faces.images import resize
from faceparity.files import replacing

SHEET_FRAMES, SHEET_COLUMNS, TILE = 48, 12, 128


def write_pixels(target: Path, images: Iterable[bytes], count: int, size: int) -> None:
    """Stream images into a .npy file. Writing through a memory map would crash on a full disk."""
    header = {"descr": "|u1", "fortran_order": False, "shape": (count, size, size, 3)}
    with target.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(images)


def pack(target: Path, sources: list[tuple[Path, np.ndarray]], size: int) -> None:
    """Join some rows of each of several files: a subject's raw crops, or an earlier packed array."""

    def crops() -> Iterator[bytes]:
        for path, rows in sources:
            is_packed = path.suffix == ".npy"
            pixels = np.load(path, mmap_mode="r") if is_packed else np.memmap(path, mode="r").reshape(-1, size, size, 3)
            yield from (pixels[row].tobytes() for row in rows)

    write_pixels(target, crops(), sum(len(rows) for _, rows in sources), size)


def open_pixels(folder: Path, condition: str) -> np.ndarray:
    return np.load(folder / f"{condition}.npy", mmap_mode="r")


def write_contact_sheet(folder: Path, images: pd.DataFrame, target: Path) -> None:
    """Show a spread of frames, each in all its conditions, for checking crops and masks by eye."""
    conditions = list(images["condition"].unique())
    frames = images.drop_duplicates(["subject", "frame"])[["subject", "frame"]]
    # Seeded jitter, as a fixed stride through a regular dataset would show one pose only.
    frames = frames.sample(frac=1, random_state=0).sort_values("subject", kind="stable")
    frames = frames.iloc[evenly_spaced(len(frames), min(SHEET_FRAMES, len(frames)))]
    shown = images.merge(frames.assign(place=range(len(frames))))
    across = SHEET_COLUMNS // len(conditions)
    sheet = Image.new("RGB", (SHEET_COLUMNS * TILE, -(-len(frames) // across) * TILE), "white")
    for image in shown.itertuples():
        tile = Image.fromarray(resize(open_pixels(folder, image.condition)[image.row], TILE, TILE))
        ImageDraw.Draw(tile).text((3, 2), image.subject, fill="white", stroke_width=1, stroke_fill="black")
        column = image.place % across * len(conditions) + conditions.index(image.condition)
        sheet.paste(tile, (column * TILE, image.place // across * TILE))
    with replacing(target) as draft:
        sheet.save(draft, "JPEG", quality=90)
