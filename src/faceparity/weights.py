"""Published model files: from the Hugging Face hub at a pinned revision, or installed with dlib's models."""

import logging
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from faceparity.errors import InputError


class Published(NamedTuple):
    repository: str
    file: str
    revision: str

    def download(self, advice: str) -> Path:
        """The file in the hub's cache. A revision that is there already costs no request."""
        from httpx2 import HTTPError
        from huggingface_hub import hf_hub_download

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        try:
            return Path(hf_hub_download(self.repository, self.file, revision=self.revision))
        except (OSError, HTTPError):
            raise InputError(f"{self.file} cannot be fetched from huggingface.co/{self.repository}. {advice}") from None


YUNET = Published(
    "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx", "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310"
)
SFACE = Published(
    "opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx", "3d7082438a6e4551e840c9b2bb60b71e8da4b524"
)


def installed_dlib_model(name: str) -> str:
    # Importing the package itself needs pkg_resources, which setuptools no longer ships.
    return str(distribution("face_recognition_models").locate_file(f"face_recognition_models/models/{name}"))
