"""Rows of a list of pairs that say nothing new: an image with itself, or a pair that was listed before."""

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from faceparity.auditing.columns import Columns
from faceparity.matching.listed import Pairs


def distinct_rows(pairs: Pairs, images: pd.DataFrame, columns: Columns) -> tuple[np.ndarray, list[str]]:
    """Flags for the rows to keep, and notes that count the others. `images` has the two columns of names."""
    first, second = _image_numbers(pairs, images)
    is_named = (images != "").all(axis=1).to_numpy()
    # Where one side is, say, visual and the other thermal, a name is another picture on each.
    sides_differ = columns.sides_differ(len(images))
    with_itself = is_named & ~sides_differ & (first == second)

    swapped = ~sides_differ & (first > second)
    listed = pd.DataFrame(columns.slicing, index=range(len(images)))
    listed = listed.assign(**{" one": np.where(swapped, second, first), " other": np.where(swapped, first, second)})
    results_first = np.argsort(np.isnan(pairs.scores), kind="stable")  # A result is kept before an empty one.
    is_repeat = is_named & ~with_itself & listed.iloc[results_first].duplicated().sort_index().to_numpy()

    notes = []
    if with_itself.any():
        notes.append(f"Pairs of an image with itself, which are left out: {with_itself.sum():,}.")
    if is_repeat.any():
        notes.append(f"Repeats of an earlier pair, which are left out: {is_repeat.sum():,}.")
        if (is_repeat & ~listed.assign(**{" score": pairs.scores.round(3)}).duplicated(keep=False)).any():
            notes.append("Some repeats have another result. If a column tells them apart, name it with --by.")
    return ~(with_itself | is_repeat), notes


def _image_numbers(pairs: Pairs, images: pd.DataFrame) -> np.ndarray:
    """[2, pairs]. An image is a name with a subject, as two people may each have a 1.jpg."""
    names = union_categoricals([cells for _, cells in images.items()]).codes.astype(np.int64)
    subjects = np.concatenate([pairs.first, pairs.second])
    return pd.factorize(names * pairs.people + subjects)[0].reshape(2, -1)
