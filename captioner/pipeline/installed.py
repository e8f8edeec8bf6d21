"""The models on disk, by the names that users give them. Nothing here loads a back end."""

from pathlib import Path

from captioner.backends import store
from captioner.core.errors import ModelError, OptionError

SHORT_NAMES = {
    "openai/whisper-tiny": ("tiny",),
    "openai/whisper-base": ("base",),
    "openai/whisper-small": ("small",),
    "openai/whisper-medium": ("medium",),
    "openai/whisper-large-v3": ("large-v3",),
    "openai/whisper-large-v3-turbo": ("turbo",),
    "nvidia/parakeet-tdt-0.6b-v3": ("parakeet",),
    "andrewleech/qwen3-asr-0.6b-onnx": ("qwen3-0.6b", "0.6b"),
    "andrewleech/qwen3-asr-1.7b-onnx": ("qwen3-1.7b", "1.7b"),
    "Qwen/Qwen3-ForcedAligner-0.6B": ("qwen3",),
    "jinhwan000/qwen3-aligner-0.6b-onnx": ("qwen3",),
    "facebook/wav2vec2-base-960h": ("ctc",),
}


def name_of(model: store.Installed) -> str:
    return SHORT_NAMES.get(model.location, (model.location,))[0]


def find(name: str) -> list[store.Installed]:
    """Every build of the model with that short name, hub id or source folder; or one, by its own folder."""
    models = store.installed()
    found = [model for model in models if name.lower() in _names(model) or Path(name) == Path(model.location)]
    if not found:
        present = ", ".join(dict.fromkeys(map(name_of, models))) or "none"
        raise OptionError(f"No model called '{name}' is on disk. These are: {present}.")
    return found


def remove(model: store.Installed) -> None:
    try:
        store.remove(model)
    except OSError as error:
        raise ModelError(f"Cannot remove {model.path}: {error.strerror or error}.") from error


def _names(model: store.Installed) -> set[str]:
    return {name.lower() for name in (model.location, model.path.name, *SHORT_NAMES.get(model.location, ()))}
