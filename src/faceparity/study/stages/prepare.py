"""The prepare stage."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from faceparity.datasets import store
from faceparity.datasets.duplicates import copies, describe_clashes
from faceparity.datasets.manifest import conditions_of
from faceparity.datasets.prepared import packing
from faceparity.datasets.prepared.census import census, describe_losses
from faceparity.datasets.prepared.cropping import CropSettings, Finish, Shard, crop_subjects
from faceparity.datasets.prepared.previous import IMAGES, remember, remembered_rows
from faceparity.datasets.prepared.splits import assign_splits
from faceparity.errors import InputError, listing
from faceparity.files import digest, key_of, lock_path, remove, replacing, write_record
from faceparity.progress import track
from faceparity.study import methods
from faceparity.study.cluster import in_chunks, spread
from faceparity.study.folder import Study
from faceparity.tables.subjects import in_order
from faceparity.tables.writing import write_csv
from faceparity.terms import COPY


def prepare(study: Study) -> list[str]:
    params, manifest = study.params, study.manifest
    settings = _settings(study, set(conditions_of(manifest)))
    studied = conditions_of(manifest).isin(
        [*settings.conditions, *(f"{name}-unmasked" for name in settings.synthesised)]
    )
    # Visual frames locate the faces of their thermal partners, so they are read even where they are not studied.
    partners = studied.groupby([manifest["subject"], manifest["frame"]]).transform("any") & (
        manifest["modality"] == "visual"
    )
    manifest = manifest[studied | partners]

    with FileLock(lock_path(study.home, "prepare")):
        remember(study.prepared, study.previous_crops)
        images, fresh = _crop_subjects(study, manifest, settings)
        images.loc[_repeats(images), "lost"] = COPY
        lines = [*_account_for_losses(study, images), *_account_for_crowds(study, images)]

        kept = assign_splits(images[images["lost"] == ""], params.seed, params.prepare.train_fraction)
        with replacing(study.prepared) as draft:
            draft.mkdir()
            for condition, crops in kept.groupby("condition"):
                sources = [
                    (Path(source), rows.to_numpy())
                    for (_, source), rows in crops.groupby(["shard", "source"], sort=False)["row"]
                ]
                packing.pack(draft / f"{condition}.npy", sources, settings.size)
            kept["row"] = kept.groupby("condition").cumcount()
            table = pd.concat([kept, images[images["lost"] != ""].assign(row=-1)])
            table.drop(columns="source").to_parquet(draft / IMAGES, index=False)
            key = key_of(images["shard"].unique().tolist(), params.prepare.train_fraction)
            settled = params.prepare.model_dump(exclude={"max_lost"})
            write_record(draft / "prepared.json", {"key": key, "params": settled})
        remove(study.previous_crops)
        remove(_shards(study))

    packing.write_contact_sheet(study.prepared, kept, study.build / "contact-sheet.jpg")
    subjects = images["shard"].nunique()
    done = f"Prepared {len(kept):,} images at {settings.size} pixels ({fresh} of {subjects} subjects anew)."
    return [f"{done} Check them in build/contact-sheet.jpg.", *lines]


def _settings(study: Study, given: set[str]) -> CropSettings:
    params, drawn = study.params, []
    for condition in params.conditions:
        modality = condition.partition("-")[0]
        if condition not in given:
            if f"{modality}-unmasked" not in given:
                raise InputError(f"The data has no {modality}-unmasked images. Remove {condition} from conditions.")
            drawn.append(modality)
    wanted = params.prepare
    finish = Finish(params.seed, wanted.mask_style, wanted.noise)
    return CropSettings(wanted.size, wanted.crop, finish, study.detector, tuple(params.conditions), tuple(drawn))


def _shards(study: Study) -> Path:
    """Subjects' crops wait here until all are packed, so that an interrupted stage resumes."""
    return study.root / ".cache" / "crops"


