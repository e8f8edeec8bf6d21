"""A small ONNX graph builder that serves every model family. Weights stream to disk as they are added."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count, starmap
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from captioner.backends.cpu import weight_limit
from captioner.backends.sessions import Array

Value: TypeAlias = str
"""The name of a tensor in the graph."""
Operand: TypeAlias = Value | Array | np.generic | list[int] | float | None
"""A list becomes int64, a float becomes float32, and None is an input left out."""

Kernel = Literal["float", "int8", "int8-rows", "int8-rotated", "block8", "block4"]
"""How a linear layer is computed.

int8          One scale for the whole input. The fastest, but an outlier coarsens every row.
int8-rows     A scale for each row of the input, so that rows do not affect each other.
int8-rotated  The same after a rotation, which spreads an outlier over its neighbours. For sparse inputs.
block8        Scales for each block of 128 inputs and weights. The most exact; block4 halves the weights.
"""

MICROSOFT = "com.microsoft"
_OPSET = 20
_IR_VERSION = 9
_INLINE_BYTES = 1024
_ALIGNMENT = 64
ROTATED = 32
"""How many neighbouring inputs a rotation mixes, if the width is a multiple of it."""


class Graph:
    """Writes `path`, and `path`.data beside it, when its `with` block ends. FloatGraph is the GPUs' kind."""

    dtype: np.dtype = np.dtype(np.float32)
    """Of the values between the nodes."""

    def __init__(self, path: Path, kernel: Kernel = "int8", *, is_long: bool = False) -> None:
        """`is_long` says that its linear layers get many rows of one clip: [rows, in] or [1, rows, in]."""
        self._path = path
        self._kernel, self._is_long = kernel, is_long
        self._data_path = path.with_name(path.name + ".data")
        self._data = self._data_path.open("wb")
        self._nodes: list[NodeProto] = []
        self._numbers = count()
        self._named: dict[str, Value] = {}
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self._data.close()
        if kind is None:
            self._name_outputs()
            graph = helper.make_graph(self._nodes, "graph", self._inputs, self._outputs, self._constants)
            opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(MICROSOFT, 1)]
            model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
            self._path.write_bytes(model.SerializeToString())

    def _name_outputs(self) -> None:
        makers = {value: node for node in self._nodes for value in node.output}
        renamed = {}
        for name, value in self._named.items():
            if value not in makers or value in renamed:
                self._nodes.append(helper.make_node("Identity", [value], [name]))  # This copies it.
            else:
                renamed[value] = name
        for node in nodes_within(self._nodes):
            for values in (node.input, node.output):
                values[:] = [renamed.get(value, value) for value in values]

    def input(self, name: str, dtype: DTypeLike, shape: list[int | str] | None = None) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, element_type(dtype), shape))
        return name

    def output(
        self, name: str, value: Value, dtype: DTypeLike = np.float32, shape: list[int | str] | None = None
    ) -> None:
        self._named[name] = value
        self._outputs.append(helper.make_tensor_value_info(name, element_type(dtype), shape))

    def constant(self, array: Array) -> Value:
        name = f"c{len(self._constants)}"
        if array.nbytes <= _INLINE_BYTES:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        self._data.write(bytes(-self._data.tell() % _ALIGNMENT))
        tensor = TensorProto(
            name=name,
            data_type=element_type(array.dtype),
            dims=array.shape,
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": self._data_path.name, "offset": self._data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(np.ascontiguousarray(array).data)
        self._constants.append(tensor)
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> Value:
        """Add a node with one output. Pass `domain=MICROSOFT` for ONNX Runtime's own operators."""
        return self.ops(kind, 1, *operands, **attributes)[0]

    def ops(self, kind: str, outputs: int, *operands: Operand, **attributes: Any) -> list[Value]:
        inputs = [self._value(operand) for operand in operands]
        names = [f"v{next(self._numbers)}" for _ in range(outputs)]
        self._nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return names

    @contextmanager
    def in_float32(self) -> Iterator[None]:
        """For steps that float16 is too coarse for. `widened` values go in, and are `narrowed` afterwards."""
        yield

    def widened(self, x: Value) -> Value:
        return x

    def narrowed(self, x: Value) -> Value:
        return x

    @property
    def is_float(self) -> bool:
        return self._kernel == "float"

    def by_rows(self, parts: int, build: Callable[..., list[Value]], *values: Value) -> list[Value]:
        """`build` on float32 values [1, rows, width], in `parts` equal shares of the rows.

        Over all rows at once, the results between the steps would not fit in the processor's cache.
        """
        joined = self.for_each(build, *(self._regrouped(value, parts) for value in values))
        return [self._regrouped(value, 1) for value in joined]

    def for_each(
        self, build: Callable[..., list[Value]], *values: Value, dtype: DTypeLike = np.float32
    ) -> list[Value]:
        """`build` on each item along the first axis of the values. Its float32 results are stacked."""
        outer, self._nodes = self._nodes, []
        names = [f"v{next(self._numbers)}" for _ in values]
        results = build(*names)
        inputs, outputs = (
            [helper.make_tensor_value_info(name, element_type(kind), None) for name in group]
            for group, kind in ((names, dtype), (results, np.float32))
        )
        body = helper.make_graph(self._nodes, "items", inputs, outputs)
        self._nodes = outer
        return self.ops("Scan", len(results), *values, body=body, num_scan_inputs=len(values))

    def _regrouped(self, value: Value, parts: int) -> Value:
        return self.op("Reshape", value, [parts, -1, 0])

    def _value(self, operand: Operand) -> Value:
        if operand is None:
            return ""
        if isinstance(operand, str):
            return operand
        if isinstance(operand, np.ndarray | np.generic):
            return self.constant(np.asarray(operand))
        return self.constant(np.array(operand, np.int64 if isinstance(operand, list) else np.float32))

    def linear(
        self, x: Value, weight: Array, bias: Array | None = None, kernel: Kernel | None = None
    ) -> Value:
        """x @ weight.T + bias, for a weight of shape [out, in]."""
        kernel = kernel or self._kernel
        if kernel in ("block8", "block4"):
            return self._block_product(x, weight, bias, 8 if kernel == "block8" else 4)
        if kernel == "int8-rotated":
            x, weight = self.rotated(x, weight)
        if kernel == "float":
            product = self.op("MatMul", x, weight.T)
        else:
            levels, scales = quantize(weight, weight_limit())
            if kernel == "int8":
                return self.op("DynamicQuantizeMatMul", x, levels.T, scales, None, bias, domain=MICROSOFT)
            rows, step = self.quantize_rows(x)
            unscaled = self.op(
                "MatMulIntegerToFloat", rows, levels.T, 1.0, scales, np.uint8(128), domain=MICROSOFT
            )
            product = self.op("Mul", unscaled, step)
        return product if bias is None else self.op("Add", product, bias)

    def linears(self, x: Value, weight: Array, bias: Array, count: int) -> list[Value]:
        """As `linear`, for the stacked weights of several layers that are equally wide."""
        if self._kernel == "int8" and self._is_long:  # Split would copy more than is saved by one product.
            layers = zip(np.split(weight, count), np.split(bias, count), strict=True)
            return list(starmap(self.linear_on(x), layers))
        return self.ops("Split", count, self.linear(x, weight, bias), axis=-1, num_outputs=count)

    def linear_on(self, x: Value) -> Callable[[Array, Array | None], Value]:
        """`linear` with the kernel "int8", for layers that share an input. It is quantised once."""
        rows, step, zero = self.ops("DynamicQuantizeLinear", 3, x)

        def linear(weight: Array, bias: Array | None) -> Value:
            levels, scales = quantize(weight, weight_limit())
            operands = rows, levels.T, step, scales, zero, None, bias
            return self.op("MatMulIntegerToFloat", *operands, domain=MICROSOFT)

        return linear

    def rotated(self, x: Value, weight: Array, block: int = ROTATED) -> tuple[Value, Array]:
        """Both times one orthogonal matrix, which leaves their product as it is."""
        size = math.gcd(weight.shape[1], block)
        matrix = random_signs(size)[:, None] * hadamard(size)
        mixed = self.op("MatMul", self.op("Reshape", x, [-1, size]), matrix)
        mixed = self.op("Reshape", mixed, self.op("Shape", x))
        return mixed, (weight.reshape(-1, size) @ matrix).reshape(weight.shape)

    def embed(self, table: Array, tokens: Value) -> Value:
        if self.is_float:
            return self.op("Gather", table, tokens)
        parts = [quantize(part, 127) for part in np.array_split(table, 64)]  # In parts, to spare memory.
        levels, steps = (np.concatenate(each) for each in zip(*parts, strict=True))
        x = self.op("Cast", self.op("Gather", levels, tokens), to=element_type(np.float32))
        return self.op("Mul", x, self.op("Gather", steps[:, None], tokens))

    def quantize_rows(self, x: Value) -> tuple[Value, Value]:
        """x as uint8 around 128, and the step between levels for each row."""
        op = self.op
        if not self._is_long:
            step = op("Mul", op("Max", op("ReduceMax", op("Abs", x), [-1]), 1e-12), 1 / 127)
            return op("QuantizeLinear", op("Div", x, step), 1.0, np.uint8(128)), step
        # The same numbers from more nodes, of which none writes a copy of x.
        peaks = op("ReduceMax", x, [-1]), op("Neg", op("ReduceMin", x, [-1]))
        step = op("Mul", op("Max", *peaks, 1e-12), 1 / 127)
        steps = op("Reshape", step, [-1])
        return op("QuantizeLinear", x, steps, op("Expand", np.uint8(128), op("Shape", steps)), axis=-2), step

    def quantize_weights(self, x: Value, peak: Value) -> tuple[Value, Value]:
        """x as int8, to stand where weights would in a product, and a step for each largest magnitude."""
        steps = self.op("Mul", self.op("Max", peak, 1e-12), 1 / weight_limit())
        return self.op("QuantizeLinear", self.op("Div", x, steps), 1.0, np.int8(0)), steps

    def _block_product(self, x: Value, weight: Array, bias: Array | None, bits: int) -> Value:
        outputs, inputs = weight.shape
        block = 128 if bits == 8 else 32
        middle = 1 << (bits - 1)  # MatMulNBits' zero point when none is given.
        blocks = np.pad(weight, ((0, 0), (0, -inputs % block))).reshape(outputs, -1, block)
        levels, scales = quantize(blocks, middle - 1)
        packed: Array = levels.view(np.uint8) + np.uint8(middle)
        if bits == 4:
            packed = packed[..., 0::2] | (packed[..., 1::2] << 4)
        sizes = {"K": inputs, "N": outputs, "bits": bits, "block_size": block}
        return self.op(
            "MatMulNBits", x, packed, scales, None, None, bias, domain=MICROSOFT, accuracy_level=4, **sizes
        )

    def layer_norm(self, x: Value, scale: Array, bias: Array | None, epsilon: float = 1e-5) -> Value:
        return self.op("LayerNormalization", x, scale, bias, axis=-1, epsilon=epsilon)

    def gelu(self, x: Value) -> Value:
        return self.op("Gelu", x)

    def split_heads(self, x: Value, size: int) -> Value:
        """[batch, time, width] as [batch, heads, time, size]."""
        return self.op("Transpose", self.op("Reshape", x, [0, 0, -1, size]), perm=[0, 2, 1, 3])

    def attention(
        self, query: Value, key: Value, value: Value, heads: int, size: int, bias: Operand = None
    ) -> Value:
        """Unmasked attention over [batch, time, heads x size]. `bias` is added to the scores."""
        return self.op(
            "MultiHeadAttention", query, key, value, None, None, bias, domain=MICROSOFT, num_heads=heads
        )


def hadamard(size: int) -> Array:
    """Orthogonal, for a size that is a power of two."""
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]]) * np.float32(0.5**0.5)
    return matrix


def random_signs(count: int) -> Array:
    """Always the same. Without them, a Hadamard matrix piles what its inputs share into one output."""
    return np.where(np.random.RandomState(0).rand(count) < 0.5, -1, 1).astype(np.float32)


def nodes_within(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """With those of their subgraphs."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from nodes_within(attribute.g.node)


def quantize(weight: Array, limit: int) -> tuple[Array, Array]:
    """int8 levels within ±limit, and one scale for each row along the last axis."""
    scales = (np.maximum(np.abs(weight).max(axis=-1), 1e-12) / limit).astype(np.float32)
    return np.rint(weight / scales[..., None]).astype(np.int8), scales


def element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
