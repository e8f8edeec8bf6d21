"""A small model of each family, built for a GPU or in float32 for the CPU, and what it computes.

On a GPU, clips of different lengths share a batch.
"""

import numpy as np

from captioner.backends.parakeet import convert as parakeet
from captioner.backends.parakeet.engine import CpuEncoder, GpuEncoder, log_mel
from captioner.backends.probe.synthetic import SyntheticWhisper, hiss
from captioner.backends.qwen3 import convert as qwen3
from captioner.backends.qwen3.classifier import Classifier, OnnxNetwork
from captioner.backends.qwen3.generator import Generator
from captioner.backends.qwen3.gpu_network import GpuGenerator, GpuNetwork
from captioner.backends.qwen3.vocabulary import Vocabulary
from captioner.backends.wav2vec2 import convert as wav2vec2
from captioner.backends.wav2vec2.model import Wav2Vec2
from captioner.core.progress import no_progress
from captioner.core.protocols import ModelRequest
from tests.backends import test_wav2vec2
from tests.backends.parakeet import checkpoints as parakeets
from tests.backends.qwen3 import checkpoints as qwens

CPU = ModelRequest(device="cpu")
CTC_FRAMES = (37, 9)


def whisper(source, target, gpu):
    """Without a GPU it is in int8, which is the only other build."""
    model = SyntheticWhisper(64, (1, 1), 200)
    engine = model.engine(target / "whisper", gpu)
    (encoding,) = engine.encode([hiss(5000)])
    forced = engine.force(encoding, model.vocabulary.prompt("en"), [5, 9, 7], log_probs=True)
    scores = forced.scores([(0, 0)])
    return [forced.log_probs, scores - scores.mean(axis=-1, keepdims=True)]


def parakeet_encoder(source, target, gpu):
    parakeets.write(source, "biased")
    if gpu:
        parakeet.convert_encoder(source, target, gpu, no_progress)
    else:
        parakeet.convert(source, target, languages=["en"], progress=no_progress, kernel="float")
    encoder = GpuEncoder(target, gpu, CPU) if gpu else CpuEncoder(target, CPU)
    return encoder([log_mel(parakeets.sound(length), 80) for length in (5300, 400, 2500)])


def write_wav2vec2(folder):
    """Gives the folder, and the model's results for CTC_FRAMES, whose computing draws its weights."""
    expected = []
    for frames in CTC_FRAMES:
        reference = test_wav2vec2.Reference(False)
        expected.append(reference.log_probs(np.pad(test_wav2vec2.sound(frames), 40)))
    return reference.save(folder), expected


def ctc(source, target, gpu):
    _, expected = write_wav2vec2(source)
    if not gpu:
        return expected
    wav2vec2.convert(source, target, gpu)
    return Wav2Vec2(target, CPU, gpu).log_probs(list(map(test_wav2vec2.sound, CTC_FRAMES)))


def _qwen3(source, target, gpu, *, aligner):
    qwens.write_checkpoint(source, aligner=aligner)
    qwen3.convert(source, target, aligner=aligner, kernels=("float", "float"), progress=no_progress, gpu=gpu)


def qwen3_aligner(source, target, gpu):
    _qwen3(source, target, gpu, aligner=True)
    network = GpuNetwork(target, gpu, CPU) if gpu else OnnxNetwork(target, CPU)
    passes = [(qwens.sound(101), qwens.WORDS[:3]), (qwens.sound(50), qwens.WORDS[:1])]
    return Classifier(Vocabulary(target), network).logits(passes)


def qwen3_asr(source, target, gpu):
    """The longer clip leaves the batch after one step."""
    _qwen3(source, target, gpu, aligner=False)
    generator = GpuGenerator(target, gpu, CPU) if gpu else Generator(target, CPU)
    long, short = zip(generator.encode([qwens.sound(101), qwens.sound(50)]), ("amber", ""), strict=True)
    state = generator.prefill([long, short] if gpu else [short])
    first, rows = state.log_probs[-1], range(len(state.best))
    state = generator.step(generator.step(state, rows, [11] * len(rows)), rows[-1:], [12])
    # The likeliest token's log-probability stands for a step's result, beside the prefill's spread.
    return [first, np.array([state.best[0][1], np.median(first)])]


FAMILIES = [whisper, parakeet_encoder, ctc, qwen3_aligner, qwen3_asr]


def computed(family, folder, gpu):
    for part in ("source", "target"):
        (folder / part).mkdir(parents=True)
    return family(folder / "source", folder / "target", gpu)


def error(found, expected):
    """The largest, each as a share of its result's spread."""
    return max(np.sqrt(np.mean((a - b) ** 2)) / b.std() for a, b in zip(found, expected, strict=True))
