"""SpeakingFaces, whose file names say everything."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd

from faceparity.faces.images import SUFFIXES

SPEAKING_FACES_NAME = re.compile(
    r"(?:^|/)(\d{1,3})_([12])_(?:1_([1-9])|2_([1-9])_(\d{1,5}))_(\d{1,5})_([123])\.[A-Za-z]+$", re.ASCII
)
UNALIGNED_STREAM = 2
CHUNK = 100_000


class FrameName(NamedTuple):
    subject: int
    trial: int
    pose: int
    moment: int  # orders the frames of one position: session 1 first, then by command and frame
    stream: int


def parse_frame_name(name: str) -> FrameName | None:
    match = SPEAKING_FACES_NAME.search(name[name.rfind("/") + 1 :])
    if not match:
        return None
    subject, trial, still, speaking, command, frame, stream = match.groups()
    moment = int(frame) + (0 if still else (int(command) + 1) * 100_000)
    return FrameName(int(subject), int(trial), int(still or speaking), moment, int(stream))


def speaking_faces_frames(names: Iterable[str], others: list[str]) -> pd.DataFrame:
    """Parse the images with SpeakingFaces names, and put all other names in `others`."""

    def parsed() -> Iterator[tuple[str | int, ...]]:
        for name in names:
            if name.lower().endswith(SUFFIXES) and (frame := parse_frame_name(name)):
                yield name, *frame
            else:
                others.append(name)

    # In chunks, since millions of names take several times the memory as Python objects.
    rows, columns = parsed(), ["path", *FrameName._fields]
    chunks = [pd.DataFrame(chunk, columns=columns) for chunk in iter(lambda: list(islice(rows, CHUNK)), [])]
    return pd.concat(chunks, ignore_index=True) if chunks else pd.DataFrame(columns=columns)


def speaking_faces(frames: pd.DataFrame, skipped: Counter[str]) -> pd.DataFrame:
    unaligned = frames["stream"] == UNALIGNED_STREAM
    if (frames["stream"] == 3).any():
        skipped["unaligned copies of visual frames (stream 2)"] += int(unaligned.sum())
        frames = frames[~unaligned]
    fields = list(FrameName._fields)
    unique = frames.sort_values([*fields, "path"]).drop_duplicates(fields)
    skipped["second copies of a frame"] += len(frames) - len(unique)
    text = unique[fields[:4]].astype("int64[pyarrow]").astype("str")
    modality = pd.Series("visual", index=unique.index).mask(unique["stream"] == 1, "thermal")
    frame = text["trial"] + "_" + text["pose"] + "_" + text["moment"]
    return text[["subject", "trial", "pose"]].assign(path=unique["path"], modality=modality, frame=frame)
