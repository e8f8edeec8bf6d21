"""wav2vec2 with a CTC head."""

from pathlib import Path

from captioner.backends.wav2vec2.aligner import CtcAligner
from captioner.backends.wav2vec2.model import Wav2Vec2
from captioner.core.protocols import ModelRequest
from captioner.models import store
from captioner.models.catalogue import Model
from captioner.models.loaders import Loaded

_RECIPE = "ctc1-w{}"
_FILES = [
    "config.json",
    "vocab.json",
    "tokenizer_config.json",
    "preprocessor_config.json",
    "model*.safetensors",
]


def load(model: Model, request: ModelRequest) -> Loaded:
    folder = store.converted_to_int8(model.source, _FILES, _RECIPE, _convert, request.progress)
    with store.reading(folder):
        return Loaded(aligner=CtcAligner(Wav2Vec2(folder, request), model.languages))


def _convert(source: Path, target: Path) -> None:
    from captioner.backends.wav2vec2.convert import convert  # It imports onnx, which is slow to load.

    convert(source, target)
