"""Records what transformers computes for the tiny checkpoints, so that the tests need no PyTorch.

Run it in a venv of its own, with torch, transformers and librosa.
"""

import tempfile
from pathlib import Path

import checkpoints
import numpy as np
import torch
from transformers import ParakeetFeatureExtractor, ParakeetForTDT


def record(variant, folder):
    model = ParakeetForTDT.from_pretrained(checkpoints.write(folder, variant)).eval()
    extract = ParakeetFeatureExtractor(feature_size=model.config.encoder_config.num_mel_bins)
    blank, tokens = model.config.blank_token_id, model.config.vocab_size
    for length in checkpoints.LENGTHS:
        inputs = extract(checkpoints.sound(length), sampling_rate=16_000, return_tensors="pt")
        encoded = model.get_audio_features(**inputs)
        yield f"{variant}-{length}-mel", inputs.input_features[0, : length // 160][-20:]
        yield f"{variant}-{length}-frames", encoded.pooler_output[0, : encoded.attention_mask.sum()]
        durations = list(range(tokens, tokens + len(model.config.durations)))
        result = model.generate(**inputs, decoder_start_token_id=blank, suppress_tokens=durations)
        steps = torch.stack([result.sequences[0], result.durations[0].cumsum(0) - result.durations[0]], 1)
        yield f"{variant}-{length}-tokens", steps[steps[:, 0] != blank]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        arrays = {
            name: tensor.numpy()
            for variant in checkpoints.VARIANTS
            for name, tensor in record(variant, Path(folder) / variant)
        }
    np.savez_compressed(Path(__file__).with_name("expected.npz"), **arrays)
