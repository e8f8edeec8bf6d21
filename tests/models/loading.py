"""Models by name, outside any job, and the calls that tests make on them."""

import numpy as np

from captioner.core.clip import Clip
from captioner.core.progress import no_progress
from captioner.core.protocols import ModelRequest
from captioner.core.types import SAMPLES_PER_MS, Span
from captioner.models import loaders, naming
from captioner.models.loaders.whisper import on_ctranslate2


def load(name, device="auto", threads=1):
    """What --model names, in each of its roles."""
    model = naming.resolve(str(name), "recognizer", no_progress)
    return loaders.load(model, ModelRequest(None, device, threads))


def load_aligner(aligner, name=None, device="auto", threads=1):
    """What --aligner and --aligner-model name."""
    model = naming.for_aligner(aligner, name and str(name))
    return loaders.load(model, ModelRequest(None, device, threads)).aligner


def tiny_on_ctranslate2():
    """The engine for GPUs, run on the CPU."""
    return on_ctranslate2(naming.resolve("tiny", "recognizer", no_progress), ModelRequest(device="cpu"))


def clip_of(*parts):
    samples = np.concatenate(parts)
    return Clip(samples, (Span(0, len(samples) // SAMPLES_PER_MS),))


def encode(model, clip):
    return model.encode([clip])[0]


def recognize(recognizer, utterances):
    encodings = recognizer.encode([utterance.clip for utterance in utterances])
    return recognizer.decode(list(zip(utterances, encodings, strict=True)))
