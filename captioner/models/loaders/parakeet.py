"""Parakeet TDT."""

from dataclasses import replace
from pathlib import Path

from captioner.backends.gpu import Gpu
from captioner.backends.parakeet.engine import Engine, GpuEncoder
from captioner.backends.parakeet.language_id import ParakeetLanguageId
from captioner.backends.parakeet.recognizer import ParakeetRecognizer
from captioner.backends.parakeet.settings import Settings
from captioner.core.protocols import ModelRequest
from captioner.models import catalogue, devices, store
from captioner.models.catalogue import Model
from captioner.models.loaders import Helper, Loaded

_RECIPE = "int8-{}-v1"
_FLOAT = "encoder-{}-v2"
_FILES = ["config.json", "processor_config.json", "tokenizer.json", "README.md", "model*.safetensors"]


def load(model: Model, request: ModelRequest) -> Loaded:
    def convert(files: Path, target: Path) -> None:
        from captioner.backends.parakeet.convert import convert  # Slow to import, and needed once.

        convert(
            files, target, languages=catalogue.BY_NAME["parakeet"].languages or (), progress=request.progress
        )

    def encoder_on(gpu: Gpu) -> GpuEncoder:
        def convert_encoder(files: Path, target: Path) -> None:
            from captioner.backends.parakeet.convert import convert_encoder

            convert_encoder(files, target, gpu, request.progress)

        recipes = _FLOAT.format(gpu.build), _RECIPE
        built = store.converted_for_gpu(
            model.source, _FILES, recipes, (convert_encoder, convert), request.progress
        )
        with store.reading(built):
            return GpuEncoder(built, gpu, request)

    gpu_encoder = devices.open_on_gpu(model, request, encoder_on)
    folder = store.converted_to_int8(model.source, _FILES, _RECIPE, convert, request.progress)
    with store.reading(folder):
        settings = Settings.load(folder)
        engine = Engine(folder, settings, replace(request, device="cpu"), gpu_encoder)

    def with_helpers(helper: Helper) -> Loaded:
        language_id = ParakeetLanguageId(settings, helper)
        return Loaded(ParakeetRecognizer(model.name, engine, language_id), language_id)

    return Loaded(with_helpers=with_helpers)
