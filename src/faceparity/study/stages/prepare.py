"""The prepare stage."""

import zipfile
from pathlib import Path

import pandas as pd
from filelock import FileLock

from faceparity.datasets import store
from faceparity.datasets.duplicates import copies, describe_clashes
from faceparity.datasets.manifest import conditions_of
from faceparity.datasets.prepared import packing
from faceparity.datasets.prepared.census import census, describe_losses
from faceparity.datasets.prepared.cropping import ROWS, CropSettings, Finish, crop_subject
from faceparity.datasets.prepared.splits import assign_splits
from faceparity.errors import InputError, listing
from faceparity.files import digest, key_of, remove, replacing, write_record
from faceparity.progress import track
from faceparity.study import methods
from faceparity.study.cluster import spread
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

    with FileLock(study.cache / "locks" / "prepare"):
        shards, fresh = _crop_subjects(study, manifest, settings)
        images = pd.concat([pd.read_parquet(shard / ROWS) for shard in shards.values()], ignore_index=True)
        images["cropped"] = images["lost"] == ""
        images.loc[_repeats(images), "lost"] = COPY
        lines = [*_account_for_losses(study, images), *_account_for_crowds(study, images)]

        kept = assign_splits(images[images["lost"] == ""], params.seed, params.prepare.train_fraction)
        kept["row"] = kept.groupby("condition").cumcount()
        with replacing(study.prepared) as draft:
            draft.mkdir()
            for condition, crops in images[images["cropped"]].groupby("condition"):
                flags = (crops["lost"] == "").groupby(crops["subject"], sort=False)
                parts = [(shards[subject] / f"{condition}.u8", keep.to_numpy()) for subject, keep in flags]
                packing.pack(draft / f"{condition}.npy", parts, settings.size)
            table = pd.concat([kept, images[images["lost"] != ""].assign(row=-1)]).drop(columns="cropped")
            table.to_parquet(draft / "images.parquet", index=False)
            key = key_of([shard.name for shard in shards.values()], params.prepare.train_fraction)
            write_record(
                draft / "prepared.json", {"key": key, "params": params.prepare.model_dump(exclude={"max_lost"})}
            )
        if not study.is_temporary:
            for stale in set((study.cache / "crops").iterdir()) - set(shards.values()):
                remove(stale)

    packing.write_contact_sheet(study.prepared, kept, study.build / "contact-sheet.jpg")
    done = f"Prepared {len(kept):,} images at {settings.size} pixels ({fresh} of {len(shards)} subjects anew)."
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


def _crop_subjects(study: Study, manifest: pd.DataFrame, settings: CropSettings) -> tuple[dict[str, Path], int]:
    """Each subject's folder of crops, and how many were not in the work cache."""
    shards, jobs, by_subject = {}, [], manifest.groupby("subject")
    for subject in in_order(manifest["subject"]):
        images, archive = by_subject.get_group(subject), store.archive_path(study.data, subject)
        try:
            with zipfile.ZipFile(archive) as files:
                content = key_of(
                    methods.PREPARE,
                    [member.CRC for member in files.infolist()],
                    digest(images.to_csv(index=False).encode()),
                )
        except (FileNotFoundError, zipfile.BadZipFile):
            raise InputError(
                f"Subject {subject}'s images ({archive.relative_to(study.root)}) are missing or damaged. "
                "Run `dvc pull`, or import again with --replace."
            ) from None
        shards[subject] = study.cache / "crops" / key_of(content, settings.key)
        if not shards[subject].exists():
            detections = study.cache / "faces" / f"{key_of(content, settings.detector.key)}.json"
            jobs.append((archive, images, settings, detections, shards[subject]))
    list(track(spread(crop_subject, jobs, study.params.compute.cluster), "Cropping", len(jobs)))
    return shards, len(jobs)


def _repeats(images: pd.DataFrame) -> pd.Series:
    """Repeat validation's check on decoded pixels, which also finds a picture that was saved in two formats."""
    originals = images.drop_duplicates(["subject", "path", "frame", "modality"])
    if problem := describe_clashes(originals):
        raise InputError(problem)
    identity = ["subject", "frame", "modality", "digest"]
    repeated = pd.MultiIndex.from_frame(originals[copies(originals)][identity])
    return images["cropped"] & pd.MultiIndex.from_frame(images[identity]).isin(repeated)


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
