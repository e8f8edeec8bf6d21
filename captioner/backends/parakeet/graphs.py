"""Builds Parakeet's ONNX graphs from its published weights."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from captioner.backends.cpu import weight_limit
from captioner.backends.float_graph import Padding, new_graph
from captioner.backends.gpu import Gpu
from captioner.backends.graph import MICROSOFT, Graph, Kernel, Value, quantize
from captioner.backends.parakeet.settings import MOST_FRAMES
from captioner.backends.sessions import Array
from captioner.backends.weights import Weights

Config = Mapping[str, Any]

_BATCH_NORM_EPSILON = 1e-5


def build_encoder(
    path: Path,
    weights: Weights,
    config: Config,
    tick: Callable[[], None],
    kernel: Kernel = "int8",
    gpu: Gpu | None = None,
) -> None:
    """Log-mel in; out comes one row for the joint network for each 80 ms."""
    with new_graph(path, gpu, kernel) as graph:
        padding = Padding(graph)
        x = _subsample(graph, weights, config, padding, "float" if graph.is_float else "int8-rows")
        attention = _Attention(graph, weights, x, config, padding.bias())
        for layer in range(config["num_hidden_layers"]):
            name = f"encoder.layers.{layer}"
            x = graph.op("Add", x, _feed_forward(graph, weights, name, 1, x))
            x = graph.op("Add", x, attention(name, x))
            x = graph.op("Add", x, _convolve(graph, weights, name, x, padding))
            x = graph.op("Add", x, _feed_forward(graph, weights, name, 2, x))
            x = graph.layer_norm(x, *weights.affine(f"{name}.norm_out"))
            tick()
        graph.output("frames", graph.linear(x, *weights.affine("encoder_projector"), "float"))


def _subsample(graph: Graph, weights: Weights, config: Config, padding: Padding, kernel: Kernel) -> Value:
    """Three convolutions that each halve time and frequency: [batch, frames, width]."""
    name = "encoder.subsampling"

    def convolve(x: Value, index: int, *, halve: bool, depthwise: bool = False) -> Value:
        weight, bias = weights.affine(f"{name}.layers.{index}")
        shape = {"strides": [1 + halve] * 2, "pads": [weight.shape[-1] // 2] * 4}
        return graph.op("Conv", x, weight, bias, group=len(weight) if depthwise else 1, **shape)

    x = graph.input("mel", np.float32, [padding.batch, 1, "mel_frames", config["num_mel_bins"]])
    x = graph.op("Relu", convolve(x, 0, halve=True))
    padding.halve()
    for index in (2, 5):
        x = convolve(padding.zeroed(x, [0, 1, -1, 1]), index, halve=True, depthwise=True)
        x = graph.op("Relu", convolve(x, index + 1, halve=False))
        padding.halve()
    x = graph.op("Reshape", graph.op("Transpose", x, perm=[0, 2, 1, 3]), [0, 0, -1])
    scale = config["hidden_size"] ** 0.5 if config.get("scale_input", True) else 1.0
    return graph.linear(
        x, weights[f"{name}.linear.weight"] * scale, weights[f"{name}.linear.bias"] * scale, kernel
    )


def _silu(graph: Graph, x: Value) -> Value:
    return graph.op("QuickGelu", x, domain=MICROSOFT, alpha=1.0)  # x * sigmoid(alpha * x)


def _feed_forward(graph: Graph, weights: Weights, layer: str, which: int, x: Value) -> Value:
    name = f"{layer}.feed_forward{which}"
    normed = graph.layer_norm(x, *weights.affine(f"{layer}.norm_feed_forward{which}"))
    hidden = _silu(graph, graph.linear(normed, *weights.affine(f"{name}.linear1")))
    weight, bias = weights.affine(f"{name}.linear2")
    return graph.linear(hidden, weight / 2, None if bias is None else bias / 2)  # A conformer adds half.


def _convolve(graph: Graph, weights: Weights, layer: str, x: Value, padding: Padding) -> Value:
    name = f"{layer}.conv"

    def pointwise(x: Value, which: int) -> Value:
        weight, bias = weights.affine(f"{name}.pointwise_conv{which}")
        return graph.linear(x, weight[..., 0], bias)

    normed = graph.layer_norm(x, *weights.affine(f"{layer}.norm_conv"))
    signal, gate = graph.ops("Split", 2, pointwise(normed, 1), axis=-1, num_outputs=2)
    x = padding.zeroed(graph.op("Mul", signal, graph.op("Sigmoid", gate)), [0, -1, 1])

    taps, bias = weights.affine(f"{name}.depthwise_conv")
    gain = weights[f"{name}.norm.weight"] / np.sqrt(weights[f"{name}.norm.running_var"] + _BATCH_NORM_EPSILON)
    shift = (0 if bias is None else bias) - weights[f"{name}.norm.running_mean"]
    # As a picture one row high, since only two-dimensional convolutions get the blocked depthwise kernel.
    x = graph.op("Transpose", graph.op("Reshape", x, [0, 1, -1, len(taps)]), perm=[0, 3, 1, 2])
    x = graph.op(
        "Conv", x, (taps * gain[:, None, None])[:, None], shift * gain + weights[f"{name}.norm.bias"],
        group=len(taps), pads=[0, taps.shape[-1] // 2] * 2,
    )  # fmt: skip
    x = graph.op("Reshape", graph.op("Transpose", x, perm=[0, 2, 3, 1]), [0, -1, len(taps)])
    return pointwise(_silu(graph, x), 2)


class _Attention:
    """Self-attention whose scores add a term for the distance between two frames.

    The distances' keys do not depend on the sound, so each layer holds them as a table.
    """

    def __init__(self, graph: Graph, weights: Weights, x: Value, config: Config, mask: Value | None) -> None:
        heads, width = config["num_attention_heads"], config["hidden_size"]
        self._graph = graph
        self._weights = weights
        self._heads = heads
        self._mask = mask
        angles = np.outer(np.arange(MOST_FRAMES, -MOST_FRAMES, -1), 1e-4 ** (np.arange(0, width, 2) / width))
        self._sinusoids = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, width)
        self._frames = frames = graph.op("Shape", x, start=1, end=2)
        # Of T frames, the table's columns for the distances T down to 1 - T are needed.
        self._columns = graph.op("Sub", [MOST_FRAMES], frames), graph.op("Add", [MOST_FRAMES], frames)
        self._skewed = graph.op("Concat", [0, 0], frames, [-1], axis=0)

    def __call__(self, layer: str, x: Value) -> Value:
        graph, weights, name = self._graph, self._weights, f"{layer}.self_attn"
        weight, bias = weights.fused(*(f"{name}.{part}_proj" for part in "qkv"))
        for_content, for_distance = weights[f"{name}.bias_u"], weights[f"{name}.bias_v"]
        bias[: for_content.size] += for_content.ravel()
        normed = graph.layer_norm(x, *weights.affine(f"{layer}.norm_self_att"))
        query, key, value = graph.ops("Split", 3, graph.linear(normed, weight, bias), axis=-1, num_outputs=3)
        by_distance = self._distance_scores(
            name, graph.op("Add", query, (for_distance - for_content).ravel())
        )
        extra = graph.op("Add", by_distance, self._mask) if self._mask else by_distance
        attended = graph.attention(query, key, value, self._heads, for_content.shape[-1], extra)
        return graph.linear(attended, *weights.affine(f"{name}.o_proj"))

    def _distance_scores(self, name: str, query: Value) -> Value:
        graph, heads = self._graph, self._heads
        keys: Array = self._weights[f"{name}.relative_k_proj.weight"] @ self._sinusoids.T.astype(np.float32)
        keys = keys.reshape(heads, -1, 2 * MOST_FRAMES)
        query = graph.split_heads(query, keys.shape[1])
        scores = graph.op("Reshape", self._times_table(query, keys[None] * keys.shape[1] ** -0.5), [0, 0, -1])
        # Row i needs the columns from T - i on. Read with rows that are one shorter, those line up.
        scores = graph.op("Reshape", graph.op("Slice", scores, self._frames, [2**31 - 1], [2]), self._skewed)
        return graph.op("Slice", scores, [0], self._frames, [3])

    def _times_table(self, query: Value, table: Array) -> Value:
        graph = self._graph

        def needed(columns: Array) -> Value:
            return graph.op("Slice", columns, *self._columns, [3])

        if graph.is_float:
            return graph.op("MatMul", query, needed(table))
        levels, scales = quantize(table.swapaxes(2, 3), weight_limit())
        operands = needed(levels.swapaxes(2, 3)), needed(scales[:, :, None])
        return graph.op("DynamicQuantizeMatMul", query, *operands, domain=MICROSOFT)


def build_predictor(path: Path, weights: Weights, layers: int, kernel: Kernel = "int8") -> None:
    """The last token and the LSTM's state in; out come a row for the joint network, and the next state."""
    with Graph(path, kernel) as graph:
        embedding = weights["decoder.embedding.weight"]
        x = graph.op("Gather", embedding, graph.input("token", np.int64, [1]))
        state = graph.input("state", np.float32, [2 * layers, embedding.shape[1]])
        before, after = graph.ops("Split", 2 * layers, state, axis=0, num_outputs=2 * layers), []
        for layer, (hidden, cell) in enumerate(zip(before[0::2], before[1::2], strict=True)):
            parts = [
                graph.linear(
                    source, weights[f"decoder.lstm.weight_{end}"], weights[f"decoder.lstm.bias_{end}"]
                )
                for source, end in ((x, f"ih_l{layer}"), (hidden, f"hh_l{layer}"))
            ]
            take, keep, fresh, show = graph.ops("Split", 4, graph.op("Add", *parts), axis=1, num_outputs=4)
            kept = graph.op("Mul", graph.op("Sigmoid", keep), cell)
            cell = graph.op("Add", kept, graph.op("Mul", graph.op("Sigmoid", take), graph.op("Tanh", fresh)))
            x = graph.op("Mul", graph.op("Sigmoid", show), graph.op("Tanh", cell))
            after += [x, cell]
        graph.output("prediction", graph.linear(x, *weights.affine("decoder.decoder_projector")))
        graph.output("next_state", graph.op("Concat", *after, axis=0))


def build_joint(path: Path, weights: Weights, tokens: int, kernel: Kernel = "int8") -> None:
    """A frame and a prediction in; out come the tokens' log-probabilities, and the durations' logits."""
    with Graph(path, kernel) as graph:
        x = graph.op("Add", graph.input("frame", np.float32), graph.input("prediction", np.float32))
        weight, bias = weights.affine("joint.head")
        logits = graph.linear(graph.op("Relu", x), weight, bias)
        for_tokens, for_durations = graph.ops("Split", 2, logits, [tokens, len(weight) - tokens], axis=-1)
        graph.output("tokens", graph.op("LogSoftmax", for_tokens))
        graph.output("durations", for_durations)
