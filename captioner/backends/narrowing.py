"""Makes graphs with full-range int8 weights right for a processor that needs the narrow range.

Converting the published weights again is slightly more exact, but needs the network.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, TensorProto, numpy_helper

from captioner.backends.cpu import FULL_RANGE, SAFE_RANGE
from captioner.backends.graph import nodes_within
from captioner.backends.sessions import Array

_SCALES_INPUT = {"DynamicQuantizeMatMul": 2, "MatMulIntegerToFloat": 3}  # The weights are input 1.


def narrow(source: Path, target: Path) -> None:
    shutil.copytree(source, target, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for path in target.glob("*.onnx"):
        model = onnx.load(path, load_external_data=False)
        for tensor in _range_constants(model.graph):
            if place := {entry.key: entry.value for entry in tensor.external_data}:
                dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
                values = np.memmap(
                    target / place["location"], dtype, "r+", int(place["offset"]), tuple(tensor.dims)
                )
                values[:] = _rescaled(values)
                del values  # Windows cannot rename a folder while a file in it is mapped.
            else:
                tensor.raw_data = _rescaled(numpy_helper.to_array(tensor)).tobytes()
        path.write_bytes(model.SerializeToString())


def _rescaled(values: Array) -> Array:
    """Levels shrink and scales grow, so their products stay."""
    ratio = np.float32(SAFE_RANGE / FULL_RANGE)
    return np.asarray(np.rint(values * ratio) if values.dtype == np.int8 else values / ratio, values.dtype)


def _range_constants(graph: GraphProto) -> Iterator[TensorProto]:
    """The int8 weights and their scales, and the steps with which a graph makes int8 keys and values."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    makers = {value: node for node in nodes_within(graph.node) for value in node.output}
    for node in nodes_within(graph.node):
        if node.op_type in _SCALES_INPUT:
            pair = (node.input[1], node.input[_SCALES_INPUT[node.op_type]])
            names = [makers[value].input[0] if value in makers else value for value in pair]  # Past a Slice.
            if names[0] in constants:
                yield from (constants[name] for name in names)
        elif node.op_type == "QuantizeLinear" and any(
            zero in constants and constants[zero].data_type == TensorProto.INT8 for zero in node.input[2:]
        ):
            steps = makers[makers[node.input[0]].input[1]]  # It is x / (peak * constant).
            yield constants[steps.input[1]]
