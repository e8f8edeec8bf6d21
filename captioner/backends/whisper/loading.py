"""Finds a Whisper model, converts it on first use, and opens it on the right engine."""

import logging
import threading
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from tokenizers import Tokenizer

from captioner.backends import store
from captioner.backends.cpu import FULL_RANGE, SAFE_RANGE
from captioner.backends.whisper import cuda
from captioner.backends.whisper.model import WhisperModel
from captioner.backends.whisper.onnx_engine import OnnxEngine
from captioner.backends.whisper.vocabulary import Settings, Vocabulary
from captioner.core.errors import DownloadError, ModelError
from captioner.core.options import DEFAULT_MODEL
from captioner.core.protocols import ModelRequest
from captioner.core.types import SAMPLE_RATE

log = logging.getLogger(__name__)

PUBLISHED = {
    "tiny": store.Source("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"),
    "base": store.Source("openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb"),
    "small": store.Source("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d"),
    "medium": store.Source("openai/whisper-medium", "abdf7c39ab9d0397620ccaea8974cc764cd0953e"),
    "large-v3": store.Source("openai/whisper-large-v3", "06f233fe06e710322aca913c1bc4249a0d71fce1"),
    "turbo": store.Source("openai/whisper-large-v3-turbo", "41f01f3fe87f28c78e2fbf8b568835947dd65ed9"),
}
_INT8 = "int8-{}-v4"
_FLOAT16 = "float16-v4"
# large-v3 also has a float32 copy, as model.fp32-*.safetensors, which these leave out.
_FILES = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "model.safetensors",
    "model-*.safetensors",
]
_CTRANSLATE2_FILES = ["config.json", "model.bin", "tokenizer.json", "vocabulary.*"]

_open: WeakValueDictionary[object, WhisperModel] = WeakValueDictionary()
_opening = threading.Lock()


def open_whisper(request: ModelRequest) -> WhisperModel:
    """The model that is asked for. While it is in use, asking again gives the same object."""
    name = request.model or DEFAULT_MODEL
    source = PUBLISHED.get(name.lower()) or store.Source(name)
    name = source.name if source.folder else name
    with _opening:
        key = (source, request.device, request.threads)
        model = _open.get(key) or _open_on_best_device(name, source, request)
        _open[key] = model
    return model


def _open_on_best_device(name: str, source: store.Source, request: ModelRequest) -> WhisperModel:
    if request.device == "cuda" or (request.device == "auto" and cuda.has_driver()):
        try:
            return _open_on_cuda(name, source, request)
        except ModelError as error:
            # After a failed download, only a build for the CPU that is on disk can help.
            if request.device == "cuda" or (isinstance(error, DownloadError) and not _has_int8(source)):
                raise
            log.info("Using the CPU. %s", error)
    request = replace(request, device="cpu")  # The int8 graphs are built for the CPU's kernels.
    if _is_ctranslate2(source, request):
        return open_on_ctranslate2(name, source, request)
    try:
        folder = _converted(name, source, request, to_ctranslate2=False)
    except DownloadError as error:
        if not store.find(source, _FLOAT16):
            raise
        log.info("Running the GPU's build of %s on the CPU, which is slower. %s", name, error)
        return open_on_ctranslate2(name, source, request)
    settings, vocabulary = _describe(folder)
    engine = OnnxEngine(folder, settings, vocabulary, request)
    return WhisperModel(name, engine, settings, vocabulary, sees_every_head=True)


def _has_int8(source: store.Source) -> bool:
    return any(store.find(source, _INT8.format(limit)) for limit in (FULL_RANGE, SAFE_RANGE))


def _open_on_cuda(name: str, source: store.Source, request: ModelRequest) -> WhisperModel:
    if obstacle := cuda.obstacle():
        raise ModelError(obstacle)
    model = open_on_ctranslate2(name, source, replace(request, device="cuda"))
    model.engine.encode(np.zeros(SAMPLE_RATE, np.float32))  # A GPU that is too old or too full fails here.
    return model


def open_on_ctranslate2(name: str, source: store.Source, request: ModelRequest) -> WhisperModel:
    from captioner.backends.whisper import convert, ct2_engine

    if _is_ctranslate2(source, request):
        folder = store.fetch(source, _CTRANSLATE2_FILES, "ctranslate2", request.progress)
        model = ct2_engine.open_model(folder, request.device, request.threads)
        tokenizer = convert.find_tokenizer(folder, ct2_engine.vocabulary_size(model), request.progress)
        settings = Settings(model.n_mels, 1, 1, [(0, 0)], convert.annotation_tokens(tokenizer))
        vocabulary = Vocabulary(tokenizer)
    else:
        folder = _converted(name, source, request, to_ctranslate2=True)
        model = ct2_engine.open_model(folder, request.device, request.threads)
        settings, vocabulary = _describe(folder)
    engine = ct2_engine.Ct2Engine(model, settings, vocabulary)
    return WhisperModel(name, engine, settings, vocabulary, sees_every_head=False)


def _is_ctranslate2(source: store.Source, request: ModelRequest) -> bool:
    return source not in PUBLISHED.values() and "model_type" not in store.read_config(
        source, request.progress
    )


def _converted(name: str, source: store.Source, request: ModelRequest, *, to_ctranslate2: bool) -> Path:
    def convert(files: Path, target: Path) -> None:
        from captioner.backends.whisper.convert import convert  # Slow to import, and needed once.

        convert(files, target, name=name, to_ctranslate2=to_ctranslate2, progress=request.progress)

    if to_ctranslate2:
        return store.converted(source, _FILES, _FLOAT16, convert, request.progress)
    return store.converted_to_int8(source, _FILES, _INT8, convert, request.progress)


def _describe(folder: Path) -> tuple[Settings, Vocabulary]:
    try:
        return Settings.load(folder), Vocabulary(Tokenizer.from_file(str(folder / "tokenizer.json")))
    except Exception as error:  # tokenizers raises plain exceptions.
        raise ModelError(f"The model in {folder} is damaged ({error}). Remove that folder.") from error
