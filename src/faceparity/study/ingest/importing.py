"""Bring a user's dataset into a study."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from faceparity.datasets import store
from faceparity.datasets.layouts.listing import PUBLISHED, THERMAL_MASK, Listing, list_dataset
from faceparity.datasets.manifest import CONDITIONS, conditions_of
from faceparity.datasets.originals import archive_path, originals_in
from faceparity.datasets.prepared.splits import check_trial
from faceparity.datasets.probing import holds_whole_frames
from faceparity.errors import InputError, listing
from faceparity.files import Json, write_record
from faceparity.progress import track
from faceparity.study.folder import Study
from faceparity.study.ingest import adding
from faceparity.study.ingest.choosing import possible_conditions, select_images, with_modality
from faceparity.study.ingest.labels import GivenLabels, personal_columns
from faceparity.study.ingest.models import ModelChoices
from faceparity.study.ingest.replacing import check_replaceable, new_dataset
from faceparity.tables.subjects import in_order

PAPER_SIZE = 256
PREVIEW_SIZE = 96  # Pretrained models read the original files, so their crops are only to look at.
NO_LABELS = "There are no labels, so the study will give accuracy and no verdicts."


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
    pattern: str | None = None
    modality: str | None = None
    enrol_trial: str | None = None
    add: bool = False


def import_dataset(study: Study, path: Path, subjects_file: Path | None, options: ImportOptions) -> list[str]:
    """Returns lines that say what was found, taken and skipped."""
    if path.resolve().is_relative_to(study.data):
        raise InputError(f"{path} is inside data/, which import replaces. Move it out of data/ first.")
    (adding.check_addable if options.add else check_replaceable)(study, options.replace)
    given = GivenLabels.read(subjects_file, options.attributes)
    choices = ModelChoices(study, options.caller, options.replace)
    choices.choose_models(options.models)
    keeps_detector = options.add and options.detector is None
    detector = (study.detector if keeps_detector else choices.choose_detector(options.detector)).load()

    found = list_dataset(path, given.table["subject"], options.pattern)
    images = with_modality(select_images(found, options.only, options.frames), found, options.modality, detector)
    personal = [] if options.pattern else personal_columns(images, given.attributes)
    images = images.drop(columns=personal)
    if options.add:
        images = adding.spelt_as_in(study, images)
    subjects = in_order(images["subject"])
    labels = adding.joined_labels(study, given.of(subjects), subjects) if options.add else given.of(subjects)

    crop = options.crop
    if crop is None:
        crop = found.layout != THERMAL_MASK and holds_whole_frames(images, found.source, detector)
    if options.add:
        params = _params_for_more(study, images, given.attributes, crop, options)
    else:
        params = _params(study, images, given.attributes, crop, options, choices.trains)
    source_name = found.layout if found.layout in PUBLISHED else found.source.root.resolve().name
    earlier = study.dataset() if options.add else {}
    name, known = earlier.get("name", source_name), study.manifest if options.add else images.head(0)

    with new_dataset(study, name, params | choices.params) as folder:
        stored = _store_images(study, folder, images, found, options.add)
        manifest = adding.joined_manifest(study, stored, source_name) if options.add else stored
        store.store_tables(folder, manifest, labels.rows)
        skipped = Counter(earlier.get("skipped")) | +found.source.skipped
        description = {"name": name, "rendered": False, "skipped": dict(skipped), "absent_labels": labels.absent}
        write_record(folder / store.DESCRIPTION, description)
        choices.bring_files()

    lines = _describe(found, stored, manifest, params)
    if options.add:
        people = len(set(subjects) - set(known["subject"]))
        lines.append(f"New to the study: {people:,} of these subjects, and {len(manifest) - len(known):,} images.")
    if personal:
        lines.append(f"Did not copy the columns {listing(personal)}, which describe people and not images.")
    attributes = params["labels.attributes"]
    return [*lines, f"Attributes: {listing(attributes)}." if attributes else NO_LABELS, *labels.lines, *choices.lines]


def _params(
    study: Study, images: pd.DataFrame, attributes: list[str], crop: bool, options: ImportOptions, trains: bool
) -> Json:
    params: Json = {
        "conditions": possible_conditions(images),
        "labels.attributes": attributes,
        "prepare.size": options.size or (PAPER_SIZE if trains else PREVIEW_SIZE),
        "prepare.crop": crop,
    }
    if options.enrol_trial:
        check_trial(options.enrol_trial, images["trial"], "--enrol-trial")
    if options.enrol_trial or study.params.prepare.enrol_trial is not None:
        params["prepare.enrol_trial"] = options.enrol_trial
    return params


def _params_for_more(
    study: Study, images: pd.DataFrame, attributes: list[str], crop: bool, options: ImportOptions
) -> Json:
    """The study's settings stay, but for those that the user gives and the conditions that are new to it."""
    settings = study.params.prepare
    if crop and not settings.crop and options.crop is None:
        raise InputError(
            "The new images are whole frames, and the study's are face crops. Add --crop to find the face in all of "
            "them, or --no-crop to take the new ones whole."
        )
    new_conditions = set(possible_conditions(images)) - set(possible_conditions(study.manifest))
    audited = study.params.labels.attributes
    if options.attributes or not audited:
        audited = list(dict.fromkeys([*audited, *attributes]))
    params: Json = {
        "conditions": [name for name in CONDITIONS if name in (*study.params.conditions, *new_conditions)],
        "labels.attributes": audited,
        "prepare.size": options.size or settings.size,
        "prepare.crop": settings.crop if options.crop is None else options.crop,
    }
    if options.enrol_trial:
        check_trial(options.enrol_trial, pd.concat([study.manifest["trial"], images["trial"]]), "--enrol-trial")
        params["prepare.enrol_trial"] = options.enrol_trial
    return params


