"""The graphs' inputs and outputs. Exports by others and the graphs built here share them."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from captioner.backends.qwen3.features import BANDS, WINDOW_FRAMES, audio_tokens
from captioner.backends.qwen3.repair import CLASSES
from captioner.backends.qwen3.vocabulary import AUDIO_PAD
from captioner.backends.sessions import Array, Session
from captioner.core.errors import ModelError
from captioner.core.protocols import ModelRequest

Tensors = dict[str, tuple[str, list[int | str | None]]]
"""Element types and shapes. A name is a length that varies from run to run, and None is the model's own."""


@dataclass(frozen=True, slots=True)
class Interface:
    stem: str
    inputs: Tensors
    outputs: Tensors


_FEATURES: Tensors = {"audio_features": ("float", [1, "audio", None])}
_PROMPT: Tensors = {
    "input_ids": ("int64", [1, "tokens"]),
    "position_ids": ("int64", [1, "tokens"]),
    **_FEATURES,
    "audio_offset": ("int64", [1]),
}
_PREDICTION: Tensors = {
    "logits": ("float", [1, None, None]),
    "present_keys": ("float", [None, 1, None, None, None]),
    "present_values": ("float", [None, 1, None, None, None]),
}
ENCODER = Interface("encoder", {"mel": ("float", [1, BANDS, "frames"])}, _FEATURES)
CLASSIFIER = Interface("decoder_init", _PROMPT, {"logits": ("float", [1, None, CLASSES])})
PREFILL = Interface("decoder_init", _PROMPT, _PREDICTION)
STEP = Interface(
    "decoder_step",
    {
        "input_embeds": ("float", [1, 1, None]),
        "position_ids": ("int64", [1, 1]),
        "past_keys": ("float", [None, 1, None, "past", None]),
        "past_values": ("float", [None, 1, None, "past", None]),
    },
    _PREDICTION,
)
EMBEDDINGS = "embed_tokens.bin"


def choose_graph(names: Iterable[str], interface: Interface) -> str | None:
    """Exports often hold each graph in several precisions."""
    files = sorted(names)
    endings = (".int4.onnx", ".onnx", ".fp32.onnx", ".*.onnx")
    return next((name for end in endings for name in files if fnmatchcase(name, interface.stem + end)), None)


def open_graph(folder: Path, interface: Interface, request: ModelRequest) -> Session:
    name = choose_graph((file.name for file in folder.iterdir()), interface)
    if name is None:
        raise ModelError(f"{folder} has no {interface.stem}.onnx.")
    session = Session(folder / name, request)
    inputs, outputs = session.inputs, session.outputs
    if inputs.keys() != interface.inputs.keys() or not interface.outputs.keys() <= outputs.keys():
        raise ModelError(
            f"{folder / name} takes {', '.join(inputs)} and gives {', '.join(outputs)}, but it must take "
            f"{', '.join(interface.inputs)} and give {', '.join(interface.outputs)}."
        )
    for found, wanted in ((inputs, interface.inputs), (outputs, interface.outputs)):
        for tensor, (kind, shape) in wanted.items():
            found_kind, found_shape = found[tensor]
            if found_kind != f"tensor({kind})" or not _fits(found_shape, shape, is_input=found is inputs):
                raise ModelError(
                    f"In {folder / name}, {tensor} is {found_kind} {_shown(found_shape)}, "
                    f"but it must be tensor({kind}) {_shown(shape)}."
                )
    return session


def _fits(found: list[int | str | None], wanted: list[int | str | None], *, is_input: bool) -> bool:
    if not found:  # The graph does not say. Its first run will.
        return True
    # A tracer may label an output with its example's length, which ONNX Runtime does not enforce.
    return len(found) == len(wanted) and all(
        not isinstance(size, int) or need in (None, size) or (isinstance(need, str) and not is_input)
        for size, need in zip(found, wanted, strict=True)
    )


def _shown(shape: list[int | str | None]) -> str:
    return f"[{', '.join('any' if size is None else str(size) for size in shape)}]"


def encode(encoder: Session, mel: Array) -> Array:
    """[1, audio tokens, width].

    The model's attention stays inside a window, so one run for each gives the same result in bounded memory.
    It is also right for an export that lost the window mask, as Qwen's own code does on a CPU.
    """
    parts = []
    for start in range(0, mel.shape[2], WINDOW_FRAMES):
        window = np.ascontiguousarray(mel[:, :, start : start + WINDOW_FRAMES])
        (features,) = encoder.run({"mel": window}, ["audio_features"])
        expected = audio_tokens(window.shape[2])
        if features.shape[:-1] != (1, expected):
            raise ModelError(
                f"The Qwen3 encoder gave audio_features of shape {list(features.shape)} for "
                f"{window.shape[2]} frames, but there must be {expected} of them."
            )
        parts.append(features)
    return np.concatenate(parts, axis=1)


def prompt_feeds(prompt: list[int], features: Array) -> dict[str, Array]:
    return {
        "input_ids": np.array([prompt], np.int64),
        "position_ids": np.arange(len(prompt), dtype=np.int64)[None],
        "audio_features": features,
        "audio_offset": np.array([prompt.index(AUDIO_PAD)], np.int64),
    }
