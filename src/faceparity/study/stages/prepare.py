"""The prepare stage."""

from pathlib import Path

import pandas as pd
from filelock import FileLock

from faceparity.datasets.duplicates import copies, misfiled
from faceparity.datasets.manifest import conditions_of
from faceparity.datasets.prepared import packing
from faceparity.datasets.prepared.census import census, describe_losses
from faceparity.datasets.prepared.cropping import CropSettings, Finish
from faceparity.datasets.prepared.previous import IMAGES, remember
from faceparity.datasets.prepared.splits import assign_splits, check_trial
from faceparity.errors import InputError, listing
from faceparity.files import key_of, lock_path, remove, replacing, write_record
from faceparity.study.crops import gather_crops, shards_folder
from faceparity.study.folder import Study
from faceparity.tables.subjects import in_order
from faceparity.tables.writing import write_csv
from faceparity.terms import COPY, MISFILED


def prepare(study: Study) -> list[str]:
    params, manifest = study.params, study.manifest
    if trial := params.prepare.enrol_trial:
        check_trial(trial, manifest["trial"], "prepare.enrol_trial")
    settings = _settings(study, set(conditions_of(manifest)))
    with FileLock(lock_path(study.home, "prepare")):
        remember(study.prepared, study.previous_crops)
        images, fresh = gather_crops(study, _wanted_images(manifest, settings), settings)
        images = _without_repeats(images)
        lines = [*_account_for_losses(study, images), *_account_for_crowds(study, images)]

        kept = assign_splits(images[images["lost"] == ""], params.seed, params.prepare.train_fraction, trial)
        with replacing(study.prepared) as draft:
            draft.mkdir()
            kept["row"] = _pack(kept, settings.size, draft)
            table = pd.concat([kept, images[images["lost"] != ""].assign(row=-1)])
            table.drop(columns="source").to_parquet(draft / IMAGES, index=False)
            settled = params.prepare.model_dump(exclude={"max_lost"}, exclude_none=True)
            key = key_of(images["shard"].unique().tolist(), settled)
            write_record(draft / "prepared.json", {"key": key, "params": settled})
        remove(study.previous_crops)
        remove(shards_folder(study))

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


def _wanted_images(manifest: pd.DataFrame, settings: CropSettings) -> pd.DataFrame:
    """Those of the studied conditions, those that masks are drawn on, and the visual frames that locate their faces."""
    sources = [f"{modality}-unmasked" for modality in settings.synthesised]
    is_studied = conditions_of(manifest).isin([*settings.conditions, *sources])
    in_studied_frame = is_studied.groupby([manifest["subject"], manifest["frame"]]).transform("any")
    return manifest[is_studied | (in_studied_frame & (manifest["modality"] == "visual"))]


def _pack(images: pd.DataFrame, size: int, folder: Path) -> pd.Series:
    """Write an array for each condition, and return each image's row in it."""
    for condition, crops in images.groupby("condition"):
        by_subject = crops.groupby(["shard", "source"], sort=False)["row"]
        sources = [(Path(source), rows.to_numpy()) for (_, source), rows in by_subject]
        packing.pack(folder / f"{condition}.npy", sources, size)
    return images.groupby("condition").cumcount()


def _without_repeats(images: pd.DataFrame) -> pd.DataFrame:
    """Lose the pictures that appear twice. Decoded pixels also tell one that was saved in two formats."""
    identity = ["subject", "path", "frame", "modality"]
    originals = images.drop_duplicates(identity)
    verdicts = originals[identity].assign(is_copy=copies(originals), twins=misfiled(originals))
    found = images[identity].join(verdicts.set_index(identity), on=identity)
    is_misfiled = found["twins"].notna() & (images["lost"] == "")
    lost = images["lost"].mask(found["is_copy"] & (images["lost"] == ""), COPY).mask(is_misfiled, MISFILED)
    return images.assign(lost=lost, detail=images["detail"].mask(is_misfiled, found["twins"]))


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
    named = (lost["path"] + " (" + lost["detail"].replace("", pd.NA).fillna(lost["lost"]) + ")").astype("str")
    examples = listing(named.mask(lost["lost"] == MISFILED, lost["detail"]).unique(), 3)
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
