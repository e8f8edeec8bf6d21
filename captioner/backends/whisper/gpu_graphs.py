"""Builds Whisper's graphs for a GPU, in batches, with encodings and caches that stay on the device.

Cross-attention reads the encoder's output itself. Each head's key weights are applied to its query, and its
value weights to the mixed frames, which is the same sum in another order. So a window holds one encoding
where it would hold keys and values for each layer (4 MB for 245 MB with large-v3), and a head's product with
one query becomes a layer's product with all of its heads' queries, which GPUs are better at.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from captioner.backends.float_graph import FloatGraph
from captioner.backends.gpu import Gpu
from captioner.backends.graph import Value
from captioner.backends.sessions import Array
from captioner.backends.weights import Weights
from captioner.backends.whisper import layers
from captioner.backends.whisper.decoding import Banned
from captioner.backends.whisper.engine import WINDOW_FRAMES
from captioner.backends.whisper.gpu_network import SECTIONS
from captioner.backends.whisper.vocabulary import HEAD_SIZE

_BANNED = -1e9


def build(
    target: Path,
    weights: Weights,
    depths: tuple[int, int],
    banned: Banned,
    gpu: Gpu,
    tick: Callable[[], None],
) -> None:
    """`depths` are the encoder's and the decoder's layers."""
    with FloatGraph(target / "encoder.onnx", gpu) as graph:
        _encoder(graph, weights, depths[0], tick)
    with FloatGraph(target / "decoder.onnx", gpu) as graph:
        _Decoder(graph, weights).build(depths[1], banned, tick)
    with FloatGraph(target / "scorer.onnx", gpu) as graph:
        _scorer(graph, weights, depths[1])
    # ONNX Runtime has no other way to rearrange values without bringing them to the host.
    with FloatGraph(target / "take.onnx", gpu) as graph:
        rows = graph.input("rows", np.int64, ["taken"])
        graph.output("taken", graph.op("Gather", graph.input("x", graph.dtype), rows), graph.dtype)
    with FloatGraph(target / "join.onnx", gpu) as graph:
        parts = [graph.input(name, graph.dtype) for name in ("first", "second")]
        graph.output("joined", graph.op("Concat", *parts, axis=0), graph.dtype)


def _encoder(graph: FloatGraph, weights: Weights, depth: int, tick: Callable[[], None]) -> None:
    """Out come whole windows, in which each frame that was not computed is a copy of its stand-in."""
    x, heads = layers.embed_sound(graph, weights, "batch"), layers.head_count(weights)
    sources = graph.input("sources", np.int64, ["batch", WINDOW_FRAMES])  # Counted through the batch.

    def whole(frames: Value) -> Value:
        return graph.op("Gather", graph.op("Reshape", frames, [-1, heads * HEAD_SIZE]), sources)

    def attend(query: Value, key: Value, value: Value) -> Value:
        return graph.attention(query, whole(key), whole(value), heads, HEAD_SIZE)

    graph.output(
        "encodings", whole(layers.encoder_layers(graph, weights, depth, x, attend, tick)), graph.dtype
    )


class _Decoder:
    def __init__(self, graph: FloatGraph, weights: Weights) -> None:
        self._graph, self._weights, self._heads = graph, weights, layers.head_count(weights)
        self._width = self._heads * HEAD_SIZE
        self._encodings = graph.input("encodings", graph.dtype, ["clips", WINDOW_FRAMES, self._width])
        self._frame_mask = graph.input("frame_mask", graph.dtype, ["clips_or_1", 1, WINDOW_FRAMES])
        # The rows that share a clip read its encoding together: each clip's rows, and each row's slot.
        self._members = graph.input("members", np.int64, ["clips", "slots"])
        self._slots = graph.input("slots", np.int64, ["batch"])
        self._token_mask = graph.input("token_mask", graph.dtype, ["new", "present"])
        self._order = graph.input("order", np.int64, ["batch"])  # The row of the caches that each continues.
        self._queries: list[Value] = []

    def build(self, depth: int, banned: Banned, tick: Callable[[], None]) -> None:
        graph, weights = self._graph, self._weights
        x = layers.embed_tokens(graph, weights)
        for layer in range(depth):
            attend, cross_attend = partial(self._attend, layer), partial(self._cross_attend, layer)
            x = layers.decoder_layer(graph, weights, layer, x, attend, cross_attend)
            tick()
        queries = graph.op("Reshape", graph.op("Concat", *self._queries, axis=2), [0, 0, -1, HEAD_SIZE])
        wanted = graph.input("heads", np.int64, ["wanted"])
        graph.output("queries", graph.op("Gather", queries, wanted, axis=2))  # [batch, new, wanted, 64]
        embedding = layers.output_embedding(weights)
        embedding = np.pad(embedding, ((0, -len(embedding) % SECTIONS), (0, 0)))
        logits = graph.widened(layers.logits(graph, weights, x, embedding))
        with graph.in_float32():
            graph.output("logits", logits, shape=["batch", "scored", len(embedding)])
            self._choose(logits, len(embedding), banned)

    def _choose(self, logits: Value, size: int, banned: Banned) -> None:
        graph, bans = self._graph, np.zeros((2, size), np.float32)
        bans[0, banned.first] = bans[1, banned.later] = bans[:, banned.beyond :] = _BANNED
        ban = graph.op("Gather", bans, graph.input("has_begun", np.int64, [1]))
        allowed = graph.op("Add", graph.op("Reshape", logits, [-1, size]), ban)
        graph.output_likeliest(allowed, SECTIONS, graph.input("count", np.int64, [1]))

    def _attend(self, layer: int, query: Value, key: Value, value: Value) -> Value:
        graph = self._graph

        def cached(part: str, new: Value, axis: int) -> Value:
            past = graph.op("Gather", graph.input(f"past_{part}.{layer}", graph.dtype), self._order)
            present = graph.op("Concat", past, new, axis=axis)
            graph.output(f"present_{part}.{layer}", present, graph.dtype)
            return present

        key = graph.op("Transpose", graph.op("Reshape", key, [0, 0, -1, HEAD_SIZE]), perm=[0, 2, 3, 1])
        keys, values = cached("keys", key, 3), cached("values", graph.split_heads(value, HEAD_SIZE), 2)
        query = graph.split_heads(graph.op("Mul", query, HEAD_SIZE**-0.5), HEAD_SIZE)
        return graph.mix(query, keys, values, self._token_mask)

    def _cross_attend(self, layer: int, query: Value) -> Value:
        op = self._graph.op
        key_weight, value_weight, bias = layers.cross_weights(self._weights, layer)
        self._queries.append(query)

        def by_head(x: Value, weight: Array) -> Value:
            """Each head's part of the rows, times its own matrix: [rows, heads, out]."""
            rows = op("Transpose", op("Reshape", x, [-1, *weight.shape[:2]]), perm=[1, 0, 2])
            return op("Transpose", op("MatMul", rows, weight), perm=[1, 0, 2])

        probes = by_head(op("Gather", query, self._members), _by_head(key_weight))
        probes = op(
            "Reshape", probes, op("Concat", op("Shape", self._members, end=1), [-1, self._width], axis=0)
        )
        # The few probes are transposed, and never the encodings.
        scores = op("MatMul", self._encodings, op("Transpose", probes, perm=[0, 2, 1]))
        shares = op("Softmax", op("Add", op("Transpose", scores, perm=[0, 2, 1]), self._frame_mask))
        mixed = by_head(op("MatMul", shares, self._encodings), _by_head(value_weight).transpose(0, 2, 1))
        mixed = op("Reshape", mixed, op("Concat", [-1], op("Shape", query, start=1), axis=0))
        mixed = op("Gather", mixed, self._slots)
        return mixed if bias is None else op("Add", mixed, bias)


def _scorer(graph: FloatGraph, weights: Weights, depth: int) -> None:
    """Queries [wanted, steps, 64] in; out come their scores for the first frames of one encoding."""
    op = graph.op
    key_weights = np.concatenate(
        [_by_head(layers.cross_weights(weights, layer)[0]) for layer in range(depth)]
    )
    own = op("Gather", key_weights, graph.input("heads", np.int64, ["wanted"]))
    probes = op("MatMul", graph.input("queries", np.float32), own)
    encoding = op("Gather", graph.input("encodings", graph.dtype), graph.input("row", np.int64, [1]))
    frames = op("Gather", encoding, graph.input("frames", np.int64, ["frames"]), axis=1)
    graph.output("scores", op("MatMul", probes, op("Transpose", op("Squeeze", frames, [0]), perm=[1, 0])))


def _by_head(weight: Array) -> Array:
    """[heads, 64, width]"""
    return weight.reshape(-1, HEAD_SIZE, weight.shape[1])
