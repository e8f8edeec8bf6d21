"""Builds Whisper's int8 graphs, for the CPU.

Decoding is bound by memory traffic, most of it the cross-attention keys and values. So the encoder graph
hands those over as int8, laid out for the matrix-vector kernel, and the decoder never widens them.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from captioner.backends.attention_blocks import ROW_MULTIPLE
from captioner.backends.graph import MICROSOFT, Graph, Value
from captioner.backends.int8_attention import int8_attention
from captioner.backends.sessions import Array
from captioner.backends.weights import Weights
from captioner.backends.whisper import layers
from captioner.backends.whisper.vocabulary import HEAD_SIZE

CROSS_KV = {
    "keys": np.int8,  # [batch, heads, 64, frames]
    "offsets": np.int32,  # [batch, heads, 1, frames]: undoes the queries' zero point
    "key_steps": np.float32,  # [batch, heads, 1, 64], as are the last two
    "values": np.int8,  # [batch, heads, frames, 64]
    "value_steps": np.float32,
    "value_means": np.float32,
}


def build(target: Path, weights: Weights, depths: tuple[int, int], tick: Callable[[], None]) -> None:
    """`depths` are the encoder's and the decoder's layers."""
    with Graph(target / "encoder.onnx", is_long=True) as graph:
        _encoder(graph, weights, depths, tick)
    # Every scale is per row, so a text does not depend on what shares its batch.
    with Graph(target / "decoder.onnx", "int8-rows") as graph:
        _decoder(graph, weights, depths[1], tick)
    # Queries times keys. In numpy it would wake the BLAS threads, which spin on the models' cores.
    with Graph(target / "scorer.onnx") as graph:
        keys = graph.op("Cast", graph.input("keys", np.int8), to=1)
        graph.output("scores", graph.op("MatMul", graph.input("queries", np.float32), keys))


def _encoder(graph: Graph, weights: Weights, depths: tuple[int, int], tick: Callable[[], None]) -> None:
    """Log-mel in; out comes the CROSS_KV of each decoder layer."""
    x, heads = layers.embed_sound(graph, weights, 1), layers.head_count(weights)
    bias = graph.input("frame_weights", np.float32, ["frames"])  # As logarithms.
    attend = partial(int8_attention, graph, heads, HEAD_SIZE, bias, graph.input("blocks", np.int64, [3]))
    x = layers.encoder_layers(graph, weights, depths[0], x, attend, tick)
    # Softmax ignores the keys' mean and the values' is added back, so neither spends any int8 range.
    mean = graph.op("MatMul", graph.input("shares", np.float32, [1, 1, "frames"]), x)
    project = graph.linear_on(graph.op("Sub", x, mean))
    for layer in range(depths[1]):
        _cross_kv_outputs(graph, weights, layer, project, mean)


def _cross_kv_outputs(
    graph: Graph, weights: Weights, layer: int, project: Callable[[Array, None], Value], mean: Value
) -> None:
    key_weight, value_weight, value_bias = layers.cross_weights(weights, layer)
    heads = len(key_weight) // HEAD_SIZE
    by_head = [1, heads, 1, HEAD_SIZE]

    def narrowed(weight: Array) -> tuple[Value, Value]:
        wide = project(weight, None)
        # ReduceMax is slow down columns, so Max first folds the rows.
        parts = graph.ops("Split", ROW_MULTIPLE, graph.op("Abs", wide), axis=1, num_outputs=ROW_MULTIPLE)
        levels, steps = graph.quantize_weights(wide, graph.op("ReduceMax", graph.op("Max", *parts), [1]))
        return levels, graph.op("Reshape", steps, by_head)

    keys, key_steps = narrowed(key_weight)
    keys = graph.op("Reshape", graph.op("Transpose", keys, perm=[0, 2, 1]), [1, heads, HEAD_SIZE, -1])
    values, value_steps = narrowed(value_weight)
    cross_kv = {
        "keys": keys,
        "offsets": graph.op("MatMulInteger", np.full((1, HEAD_SIZE), 128, np.uint8), keys),
        "key_steps": key_steps,
        "values": graph.split_heads(values, HEAD_SIZE),
        "value_steps": value_steps,
        "value_means": graph.op(
            "Reshape", graph.linear(mean, value_weight, value_bias, "int8-rows"), by_head
        ),
    }
    for part, value in cross_kv.items():
        graph.output(f"{part}.{layer}", value, CROSS_KV[part])


def _decoder(graph: Graph, weights: Weights, depth: int, tick: Callable[[], None]) -> None:
    """Any number of new tokens in; out come logits, the longer caches and the cross-attention queries."""
    x, heads = layers.embed_tokens(graph, weights), layers.head_count(weights)
    bias = graph.input("frame_weights", np.float32, ["batch", 1, 1, "frames"])  # As logarithms.
    queries = []

    def attend(layer: int, *projections: Value) -> Value:
        shape: list[int | str] = ["batch", heads, "past", HEAD_SIZE]
        past = [graph.input(f"past_{part}.{layer}", np.float32, shape) for part in ("keys", "values")]
        attended, *present = graph.ops(
            "MultiHeadAttention", 3, *projections, None, None, None, *past,
            domain=MICROSOFT, num_heads=heads, unidirectional=1,
        )  # fmt: skip
        for part, value in zip(("keys", "values"), present, strict=True):
            graph.output(f"present_{part}.{layer}", value)
        return attended

    def cross_attend(layer: int, query: Value) -> Value:
        cross_kv = {part: graph.input(f"{part}.{layer}", dtype) for part, dtype in CROSS_KV.items()}
        queries.append(graph.op("Mul", graph.split_heads(query, HEAD_SIZE), cross_kv["key_steps"]))
        crossed = graph.op("Transpose", _cross_attend(graph, queries[-1], cross_kv, bias), perm=[0, 2, 1, 3])
        return graph.op("Reshape", crossed, [0, 0, heads * HEAD_SIZE])

    for layer in range(depth):
        x = layers.decoder_layer(
            graph, weights, layer, x, partial(attend, layer), partial(cross_attend, layer)
        )
        tick()
    graph.output("queries", graph.op("Concat", *queries, axis=1))  # [batch, layers x heads, new, 64]
    graph.output("logits", layers.logits(graph, weights, x, layers.output_embedding(weights)))


def _cross_attend(graph: Graph, query: Value, cross_kv: dict[str, Value], bias: Value) -> Value:
    # ONNX Runtime takes its matrix-vector kernel only for a bare MatMulInteger with no zero points.
    levels, step = graph.quantize_rows(query)
    scores = graph.op("Sub", graph.op("MatMulInteger", levels, cross_kv["keys"]), cross_kv["offsets"])
    shares = graph.op("Softmax", graph.op("Add", graph.op("Mul", graph.op("Cast", scores, to=1), step), bias))
    step = graph.op("Mul", graph.op("ReduceMax", shares, [-1]), 1 / 255)
    levels = graph.op("QuantizeLinear", graph.op("Div", shares, step), 1.0, np.uint8(0))
    mixed = graph.op(
        "Mul", graph.op("Cast", graph.op("MatMulInteger", levels, cross_kv["values"]), to=1), step
    )
    return graph.op("Add", graph.op("Mul", mixed, cross_kv["value_steps"]), cross_kv["value_means"])
