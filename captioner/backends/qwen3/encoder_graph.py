"""Builds Qwen3's audio encoder, for one attention window at a time, or on a GPU for one in each row."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from captioner.backends.float_graph import Padding, new_graph
from captioner.backends.gpu import Gpu
from captioner.backends.graph import Graph, Value
from captioner.backends.qwen3.checkpoint import Checkpoint
from captioner.backends.qwen3.features import BANDS, CHUNK_FRAMES, CHUNK_TOKENS
from captioner.backends.qwen3.rotation import Kernels, linear_with_rotation


def build_encoder(
    path: Path, model: Checkpoint, kernels: Kernels, tick: Callable[[], None], gpu: Gpu | None
) -> None:
    with new_graph(path, gpu, kernels[1]) as graph:

        def linear(x: Value, *names: str) -> Value:
            weights, biases = zip(*(model.affine(f"audio_tower.{name}") for name in names), strict=True)
            product = linear_with_rotation(graph, x, np.concatenate(weights), kernels[0])
            # Not every provider's quantised product takes a bias. The CPU's takes it in at load.
            return product if biases[0] is None else graph.op("Add", product, np.concatenate(biases))

        def norm(x: Value, name: str) -> Value:
            return graph.layer_norm(x, *model.affine(f"audio_tower.{name}"))

        padding = Padding(graph)
        mel, mask = graph.input("mel", np.float32, [padding.batch, BANDS, "frames"]), padding.bias()
        frames = graph.op("Shape", mel, start=2)
        x = _add_positions(
            graph, model, linear(_convolve(graph, model, mel, frames), "conv_out"), mel, frames
        )
        size = len(model["audio_tower.ln_post"]) // model.encoder_heads
        for layer in (f"layers.{index}" for index in range(model.encoder_layers)):
            normed = norm(x, f"{layer}.self_attn_layer_norm")
            fused = linear(normed, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
            query, key, value = graph.ops("Split", 3, fused, axis=-1, num_outputs=3)
            attended = graph.attention(query, key, value, model.encoder_heads, size, mask)
            x = graph.op("Add", x, linear(attended, f"{layer}.self_attn.out_proj"))
            hidden = graph.gelu(linear(norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
            x = graph.op("Add", x, linear(hidden, f"{layer}.fc2"))
            tick()
        x = linear(graph.gelu(linear(norm(x, "ln_post"), "proj1")), "proj2")
        graph.output("audio_features", x, shape=[padding.batch, "audio", model.width])


def _convolve(graph: Graph, model: Checkpoint, mel: Value, frames: Value) -> Value:
    """[chunks, CHUNK_TOKENS, channels x bands]. Each chunk is convolved alone, the last filled with zeros."""
    missing = graph.op("Mod", graph.op("Neg", frames), [CHUNK_FRAMES])
    x = graph.op("Pad", mel, graph.op("Concat", [0] * 5, missing, axis=0))
    x = graph.op("Transpose", graph.op("Reshape", x, [0, BANDS, -1, CHUNK_FRAMES]), perm=[0, 2, 1, 3])
    x = graph.op("Reshape", x, [-1, 1, BANDS, CHUNK_FRAMES])
    for index in (1, 2, 3):
        weight, bias = model.affine(f"audio_tower.conv2d{index}")
        x = graph.gelu(graph.op("Conv", x, weight, bias, strides=[2, 2], pads=[1] * 4))
    return graph.op("Reshape", graph.op("Transpose", x, perm=[0, 3, 1, 2]), [0, CHUNK_TOKENS, -1])


def _add_positions(graph: Graph, model: Checkpoint, x: Value, mel: Value, frames: Value) -> Value:
    """[batch, audio tokens, width]. Positions start again in each chunk."""
    width = len(model["audio_tower.ln_post"])
    angles = np.arange(CHUNK_TOKENS)[:, None] * 10_000 ** -np.linspace(0, 1, width // 2)
    x = graph.op("Add", x, np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32))
    whole = graph.op("Mul", graph.op("Div", frames, [CHUNK_FRAMES]), [CHUNK_TOKENS])
    rest = graph.op("Div", graph.op("Add", graph.op("Mod", frames, [CHUNK_FRAMES]), [7]), [8])
    x = graph.op("Reshape", x, graph.op("Concat", graph.op("Shape", mel, end=1), [-1, width], axis=0))
    return graph.op("Slice", x, [0], graph.op("Add", whole, rest), [1])
