"""Make the clip on which models are checked, and the file of its word times.

Run `python -m tools.make_check_clip` in a checkout, with the test extra installed. The voice is Piper's
en_US-ljspeech-medium, trained on the public-domain LJ Speech recordings. The times are the durations that
the synthesiser itself gave each sound, so they owe nothing to an aligner.
"""

import json
from itertools import groupby

import av
import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from captioner.models.check import SOUND, WORDS
from tests.speech import _VOICE_FILES, SAMPLE_RATE, silence

# The pauses are uneven so that evenly spread words fail. The clip is longer than one of Qwen3's 8 s windows.
SENTENCES = [
    (0.7, "Seven yellow boats came home before dark."),
    (1.3, "My brother carried fresh bread across town."),
    (0.4, "Nobody remembers such cold weather."),
]
NOISE = 3e-4  # No real recording has digital silence.


def say(voice, text):
    """The samples, and each word's start and end in seconds."""
    config = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.7)
    (chunk,) = voice.synthesize(text, config, include_alignments=True)
    sounds = chunk.phoneme_alignments
    edges = np.cumsum([0, *(sound.num_samples for sound in sounds)]) / chunk.sample_rate
    runs = groupby(range(len(sounds)), key=lambda index: sounds[index].phoneme not in "^$ .")
    words = [list(indices) for is_word, indices in runs if is_word]
    # The voice spends a space's time on the start of the next word.
    joins = [edges[word[-1] + 1] for word in words[:-1]]
    frame = av.AudioFrame.from_ndarray(chunk.audio_float_array[None], format="flt", layout="mono")
    frame.sample_rate = chunk.sample_rate
    resampler = av.AudioResampler(rate=SAMPLE_RATE)
    samples = np.concatenate(
        [part.to_ndarray()[0] for part in resampler.resample(frame) + resampler.resample(None)]
    )
    audible = np.flatnonzero(np.abs(samples) > 0.01) / SAMPLE_RATE
    return samples, list(zip([audible[0], *joins], [*joins, audible[-1]], strict=True))


def main():
    model, config = (
        hf_hub_download("rhasspy/piper-voices", _VOICE_FILES["ljspeech"] + end) for end in ("", ".json")
    )
    voice = PiperVoice.load(model, config, include_alignments=True)
    sound, words = silence(0), []
    for pause, text in SENTENCES:
        samples, times = say(voice, text)
        offset = len(sound) / SAMPLE_RATE + pause
        sound = np.concatenate([sound, silence(pause), samples])
        for word, (start, end) in zip(text.split(), times, strict=True):
            words.append({"word": word, "start": round(offset + start, 2), "end": round(offset + end, 2)})
    sound = np.concatenate([sound, silence(0.3)])
    sound += np.random.default_rng(0).normal(0, NOISE, len(sound))
    soundfile.write(SOUND, sound, SAMPLE_RATE, subtype="PCM_16", compression_level=1)
    lines = ",\n".join(f" {json.dumps(word)}" for word in words)
    WORDS.write_text(f'{{"version": 1, "language": "en", "words": [\n{lines}\n]}}\n', encoding="utf-8")
    print(f"{SOUND}: {len(sound) / SAMPLE_RATE:.1f} s, {len(words)} words")


if __name__ == "__main__":
    main()
