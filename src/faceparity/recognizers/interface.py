"""What every recognizer is to the rest of faceparity."""

from typing import Protocol

import numpy as np


class Recognizer(Protocol):
    def embed(self, faces: np.ndarray) -> np.ndarray:
        """uint8 [N, H, W, 3] RGB faces in, float [N, D] out."""
