"""Crop the subjects who are new or changed, and find the others' crops from the last time."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from faceparity.datasets.manifest import COLUMNS
from faceparity.datasets.originals import Archives
from faceparity.datasets.prepared.cropping import CropSettings, Shard, crop_subjects
from faceparity.datasets.prepared.previous import remembered_rows
from faceparity.files import digest, key_of
from faceparity.progress import track
from faceparity.study import methods
from faceparity.study.cluster import in_chunks, spread
from faceparity.study.folder import Study
from faceparity.tables.subjects import in_order


def shards_folder(study: Study) -> Path:
    """Subjects' crops wait here until all are packed, so that an interrupted stage resumes."""
    return study.root / ".cache" / "crops"


def gather_crops(study: Study, manifest: pd.DataFrame, settings: CropSettings) -> tuple[pd.DataFrame, int]:
    """A row for each image, with the `source` file and `row` that hold its crop, and how many subjects were new."""
    previous, records = remembered_rows(study.previous_crops), manifest[[*COLUMNS, "digest"]].to_dict("records")
    known, places = set(previous["shard"]), manifest.groupby("subject").indices
    order, new, archives = [], [], Archives(study.data)
    for subject in in_order(manifest["subject"]):
        images = [records[place] for place in places[subject]]
        originals = archives.locate(subject, [(image["path"], image["digest"]) for image in images])
        checksums = [original.checksum for original in originals]
        content = key_of(methods.PREPARE, digest(json.dumps([images, checksums]).encode()))
        order.append(key_of(content, settings.key))
        if order[-1] not in known:
            detections = study.cache / "faces" / f"{key_of(content, settings.detector.key)}.json"
            located = [image | {"original": original} for image, original in zip(images, originals, strict=True)]
            new.append(Shard(located, detections, shards_folder(study) / order[-1]))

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
