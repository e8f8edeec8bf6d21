"""Builds two graphs from a Wav2Vec2ForCTC checkpoint: its convolutions, and its transformer.

On a GPU, every shape that is named here has an axis for the batch before it.
"""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from captioner.backends.cpu import FULL_RANGE, weight_limit
from captioner.backends.float_graph import FloatGraph, Padding, new_graph
from captioner.backends.gpu import Gpu
from captioner.backends.graph import MICROSOFT, Graph, Operand, Value, quantize
from captioner.backends.sessions import Array
from captioner.backends.weights import Weights, read_settings, require_settings
from captioner.core.errors import ModelError

_KERNELS = [10, 3, 3, 3, 3, 2, 2]
_STRIDES = [5, 2, 2, 2, 2, 2, 2]
_CONVOLUTIONS = "wav2vec2.feature_extractor.conv_layers"
_ENCODER = "wav2vec2.encoder"
_PHASES = 4


def convert(source: Path, target: Path, gpu: Gpu | None = None) -> None:
    config = read_settings(source / "config.json")
    _check(config)
    weights = Weights(source)
    alphabet = _alphabet(source, config, labels=len(weights["lm_head.weight"]))
    with new_graph(target / "features.onnx", gpu) as graph:
        _features(graph, weights, config)
    with new_graph(target / "letters.onnx", gpu) as graph:
        _letters(graph, weights, config)
    filters, bias = weights.affine(f"{_CONVOLUTIONS}.0.conv")
    first = {"filters": filters[:, 0].T, "bias": np.zeros(len(filters), np.float32) if bias is None else bias}
    if config["feat_extract_norm"] == "group":
        first["gain"] = weights[f"{_CONVOLUTIONS}.0.layer_norm.weight"]
        first["bias"] = weights[f"{_CONVOLUTIONS}.0.layer_norm.bias"]
    np.savez(target / "first.npz", allow_pickle=False, **first)
    normalize = read_settings(source / "preprocessor_config.json").get("do_normalize", True)
    (target / "model.json").write_text(json.dumps({"alphabet": alphabet, "normalize": normalize}))


def _check(config: dict[str, Any]) -> None:
    if config.get("model_type") != "wav2vec2":
        raise ModelError("the ctc aligner needs a config.json whose model_type is wav2vec2")
    expected = {
        "conv_kernel": _KERNELS,
        "conv_stride": _STRIDES,
        "hidden_act": "gelu",
        "feat_extract_activation": "gelu",
        "add_adapter": False,
        "adapter_attn_dim": None,
    }
    require_settings(config, expected)


def _alphabet(source: Path, config: dict[str, Any], labels: int) -> dict[str, Any]:
    vocabulary, tokenizer = (
        read_settings(source / "vocab.json"),
        read_settings(source / "tokenizer_config.json"),
    )
    if "Phoneme" in (tokenizer.get("tokenizer_class") or ""):
        raise ModelError("it writes phonemes, and the ctc aligner needs a model that writes letters")

    def special(role: str, default: str) -> Any:
        token = tokenizer.get(role) or default
        return vocabulary.get(token["content"] if isinstance(token, dict) else token)

    # The tokenizer's padding is the blank, even where config.json names another.
    blank, separator = special("pad_token", "<pad>"), special("word_delimiter_token", "|")
    blank = config.get("pad_token_id", 0) if blank is None else blank
    letters = {
        letter: label
        for letter, label in vocabulary.items()
        if len(letter) == 1 and label not in (blank, separator) and label < labels
    }
    if not letters:
        raise ModelError("it has no vocab.json of letters, so it is not a CTC fine-tune")
    return {"letters": letters, "blank": blank, "separator": separator}


def _features(graph: Graph, weights: Weights, config: dict[str, Any]) -> None:
    """Windows of 10 samples and a 1, [windows, 11], become [frames, channels].

    The first layer's weights are an input, because they carry its normalisation over time.
    """
    x = graph.op("MatMul", graph.input("windows", np.float32), graph.input("filters", np.float32))
    for index, (kernel, stride) in enumerate(zip(_KERNELS, _STRIDES, strict=True)):
        layer = f"{_CONVOLUTIONS}.{index}"
        if index:
            weight, bias = weights.affine(f"{layer}.conv")
            matrix = weight.transpose(0, 2, 1).reshape(len(weight), -1)
            indices = _window_indices(graph, x, kernel, stride)
            x = _convolved(graph, x, indices, matrix, _corrected_bias(graph, x, matrix, bias, kernel))
        if config["feat_extract_norm"] == "layer":
            x = graph.layer_norm(x, *weights.affine(f"{layer}.layer_norm"))
        x = graph.gelu(x)
    graph.output("features", x, graph.dtype)


def _batch_axes(graph: Graph) -> list[int]:
    """To go before a shape, or before Pad's amounts."""
    return [0] if isinstance(graph, FloatGraph) else []


def _length(graph: Graph, x: Value) -> Value:
    return graph.op("Shape", x, start=-2, end=-1)


def _window_indices(graph: Graph, x: Value, kernel: int, stride: int) -> Value:
    """[windows, kernel]: the rows of x that each step of a convolution reads."""
    limit = graph.op("Sub", graph.op("Squeeze", _length(graph, x)), np.int64(kernel - 1))
    starts = graph.op("Range", np.int64(0), limit, np.int64(stride))
    return graph.op("Add", graph.op("Unsqueeze", starts, [1]), list(range(kernel)))


