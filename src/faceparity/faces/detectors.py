"""Choose a detector: `dlib`, `yunet`, or a YuNet file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from faceparity.errors import InputError
from faceparity.faces.detection import Detector
from faceparity.files import file_key
from faceparity.weights import YUNET

DLIB, PUBLISHED_YUNET = "dlib", "yunet"


@dataclass(frozen=True)
class DetectorChoice:
    """Small enough to send to a worker, and loads nothing until a face has to be found."""

    key: str  # changes with the detector and with its weights
    path: Path | None = None

    @classmethod
    def named(cls, name: str | Path) -> "DetectorChoice":
        if name == DLIB:
            return cls(DLIB)
        if name == PUBLISHED_YUNET:
            return cls(f"{PUBLISHED_YUNET} {YUNET.revision}")
        if not Path(name).is_file():
            raise InputError(f"The detector is {DLIB}, {PUBLISHED_YUNET} or a YuNet file, and {name} is not a file.")
        return cls(f"{PUBLISHED_YUNET} {file_key(Path(name))}", Path(name).absolute())

    def weights(self) -> Path | None:
        if self.key == DLIB:
            return None
        return self.path or YUNET.download("Give the file as the detector, or use dlib.")

    def load(self) -> Detector:
        return _loaded(self)


@cache
def _loaded(choice: DetectorChoice) -> Detector:
    from faceparity.faces.dlib_detector import DlibDetector
    from faceparity.faces.yunet import YuNet

    weights = choice.weights()
    return YuNet(weights) if weights else DlibDetector()
