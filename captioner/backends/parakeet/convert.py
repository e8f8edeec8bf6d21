"""Turns a Parakeet TDT checkpoint, in transformers' layout, into graphs."""

import re
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import metadata_load
from tokenizers import Tokenizer

from captioner.backends.gpu import Gpu
from captioner.backends.graph import Kernel
from captioner.backends.parakeet import graphs
from captioner.backends.parakeet.settings import Settings
from captioner.backends.weights import Weights, conversion_ticker, read_settings, require_settings
from captioner.core.errors import ModelError
from captioner.core.progress import Progress
from captioner.text.languages import base_language, find_language

# What the graphs and the front end take for granted.
_JOINT = {"hidden_act": "relu"}
_ENCODER = {
    "hidden_act": "silu",
    "subsampler_hidden_act": "relu",
    "subsampling_factor": 8,
    "subsampling_conv_stride": 2,
}
_FRONT_END = {"sampling_rate": 16000, "hop_length": 160, "win_length": 400, "n_fft": 512, "preemphasis": 0.97}
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_CONTROL_TOKEN = re.compile(r"<.+>")


def convert(
    source: Path, target: Path, *, languages: Iterable[str], progress: Progress, kernel: Kernel = "int8"
) -> None:
    """`languages` stand in where the model's card names none."""
    config = read_settings(source / "config.json")
    if config.get("model_type") != "parakeet_tdt":
        raise ModelError("its config.json does not describe a Parakeet TDT model")
    if not (source / "tokenizer.json").is_file():
        raise ModelError("it has no tokenizer.json")
    encoder, predictor_layers = config["encoder_config"], config["num_decoder_layers"]
    require_settings(config, _JOINT)
    require_settings(encoder, _ENCODER)
    require_settings(read_settings(source / "processor_config.json").get("feature_extractor", {}), _FRONT_END)
    weights = Weights(source)
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    Settings(
        mel_bands=encoder["num_mel_bins"],
        state_shape=[2 * predictor_layers, config["decoder_hidden_size"]],
        blank=config["blank_token_id"],
        durations=config["durations"],
        most_tokens_a_frame=config.get("max_symbols_per_step", 10),
        pieces=[_piece(tokenizer.id_to_token(token)) for token in range(config["vocab_size"])],
        languages=_stated_languages(source / "README.md") or sorted(languages),
    ).save(target)

    tick = conversion_ticker("Parakeet", encoder["num_hidden_layers"] + 1, progress)
    graphs.build_encoder(target / "encoder.onnx", weights, encoder, tick, kernel)
    graphs.build_predictor(target / "predictor.onnx", weights, predictor_layers, kernel)
    graphs.build_joint(target / "joint.onnx", weights, config["vocab_size"], kernel)
    tick()


def convert_encoder(source: Path, target: Path, gpu: Gpu, progress: Progress) -> None:
    """For a checkpoint that `convert` has accepted. The rest is small and runs frame by frame, on the CPU."""
    encoder = read_settings(source / "config.json")["encoder_config"]
    tick = conversion_ticker("Parakeet", encoder["num_hidden_layers"], progress)
    graphs.build_encoder(target / "encoder.onnx", Weights(source), encoder, tick, gpu=gpu)


def _piece(token: str | None) -> str:
    if byte := _BYTE_TOKEN.fullmatch(token or ""):
        return bytes.fromhex(byte[1]).decode(errors="surrogateescape")
    return "" if token is None or _CONTROL_TOKEN.fullmatch(token) else token.replace("▁", " ")


def _stated_languages(card: Path) -> list[str]:
    """The languages in a model card's header. A fine-tune says nowhere else which it knows."""
    stated = ((metadata_load(card) if card.is_file() else None) or {}).get("language", [])
    # YAML reads Norwegian's bare code as false.
    names = [
        "no" if name is False else str(name) for name in (stated if isinstance(stated, list) else [stated])
    ]
    return [base_language(tag) for tag in map(find_language, names) if tag]