def _convolved(graph: Graph, x: Value, indices: Value, weight: Array, bias: Operand) -> Value:
    """A linear layer on each window of x. In int8, x is quantised first, so that less is copied."""

    def windows(rows: Value) -> Value:
        lead = _batch_axes(graph)
        return graph.op("Reshape", graph.op("Gather", rows, indices, axis=len(lead)), [*lead, 0, -1])

    if graph.is_float:
        product = graph.linear(windows(x), weight)
        return product if bias is None else graph.op("Add", product, bias)
    rows, step, zero = graph.ops("DynamicQuantizeLinear", 3, x)
    levels, scales = quantize(weight, weight_limit())
    return graph.op(
        "MatMulIntegerToFloat", windows(rows), levels.T, step, scales, zero, None, bias, domain=MICROSOFT
    )


def _corrected_bias(graph: Graph, x: Value, weight: Array, bias: Array | None, taps: int) -> Operand:
    """The bias, plus what rounding the weights takes from their product with x's mean frame.

    After a GELU that mean is far from zero, so the loss is the same in every frame, and in base models no
    normalisation between the convolutions takes it out. It matters with the narrow weights' larger steps.
    """
    if graph.is_float or weight_limit() == FULL_RANGE:
        return bias
    levels, scales = quantize(weight, weight_limit())
    lost = (weight - levels * scales[:, None]).reshape(len(weight), taps, -1).sum(axis=1)
    mean = graph.op("ReduceMean", x, [-2])
    return graph.op("Reshape", graph.linear(mean, lost, bias), [-1])


def _letters(graph: Graph, weights: Weights, config: dict[str, Any]) -> None:
    """[frames, channels] become log-probabilities, [frames, labels]."""
    norm_first = config.get("do_stable_layer_norm", False)
    heads, width = config["num_attention_heads"], weights["lm_head.weight"].shape[1]
    padding, lead = Padding(graph), _batch_axes(graph)
    mask = padding.bias()

    def norm(x: Value, layer: str) -> Value:
        return graph.layer_norm(x, *weights.affine(layer), config.get("layer_norm_eps", 1e-5))

    def attend(x: Value, layer: str) -> Value:
        fused = graph.linear(x, *weights.fused(*(f"{layer}.attention.{name}_proj" for name in "qkv")))
        query, key, value = graph.ops("Split", 3, fused, axis=-1, num_outputs=3)
        mixed = graph.attention(query, key, value, heads, width // heads, mask)
        return graph.linear(mixed, *weights.affine(f"{layer}.attention.out_proj"))

    def feed(x: Value, layer: str) -> Value:
        wide = graph.gelu(graph.linear(x, *weights.affine(f"{layer}.feed_forward.intermediate_dense")))
        return graph.linear(wide, *weights.affine(f"{layer}.feed_forward.output_dense"))

    x = norm(graph.input("features", graph.dtype), "wav2vec2.feature_projection.layer_norm")
    x = graph.linear(x, *weights.affine("wav2vec2.feature_projection.projection"), kernel="float")
    x = graph.op("Add", x, _positions(graph, weights, padding.zeroed(x, [0, -1, 1])))
    x = x if lead else graph.op("Unsqueeze", x, [0])
    if not norm_first:
        x = norm(x, f"{_ENCODER}.layer_norm")
    for index in range(config["num_hidden_layers"]):
        layer = f"{_ENCODER}.layers.{index}"
        for block, name in ((attend, f"{layer}.layer_norm"), (feed, f"{layer}.final_layer_norm")):
            if norm_first:
                x = graph.op("Add", x, block(norm(x, name), layer))
            else:
                x = norm(graph.op("Add", x, block(x, layer)), name)
    if norm_first:
        x = norm(x, f"{_ENCODER}.layer_norm")
    logits = graph.linear(
        x if lead else graph.op("Squeeze", x, [0]), *weights.affine("lm_head"), kernel="float"
    )
    logits = graph.widened(logits)
    with graph.in_float32():
        graph.output("log_probs", graph.op("LogSoftmax", logits))


def _positions(graph: Graph, weights: Weights, x: Value) -> Value:
    """The wide, grouped convolution that stands for position.

    Each window yields _PHASES frames at once. That copies less, and makes the products wider and faster.
    """
    layer = f"{_ENCODER}.pos_conv_embed.conv"
    names = ("weight_g", "weight_v")
    if f"{layer}.weight_g" not in weights:
        names = ("parametrizations.weight.original0", "parametrizations.weight.original1")
    length, direction = (weights[f"{layer}.{name}"] for name in names)
    weight = length * direction / np.linalg.norm(direction, axis=(0, 1), keepdims=True)
    width, group_width, kernel = weight.shape
    groups = width // group_width
    lead = _batch_axes(graph)
    padded = graph.op("Pad", x, [*lead, kernel // 2, 0, *lead, kernel // 2 + _PHASES, 0])
    indices = _window_indices(graph, padded, kernel + _PHASES - 1, _PHASES)
    # Split would need more buffers at once than WebGPU promises, which is eight.
    edges = pairwise(range(0, width + 1, group_width))
    inputs = [graph.op("Slice", padded, [first], [last], [-1]) for first, last in edges]
    outputs = []
    for group, taps in zip(inputs, np.split(weight.transpose(0, 2, 1), groups), strict=True):
        shifted = [np.pad(taps, ((0, 0), (phase, _PHASES - 1 - phase), (0, 0))) for phase in range(_PHASES)]
        matrix = np.reshape(shifted, (_PHASES * group_width, -1))
        product = _convolved(graph, group, indices, matrix, None)
        outputs.append(graph.op("Reshape", product, [*lead, -1, group_width]))
    joined = graph.op("Slice", graph.op("Concat", *outputs, axis=-1), [0], _length(graph, x), [-2])
    return graph.gelu(graph.op("Add", joined, weights[f"{layer}.bias"]))
