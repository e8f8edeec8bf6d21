"""Builds Whisper's int8 ONNX graphs from its published weights.

Decoding is bound by memory traffic, most of it the cross-attention keys and values. So the encoder graph
hands those over as int8, laid out for the matrix-vector kernel, and the decoder never widens them.
"""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from captioner.backends.cpu import weight_limit
from captioner.backends.graph import MICROSOFT, Graph, Kernel, Value, quantize
from captioner.backends.sessions import Array
from captioner.backends.weights import Weights

HEAD_SIZE = 64  # In every Whisper.
CROSS_KV = {
    "keys": np.int8,  # [batch, heads, 64, frames]
    "offsets": np.int32,  # [batch, heads, 1, frames]: undoes the queries' zero point
    "key_steps": np.float32,  # [batch, heads, 1, 64], as are the last two
    "values": np.int8,  # [batch, heads, frames, 64]
    "value_steps": np.float32,
    "value_means": np.float32,
}
_ROW_PARTS = 4


def build_encoder(
    path: Path, weights: Weights, layers: int, decoder_layers: int, tick: Callable[[], None]
) -> None:
    """Log-mel in; out comes the CROSS_KV of each decoder layer."""
    with Graph(path) as graph:
        x = _encoder_layers(graph, weights, layers, _embed_sound(graph, weights), tick)
        x = graph.layer_norm(x, *weights.affine("model.encoder.layer_norm"))
        # Softmax ignores the keys' mean and the values' is added back, so neither spends any int8 range.
        mean = graph.op("MatMul", graph.input("shares", np.float32, [1, 1, "frames"]), x)
        centred = graph.op("Sub", x, mean)
        for layer in range(decoder_layers):
            _cross_kv_outputs(graph, weights, layer, centred, mean)


def _embed_sound(graph: Graph, weights: Weights) -> Value:
    """Both convolutions as products, the second one only at the frames that are asked for."""
    patches = graph.input("patches", np.float32, ["mel_frames", "width"])  # Three mel frames a row.
    taps = graph.input("taps", np.int64, [1, "frames", 3])  # Rows of the first convolution, from 1.
    positions = graph.input("positions", np.int64, [1, "frames"])

    def convolve(x: Value, name: str, kernel: Kernel) -> Value:
        weight, bias = weights.affine(f"model.encoder.{name}")
        return graph.gelu(graph.linear(x, weight.transpose(0, 2, 1).reshape(len(weight), -1), bias, kernel))

    x = graph.op("Pad", convolve(patches, "conv1", "float"), [1, 0, 0, 0])
    x = graph.op("Reshape", graph.op("Gather", x, taps), [0, 0, -1])
    (x,) = graph.by_rows(_ROW_PARTS, lambda rows: [convolve(rows, "conv2", "int8-rows")], x)
    return graph.op("Add", x, graph.op("Gather", weights["model.encoder.embed_positions.weight"], positions))


def _encoder_layers(graph: Graph, weights: Weights, layers: int, x: Value, tick: Callable[[], None]) -> Value:
    weighted = graph.input("weighted", np.bool_, [])  # frames.attention_feeds explains these three.
    bias = graph.input("bias", np.float32)
    sources = graph.input("sources", np.int64, ["window"])
    heads = len(weights["model.encoder.layer_norm.weight"]) // HEAD_SIZE
    names = [f"model.encoder.layers.{layer}" for layer in range(layers)]

    def attend(query: Value, *memory: Value) -> Value:
        def repeated() -> Value:
            key, value = (graph.op("Gather", part, sources, axis=1) for part in memory)
            return graph.attention(query, key, value, heads)

        return graph.choose(
            weighted, lambda: graph.attention(query, memory[0], memory[1], heads, bias), repeated
        )

    def until_next_attention(name: str, following: str | None, x: Value, attended: Value) -> list[Value]:
        x = graph.op("Add", x, graph.linear(attended, *weights.affine(f"{name}.self_attn.out_proj")))
        x = _feed_forward(graph, weights, name, x)
        return [x, *(_self_projections(graph, weights, following, x) if following else ())]

    projections = graph.by_rows(_ROW_PARTS, partial(_self_projections, graph, weights, names[0]), x)
    for name, following in zip_longest(names, names[1:]):
        rest = partial(until_next_attention, name, following)
        x, *projections = graph.by_rows(_ROW_PARTS, rest, x, attend(*projections))
        tick()
    return x


