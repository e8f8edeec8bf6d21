"""The encoder's convolutions as int8 products, for the CPU. In float32 they take a quarter of its time."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captioner.backends.cpu import weight_limit
from captioner.backends.graph import MICROSOFT, Graph, Value, quantize
from captioner.backends.qwen3.features import BANDS, CHUNK_FRAMES
from captioner.backends.sessions import Array

Layer = tuple[Array, Array | None]

_PARTS = 8  # Of a chunk's windows, so that their copies stay in the cache.


def convolve_chunks(graph: Graph, chunks: Value, layers: list[Layer]) -> Value:
    """[chunks, 1, BANDS, CHUNK_FRAMES] become [chunks, tokens, channels, bands]."""

    def convolve(chunk: Value) -> list[Value]:
        # From here on there is a row for each place, and a column for each channel.
        x, shape = graph.op("Reshape", chunk, [-1, 1]), (BANDS, CHUNK_FRAMES)
        for index, (weight, bias) in enumerate(layers):
            taps, weight = _taps(shape), weight.transpose(0, 2, 3, 1)
            shape = taps.shape[0], taps.shape[1]
            layer = _in_int8 if index else _in_float
            x = graph.gelu(layer(graph, x, taps.reshape(-1, 9), weight, bias))
        return [graph.op("Transpose", graph.op("Reshape", x, [*shape, -1]), perm=[1, 2, 0])]

    return graph.for_each(convolve, chunks)[0]


def _taps(shape: tuple[int, int]) -> Array:
    """The rows that each window of 3 x 3 reads, at a stride of two. They count from 1, and 0 is padding."""
    places = np.pad(np.arange(1, shape[0] * shape[1] + 1).reshape(shape), 1)
    return np.array(sliding_window_view(places, (3, 3))[::2, ::2])


def _with_padding(graph: Graph, x: Value) -> Value:
    return graph.op("Pad", x, [1, 0, 0, 0])


def _in_float(graph: Graph, x: Value, taps: Array, weight: Array, bias: Array | None) -> Value:
    windows = graph.op("Flatten", graph.op("Gather", _with_padding(graph, x), taps))
    return graph.linear(windows, weight.reshape(len(weight), -1), bias, "float")


def _in_int8(graph: Graph, x: Value, taps: Array, weight: Array, bias: Array | None) -> Value:
    """As the kernel "int8-rotated", but each place is rotated and measured once, and not in each window."""
    op, channels = graph.op, len(weight)
    x, weight = graph.rotated(_with_padding(graph, x), weight.reshape(-1, weight.shape[-1]))
    levels, scales = quantize(weight.reshape(channels, -1), weight_limit())
    peaks = op("Max", op("ReduceMax", op("Abs", x), [1], keepdims=0), 1e-12)
    steps = op("Mul", op("ReduceMax", op("Gather", peaks, taps), [1], keepdims=0), 1 / 127)
    parts = taps.reshape(_PARTS, -1, 9)
    product = partial(op, "MatMulIntegerToFloat", domain=MICROSOFT)

    def multiply(part: Value) -> list[Value]:
        windows = op("Flatten", op("Gather", x, op("Gather", parts, part)))
        own = op("Gather", op("Reshape", steps, [_PARTS, -1]), part)
        rows = op("QuantizeLinear", windows, own, np.full(parts.shape[1], 128, np.uint8), axis=0)
        return [op("Mul", product(rows, levels.T, 1.0, scales, np.uint8(128)), op("Unsqueeze", own, [1]))]

    (joined,) = graph.for_each(multiply, graph.constant(np.arange(_PARTS)), dtype=np.int64)
    joined = op("Reshape", joined, [-1, channels])
    return joined if bias is None else op("Add", joined, bias)
