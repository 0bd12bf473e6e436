"""Turn every image of a study into a pretrained recognizer's vector, once, from the original file and not the crop."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock
from joblib import cpu_count
from safetensors.numpy import load_file, save

from faceparity.datasets.originals import Archives, Reader
from faceparity.datasets.prepared.cropping import Finish
from faceparity.errors import InputError
from faceparity.faces.alignment import Aligned, align
from faceparity.faces.detection import Face
from faceparity.faces.detectors import DetectorChoice
from faceparity.faces.finding import find_faces
from faceparity.faces.head import Pose
from faceparity.faces.images import Box, crop_window
from faceparity.files import Json, key_of, lock_path, remove, replacing
from faceparity.progress import track
from faceparity.recognizers import pretrained
from faceparity.recognizers.interface import Recognizer
from faceparity.recognizers.specs import Spec
from faceparity.serving.guard import textures
from faceparity.study import methods
from faceparity.study.cluster import in_chunks, spread
from faceparity.study.folder import Study

MOST_WORKERS = 8  # Each holds a copy of the model.
DECIDING_COLUMNS = ("subject", "frame", "condition", "synthetic", "digest", "box", "face")
_loaded: dict[str, Recognizer] = {}


@dataclass(frozen=True)
class Embedder:
    """All that a worker needs."""

    spec: Spec
    key: str
    finish: Finish
    detector: DetectorChoice
    crop: bool
    crop_size: int
    device: str
    threads: int

    def recognizer(self) -> Recognizer:
        if self.key not in _loaded:
            _loaded[self.key] = pretrained.load(self.spec, self.device, self.threads)
        return _loaded[self.key]


@dataclass(frozen=True)
class Shard:
    """One subject's images, and the file of their vectors."""

    images: list[Json]
    target: Path


class Measured(NamedTuple):
    vectors: np.ndarray  # [images, numbers]
    texture: np.ndarray  # [images, 2], of the faces as the model got them


def embed_study(study: Study, spec: Spec, images: pd.DataFrame) -> Measured:
    """For these rows of `study.images`. `spec` is settled."""
    params = study.params
    workers = min(cpu_count(), MOST_WORKERS) if pretrained.runs_in_workers(spec, params.compute.device) else 1
    function = spec.function if spec.model == "python" else None
    model = key_of(methods.EMBED, spec.model_dump(exclude={"path"}), function, pretrained.files_key(spec))
    embedder = Embedder(
        spec=spec,
        key=model,
        finish=Finish(params.seed, params.prepare.mask_style, params.prepare.noise),
        detector=study.detector,
        crop=params.prepare.crop,
        crop_size=params.prepare.size,
        device=params.compute.device,
        threads=max(1, cpu_count() // workers),
    )
    folder = study.cache / "vectors" / model
    rows = _with_files(images, study.manifest).to_dict("records")
    places = images.groupby("subject", sort=False).indices
    shards = [_shard(embedder, folder, [rows[place] for place in own]) for own in places.values()]

    with FileLock(lock_path(study.home, model)):
        archives = Archives(study.data)
        waiting = [_located(shard, archives) for shard in shards if not shard.target.exists()]
        jobs = [(embedder, chunk) for chunk in in_chunks(waiting, lambda shard: len(shard.images))]
        list(track(spread(embed_shards, jobs, params.compute.cluster, workers=workers), "Embedding", len(jobs)))
        parts = [Measured(**load_file(shard.target)) for shard in shards]
        if not study.is_temporary:
            for stale in set(folder.iterdir()) - {shard.target for shard in shards}:
                remove(stale)
    if len({part.vectors.shape[1] for part in parts}) > 1:
        raise InputError(f"{spec.path} gives vectors of different lengths.")
    by_subject = np.concatenate(list(places.values()))  # the row of `images` that each vector belongs to
    order = np.argsort(by_subject)
    return Measured(*(np.concatenate(each)[order] for each in zip(*parts, strict=True)))


def _with_files(images: pd.DataFrame, manifest: pd.DataFrame) -> pd.DataFrame:
    """`digest` names the pixels, and `file` the bytes in the subject's archive."""
    files = manifest.drop_duplicates(["subject", "path"]).set_index(["subject", "path"])["digest"]
    return images.join(files.rename("file"), on=["subject", "path"])


def _shard(embedder: Embedder, folder: Path, images: list[Json]) -> Shard:
    deciding = [[image[name] for name in DECIDING_COLUMNS] for image in images]
    is_changed = embedder.finish.noise or any(image["synthetic"] for image in images)
    key = key_of(deciding, embedder.finish if is_changed else None, embedder.detector.key, embedder.crop)
    return Shard(images, folder / f"{key}.safetensors")


def _located(shard: Shard, archives: Archives) -> Shard:
    files = [(image["path"], image["file"]) for image in shard.images]
    originals = archives.locate(shard.images[0]["subject"], files)
    images = [image | {"original": original} for image, original in zip(shard.images, originals, strict=True)]
    return Shard(images, shard.target)


def embed_shards(embedder: Embedder, shards: list[Shard]) -> None:
    for shard in shards:
        faces = np.stack(list(_faces(embedder, shard.images, Reader())))
        try:
            vectors = embedder.recognizer().embed(faces)
        except pretrained.BadVectorError as error:
            image = shard.images[error.face]
            raise InputError(f"{error} for {image['path']} ({image['condition']}).") from None
        with replacing(shard.target) as draft:
            draft.write_bytes(save(Measured(np.ascontiguousarray(vectors), textures(faces))._asdict()))


def _faces(embedder: Embedder, images: list[Json], files: Reader) -> Iterator[np.ndarray]:
    aligned: dict[tuple[str, str], Aligned] = {}  # A drawn mask goes on its original's alignment.
    for image in images:
        source = image["path"], image["frame"]
        if source not in aligned:
            pixels = files.pixels(image["original"])
            face = _face(embedder, image, pixels)
            aligned[source] = align(pixels, face, embedder.spec.framing, image["modality"] == "thermal")
        yield embedder.finish.apply(*aligned[source], image)


def _face(embedder: Embedder, image: Json, pixels: np.ndarray) -> Face | None:
    if len(image["face"]):
        return Face.from_numbers(image["face"])
    if image["box"]:  # Crops of format 1 kept only a box, and the pose within the crop.
        box = Box(*map(float, image["box"].split()))
        window = crop_window(pixels, box if embedder.crop else None)
        return Face.posed(box, Pose(*image["head"]).out_of(window, embedder.crop_size))
    faces = find_faces(embedder.detector.load(), pixels, image["modality"], whole_frame=False)
    return faces[0] if faces else None
