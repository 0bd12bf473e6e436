"""Bring a user's dataset into a study."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from faceparity.datasets import store
from faceparity.datasets.framing import holds_whole_frames
from faceparity.datasets.layouts.listing import PUBLISHED, SPEAKING_FACES, THERMAL_MASK, Listing, list_dataset
from faceparity.datasets.manifest import CONDITIONS, conditions_of
from faceparity.datasets.sampling import PAPER_FRAMES, sample_frames, take_subjects
from faceparity.errors import InputError, listing
from faceparity.files import write_record
from faceparity.progress import track
from faceparity.study.folder import Study
from faceparity.study.ingest.models import ModelChoices
from faceparity.study.ingest.replacing import check_replaceable, new_dataset
from faceparity.tables.labels import attribute_names, conflicts, read_labels, rows_of, unlabelled
from faceparity.tables.subjects import in_order
from faceparity.terms import ATTRIBUTES

PAPER_SIZE = 256
PREVIEW_SIZE = 96  # Pretrained models read the original files, so their crops are only to look at.


@dataclass(frozen=True)
class ImportOptions:
    size: int | None = None
    only: str | None = None
    frames: int | None = None
    crop: bool | None = None
    attributes: Sequence[str] = ()  # to audit by, beside the usual three
    replace: bool = False
    models: Sequence[str] = ()
    detector: str | None = None
    caller: Path = Path()  # the folder that the paths in those two are relative to


def import_dataset(study: Study, path: Path, subjects_file: Path, options: ImportOptions) -> list[str]:
    """Returns lines that say what was found, taken and skipped."""
    if path.resolve().is_relative_to(study.data):
        raise InputError(f"{path} is inside data/, which import replaces. Move it out of data/ first.")
    check_replaceable(study, options.replace)
    labels = read_labels(subjects_file)
    named = [*(name for name in ATTRIBUTES if name in labels), *options.attributes]
    attributes = attribute_names(labels, named or None)

    choices = ModelChoices(study, options.caller, options.replace)
    choices.choose_models(options.models)
    detector = choices.choose_detector(options.detector)

    found = list_dataset(path, labels["subject"])
    skipped = found.source.skipped
    manifest = _select(found, options, skipped)
    subjects = in_order(manifest["subject"])
    rows = rows_of(labels, subjects, attributes)
    if problem := conflicts(rows):
        raise InputError(f"{subjects_file}: {problem}")

    crop = options.crop
    if crop is None:
        crop = found.layout != THERMAL_MASK and holds_whole_frames(manifest, found.source, detector.load())
    conditions = _conditions(manifest)
    name = found.layout if found.layout in PUBLISHED else found.source.root.resolve().name
    params = {
        "conditions": conditions,
        "labels.attributes": attributes,
        "prepare.size": options.size or (PAPER_SIZE if choices.trains else PREVIEW_SIZE),
        "prepare.crop": crop,
        **choices.params,
    }
    with new_dataset(study, name, params) as folder:
        by_subject = manifest.groupby("subject")
        stored = pd.concat(
            store.store_subject(folder, by_subject.get_group(subject), found.source.read)
            for subject in track(subjects, "Copying images", len(subjects))
        )
        missing = stored["path"][stored["digest"] == ""]
        if len(missing) > len(stored) / 2:
            raise InputError(
                f"{len(missing):,} of {len(stored):,} files cannot be read, such as "
                f"{found.source.root / missing.iloc[0]}. A manifest's paths are relative to the manifest."
            )
        store.store_tables(folder, stored, labels)
        write_record(folder / store.DESCRIPTION, {"name": name, "rendered": False, "skipped": dict(+skipped)})
        choices.bring_files()

    given = conditions_of(manifest).value_counts()
    lines = [
        f"Found {found.layout}: {len(found.manifest):,} images of {found.manifest['subject'].nunique():,} subjects.",
        f"Took {len(manifest):,} images of {len(subjects):,} subjects, "
        + ("to be cropped to the face." if crop else "to be kept whole (for whole frames, add --crop)."),
        *(f"  {name}: {given[name]:,}" if name in given else f"  {name}: masks will be drawn" for name in conditions),
        *(f"Skipped {count:,}: {reason}." for reason, count in (+skipped).items()),
    ]
    if absent := [name for name in CONDITIONS if name not in conditions]:
        lines.append(f"Left out, for lack of images or of face positions to put masks on: {listing(absent)}.")
    if len(missing):
        lines.append(f"{len(missing):,} files cannot be read, and will be counted as lost: {listing(missing, 3)}.")
    return [*lines, f"Attributes: {listing(attributes)}.", *filter(None, [unlabelled(rows, subjects)]), *choices.lines]


def _select(found: Listing, options: ImportOptions, skipped: Counter[str]) -> pd.DataFrame:
    """SpeakingFaces has millions of frames, so by default it is cut to the paper's scale."""
    huge = found.layout == SPEAKING_FACES
    subjects = in_order(found.manifest["subject"])
    chosen = take_subjects(options.only, subjects, huge)
    if not chosen:
        raise InputError("--only names no subject.")
    theirs = found.manifest[found.manifest["subject"].isin(chosen)]
    frames = options.frames or (PAPER_FRAMES if huge else None)
    sample = sample_frames(theirs, frames) if frames else theirs
    skipped[f"images of {len(subjects) - len(chosen)} other subjects (see --only)"] += len(found.manifest) - len(theirs)
    skipped[f"images beyond {frames} frames a subject (see --frames)"] += len(theirs) - len(sample)
    return sample


def _conditions(manifest: pd.DataFrame) -> list[str]:
    """The conditions that have images, and the masked ones that can be drawn."""
    conditions = set(conditions_of(manifest))
    if "visual-unmasked" in conditions:
        conditions.add("visual-masked")
    bare = manifest[manifest["mask"] == "unmasked"]
    locatable = (bare["modality"] == "visual") | (bare["box"] != "") | (bare["landmarks"] != "")
    located = locatable.groupby([bare["subject"], bare["frame"]]).transform("any")[bare["modality"] == "thermal"]
    if len(located) and located.mean() > 0.5:
        conditions.add("thermal-masked")
    return [name for name in CONDITIONS if name in conditions]