def _crop_subjects(study: Study, manifest: pd.DataFrame, settings: CropSettings) -> tuple[pd.DataFrame, int]:
    """A row for each image, with the `source` file and `row` that hold its crop, and how many subjects were new."""
    previous, records = remembered_rows(study.previous_crops), manifest.to_dict("records")
    known, places = set(previous["shard"]), manifest.groupby("subject").indices
    order, new = [], []
    for subject in in_order(manifest["subject"]):
        images, archive = [records[place] for place in places[subject]], store.archive_path(study.data, subject)
        content = key_of(methods.PREPARE, _checksums(study, archive, subject), digest(json.dumps(images).encode()))
        order.append(key_of(content, settings.key))
        if order[-1] not in known:
            detections = study.cache / "faces" / f"{key_of(content, settings.detector.key)}.json"
            new.append(Shard(archive, images, detections, _shards(study) / order[-1]))

    waiting = [shard for shard in new if not shard.target.exists()]
    jobs = [(chunk, settings) for chunk in in_chunks(waiting, lambda shard: len(shard.images))]
    list(track(spread(crop_subjects, jobs, study.params.compute.cluster), "Cropping", len(jobs)))

    tables = [pd.DataFrame([row for shard in new for row in shard.rows()])] if new else []
    if len(reused := previous[previous["shard"].isin(order)]):
        source = f"{study.previous_crops}/" + reused["condition"] + ".npy"
        tables.append(reused.drop(columns=["paper_split", "trial_split"]).assign(source=source))
    images = pd.concat(tables, ignore_index=True)
    rank = pd.Index(order).get_indexer(images["shard"])
    return images.iloc[np.lexsort((images["place"], rank))].reset_index(drop=True), len(waiting)


def _checksums(study: Study, archive: Path, subject: str) -> list[int]:
    try:
        with zipfile.ZipFile(archive) as files:
            return [member.CRC for member in files.infolist()]
    except (FileNotFoundError, zipfile.BadZipFile):
        raise InputError(
            f"Subject {subject}'s images ({archive.relative_to(study.root)}) are missing or damaged. "
            "Run `dvc pull`, or import again with --replace."
        ) from None


def _repeats(images: pd.DataFrame) -> pd.Series:
    """Repeat validation's check on decoded pixels, which also finds a picture that was saved in two formats."""
    originals = images.drop_duplicates(["subject", "path", "frame", "modality"])
    if problem := describe_clashes(originals):
        raise InputError(problem)
    identity = ["subject", "frame", "modality", "digest"]
    repeated = pd.MultiIndex.from_frame(originals[copies(originals)][identity])
    return (images["lost"] == "") & pd.MultiIndex.from_frame(images[identity]).isin(repeated)


def _account_for_crowds(study: Study, images: pd.DataFrame) -> list[str]:
    crowded = images[(images["faces"] > 1) & ~images["synthetic"]]
    write_csv(study.build / "several-faces.csv", crowded[["path", "subject", "faces", "box"]])
    if crowded.empty:
        return []
    return [f"  {len(crowded):,} images show several faces. The box of the one taken is in build/several-faces.csv."]


def _account_for_losses(study: Study, images: pd.DataFrame) -> list[str]:
    lost = images[images["lost"] != ""]
    write_csv(study.build / "lost-images.csv", lost[["path", "subject", "condition", "lost", "detail"]])
    if lost.empty:
        return []
    reasons = listing(f"{count:,} {reason}" for reason, count in lost["lost"].value_counts().items())
    examples = listing(
        (f"{row.path} ({row.detail or row.lost})" for row in lost.drop_duplicates("path").itertuples()), 3
    )
    # Labels only word this message. The stage's outputs do not depend on them.
    by_group = describe_losses(census(images, study.groups(in_order(images["subject"]))))
    lines = [f"  Lost {reasons}: {examples}. All are in build/lost-images.csv.", f"  By group: {by_group}."]
    shares = (images["lost"] != "").groupby(images["condition"]).mean()
    if shares.max() > study.params.prepare.max_lost or shares.max() == 1:
        advice = "Fix these files, set prepare.crop to false if they are already crops, or raise prepare.max_lost."
        raise InputError(
            "\n".join([f"{shares.max():.1%} of the {shares.idxmax()} images are unusable.", *lines, advice])
        )
    return lines
