"""Download a published dataset into a study's work cache, then import it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from httpx2 import HTTPError

from faceparity.datasets.hub import published
from faceparity.datasets.sampling import PAPER_FRAMES, take_subjects
from faceparity.errors import InputError, listing
from faceparity.progress import track
from faceparity.study.folder import Study
from faceparity.study.ingest.importing import ImportOptions, import_dataset
from faceparity.study.ingest.labels import GivenLabels
from faceparity.study.ingest.replacing import check_replaceable

DOWNLOADS_AT_ONCE = 8
Confirm = Callable[[str], None]


@contextmanager
def _online() -> Iterator[None]:
    try:
        yield
    except (HTTPError, ConnectionError, FileNotFoundError) as error:
        reason = str(error).strip().partition("\n")[0]
        advice = "Run the same command again to resume. A free token in HF_TOKEN raises the hub's quota."
        raise InputError(f"The download stopped ({reason}). {advice}") from None


def _checked_labels(study: Study, given: Path | None, options: ImportOptions) -> Path:
    """A fault in the labels should show before gigabytes of images are fetched."""
    labels = given or published.download_labels(study.cache / "downloads")
    GivenLabels.read(labels, options.attributes)
    return labels


def fetch_sf_tl54(study: Study, labels: Path | None, options: ImportOptions, confirm: Confirm) -> list[str]:
    check_replaceable(study, options.replace)
    with _online():
        remote = published.sf_tl54_archive()
        confirm(f"SF-TL54 is one download of {remote.size / 1e9:.1f} GB. Licence: MIT, by ISSAI.")
        labels = _checked_labels(study, labels, options)
        archive = published.download_whole(remote, study.cache / "downloads" / "sftl54")
    return import_dataset(study, archive, labels, options)


def fetch_speaking_faces(study: Study, labels: Path | None, options: ImportOptions, confirm: Confirm) -> list[str]:
    check_replaceable(study, options.replace)
    frames = options.frames or PAPER_FRAMES
    folder = study.cache / "downloads" / f"speakingfaces-{frames}"
    with _online():
        archives = published.speaking_faces_archives()
        subjects = take_subjects(options.only, list(archives), is_huge=True)
        confirm(
            f"SpeakingFaces: {frames:,} frame pairs for each of {len(subjects)} subjects, about "
            f"{len(subjects) * frames * published.PAIR_BYTES / 1e9:,.2f} GB. Licence: CC BY 4.0, by ISSAI."
        )
        labels = _checked_labels(study, labels, options)
        pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)
        try:
            downloads = pool.map(
                lambda name: published.download_subject(archives[name], frames, folder / name), subjects
            )
            empty = dict(zip(subjects, track(downloads, "Downloading", len(subjects)), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
    without = [subject for subject in subjects if len(empty[subject]) == len(archives[subject])]
    only = ",".join(subject for subject in subjects if subject not in without)
    lines = import_dataset(study, folder, labels, replace(options, only=only, frames=frames))
    if passed_over := [name for names in empty.values() for name in names]:
        lines.append(f"Empty archives: {listing(passed_over)}.")
    if without:
        lines.append(f"No archive had frames of subjects {listing(without)}.")
    return lines