def _store_images(study: Study, folder: Path, images: pd.DataFrame, found: Listing, add: bool) -> pd.DataFrame:
    if add:
        adding.start_from_study(study, folder)
    by_subject, parts = images.groupby("subject"), []
    for subject in track(in_order(images["subject"]), "Copying images", by_subject.ngroups):
        kept = originals_in(archive_path(study.data, subject)) if add else []
        parts.append(store.store_subject(folder, by_subject.get_group(subject), found.source.read, kept))
    stored = pd.concat(parts)
    missing = stored["path"][stored["digest"] == ""]
    if len(missing) > len(stored) / 2:
        raise InputError(
            f"{len(missing):,} of {len(stored):,} files cannot be read, such as "
            f"{found.source.root / missing.iloc[0]}. A manifest's paths are relative to the manifest."
        )
    return stored


def _describe(found: Listing, stored: pd.DataFrame, manifest: pd.DataFrame, params: Json) -> list[str]:
    """`stored` has the images of this import, and `manifest` all of the study's."""
    subjects, conditions = in_order(stored["subject"]), params["conditions"]
    counts = conditions_of(manifest).value_counts()
    framing = "cropped to the face" if params["prepare.crop"] else "kept whole (for whole frames, add --crop)"
    lines = [
        f"Found {found.layout}: {len(found.manifest):,} images of {found.manifest['subject'].nunique():,} subjects.",
        f"Took {len(stored):,} images of {len(subjects):,} subjects ({listing(subjects, 3)}), to be {framing}.",
        *(f"  {name}: {counts[name]:,}" if name in counts else f"  {name}: masks will be drawn" for name in conditions),
        *(f"Skipped {count:,}: {reason}." for reason, count in (+found.source.skipped).items()),
    ]
    if trials := in_order(stored["trial"][stored["trial"] != ""]):
        enrolling = params.get("prepare.enrol_trial")
        which = (
            f"{enrolling} enrols" if enrolling else "Each subject's first enrols, unless --enrol-trial names another"
        )
        lines.append(f"Trials: {listing(trials)}. {which}.")
    else:
        lines.append("No image has a trial. If the paths name trials or poses, --pattern takes them.")
    if absent := [name for name in CONDITIONS if name not in possible_conditions(manifest)]:
        lines.append(f"Left out, for lack of images: {listing(absent)}.")
    if len(missing := stored["path"][stored["digest"] == ""]):
        lines.append(f"{len(missing):,} files cannot be read, and will be counted as lost: {listing(missing, 3)}.")
    return lines
