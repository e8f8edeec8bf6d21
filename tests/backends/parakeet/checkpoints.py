"""Tiny Parakeet checkpoints with seeded weights, in transformers' layout."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models

PIECES = ["<unk>", "<pad>", "▁the", "▁a", "▁cat", "▁s", "at", "s", "t", "▁on", ".", ",", "<blank>"]
LENGTHS = (400, 17_000, 48_123, 480_000)
"""In samples: one frame, two odd lengths, and the longest clip."""
VARIANTS = {
    "plain": {"attention_bias": False, "convolution_bias": False, "scale_input": False, "num_mel_bins": 128},
    "biased": {"attention_bias": True, "convolution_bias": True, "scale_input": True, "num_mel_bins": 80},
}
_WIDTH, _INNER, _HEADS, _CHANNELS, _JOINT = 32, 48, 2, 8, 8
_DURATIONS = [0, 1, 2, 3, 4]


def sound(length):
    random = np.random.default_rng(length)
    loudness = np.repeat(random.uniform(0, 0.3, length // 800 + 1), 800)[:length]
    return (random.normal(size=length) * loudness).astype(np.float32)


def write(folder, variant="plain", **changes):
    encoder = {
        "model_type": "parakeet_encoder",
        "hidden_size": _WIDTH,
        "intermediate_size": _INNER,
        "num_attention_heads": _HEADS,
        "num_key_value_heads": _HEADS,
        "num_hidden_layers": 2,
        "subsampling_conv_channels": _CHANNELS,
        **VARIANTS[variant],
        **changes,
    }
    config = {
        "model_type": "parakeet_tdt",
        "encoder_config": encoder,
        "vocab_size": len(PIECES),
        "blank_token_id": len(PIECES) - 1,
        "pad_token_id": 1,
        "decoder_hidden_size": _JOINT,
        "num_decoder_layers": 2,
        "durations": _DURATIONS,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    vocabulary = {piece: token for token, piece in enumerate(PIECES)}
    Tokenizer(models.WordLevel(vocabulary, "<unk>")).save(str(folder / "tokenizer.json"))
    random = np.random.default_rng(0)
    tensors = {name: _draw(random, name, shape) for name, shape in _shapes(encoder).items()}
    tensors["decoder.embedding.weight"][-1] = 0
    tensors["joint.head.bias"][len(PIECES) :] += [-3, 0, 0, 0, 0]  # Or it would stay on one frame.
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def _draw(random, name, shape):
    if name.endswith("running_var") or ("norm" in name and name.endswith("weight")):
        return random.uniform(0.5, 1.5, shape).astype(np.float32)
    spread = 1.5 * np.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.2
    return random.normal(0, spread, shape).astype(np.float32)


def _shapes(encoder):
    shapes = {"decoder.embedding.weight": (len(PIECES), _JOINT)}

    def layer(name, *shape, bias=True):
        shapes[f"{name}.weight"] = shape
        if bias:
            shapes[f"{name}.bias"] = shape[:1]

    for index in (0, 2, 5):
        layer(f"encoder.subsampling.layers.{index}", _CHANNELS, 1, 3, 3)
    for index in (3, 6):
        layer(f"encoder.subsampling.layers.{index}", _CHANNELS, _CHANNELS, 1, 1)
    layer("encoder.subsampling.linear", _WIDTH, _CHANNELS * encoder["num_mel_bins"] // 8)
    linear, convolution = encoder["attention_bias"], encoder["convolution_bias"]
    for index in range(2):
        name = f"encoder.layers.{index}"
        for part in ("feed_forward1", "feed_forward2"):
            layer(f"{name}.{part}.linear1", _INNER, _WIDTH, bias=linear)
            layer(f"{name}.{part}.linear2", _WIDTH, _INNER, bias=linear)
        for part in ("feed_forward1", "feed_forward2", "self_att", "conv", "out"):
            layer(f"{name}.norm_{part}", _WIDTH)
        for part in "qkvo":
            layer(f"{name}.self_attn.{part}_proj", _WIDTH, _WIDTH, bias=linear)
        layer(f"{name}.self_attn.relative_k_proj", _WIDTH, _WIDTH, bias=False)
        shapes |= {f"{name}.self_attn.bias_{part}": (_HEADS, _WIDTH // _HEADS) for part in "uv"}
        layer(f"{name}.conv.pointwise_conv1", 2 * _WIDTH, _WIDTH, 1, bias=convolution)
        layer(f"{name}.conv.depthwise_conv", _WIDTH, 1, 9, bias=convolution)
        layer(f"{name}.conv.pointwise_conv2", _WIDTH, _WIDTH, 1, bias=convolution)
        layer(f"{name}.conv.norm", _WIDTH)
        shapes |= {f"{name}.conv.norm.running_{part}": (_WIDTH,) for part in ("mean", "var")}
        for side in ("ih", "hh"):
            shapes[f"decoder.lstm.weight_{side}_l{index}"] = (4 * _JOINT, _JOINT)
            shapes[f"decoder.lstm.bias_{side}_l{index}"] = (4 * _JOINT,)
    layer("encoder_projector", _JOINT, _WIDTH)
    layer("decoder.decoder_projector", _JOINT, _JOINT)
    layer("joint.head", len(PIECES) + len(_DURATIONS), _JOINT)
    return shapes
