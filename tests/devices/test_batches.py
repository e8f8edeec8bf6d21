"""On a GPU, clips share batches, and each gets what it would get alone on the CPU."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import captioner
from captioner.backends.gpu import Gpu
from captioner.backends.gpu.handover import Batches
from captioner.backends.parakeet import convert as parakeet
from captioner.backends.parakeet.engine import Engine, GpuEncoder
from captioner.backends.parakeet.settings import Settings
from captioner.backends.qwen3 import convert as qwen3
from captioner.backends.qwen3.aligner import Qwen3Aligner
from captioner.backends.qwen3.classifier import Classifier, OnnxNetwork
from captioner.backends.qwen3.generator import Generator
from captioner.backends.qwen3.gpu_network import GpuGenerator, GpuNetwork
from captioner.backends.qwen3.recognizer import Qwen3Recognizer
from captioner.backends.qwen3.vocabulary import Vocabulary
from captioner.backends.silero import Silero
from captioner.backends.wav2vec2 import convert as wav2vec2
from captioner.backends.wav2vec2.model import Wav2Vec2
from captioner.core.clip import Recognition, Utterance, WordTime
from captioner.core.progress import no_progress
from captioner.core.roles import ClipText, GpuBatchSize
from captioner.core.types import SAMPLE_RATE, Token
from tests.backends.parakeet import checkpoints as parakeets
from tests.backends.qwen3 import checkpoints as qwens
from tests.devices.families import CPU, write_wav2vec2
from tests.devices.machines import GPU_GRAPHS_ON_CPU as GPU
from tests.models.loading import clip_of, load, load_aligner, recognize
from tests.speech import speak, write_wav


def sounds(seed, most_frames, count=5):
    """Of very different lengths and levels, so that any leak from a neighbour or from padding shows."""
    random = np.random.default_rng(seed)
    frames = [1, most_frames, *random.integers(2, most_frames, count - 2)]
    return [
        qwens.sound(int(each)) * np.float32(random.uniform(0.05, 2)) for each in random.permutation(frames)
    ]


def qwen3_builds(folder, *, aligner):
    source = qwens.write_checkpoint(folder / "source", aligner=aligner)
    for name, gpu in (("cpu", None), ("gpu", GPU)):
        (folder / name).mkdir()
        qwen3.convert(
            source, folder / name, aligner=aligner, kernels=("float", "float"), progress=no_progress, gpu=gpu
        )
    return folder / "cpu", folder / "gpu"


def test_parakeet_gives_the_cpus_tokens_and_times(tmp_path):
    source = parakeets.write(tmp_path / "source", "biased")
    (tmp_path / "gpu").mkdir()
    parakeet.convert(source, tmp_path, languages=["en"], progress=no_progress, kernel="float")
    parakeet.convert_encoder(source, tmp_path / "gpu", GPU, no_progress)
    on_cpu, on_gpu = (
        Engine(tmp_path, Settings.load(tmp_path), CPU, encoder)
        for encoder in (None, GpuEncoder(tmp_path / "gpu", GPU, CPU))
    )
    for seed in range(3):
        clips = sounds(seed, 300)
        for found, expected in zip(on_gpu.encode(clips), on_cpu.encode(clips), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-3)
            ours, theirs = ([(e.token, e.frame) for e in on_cpu.decode(each)] for each in (found, expected))
            assert ours == theirs


def test_ctc_hears_each_stretch_as_it_would_alone(tmp_path):
    (tmp_path / "source").mkdir()
    wav2vec2.convert(write_wav2vec2(tmp_path / "source")[0], tmp_path, GPU)
    model, clips = Wav2Vec2(tmp_path, CPU, GPU), sounds(0, 800)
    together, model._batches.size = model.log_probs(clips), 1
    for found, expected in zip(together, model.log_probs(clips), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_qwen3_aligner_gives_the_cpus_logits_and_times(tmp_path):
    cpu, gpu = qwen3_builds(tmp_path, aligner=True)
    on_cpu, on_gpu = (
        Qwen3Aligner(Classifier(Vocabulary(cpu), network), Silero())
        for network in (OnnxNetwork(cpu, CPU), GpuNetwork(gpu, GPU, CPU))
    )
    passes = [(sound, qwens.WORDS[: 1 + 2 * index]) for index, sound in enumerate(sounds(0, 1700))]
    for found, expected in zip(*(each.classifier.logits(passes) for each in (on_gpu, on_cpu)), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)
    texts = [ClipText(clip_of(sound), list(map(Token, units)), "en") for sound, units in passes]
    texts.append(replace(texts[0], words=[Token("♪")]))
    for found, text in zip(on_gpu.align_all(texts), texts, strict=True):
        expected = on_cpu.align(text.clip, text.words, "en")
        assert [t and (t.start_ms, t.end_ms) for t in found] == [
            t and (t.start_ms, t.end_ms) for t in expected
        ]


def test_qwen3_asr_gives_the_cpus_tokens_whenever_each_text_ends(tmp_path):
    cpu, gpu = qwen3_builds(tmp_path, aligner=False)
    on_cpu, on_gpu = (
        Qwen3Recognizer("qwen3", generator, {"en": "English", "pl": "Polish or so"})
        for generator in (Generator(cpu, CPU), GpuGenerator(gpu, GPU, CPU))
    )
    for model in (on_cpu, on_gpu):  # Random weights choose tokens that the small vocabulary cannot spell.
        model._recognition = lambda text: text
    utterances = [
        Utterance(clip_of(sound), ("en", "pl")[index % 2], tuple(qwens.WORDS[:index]))
        for index, sound in enumerate(sounds(1, 60, 4))
    ]
    found = recognize(on_gpu, utterances)
    assert len({len(text.tokens) for text in found}) > 2
    for ours, theirs in zip(found, recognize(on_cpu, utterances), strict=True):
        assert ours.tokens == theirs.tokens
        np.testing.assert_allclose(ours.log_probs, theirs.log_probs, atol=1e-3)


def test_sizes_follow_the_free_memory_the_precision_and_the_device(monkeypatch):
    def size(gigabytes, device="cuda", precision="float16"):
        monkeypatch.setattr("captioner.backends.gpu.handover.free_bytes", lambda device: gigabytes * 2**30)
        return Batches.fitting(Gpu(device, precision, False), 2**26).size

    assert [size(0), size(3), size(3, precision="float32"), size(80), size(80, "webgpu")] == [1, 8, 4, 16, 4]


def aligned(aligner, clips):
    return aligner.align_all([ClipText(clip, [Token("a"), Token("amber")], "en") for clip in clips])


def recognized(recognizer, clips):
    return recognize(recognizer, [Utterance(clip, "en") for clip in clips])


@pytest.mark.parametrize(
    ("write", "open_on", "use"),
    [
        (lambda folder: write_wav2vec2(folder)[0], lambda folder: load_aligner("ctc", folder), aligned),
        (
            lambda folder: qwens.write_checkpoint(folder, aligner=True),
            lambda folder: load_aligner("qwen3", folder),
            aligned,
        ),
        (
            lambda folder: qwens.write_checkpoint(folder, aligner=False),
            lambda folder: load(folder).recognizer,
            recognized,
        ),
        (parakeets.write, lambda folder: load(folder).with_helpers(lambda _: None).recognizer, recognized),
    ],
    ids=["ctc", "qwen3 aligner", "qwen3-asr", "parakeet"],
)
def test_a_batch_shrinks_to_the_gpus_room_and_then_goes_to_the_cpu(
    gpu, tmp_path, caplog, write, open_on, use
):
    (tmp_path / "model").mkdir()
    model, rows, room = open_on(write(tmp_path / "model")), [], 2

    def fails(graph, feeds):
        rows.append(
            len(next(feeds[name] for name in ("is_real", "windows", "input_embeds") if name in feeds))
        )
        return rows[-1] > room

    def batch():
        return model.align_batch if use is aligned else model.encode_batch

    gpu.fails, clips = fails, [clip_of(qwens.sound(frames)) for frames in (3, 9, 5, 7)]
    assert len(use(model, clips)) == 4 and isinstance(batch(), GpuBatchSize)
    assert rows[:2] == [4, 2] and "failed" not in caplog.text
    room = 0
    assert len(use(model, clips)) == 4 and batch() == 1
    assert caplog.text.count("The GPU failed") == 1


SENTENCE = "Nobody said a word until the city came into view."


class Parrot:
    name = "parrot"

    def covers(self, language):
        return True

    def recognize(self, utterances):
        return [Recognition(" ".join([SENTENCE] * 5)) for _ in utterances]


class EvenAligner:
    name = "even"

    def __init__(self, align_batch):
        self.align_batch, self.batches, self.singles = align_batch, [], 0

    def covers(self, language):
        return True

    def align(self, clip, words, language):
        self.singles += 1
        return self._times(clip, words)

    def align_all(self, texts):
        self.batches.append(len(texts))
        return [self._times(text.clip, text.words) for text in texts]

    def _times(self, clip, words):
        step = clip.duration_ms // len(words)
        return [WordTime(index * step, (index + 1) * step, 0.9) for index in range(len(words))]


@pytest.mark.parametrize(
    "text", [None, " ".join([SENTENCE.replace("city", "town")] * 20)], ids=["heard", "given"]
)
def test_a_jobs_windows_reach_a_gpus_aligner_together_and_keep_their_own_times(tmp_path, text):
    pause, speech = np.zeros(SAMPLE_RATE * 40, np.float32), speak(SENTENCE)
    path = write_wav(tmp_path / "a.wav", np.concatenate([np.tile(speech, 5), pause] * 4))
    batched, single = EvenAligner(GpuBatchSize(16)), EvenAligner(1)
    options = captioner.Options(language="en")
    job = partial(captioner.align, path, text) if text else partial(captioner.transcribe, path)
    found, expected = (
        job(options, models=captioner.ModelOptions(Parrot(), each, device="cpu")).words
        for each in (batched, single)
    )
    assert found == expected
    assert (batched.singles, sum(batched.batches), single.batches) == (0, single.singles, [])
    assert max(batched.batches) > 1
