"""The graph builder for GPUs: the same model descriptions, in float16 or float32."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from captioner.backends.gpu import Gpu
from captioner.backends.gpu.padding import MASKED
from captioner.backends.graph import Graph, Kernel, Operand, Value, element_type
from captioner.backends.sessions import Array
from captioner.core.errors import DeviceError


class FloatGraph(Graph):
    """Emits only operators that both CUDA and WebGPU have, whichever kernel a description asks for.

    Inputs and outputs that are declared as float32 stay so, and are cast on the device.
    """

    def __init__(self, path: Path, gpu: Gpu) -> None:
        super().__init__(path, "float")
        self.dtype = np.dtype(gpu.precision)
        self._fused_attention = gpu.fused_attention

    def input(self, name: str, dtype: DTypeLike, shape: list[int | str] | None = None) -> Value:
        value = super().input(name, dtype, shape)
        return self.narrowed(value) if np.dtype(dtype) == np.float32 else value

    def output(
        self, name: str, value: Value, dtype: DTypeLike = np.float32, shape: list[int | str] | None = None
    ) -> None:
        super().output(name, self.widened(value) if np.dtype(dtype) == np.float32 else value, dtype, shape)

    def constant(self, array: Array) -> Value:
        if array.dtype.kind == "f" and array.dtype != self.dtype:
            most = float(np.finfo(self.dtype).max)
            if array.ndim and np.abs(array).max() > most:
                raise DeviceError(f"its weights are too large for {self.dtype}")
            # A lone number that is out of range is a mask. It leaves room for the score that it is added to.
            array = np.asarray(array if array.ndim else array.clip(-most / 2, most / 2), self.dtype)
        return super().constant(array)

    @contextmanager
    def in_float32(self) -> Iterator[None]:
        own, self.dtype = self.dtype, np.dtype(np.float32)
        yield
        self.dtype = own

    def widened(self, x: Value) -> Value:
        return x if self.dtype == np.float32 else self.op("Cast", x, to=element_type(np.float32))

    def narrowed(self, x: Value) -> Value:
        return x if self.dtype == np.float32 else self.op("Cast", x, to=element_type(self.dtype))

    def by_rows(self, parts: int, build: Callable[..., list[Value]], *values: Value) -> list[Value]:
        return build(*values)

    def linear(
        self, x: Value, weight: Array, bias: Array | None = None, kernel: Kernel | None = None
    ) -> Value:
        return super().linear(x, weight, bias, "float")

    def attention(
        self, query: Value, key: Value, value: Value, heads: int, size: int, bias: Operand = None
    ) -> Value:
        # A bias rules out the fast fused kernels, and the rest have had less use.
        if self._fused_attention and bias is None:
            return super().attention(query, key, value, heads, size)
        keys = self.op("Transpose", self.op("Reshape", key, [0, 0, heads, size]), perm=[0, 2, 3, 1])
        query = self.split_heads(self.op("Mul", query, size**-0.5), size)
        return self.mix(query, keys, self.split_heads(value, size), bias)

    def mix(self, query: Value, keys: Value, values: Value, bias: Operand) -> Value:
        """Attention from scaled queries and values [batch, heads, time, size], and their transposed keys."""
        scores = self.op("MatMul", query, keys)
        shares = self.op("Softmax", scores if bias is None else self.op("Add", scores, bias))
        return self.op(
            "Reshape", self.op("Transpose", self.op("MatMul", shares, values), perm=[0, 2, 1, 3]), [0, 0, -1]
        )

    def output_likeliest(self, logits: Value, sections: int, count: Operand) -> None:
        """The likeliest tokens in each section of [rows, tokens], from which the host takes the best of all.

        WebGPU has no LogSoftmax. Its ArgMax gives a row one thread, and its TopK is slow past 2048 columns.
        """
        shares = self.op("Reshape", self.op("Softmax", logits), [0, sections, -1])
        best, places = self.ops("TopK", 2, shares, count)
        self.output("best_shares", best)
        self.output("best_places", places, np.int64)


class Padding:
    """Keeps what pads a batch out of each clip's result. The CPU's graphs take one clip, and get no nodes."""

    def __init__(self, graph: Graph) -> None:
        self._graph, is_batched = graph, isinstance(graph, FloatGraph)
        self._is_real = graph.input("is_real", np.float32, ["batch", "padded"]) if is_batched else None
        self.batch: int | str = "batch" if is_batched else 1
        """The length of the inputs' first axis."""

    def zeroed(self, x: Value, shape: list[int]) -> Value:
        """As a convolution expects beyond a clip's end. `shape` has 0 for the batch and -1 for time."""
        op = self._graph.op
        return op("Mul", x, op("Reshape", self._is_real, shape)) if self._is_real else x

    def halve(self) -> None:
        """After a convolution with a stride of two."""
        if self._is_real:
            self._is_real = self._graph.op("Slice", self._is_real, [0], [2**31 - 1], [1], [2])

    def bias(self) -> Value | None:
        """For attention's scores."""
        op = self._graph.op
        if not self._is_real:
            return None
        return op("Reshape", op("Add", op("Mul", self._is_real, -MASKED), MASKED), [0, 1, 1, -1])


def new_graph(path: Path, gpu: Gpu | None, kernel: Kernel = "int8", *, is_long: bool = False) -> Graph:
    """For that GPU, or else for the CPU with that kernel."""
    return FloatGraph(path, gpu) if gpu else Graph(path, kernel, is_long=is_long)
