"""Rewrite a graph so that onnxruntime runs it faster on a CPU, with the same results to rounding."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper

LARGEST_IN_MEMORY = 2**30  # bytes; a protobuf message ends at twice that


def without_prelu(file: Path) -> bytes | Path:
    """The model, with each PReLU after a convolution written as slope × x + (1 − slope) × ReLU(x).

    onnxruntime's PReLU is not vectorised, and takes two thirds of SFace's time. Most face recognizers are full of them.
    """
    model = onnx.load(file, format="protobuf", load_external_data=False)
    if not any(node.op_type == "PRelu" for node in model.graph.node):
        return file
    onnx.load_external_data_for_model(model, str(file.parent))
    if sum(len(tensor.raw_data) for tensor in model.graph.initializer) > LARGEST_IN_MEMORY:
        return file

    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    feature_maps = set()
    nodes: list[onnx.NodeProto] = []
    for node in model.graph.node:
        if node.op_type == "Conv" or (node.op_type == "BatchNormalization" and node.input[0] in feature_maps):
            feature_maps.add(node.output[0])
        is_plain = (
            node.op_type == "PRelu" and node.input[0] in feature_maps and _is_by_channel(weights.get(node.input[1]))
        )
        nodes += _as_convolutions(node, weights[node.input[1]], model.graph) if is_plain else [node]
    rewritten = onnx.GraphProto(node=nodes)
    model.graph.ClearField("node")
    model.graph.node.extend(rewritten.node)
    model.ir_version = max(model.ir_version, 4)  # Before it, every weight had to be listed as an input.
    return model.SerializeToString()


def _is_by_channel(slope: onnx.TensorProto | None) -> bool:
    if slope is None or slope.data_type != onnx.TensorProto.FLOAT:
        return False
    return len(slope.dims) in (3, 4) and slope.dims[-3] > 1 and list(slope.dims[-2:]) == [1, 1]


def _as_convolutions(prelu: onnx.NodeProto, slope: onnx.TensorProto, graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """A 1×1 convolution of each channel by itself keeps the blocked layout of the convolutions round it."""
    source, result = prelu.input[0], prelu.output[0]
    slopes = numpy_helper.to_array(slope).reshape(-1, 1, 1, 1)
    positive, nodes = f"{result}/positive", []
    for name, values, factors in ((f"{result}/all", source, slopes), (f"{result}/rest", positive, 1 - slopes)):
        graph.initializer.append(numpy_helper.from_array(factors, f"{name}/factors"))
        nodes.append(helper.make_node("Conv", [values, f"{name}/factors"], [name], group=len(slopes)))
    total = helper.make_node("Add", [node.output[0] for node in nodes], [result])
    return [helper.make_node("Relu", [source], [positive]), *nodes, total]
