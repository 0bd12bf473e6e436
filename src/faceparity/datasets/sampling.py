"""Take an even sample of each subject's frames."""

import numpy as np
import pandas as pd

from faceparity.tables.subjects import choose_subjects

PAPER_SUBJECTS = 80
PAPER_FRAMES = 531  # 42,460 images of 80 subjects


def take_subjects(selection: str | None, available: list[str], is_huge: bool) -> list[str]:
    """Those that `--only` names, or else all. Of SpeakingFaces' millions of frames, the paper took 80 subjects'."""
    return choose_subjects(selection, available) if selection else available[: PAPER_SUBJECTS if is_huge else None]


def even_quotas(available: np.ndarray, total: int) -> np.ndarray:
    """Share `total` equally between cells. What a small cell cannot fill goes to the others."""
    quotas = np.zeros_like(available)
    for cells_left, cell in zip(range(len(available), 0, -1), np.argsort(available, kind="stable"), strict=True):
        quotas[cell] = min(available[cell], (total - quotas.sum()) // cells_left)
    return quotas


def evenly_spaced(available: int, count: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * available / max(count, 1)).astype(int)


def sample_frames(manifest: pd.DataFrame, frames: int) -> pd.DataFrame:
    """Keep at most `frames` frames a subject, spread over trial, pose and time, each with all its conditions."""
    kept = []
    for _, images in manifest.groupby("subject", sort=False):
        # Where there are enough, frames that exist in every condition come before those that lost a partner.
        partners = images.groupby("frame")["frame"].transform("size")
        whole = images[partners == partners.max()].drop_duplicates("frame")
        moments = whole if len(whole) >= frames else images.drop_duplicates("frame")
        cells = [cell["frame"] for _, cell in moments.groupby(["trial", "pose"], sort=False)]
        quotas = even_quotas(np.array([len(cell) for cell in cells]), frames)
        chosen = [cell.iloc[evenly_spaced(len(cell), quota)] for cell, quota in zip(cells, quotas, strict=True)]
        kept.append(images[images["frame"].isin(pd.concat(chosen))])
    return pd.concat(kept)


def sample_rows(subjects: pd.Series, most: int, seed: int) -> np.ndarray:
    """Positions of a seeded sample with the same cap for each subject."""
    shuffled = subjects.reset_index(drop=True).sample(frac=1, random_state=seed)
    return np.sort(shuffled.groupby(shuffled).head(most).index.to_numpy())
