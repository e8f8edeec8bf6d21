"""Turns a published Whisper checkpoint into a model that an engine can run."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

from faster_whisper.tokenizer import Tokenizer as WhisperTokenizer
from tokenizers import Tokenizer

from captioner.backends.gpu import Gpu
from captioner.backends.weights import Weights, conversion_ticker, read_settings
from captioner.backends.whisper import cpu_graphs, ct2_spec, gpu_graphs
from captioner.backends.whisper.decoding import Banned
from captioner.backends.whisper.vocabulary import Settings, Vocabulary
from captioner.core.errors import ModelError
from captioner.core.progress import Progress


def convert(
    source: Path,
    target: Path,
    tokenizer_for: Callable[[int], Tokenizer],
    progress: Progress,
    gpu: Gpu | None = None,
    *,
    to_ctranslate2: bool = False,
) -> None:
    """To CTranslate2's format, to graphs for that GPU, or else to int8 graphs."""
    config = read_settings(source / "config.json")
    if config.get("model_type") != "whisper":
        raise ModelError("its config.json does not describe a Whisper model")
    weights = Weights(source)
    encoders, decoders = config["encoder_layers"], config["decoder_layers"]
    heads = config["decoder_attention_heads"]
    tokenizer = tokenizer_for(config["vocab_size"])
    tokenizer.save(str(target / "tokenizer.json"), pretty=False)
    # A distilled model may still list its teacher's heads.
    published = read_settings(source / "generation_config.json").get("alignment_heads") or []
    if not published or any(layer >= decoders or head >= heads for layer, head in published):
        published = list(product(range(decoders // 2, decoders), range(heads)))
    settings = Settings(config["num_mel_bins"], decoders, heads, published, annotation_tokens(tokenizer))
    settings.save(target)
    tick = conversion_ticker("Whisper", encoders + decoders + 1, progress)
    if to_ctranslate2:
        ct2_spec.write(target, weights, encoders, settings, tokenizer, tick)
    elif gpu:
        banned = Banned.of(settings, Vocabulary(tokenizer))
        gpu_graphs.build(target, weights, (encoders, decoders), banned, gpu, tick)
    else:
        cpu_graphs.build(target, weights, (encoders, decoders), tick)
    tick()


def annotation_tokens(tokenizer: Tokenizer) -> list[int]:
    return list(WhisperTokenizer(tokenizer, multilingual=False).non_speech_tokens)
