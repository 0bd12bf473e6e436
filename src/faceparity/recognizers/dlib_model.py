"""dlib's recognizer, whose weights are by Davis King and in the public domain."""

import dlib
import numpy as np

from faceparity.weights import installed_dlib_model

WEIGHTS = "dlib_face_recognition_resnet_model_v1.dat"


class DlibRecognizer:
    def __init__(self) -> None:
        self.network = dlib.face_recognition_model_v1(installed_dlib_model(WEIGHTS))

    def embed(self, faces: np.ndarray) -> np.ndarray:
        return np.array([self.network.compute_face_descriptor(np.ascontiguousarray(face)) for face in faces])
