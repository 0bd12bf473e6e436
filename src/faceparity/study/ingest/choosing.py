"""Decide which of a dataset's images to take, and what they are."""

import re

import pandas as pd

from faceparity.datasets.layouts.listing import SPEAKING_FACES, Listing
from faceparity.datasets.manifest import CONDITIONS, MODALITIES, conditions_of
from faceparity.datasets.probing import thermal_looking
from faceparity.datasets.sampling import PAPER_FRAMES, sample_frames, take_subjects
from faceparity.errors import InputError, listing
from faceparity.faces.detection import Detector
from faceparity.tables.subjects import in_order


def select_images(found: Listing, only: str | None, frames: int | None) -> pd.DataFrame:
    """SpeakingFaces has millions of frames, so by default it is cut to the paper's scale."""
    huge, skipped = found.layout == SPEAKING_FACES, found.source.skipped
    subjects = in_order(found.manifest["subject"])
    chosen = take_subjects(only, subjects, huge)
    if not chosen:
        raise InputError("--only names no subject.")
    theirs = found.manifest[found.manifest["subject"].isin(chosen)]
    frames = frames or (PAPER_FRAMES if huge else None)
    sample = sample_frames(theirs, frames) if frames else theirs
    skipped[f"images of {len(subjects) - len(chosen)} other subjects (see --only)"] += len(found.manifest) - len(theirs)
    skipped[f"images beyond {frames} frames a subject (see --frames)"] += len(theirs) - len(sample)
    return sample


def with_modality(images: pd.DataFrame, found: Listing, said: str | None, detector: Detector) -> pd.DataFrame:
    """The user's word goes for every image, unless the dataset tells its two spectra apart."""
    if said and images["modality"].nunique() == 1:
        return images.assign(modality=said)
    unsaid = images[images["modality"] == ""]
    if said is None and (suspects := thermal_looking(unsaid, found.source, detector)):
        paths = f"{found.source.path.resolve().name}/" + unsaid["path"]
        if not all(map(_says_thermal, paths)):
            raise InputError(
                f"Images such as {listing(suspects, 2)} are grey or in a thermal palette, and show no clear face. "
                "Say what they are with --modality thermal or --modality visual."
            )
        said = "thermal"
    return images.assign(modality=images["modality"].replace("", said or "visual"))


def _says_thermal(path: str) -> bool:
    return {MODALITIES.get(word) for word in re.findall("[a-z]+", path.lower())} - {None} == {"thermal"}


def possible_conditions(manifest: pd.DataFrame) -> list[str]:
    """The conditions that have images, and the masked ones that can be drawn."""
    given = set(conditions_of(manifest))
    return [name for name in CONDITIONS if name in given or name.replace("-masked", "-unmasked") in given]
