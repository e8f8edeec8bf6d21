"""The int8 graphs against a plain float implementation, on small random checkpoints."""

import json
import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file

from captioner.core.errors import ModelError
from tests.models.loading import load_aligner

KERNELS, STRIDES = [10, 3, 3, 3, 3, 2, 2], [5, 2, 2, 2, 2, 2, 2]
WIDTH, HEADS, GROUPS, REACH = 32, 2, 16, 16
VOCABULARY = {"a": 0, "ñ": 1, "|": 2, "[UNK]": 3, "[PAD]": 4}
POSITIONS = "wav2vec2.encoder.pos_conv_embed.conv"


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "store"))


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


class Reference:
    """Invents each weight when it first needs it."""

    def __init__(self, large):
        self.large, self.weights, self.random = large, {}, np.random.default_rng(0)

    def new(self, name, *shape, mean=0, spread=0.2):
        self.weights[name] = self.random.normal(mean, spread, shape).astype(np.float32)
        return self.weights[name]

    def linear(self, x, name, size=WIDTH):
        return x @ self.new(f"{name}.weight", size, x.shape[1]).T + self.new(f"{name}.bias", size)

    def norm(self, x, name, axis=1):
        x = (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)
        return x * self.new(f"{name}.weight", WIDTH, mean=1) + self.new(f"{name}.bias", WIDTH)

    def features(self, samples):
        x = ((samples - samples.mean()) / samples.std())[:, None]
        for index, (kernel, stride) in enumerate(zip(KERNELS, STRIDES, strict=True)):
            layer = f"wav2vec2.feature_extractor.conv_layers.{index}"
            weight = self.new(f"{layer}.conv.weight", WIDTH, x.shape[1], kernel)
            x = np.tensordot(sliding_window_view(x, kernel, axis=0)[::stride], weight, ([1, 2], [1, 2]))
            if self.large:
                x = self.norm(x + self.new(f"{layer}.conv.bias", WIDTH), f"{layer}.layer_norm")
            elif index == 0:
                x = self.norm(x, f"{layer}.layer_norm", axis=0)
            x = gelu(x)
        x = self.norm(x, "wav2vec2.feature_projection.layer_norm")
        return self.linear(x, "wav2vec2.feature_projection.projection")

    def positions(self, x):
        names = (
            [f"parametrizations.weight.original{n}" for n in (0, 1)]
            if self.large
            else ["weight_g", "weight_v"]
        )
        length = self.new(f"{POSITIONS}.{names[0]}", 1, 1, REACH, mean=1)
        direction = self.new(f"{POSITIONS}.{names[1]}", WIDTH, WIDTH // GROUPS, REACH)
        weight = length * direction / np.sqrt((direction**2).sum(axis=(0, 1)))
        windows = sliding_window_view(np.pad(x, ((REACH // 2, REACH // 2), (0, 0))), REACH, axis=0)[:-1]
        pairs = zip(np.split(windows, GROUPS, axis=1), np.split(weight, GROUPS), strict=True)
        mixed = np.hstack([np.einsum("tik,oik->to", *pair) for pair in pairs])
        return gelu(mixed + self.new(f"{POSITIONS}.bias", WIDTH))

    def attend(self, x, layer):
        q, k, v = (self.linear(x, f"{layer}.attention.{n}_proj").reshape(len(x), HEADS, -1) for n in "qkv")
        shares = np.exp(np.einsum("thd,shd->hts", q, k) / math.sqrt(WIDTH / HEADS))
        mixed = np.einsum("hts,shd->thd", shares / shares.sum(axis=2, keepdims=True), v)
        return self.linear(mixed.reshape(len(x), -1), f"{layer}.attention.out_proj")

    def feed(self, x, layer):
        wide = gelu(self.linear(x, f"{layer}.feed_forward.intermediate_dense", 2 * WIDTH))
        return self.linear(wide, f"{layer}.feed_forward.output_dense")

    def log_probs(self, samples):
        x = self.features(samples)
        x, layer = x + self.positions(x), "wav2vec2.encoder.layers.0"
        if self.large:
            x = x + self.attend(self.norm(x, f"{layer}.layer_norm"), layer)
            x = x + self.feed(self.norm(x, f"{layer}.final_layer_norm"), layer)
            x = self.norm(x, "wav2vec2.encoder.layer_norm")
        else:
            x = self.norm(x, "wav2vec2.encoder.layer_norm")
            x = self.norm(x + self.attend(x, layer), f"{layer}.layer_norm")
            x = self.norm(x + self.feed(x, layer), f"{layer}.final_layer_norm")
        logits = self.linear(x, "lm_head", len(VOCABULARY))
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def save(self, folder, **changes):
        config = {
            "model_type": "wav2vec2",
            "feat_extract_norm": "layer" if self.large else "group",
            "do_stable_layer_norm": self.large,
            "num_attention_heads": HEADS,
            "num_hidden_layers": 1,
            "pad_token_id": VOCABULARY["[PAD]"],
        }
        (folder / "config.json").write_text(json.dumps(config | changes))
        (folder / "vocab.json").write_text(json.dumps(VOCABULARY))
        save_file(self.weights, folder / "model.safetensors")
        return folder


def sound(frames):
    random = np.random.default_rng(1)
    return (random.normal(0.01, 0.1, (frames, 320)) * random.uniform(0.3, 1, (frames, 1))).astype("f").ravel()


@pytest.mark.parametrize("large", [False, True], ids=["group norm", "layer norm"])
def test_a_fine_tune_matches_the_float_model(tmp_path, large):
    reference = Reference(large)
    expected = reference.log_probs(np.pad(sound(37), 40))
    aligner = load_aligner("ctc", reference.save(tmp_path))

    (found,) = aligner.model.log_probs([sound(37)])

    assert found.shape == expected.shape
    assert np.abs(found - expected).mean() < 0.1 * expected.std(axis=0).mean()
    assert aligner.covers("es")
    assert (aligner.model.alphabet.spell("Añ a"), aligner.model.alphabet.blank) == ([0, 1, 2, 0], 4)
    assert list(map(len, aligner.model.log_probs(list(map(sound, (1, 16, 301, 700)))))) == [1, 16, 301, 700]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "whisper"}, "model_type is wav2vec2"),
        ({"adapter_attn_dim": 16}, "adapter_attn_dim is 16"),
    ],
)
def test_other_models_are_refused_with_the_cause(tmp_path, changes, message):
    with pytest.raises(ModelError, match=message):
        load_aligner("ctc", Reference(large=False).save(tmp_path, **changes))
