"""Builds Qwen3's decoder: as the aligner's classifier, and as the recogniser's prefill and step.

A language model's activations have a few huge channels, so the residual stream and the attention values are
kept in a rotated basis. That rotation is folded into the weights, and costs nothing.
"""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from captioner.backends.graph import MICROSOFT, Graph, Value, element_type
from captioner.backends.qwen3.checkpoint import Checkpoint
from captioner.backends.qwen3.rotation import Kernels, linear_with_rotation, rotate
from captioner.backends.qwen3.vocabulary import TIMESTAMP
from captioner.backends.sessions import Array

Tick = Callable[[], None]

Attend = Callable[[int, Value, Value, Value], Value]
"""A layer's causal attention, from scaled queries, keys and values [batch, heads, tokens, size]."""

_END = np.iinfo(np.int64).max
_QUERY_BLOCKS = 6  # Each is scored against the keys up to its own end only.


def build_classifier(path: Path, model: Checkpoint, kernels: Kernels, tick: Tick) -> None:
    """Its logits have a row for each timestamp slot, where an export's have one for each token."""
    with Graph(path, kernels[0], is_long=True) as graph:
        clip = _OneClip(graph, model, kernels, tick)
        tokens, x = clip.read_prompt()
        slots = graph.op("NonZero", graph.op("Equal", graph.op("Reshape", tokens, [-1]), [TIMESTAMP]))
        clip.predict(x, "tokens", graph.op("Reshape", slots, [-1]))


def build_prefill(path: Path, model: Checkpoint, kernels: Kernels, tick: Tick) -> None:
    """Its logits have the last token's row only."""
    with Graph(path, kernels[0], is_long=True) as graph:
        clip = _OneClip(graph, model, kernels, tick)
        clip.predict(clip.read_prompt()[1], "tokens", [-1])
        clip.output_cache()


def build_step(path: Path, model: Checkpoint, kernels: Kernels, tick: Tick) -> None:
    with Graph(path, kernels[0]) as graph:
        clip = _OneClip(graph, model, kernels, tick)
        clip.predict(clip.read_step(), 1, [-1])
        clip.output_cache()


class _OneClip:
    """The inputs, attention and cache of a graph that has the exports' interface."""

    def __init__(self, graph: Graph, model: Checkpoint, kernels: Kernels, tick: Tick) -> None:
        self._graph, self._model, self._decoder = graph, model, Decoder(graph, model, kernels, tick)
        self._cache_shape: list[int | str] = [model.decoder_layers, 1, model.key_heads]
        self._past: list[Value] = []
        self._present: list[tuple[Value, Value]] = []
        self._blocks: list[tuple[Value, Value, Value]] = []

    def read_prompt(self) -> tuple[Value, Value]:
        """The token ids, and their embeddings with the audio features in the place of its pads."""
        graph, op, table = self._graph, self._graph.op, self._model["model.embed_tokens"]
        tokens = graph.input("input_ids", np.int64, [1, "tokens"])
        audio = graph.input("audio_features", np.float32, [1, "audio", self._model.width])
        start = graph.input("audio_offset", np.int64, [1])
        x = graph.embed(table, tokens)
        end = op("Add", start, op("Shape", audio, start=1, end=2))
        x = op("Concat", op("Slice", x, [0], start, [1]), audio, op("Slice", x, end, [_END], [1]), axis=1)
        length = op("Shape", tokens, start=1)
        hidden = op("Trilu", op("Expand", -1e30, op("Concat", length, length, axis=0)), np.int64(1))
        edges = [op("Div", op("Mul", length, [n]), [_QUERY_BLOCKS]) for n in range(_QUERY_BLOCKS + 1)]
        for first, last in pairwise(edges):
            corners = op("Concat", first, [0], axis=0), op("Concat", last, last, axis=0)
            self._blocks.append((first, last, op("Slice", hidden, *corners)))
        return tokens, x

    def read_step(self) -> Value:
        x = self._graph.input("input_embeds", np.float32, [1, 1, self._model.width])
        shape = [*self._cache_shape, "past", self._model.head_size]
        self._past = [self._graph.input(name, np.float32, shape) for name in ("past_keys", "past_values")]
        return x

    def predict(self, x: Value, length: int | str, rows: Value | list[int]) -> None:
        positions = self._graph.input("position_ids", np.int64, [1, length])
        logits, size = self._decoder.logits(x, positions, self._attend, rows)
        self._graph.output("logits", logits, shape=[1, "rows", size])

    def output_cache(self) -> None:
        op, shape = self._graph.op, [*self._cache_shape, "present", self._model.head_size]
        for name, layers in zip(
            ("present_keys", "present_values"), zip(*self._present, strict=True), strict=True
        ):
            stacked = op("Concat", *(op("Unsqueeze", layer, [0]) for layer in layers), axis=0)
            self._graph.output(name, stacked, shape=shape)

    def _attend(self, layer: int, query: Value, key: Value, value: Value) -> Value:
        """In operators that every provider has."""
        op, model, size = self._graph.op, self._model, self._model.head_size
        if self._past:
            key, value = (
                op("Concat", op("Gather", past, np.int64(layer)), new, axis=2)
                for past, new in zip(self._past, (key, value), strict=True)
            )
        self._present.append((key, value))
        # The queries that share a key head are scored against it together, so keys are never repeated.
        query = op("Reshape", query, [model.key_heads, model.heads // model.key_heads, -1, size])
        key, value = (op("Reshape", each, [model.key_heads, 1, -1, size]) for each in (key, value))

        def mixed(query: Value, key: Value, value: Value, mask: Value | None = None) -> Value:
            scores = op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2]))
            return op("MatMul", op("Softmax", op("Add", scores, mask) if mask else scores), value)

        def part(x: Value, first: Value | list[int], last: Value) -> Value:
            return op("Slice", x, first, last, [2])

        blocks = [
            mixed(part(query, first, last), part(key, [0], last), part(value, [0], last), mask)
            for first, last, mask in self._blocks
        ]
        joined = op("Concat", *blocks, axis=2) if blocks else mixed(query, key, value)
        return op("Reshape", joined, [1, model.heads, -1, size])


