"""wav2vec2 with a CTC head."""

from functools import partial
from pathlib import Path

from captioner.backends.gpu import Gpu
from captioner.backends.gpu.handover import HandoverAligner
from captioner.backends.wav2vec2.aligner import CtcAligner
from captioner.backends.wav2vec2.model import Wav2Vec2
from captioner.core.protocols import ModelRequest
from captioner.models import devices, store
from captioner.models.catalogue import Model
from captioner.models.loaders import Loaded

_RECIPE = "ctc1-w{}"
_FLOAT = "ctc2-{}"
_FILES = [
    "config.json",
    "vocab.json",
    "tokenizer_config.json",
    "preprocessor_config.json",
    "model*.safetensors",
]


def load(model: Model, request: ModelRequest) -> Loaded:
    def opened(folder: Path, gpu: Gpu | None = None) -> CtcAligner:
        with store.reading(folder):
            return CtcAligner(Wav2Vec2(folder, request, gpu), model.languages)

    def on_cpu() -> CtcAligner:
        return opened(store.converted_to_int8(model.source, _FILES, _RECIPE, _convert, request.progress))

    def on_gpu(gpu: Gpu) -> HandoverAligner:
        recipes, converters = (_FLOAT.format(gpu.build), _RECIPE), (partial(_convert, gpu=gpu), _convert)
        folder = store.converted_for_gpu(model.source, _FILES, recipes, converters, request.progress)
        return HandoverAligner(opened(folder, gpu), on_cpu)

    return Loaded(aligner=devices.open_on_gpu(model, request, on_gpu) or on_cpu())


def _convert(source: Path, target: Path, gpu: Gpu | None = None) -> None:
    from captioner.backends.wav2vec2.convert import convert  # It imports onnx, which is slow to load.

    convert(source, target, gpu)
