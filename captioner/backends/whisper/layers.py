"""Whisper's layers, for any graph builder. How attention is computed is left to each device's graphs."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

import numpy as np

from captioner.backends.graph import Graph, Kernel, Value
from captioner.backends.sessions import Array
from captioner.backends.weights import Weights
from captioner.backends.whisper.dead_neurons import merge_dead
from captioner.backends.whisper.vocabulary import HEAD_SIZE

Attend = Callable[[Value, Value, Value], Value]
"""From queries, keys and values [batch, time, width]."""

_ROW_PARTS = 4


def head_count(weights: Weights) -> int:
    return len(weights["model.encoder.layer_norm.weight"]) // HEAD_SIZE


def embed_sound(graph: Graph, weights: Weights, batch: int | str) -> Value:
    """Both convolutions as products, the second one only at the frames that are asked for."""
    patches = graph.input("patches", np.float32, ["mel_frames", "width"])  # Three mel frames a row.
    taps = graph.input("taps", np.int64, [batch, "frames", 3])  # Rows of the first convolution, from 1.
    positions = graph.input("positions", np.int64, [batch, "frames"])

    def convolve(x: Value, name: str, kernel: Kernel) -> Value:
        weight, bias = weights.affine(f"model.encoder.{name}")
        return graph.gelu(graph.linear(x, weight.transpose(0, 2, 1).reshape(len(weight), -1), bias, kernel))

    x = graph.op("Pad", convolve(patches, "conv1", "float"), [1, 0, 0, 0])
    x = graph.op("Reshape", graph.op("Gather", x, taps), [0, 0, -1])
    (x,) = graph.by_rows(_ROW_PARTS, lambda rows: [convolve(rows, "conv2", "int8-rows")], x)
    return graph.op("Add", x, graph.op("Gather", weights["model.encoder.embed_positions.weight"], positions))


def encoder_layers(
    graph: Graph, weights: Weights, layers: int, x: Value, attend: Attend, tick: Callable[[], None]
) -> Value:
    names = [f"model.encoder.layers.{layer}" for layer in range(layers)]

    def until_next_attention(name: str, following: str | None, x: Value, attended: Value) -> list[Value]:
        x = graph.op("Add", x, graph.linear(attended, *weights.affine(f"{name}.self_attn.out_proj")))
        x = _feed_forward(graph, weights, name, x)
        return [x, *(_self_projections(graph, weights, following, x) if following else ())]

    projections = graph.by_rows(_ROW_PARTS, partial(_self_projections, graph, weights, names[0]), x)
    for name, following in zip_longest(names, names[1:]):
        rest = partial(until_next_attention, name, following)
        x, *projections = graph.by_rows(_ROW_PARTS, rest, x, attend(*projections))
        tick()
    return graph.layer_norm(x, *weights.affine("model.encoder.layer_norm"))


def embed_tokens(graph: Graph, weights: Weights) -> Value:
    tokens = graph.input("tokens", np.int64, ["batch", "new"])
    x = graph.embed(weights["model.decoder.embed_tokens.weight"], tokens)
    positions = graph.input("positions", np.int64, ["new"])
    return graph.op("Add", x, graph.op("Gather", weights["model.decoder.embed_positions.weight"], positions))


def decoder_layer(
    graph: Graph,
    weights: Weights,
    layer: int,
    x: Value,
    attend: Attend,
    cross_attend: Callable[[Value], Value],
) -> Value:
    """`cross_attend` takes the queries, [batch, new, width]."""
    name = f"model.decoder.layers.{layer}"
    attended = attend(*_self_projections(graph, weights, name, x))
    x = graph.op("Add", x, graph.linear(attended, *weights.affine(f"{name}.self_attn.out_proj")))
    normed = graph.layer_norm(x, *weights.affine(f"{name}.encoder_attn_layer_norm"))
    crossed = cross_attend(graph.linear(normed, *weights.affine(f"{name}.encoder_attn.q_proj")))
    x = graph.op("Add", x, graph.linear(crossed, *weights.affine(f"{name}.encoder_attn.out_proj")))
    return _feed_forward(graph, weights, name, x)


def cross_weights(weights: Weights, layer: int) -> tuple[Array, Array, Array | None]:
    """Cross-attention's scaled key weights, and its value weights and bias."""
    name = f"model.decoder.layers.{layer}.encoder_attn"
    return weights[f"{name}.k_proj.weight"] * HEAD_SIZE**-0.5, *weights.affine(f"{name}.v_proj")


def logits(graph: Graph, weights: Weights, x: Value, embedding: Array) -> Value:
    """After the tokens that the input `rows` names."""
    x = graph.op("Gather", x, graph.input("rows", np.int64, ["scored"]), axis=1)
    return graph.linear(graph.layer_norm(x, *weights.affine("model.decoder.layer_norm")), embedding)


def output_embedding(weights: Weights) -> Array:
    """It is the input embedding too, unless a fine-tune has untied them."""
    return weights["proj_out.weight" if "proj_out.weight" in weights else "model.decoder.embed_tokens.weight"]


def _self_projections(graph: Graph, weights: Weights, name: str, x: Value) -> list[Value]:
    normed = graph.layer_norm(x, *weights.affine(f"{name}.self_attn_layer_norm"))
    weight, bias = weights.fused(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
    return graph.linears(normed, weight, bias, 3)


def _feed_forward(graph: Graph, weights: Weights, name: str, x: Value) -> Value:
    norm, first, second = (weights.affine(f"{name}.{part}") for part in ("final_layer_norm", "fc1", "fc2"))
    is_merged = not graph.is_float and name.startswith("model.encoder")
    (first, second), *merged = merge_dead(norm, first, second) if is_merged else [(first, second)]
    normed = graph.layer_norm(x, *norm)
    # A few frames have huge values here, and in each frame a few neurons. Both would coarsen the rest.
    x = graph.op("Add", x, graph.linear(graph.gelu(graph.linear(normed, *first)), *second, "int8-rotated"))
    for first, second in merged:  # Their summed weights are too large to share int8's range with the others.
        hidden = graph.gelu(graph.linear(normed, *first, "float"))
        x = graph.op("Add", x, graph.linear(hidden, *second, "float"))
    return x
