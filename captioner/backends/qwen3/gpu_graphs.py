"""Builds Qwen3's decoder for a GPU: one graph, for a batch of any number of new tokens.

The host looks up the embeddings and makes the mask. So the recogniser's prefill and step share their weights,
and the GPU holds no table of embeddings.
"""

import math
from pathlib import Path

import numpy as np

from captioner.backends.float_graph import FloatGraph
from captioner.backends.gpu import Gpu
from captioner.backends.graph import Value
from captioner.backends.qwen3.checkpoint import Checkpoint
from captioner.backends.qwen3.decoder_graphs import Decoder, Tick

_MOST_SECTIONS = 128


def build_decoder(path: Path, model: Checkpoint, gpu: Gpu, tick: Tick, *, has_cache: bool) -> None:
    with FloatGraph(path, gpu) as graph:
        x = graph.input("input_embeds", np.float32, ["batch", "new", model.width])
        positions = graph.input("position_ids", np.int64, ["batch", "new"])
        attention = _Attention(graph, model, has_cache)
        rows = graph.input("rows", np.int64, ["scored"])  # Counted through the batch.
        decoder = Decoder(graph, model, ("float", "float"), tick)
        logits, size = decoder.logits(x, positions, attention, rows)
        logits = graph.widened(graph.op("Reshape", logits, [-1, size]))
        with graph.in_float32():
            graph.output("logits", logits, shape=["scored", size])
            if has_cache:
                graph.output_likeliest(logits, math.gcd(size, _MOST_SECTIONS), [1])


class _Attention:
    def __init__(self, graph: FloatGraph, model: Checkpoint, has_cache: bool) -> None:
        self._graph, self._model = graph, model
        self._mask = graph.input("token_mask", graph.dtype, ["batch_or_1", 1, "new", "present"])
        # The row of the caches that each row continues.
        self._order = graph.input("order", np.int64, ["batch"]) if has_cache else None

    def __call__(self, layer: int, query: Value, key: Value, value: Value) -> Value:
        op, model = self._graph.op, self._model
        keys = self._cached(f"keys.{layer}", op("Transpose", key, perm=[0, 1, 3, 2]), 3)
        values = self._cached(f"values.{layer}", value, 2)

        def regrouped(x: Value, heads: int) -> Value:
            """The queries that share a key head are its rows, so no product has to broadcast."""
            return op("Reshape", x, [0, heads, -1, 0])

        scores = regrouped(op("MatMul", regrouped(query, model.key_heads), keys), model.heads)
        shares = op("Softmax", op("Add", scores, self._mask))
        return regrouped(op("MatMul", regrouped(shares, model.key_heads), values), model.heads)

    def _cached(self, name: str, new: Value, axis: int) -> Value:
        if self._order is None:
            return new
        graph, shape = self._graph, list[int | str](["rows", self._model.key_heads, self._model.head_size])
        shape.insert(axis, "past")
        past = graph.op("Gather", graph.input(f"past_{name}", graph.dtype, shape), self._order)
        present = graph.op("Concat", past, new, axis=axis)
        graph.output(f"present_{name}", present, graph.dtype)
        return present