def _self_projections(graph: Graph, weights: Weights, name: str, x: Value) -> list[Value]:
    normed = graph.layer_norm(x, *weights.affine(f"{name}.self_attn_layer_norm"))
    weight, bias = weights.fused(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
    return graph.ops("Split", 3, graph.linear(normed, weight, bias), axis=-1, num_outputs=3)


def _feed_forward(graph: Graph, weights: Weights, name: str, x: Value) -> Value:
    normed = graph.layer_norm(x, *weights.affine(f"{name}.final_layer_norm"))
    hidden = graph.gelu(graph.linear(normed, *weights.affine(f"{name}.fc1")))
    # A few frames have huge values here, which would coarsen the others under one scale.
    return graph.op("Add", x, graph.linear(hidden, *weights.affine(f"{name}.fc2"), "int8-rows"))


def _cross_kv_outputs(graph: Graph, weights: Weights, layer: int, centred: Value, mean: Value) -> None:
    name = f"model.decoder.layers.{layer}.encoder_attn"
    key_weight, (value_weight, value_bias) = (
        weights[f"{name}.k_proj.weight"],
        weights.affine(f"{name}.v_proj"),
    )
    heads = len(key_weight) // HEAD_SIZE
    by_head = [1, heads, 1, HEAD_SIZE]

    def narrowed(weight: Array) -> tuple[Value, Value]:
        wide = graph.linear(centred, weight)
        peak = graph.op("Max", graph.op("ReduceMax", graph.op("Abs", wide), [1]), 1e-12)
        steps = graph.op("Mul", peak, 1 / weight_limit())
        levels = graph.op("QuantizeLinear", graph.op("Div", wide, steps), 1.0, np.int8(0))
        return levels, graph.op("Reshape", steps, by_head)

    keys, key_steps = narrowed(key_weight * HEAD_SIZE**-0.5)
    keys = graph.op("Reshape", graph.op("Transpose", keys, perm=[0, 2, 1]), [1, heads, HEAD_SIZE, -1])
    values, value_steps = narrowed(value_weight)
    cross_kv = {
        "keys": keys,
        "offsets": graph.op("MatMulInteger", np.full((1, HEAD_SIZE), 128, np.uint8), keys),
        "key_steps": key_steps,
        "values": _split_heads(graph, values),
        "value_steps": value_steps,
        "value_means": graph.op(
            "Reshape", graph.linear(mean, value_weight, value_bias, "int8-rows"), by_head
        ),
    }
    for part, value in cross_kv.items():
        graph.output(f"{part}.{layer}", value, CROSS_KV[part])


def build_decoder(path: Path, weights: Weights, layers: int, tick: Callable[[], None]) -> None:
    """Any number of new tokens in; out come logits, the longer caches and the cross-attention queries.

    Every scale is per row, so a text does not depend on what shares its batch.
    """
    embedding = weights["model.decoder.embed_tokens.weight"]
    with Graph(path, "int8-rows") as graph:
        tokens = graph.input("tokens", np.int64, ["batch", "new"])
        levels, steps = quantize(embedding, 127)
        x = graph.op("Cast", graph.op("Gather", levels, tokens), to=1)
        x = graph.op("Mul", x, graph.op("Gather", steps[:, None], tokens))
        positions = graph.input("positions", np.int64, ["new"])
        x = graph.op("Add", x, graph.op("Gather", weights["model.decoder.embed_positions.weight"], positions))
        bias = graph.input("frame_weights", np.float32, ["batch", 1, 1, "frames"])  # As logarithms.
        queries = []
        for layer in range(layers):
            x, query = _decoder_layer(graph, weights, layer, x, bias, embedding.shape[1] // HEAD_SIZE)
            queries.append(query)
            tick()
        graph.output("queries", graph.op("Concat", *queries, axis=1))  # [batch, layers x heads, new, 64]
        x = graph.op("Gather", x, graph.input("rows", np.int64, ["scored"]), axis=1)
        x = graph.layer_norm(x, *weights.affine("model.decoder.layer_norm"))
        graph.output("logits", graph.linear(x, output_embedding(weights)))


def output_embedding(weights: Weights) -> Array:
    """It is the input embedding too, unless a fine-tune has untied them."""
    return weights["proj_out.weight" if "proj_out.weight" in weights else "model.decoder.embed_tokens.weight"]


def _decoder_layer(
    graph: Graph, weights: Weights, layer: int, x: Value, bias: Value, heads: int
) -> tuple[Value, Value]:
    name = f"model.decoder.layers.{layer}"
    cache_shape: list[int | str] = ["batch", heads, "past", HEAD_SIZE]
    past = [graph.input(f"past_{part}.{layer}", np.float32, cache_shape) for part in ("keys", "values")]
    attended, *present = graph.ops(
        "MultiHeadAttention", 3, *_self_projections(graph, weights, name, x), None, None, None, *past,
        domain=MICROSOFT, num_heads=heads, unidirectional=1,
    )  # fmt: skip
    for part, value in zip(("keys", "values"), present, strict=True):
        graph.output(f"present_{part}.{layer}", value)
    x = graph.op("Add", x, graph.linear(attended, *weights.affine(f"{name}.self_attn.out_proj")))
    normed = graph.layer_norm(x, *weights.affine(f"{name}.encoder_attn_layer_norm"))
    query = _split_heads(graph, graph.linear(normed, *weights.affine(f"{name}.encoder_attn.q_proj")))
    cross_kv = {part: graph.input(f"{part}.{layer}", dtype) for part, dtype in CROSS_KV.items()}
    query = graph.op("Mul", query, cross_kv["key_steps"])
    crossed = graph.op("Transpose", _cross_attend(graph, query, cross_kv, bias), perm=[0, 2, 1, 3])
    crossed = graph.op("Reshape", crossed, [0, 0, heads * HEAD_SIZE])
    x = graph.op("Add", x, graph.linear(crossed, *weights.affine(f"{name}.encoder_attn.out_proj")))
    return _feed_forward(graph, weights, name, x), query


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


def _split_heads(graph: Graph, x: Value) -> Value:
    return graph.op("Transpose", graph.op("Reshape", x, [0, 0, -1, HEAD_SIZE]), perm=[0, 2, 1, 3])


def build_scorer(path: Path) -> None:
    """Queries times keys. In numpy it would wake the BLAS threads, which spin on the models' cores."""
    with Graph(path) as graph:
        keys = graph.op("Cast", graph.input("keys", np.int8), to=1)
        graph.output("scores", graph.op("MatMul", graph.input("queries", np.float32), keys))
