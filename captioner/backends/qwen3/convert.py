"""Turns a Qwen3 checkpoint into a folder that is laid out like an export, or into graphs for a GPU."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx

from captioner.backends.gpu import Gpu
from captioner.backends.qwen3 import decoder_graphs, gpu_graphs, vocabulary
from captioner.backends.qwen3.checkpoint import Checkpoint
from captioner.backends.qwen3.encoder_graph import build_encoder
from captioner.backends.qwen3.gpu_network import DECODER
from captioner.backends.qwen3.interface import EMBEDDINGS
from captioner.backends.qwen3.repair import CLASSES
from captioner.backends.qwen3.rotation import Kernels
from captioner.backends.weights import conversion_ticker
from captioner.core.errors import ModelError
from captioner.core.progress import Progress


def convert(
    source: Path, target: Path, *, aligner: bool, kernels: Kernels, progress: Progress, gpu: Gpu | None = None
) -> None:
    """For a GPU, both kernels must be "float"."""
    model = Checkpoint(source)
    if aligner != ("lm_head" in model and len(model["lm_head"]) == CLASSES):
        raise ModelError(
            f"it is not {'an aligner' if aligner else 'a recogniser'}, going by its output layer"
        )
    vocabulary.Vocabulary(source)  # Fails now, not after the long work.
    for name in vocabulary.FILES:
        if (source / name).is_file():
            shutil.copyfile(source / name, target / name)
    layers = model.encoder_layers + model.decoder_layers * (1 if aligner or gpu else 2)
    tick = conversion_ticker("Qwen3", layers + 1, progress)
    build_encoder(target / "encoder.onnx", model, kernels, tick, gpu)
    if gpu:
        gpu_graphs.build_decoder(target / DECODER, model, gpu, tick, has_cache=not aligner)
    elif aligner:
        decoder_graphs.build_classifier(target / "decoder_init.onnx", model, kernels, tick)
    else:
        decoder_graphs.build_prefill(target / "decoder_init.onnx", model, kernels, tick)
        decoder_graphs.build_step(target / "decoder_step.onnx", model, kernels, tick)
    if gpu or not aligner:
        dtype = gpu.precision if gpu else "float32" if kernels[1] == "float" else "float16"
        np.asarray(model["model.embed_tokens"], dtype).tofile(target / EMBEDDINGS)
        config = {
            "model_type": "qwen3_asr",
            "decoder": {"hidden_size": model.width},
            "embed_tokens_dtype": dtype,
        }
        (target / "config.json").write_text(json.dumps(config), encoding="utf-8")
    tick()


def input_names(graph: Path) -> list[str]:
    """What a graph of an unknown layout takes, for the message that refuses it."""
    try:
        return [value.name for value in onnx.load(graph, load_external_data=False).graph.input]
    except Exception:  # Protobuf and the file system have no error in common.
        return []
