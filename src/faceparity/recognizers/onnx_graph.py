"""Read from an ONNX graph what it wants to be fed. Wrong preprocessing would be a silently wrong audit."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from faceparity.errors import InputError
from faceparity.faces.alignment import ARCFACE_SIZE
from faceparity.recognizers.specs import Spec

REARRANGING = ("Identity", "Cast", "Transpose", "Reshape", "Gather", "Slice", "Pad", "Dropout", "Resize")


class Scaling(NamedTuple):
    mean: float
    std: float
    why: str


RAW = Scaling(0.0, 1.0, "the graph scales pixels itself")
UNIT = Scaling(0.0, 255.0, "the graph standardises pixels from 0 to 1")
CENTRED = Scaling(127.5, 127.5, "assumed, as for ArcFace: the graph does not scale pixels")


def _read(file: Path) -> onnx.GraphProto:
    try:
        graph = onnx.load(file, format="protobuf", load_external_data=False).graph
    except DecodeError:
        graph = onnx.GraphProto()
    if not graph.node:
        raise InputError(f"{file} is not an ONNX model.")
    return graph


def external_files(file: Path) -> list[str]:
    """The files beside it that hold its weights, as PyTorch's exporter writes them."""
    entries = (entry for tensor in _read(file).initializer for entry in tensor.external_data)
    return sorted({entry.value for entry in entries if entry.key == "location"})


def settle_onnx(spec: Spec, file: Path) -> tuple[Spec, list[str]]:
    """The spec with every setting filled in, and where each came from that the recipe left open."""
    graph = _read(file)
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [found for found in graph.input if found.name not in weights]
    shape = [max(0, side.dim_value) for side in inputs[0].type.tensor_type.shape.dim] if len(inputs) == 1 else []
    if len(shape) != 4:
        raise InputError(f"{file} is not a face recognizer: it does not take one batch of images.")
    layout = "nchw" if shape[1] in (1, 3) else "nhwc" if shape[3] in (1, 3) else spec.layout or "nchw"
    if spec.layout not in (None, layout):
        raise InputError(f"{file} takes images in {layout} order, but the recipe says {spec.layout}.")
    height, width = shape[2:] if layout == "nchw" else shape[1:3]
    if height and spec.size not in (None, height):
        raise InputError(f"{file} takes faces of {height} pixels, but the recipe says {spec.size}.")
    if width > height > 0:
        raise InputError(f"{file} is not a face recognizer: its images are wider than they are high.")

    scaling = _scaling(graph, inputs[0], file)
    sources = {
        "size": "from the graph" if height else "assumed: the graph takes any",
        "mean": scaling.why,
        "channels": "assumed",
        "alignment": "assumed",
    }
    notes = [
        f"{'scaling' if name == 'mean' else name}: {why}"
        for name, why in sources.items()
        if getattr(spec, name) is None
    ]
    if (spec.mean is None) != (spec.std is None):
        raise InputError(f"The recipe for {file.name} needs both mean and std, or neither.")
    settings = {"size": height or ARCFACE_SIZE, "layout": layout, "mean": scaling.mean, "std": scaling.std}
    return spec.with_defaults(**settings, channels="rgb", alignment="arcface", compare="cosine"), notes


def _scaling(graph: onnx.GraphProto, image: onnx.ValueInfoProto, file: Path) -> Scaling:
    """Follow the pixels through the graph's first steps, and see what range those steps were written for."""
    if image.type.tensor_type.elem_type == onnx.TensorProto.UINT8:
        return RAW
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}

    def mean_of(name: str) -> float:
        return float(numpy_helper.to_array(constants[name], str(file.parent)).mean())

    pixels, gain, offset = image.name, 1.0, 0.0  # So far the graph computes gain × input + offset.
    for node in graph.node:
        if pixels not in node.input or node.op_type == "Shape":
            continue
        others = [name for name in node.input if name != pixels]
        are_known = all(name in constants and constants[name].data_type for name in others)
        if node.op_type in ("Add", "Sub", "Mul", "Div") and are_known and others and mean_of(others[0]):
            value = mean_of(others[0])
            factor = {"Mul": value, "Div": 1 / value}.get(node.op_type, 1)
            gain, offset = gain * factor, offset * factor + {"Add": value, "Sub": -value}.get(node.op_type, 0)
        elif node.op_type == "BatchNormalization" and are_known:
            spread = np.sqrt(mean_of(others[3]) + 1e-5)
            gain, offset = gain / spread, (offset - mean_of(others[2])) / spread
        elif node.op_type not in REARRANGING:
            break
        pixels = node.output[0]
    grey = -offset / gain  # the input that becomes zero
    if abs(gain) < 1 / 30 or grey > 30:
        return RAW
    return UNIT if grey > 0.25 else CENTRED
