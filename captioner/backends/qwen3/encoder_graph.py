"""Builds Qwen3's audio encoder, for one attention window at a time, or on a GPU for one in each row."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from captioner.backends.float_graph import Padding, new_graph
from captioner.backends.gpu import Gpu
from captioner.backends.graph import Graph, Kernel, Value
from captioner.backends.qwen3.checkpoint import Checkpoint
from captioner.backends.qwen3.features import BANDS, CHUNK_FRAMES, CHUNK_TOKENS
from captioner.backends.qwen3.int8_convolutions import convolve_chunks
from captioner.backends.qwen3.rotation import Kernels, linear_with_rotation


def build_encoder(
    path: Path, model: Checkpoint, kernels: Kernels, tick: Callable[[], None], gpu: Gpu | None
) -> None:
    # No residual goes round the convolutions or the first and last linear layers, so their errors count in
    # full. Where the two costly ones are int8, the three cheap ones make up for it in float32.
    is_int8 = kernels[0] == "int8-rows"
    outer: Kernel = "float" if is_int8 else kernels[0]
    with new_graph(path, gpu, kernels[1], is_long=True) as graph:

        def linear(x: Value, *names: str, kernel: Kernel = kernels[0]) -> Value:
            weights, biases = zip(*(model.affine(f"audio_tower.{name}") for name in names), strict=True)
            product = linear_with_rotation(graph, x, np.concatenate(weights), kernel)
            # Not every provider's quantised product takes a bias. The CPU's takes it in at load.
            return product if biases[0] is None else graph.op("Add", product, np.concatenate(biases))

        def norm(x: Value, name: str) -> Value:
            return graph.layer_norm(x, *model.affine(f"audio_tower.{name}"))

        padding = Padding(graph)
        mel, mask = graph.input("mel", np.float32, [padding.batch, BANDS, "frames"]), padding.bias()
        frames = graph.op("Shape", mel, start=2)
        x = _add_positions(
            graph,
            model,
            linear(_convolve(graph, model, mel, frames, is_int8), "conv_out", kernel=outer),
            mel,
            frames,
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
        x = linear(graph.gelu(linear(norm(x, "ln_post"), "proj1", kernel=outer)), "proj2", kernel=outer)
        graph.output("audio_features", x, shape=[padding.batch, "audio", model.width])


def _convolve(graph: Graph, model: Checkpoint, mel: Value, frames: Value, is_int8: bool) -> Value:
    """[1, tokens, channels x bands]. Each chunk is convolved alone, the last filled with zeros."""
    missing = graph.op("Mod", graph.op("Neg", frames), [CHUNK_FRAMES])
    x = graph.op("Pad", mel, graph.op("Concat", [0] * 5, missing, axis=0))
    x = graph.op("Transpose", graph.op("Reshape", x, [0, BANDS, -1, CHUNK_FRAMES]), perm=[0, 2, 1, 3])
    x = graph.op("Reshape", x, [-1, 1, BANDS, CHUNK_FRAMES])
    layers = [model.affine(f"audio_tower.conv2d{index}") for index in (1, 2, 3)]
    if is_int8:
        x = convolve_chunks(graph, x, layers)
    else:
        for weight, bias in layers:
            x = graph.gelu(graph.op("Conv", x, weight, bias, strides=[2, 2], pads=[1] * 4))
        x = graph.op("Transpose", x, perm=[0, 3, 1, 2])
    return graph.op("Reshape", x, [1, -1, model["audio_tower.conv_out"].shape[1]])


def _add_positions(graph: Graph, model: Checkpoint, x: Value, mel: Value, frames: Value) -> Value:
    """[batch, audio tokens, width]. Positions start again in each chunk."""
    width = len(model["audio_tower.ln_post"])
    angles = np.arange(CHUNK_TOKENS)[:, None] * 10_000 ** -np.linspace(0, 1, width // 2)
    x = graph.op("Reshape", x, [-1, CHUNK_TOKENS, width])
    x = graph.op("Add", x, np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32))
    whole = graph.op("Mul", graph.op("Div", frames, [CHUNK_FRAMES]), [CHUNK_TOKENS])
    rest = graph.op("Div", graph.op("Add", graph.op("Mod", frames, [CHUNK_FRAMES]), [7]), [8])
    x = graph.op("Reshape", x, graph.op("Concat", graph.op("Shape", mel, end=1), [-1, width], axis=0))
    return graph.op("Slice", x, [0], graph.op("Add", whole, rest), [1])
