"""Models with random weights: a Whisper from the real builders, and the other families' operators."""

from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models

from captioner.backends.float_graph import FloatGraph
from captioner.backends.gpu import Gpu
from captioner.backends.graph import MICROSOFT, element_type
from captioner.backends.probe import CTRANSLATE2
from captioner.backends.sessions import Array, Session
from captioner.backends.weights import Weights
from captioner.backends.whisper import cpu_graphs, gpu_graphs
from captioner.backends.whisper.cpu_network import CpuNetwork
from captioner.backends.whisper.decoding import Banned
from captioner.backends.whisper.engine import WINDOW_FRAMES, Engine
from captioner.backends.whisper.gpu_network import GpuNetwork
from captioner.backends.whisper.onnx_engine import OnnxEngine
from captioner.backends.whisper.vocabulary import HEAD_SIZE, MAX_TOKENS, Settings, Vocabulary
from captioner.core.clip import Samples
from captioner.core.protocols import ModelRequest

MEL_BANDS = 80
WHISPER_TOKENS = 51864

_CONTROLS = "endoftext startoftranscript en translate transcribe startofprev nospeech notimestamps"


@cache
def noise(*shape: int, seed: int = 0) -> Array:
    """With a variance of 1."""
    uniform = np.random.default_rng(seed).random(shape, np.float32)
    return (uniform - np.float32(0.5)) * np.float32(12**0.5)


def hiss(length: int, seed: int = 0) -> Samples:
    return np.asarray(noise(length, seed=seed) / 8, np.float32)


class SyntheticWhisper(Weights):
    """Each tensor is made when it is asked for, by the ending of its name."""

    def __init__(self, width: int, depths: tuple[int, int], tokens: int) -> None:
        self._width, self._depths, self._tokens = width, depths, tokens
        self.settings = Settings(MEL_BANDS, depths[1], width // HEAD_SIZE, [(depths[1] - 1, 0)], [1])
        controls = [f"<|{name}|>" for name in _CONTROLS.split()]
        spellings = [*map(str, range(tokens - len(controls))), *controls]
        self._tokenizer = Tokenizer(models.WordLevel({text: i for i, text in enumerate(spellings)}, "0"))
        self.vocabulary = Vocabulary(self._tokenizer)

    def __contains__(self, name: str) -> bool:
        return not name.endswith("k_proj.bias")

    def __getitem__(self, name: str) -> Array:
        width, (*_, layer, kind) = self._width, name.split(".")
        if layer.endswith("layer_norm"):
            return np.asarray(noise(width, seed=len(kind)) / 8 + (kind == "weight"))
        if layer == "embed_positions":
            return noise(WINDOW_FRAMES if "encoder" in name else MAX_TOKENS, width)
        shapes = {
            "conv1": (width, MEL_BANDS, 3),
            "conv2": (width, width, 3),
            "fc1": (4 * width, width),
            "fc2": (width, 4 * width),
            "embed_tokens": (self._tokens, width),
            "proj_out": (self._tokens, width),
        }
        shape = shapes.get(layer, (width, width))
        if kind == "bias":
            return noise(shape[0]) / 8
        # Attention must be sharp, or an error in it would be averaged away.
        gain = 3 if layer == "q_proj" else 1
        weight = noise(*shape, seed=ord(layer[0])) * np.float32(gain * np.prod(shape[1:]) ** -0.5)
        if layer == "proj_out":
            weight[self.vocabulary.end :] = 0  # So that a text runs to its limit.
        return weight

    def engine(self, folder: Path, gpu: Gpu | None, threads: int = 1) -> Engine:
        """Built in a new folder, for that GPU or else in int8 for the CPU."""
        folder.mkdir(parents=True)
        request, banned = ModelRequest(None, "cpu", threads), Banned.of(self.settings, self.vocabulary)
        if gpu is None:
            cpu_graphs.build(folder, self, self._depths, lambda: None)
            return OnnxEngine(CpuNetwork(folder, self.settings, self.vocabulary, request), self.vocabulary)
        if gpu.name == CTRANSLATE2:
            return self._on_ctranslate2(folder)
        gpu_graphs.build(folder, self, self._depths, banned, gpu, lambda: None)
        return OnnxEngine(GpuNetwork(folder, self.settings, gpu, request), self.vocabulary)

    def _on_ctranslate2(self, folder: Path) -> Engine:
        from captioner.backends.whisper import ct2_engine, ct2_spec

        ct2_spec.write(folder, self, self._depths[0], self.settings, self._tokenizer, lambda: None)
        return ct2_engine.Ct2Engine(ct2_engine.open_model(folder, "cuda", 1), self.settings, self.vocabulary)


def other_operators(path: Path, gpu: Gpu) -> list[Array]:
    """The results of the operators that Parakeet, wav2vec2 and Qwen3 use and Whisper does not."""
    time, width = 37, 2 * HEAD_SIZE
    with FloatGraph(path, gpu) as graph:
        op, x = graph.op, graph.input("x", np.float32, [1, time, width])
        picture = op(
            "Conv", op("Unsqueeze", x, [1]), noise(8, 1, 3, 3), noise(8), strides=[2, 2], pads=[1] * 4
        )
        picture = op("Conv", op("Relu", picture), noise(8, 1, 1, 9), noise(8), group=8, pads=[0, 4] * 2)
        # Real models have a few channels whose squares are too large for float16.
        spiked = op("Add", x, np.where(np.arange(width) == 5, 600, 0).astype(np.float32))
        with graph.in_float32():
            order = graph.input("order", np.int64, [1, time])
            angles = op(
                "Mul", op("Cast", op("Reshape", order, [-1, 1]), to=element_type(np.float32)), noise(32)
            )
            waves = op("Cos", angles), op("Sin", angles)
        heads = graph.split_heads(x, HEAD_SIZE)
        results = [
            op("Conv", picture, noise(8, 8, 1, 1), noise(8)),
            op("Mul", op("Sigmoid", x), op("QuickGelu", x, domain=MICROSOFT, alpha=1.0)),
            op("Slice", graph.layer_norm(spiked, noise(width), noise(width)), [6], [width], [2]),
            op("Slice", op("SimplifiedLayerNormalization", spiked, noise(width), axis=-1), [6], [width], [2]),
            op("RotaryEmbedding", heads, order, *map(graph.narrowed, waves), domain=MICROSOFT),
            op("Slice", x, [0], [2**31 - 1], [1], [2]),
            graph.attention(x, op("Sigmoid", x), x, 2, HEAD_SIZE),
        ]
        for index, result in enumerate(results):
            graph.output(f"result{index}", result)
    feeds = {"x": noise(1, time, width), "order": np.arange(time)[None]}
    return Session(path, ModelRequest(device=gpu.name), optimize=False).run(feeds)
