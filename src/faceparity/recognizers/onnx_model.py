"""Any ONNX recognizer, run by onnxruntime."""

from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from faceparity.errors import InputError
from faceparity.recognizers.onnx_tuning import without_prelu
from faceparity.recognizers.specs import Spec

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
TYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}
SHORTEST_VECTOR = 8
QUIET = 4


def uses_gpu(device: str) -> bool:
    return device in ("auto", "cuda") and CUDA in onnxruntime.get_available_providers()


class OnnxRecognizer:
    def __init__(self, spec: Spec, file: Path, device: str, threads: int) -> None:
        if device == "cuda" and not uses_gpu(device):
            raise InputError(
                "compute.device is cuda, for which ONNX models need onnxruntime-gpu. Install it, or use auto."
            )
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, QUIET
        self.spec, self.file = spec, file
        try:
            model, providers = (file, [CUDA, CPU]) if uses_gpu(device) else (without_prelu(file), [CPU])
            self.session = onnxruntime.InferenceSession(model, options, providers)
        except Exception as error:  # onnxruntime's errors share no other base class.
            raise InputError(f"{file} cannot be loaded: {_first_line(error)}") from None
        (self.input,) = self.session.get_inputs()
        self.output = self._vector_output()
        sides = [side if isinstance(side, int) and side > 0 else None for side in self.input.shape]
        self.batch = sides[0]
        self.colours, self.width = (sides[1], sides[3]) if spec.layout == "nchw" else (sides[3], sides[2])

    def _vector_output(self) -> str:
        """Some models also give the vector's length, or a quality."""
        vectors = [
            output.name
            for output in self.session.get_outputs()
            if (len(output.shape) == 2 or output.shape[2:] == [1, 1])
            and not (isinstance(output.shape[1], int) and output.shape[1] < SHORTEST_VECTOR)
        ]
        if len(vectors) != 1:
            raise InputError(
                f"{self.file} is not a face recognizer: it gives {len(vectors)} vectors for an image, not one."
            )
        return vectors[0]

    def embed(self, faces: np.ndarray) -> np.ndarray:
        feed, step = self._preprocess(faces), self.batch or len(faces)
        # A fixed batch is filled up with repeats.
        batches = np.resize(np.arange(len(faces)), (-(-len(faces) // step), step))
        try:
            outputs = [self.session.run([self.output], {self.input.name: feed[rows]})[0] for rows in batches]
        except Exception as error:
            raise InputError(f"{self.file} cannot run on {self.spec.describe()}: {_first_line(error)}") from None
        return np.concatenate([output.reshape(len(output), -1) for output in outputs])[: len(faces)]

    def _preprocess(self, faces: np.ndarray) -> np.ndarray:
        if self.width:  # Older models take the middle 96 of 112 columns.
            margin = (faces.shape[2] - self.width) // 2
            faces = faces[:, :, margin : margin + self.width]
        if self.colours == 1:
            faces = np.stack([cv2.cvtColor(face, cv2.COLOR_RGB2GRAY) for face in faces])[..., None]
        elif self.spec.channels == "bgr":
            faces = faces[..., ::-1]
        scaled = (faces - np.array(self.spec.mean, np.float32)) / np.array(self.spec.std, np.float32)
        arranged = scaled.transpose(0, 3, 1, 2) if self.spec.layout == "nchw" else scaled
        return arranged.astype(TYPES.get(self.input.type, np.float32), order="C")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]