class Decoder:
    """The layers, for any graph builder."""

    def __init__(self, graph: Graph, model: Checkpoint, kernels: Kernels, tick: Tick) -> None:
        self._graph, self._model, self._tick = graph, model, tick
        self._fast, self._exact = kernels

    def logits(
        self, x: Value, positions: Value, attend: Attend, rows: Value | list[int]
    ) -> tuple[Value, int]:
        """[1, rows, size], and that size. The rows are counted through the batch."""
        graph, model, rope = self._graph, self._model, self._rope(positions)
        rotation = rotate(np.eye(model.width, dtype=np.float32))
        x = graph.op("MatMul", x, rotation)
        for layer in range(model.decoder_layers):
            name = f"model.layers.{layer}"
            attended = attend(layer, *self._queries_keys_values(x, name, rope))
            attended = graph.op("Reshape", graph.op("Transpose", attended, perm=[0, 2, 1, 3]), [0, 0, -1])
            if layer == model.decoder_layers - 1:  # From here on, no row depends on another.
                x, attended = (
                    graph.op("Gather", graph.op("Reshape", each, [1, -1, 0]), rows, axis=1)
                    for each in (x, attended)
                )
            output = self._by_head(model[f"{name}.self_attn.o_proj"])
            x = graph.op("Add", x, graph.linear(attended, rotate(output.T).T))
            project = self._projection(x, model[f"{name}.post_attention_layernorm"])
            gate, up = (project(model[f"{name}.mlp.{part}_proj"]) for part in ("gate", "up"))
            hidden = graph.op("Mul", graph.op("Mul", gate, graph.op("Sigmoid", gate)), up)
            down = rotate(model[f"{name}.mlp.down_proj"].T).T
            x = graph.op("Add", x, linear_with_rotation(graph, hidden, down, self._fast))
            self._tick()
        x = self._norm(graph.op("MatMul", x, rotation.T), model["model.norm"])
        head, bias = model.affine("lm_head" if "lm_head" in model else "model.embed_tokens")
        return graph.linear(x, head, bias, self._exact), len(head)

    def _rope(self, positions: Value) -> list[Value]:
        """RotaryEmbedding's inputs: each token's row in the tables of cosines and sines, and those tables."""
        op, size = self._graph.op, self._model.head_size
        column = op("Cast", op("Reshape", positions, [-1, 1]), to=element_type(np.float32))
        with self._graph.in_float32():
            rates = self._model.rope_base ** -(np.arange(0, size, 2) / size)
            angles = op("Mul", column, rates.astype(np.float32))
        order = op("Range", np.int64(0), op("Size", positions), np.int64(1))
        waves = (self._graph.narrowed(op(wave, angles)) for wave in ("Cos", "Sin"))
        return [op("Reshape", order, op("Shape", positions)), *waves]

    def _queries_keys_values(self, x: Value, layer: str, rope: list[Value]) -> tuple[Value, Value, Value]:
        graph, model, size = self._graph, self._model, self._model.head_size
        name, project = f"{layer}.self_attn", self._projection(x, model[f"{layer}.input_layernorm"])

        def placed(part: str, scale: float) -> Value:
            heads = graph.split_heads(project(model[f"{name}.{part}_proj"]), size)
            normed = self._norm(heads, model[f"{name}.{part}_norm"] * scale)
            return graph.op("RotaryEmbedding", normed, *rope, domain=MICROSOFT)

        value = project(self._by_head(model[f"{name}.v_proj"].T).T)
        return placed("q", size**-0.5), placed("k", 1), graph.split_heads(value, size)

    def _projection(self, x: Value, scale: Array) -> Callable[[Array], Value]:
        """Linear layers on the normalised stream. The norm's scale belongs to the basis before rotation."""
        normed = self._norm(x, np.ones_like(scale))
        return lambda weight: self._graph.linear(normed, rotate(weight * scale))

    def _by_head(self, weight: Array) -> Array:
        """Rotated inside each head along the last axis."""
        return rotate(weight.reshape(len(weight), -1, self._model.head_size)).reshape(weight.shape)

    def _norm(self, x: Value, scale: Array) -> Value:
        return self._graph.op("SimplifiedLayerNormalization", x, scale, axis=-1, epsilon=self._model.epsilon)
