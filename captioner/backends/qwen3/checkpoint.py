"""A published Qwen3 speech checkpoint, under Qwen's names or under those of transformers."""

import json
from itertools import count
from pathlib import Path

from captioner.backends.qwen3.features import CHUNK_FRAMES, WINDOW_FRAMES
from captioner.backends.sessions import Array
from captioner.backends.weights import Weights
from captioner.core.errors import ModelError

# Each of Qwen's prefixes after "thinker.", and what transformers calls it. The first that is present serves.
_RENAMED = [
    ("audio_tower.proj", "model.multi_modal_projector.linear_"),
    ("audio_tower.", "model.audio_tower."),
    ("model.", "model.language_model."),
    ("lm_head", "score"),
    ("lm_head", "lm_head"),
]


class Checkpoint:
    """Layers go by Qwen's names without "thinker.". Sizes come from the tensors wherever they show them."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        config = config.get("thinker_config", config)
        if "audio_config" not in config or "text_config" not in config:
            raise ModelError("its config.json does not describe a Qwen3 speech model")
        audio, text = config["audio_config"], config["text_config"]
        windows = 2 * audio.get("n_window", CHUNK_FRAMES // 2), audio.get("n_window_infer", WINDOW_FRAMES)
        if windows != (CHUNK_FRAMES, WINDOW_FRAMES):
            raise ModelError(f"its encoder's windows are {windows}, not {CHUNK_FRAMES, WINDOW_FRAMES} frames")
        self._weights = Weights(folder)
        self.encoder_heads: int = audio["encoder_attention_heads"]
        self.rope_base = float((text.get("rope_parameters") or text).get("rope_theta", 1e6))
        self.epsilon = float(text.get("rms_norm_eps", 1e-6))
        self.encoder_layers = next(n for n in count() if f"audio_tower.layers.{n}.fc1" not in self)
        self.decoder_layers = next(n for n in count() if f"model.layers.{n}.mlp.up_proj" not in self)
        self.head_size = len(self["model.layers.0.self_attn.q_norm"])
        self.heads, self.key_heads = (
            len(self[f"model.layers.0.self_attn.{part}_proj"]) // self.head_size for part in "qk"
        )
        self.width = len(self["model.norm"])

    def __contains__(self, layer: str) -> bool:
        return f"{self._name(layer)}.weight" in self._weights

    def __getitem__(self, layer: str) -> Array:
        return self._weights[f"{self._name(layer)}.weight"]

    def affine(self, layer: str) -> tuple[Array, Array | None]:
        return self._weights.affine(self._name(layer))

    def _name(self, layer: str) -> str:
        others = (new + layer.removeprefix(old) for old, new in _RENAMED if layer.startswith(old))
        return next((name for name in others if f"{name}.weight" in self._weights), f"thinker.{layer}")
