"""A GPU that fails in mid-job costs time, and nothing else."""

import random
from itertools import pairwise

import pytest
from rapidfuzz.utils import default_process

import captioner
from captioner.backends.gpu.handover import Batches
from captioner.core.clip import Utterance
from captioner.core.errors import DeviceError, ModelError
from captioner.text.words import split_words
from tests.backends.parakeet import checkpoints as parakeets
from tests.backends.qwen3 import checkpoints as qwens
from tests.devices.families import write_wav2vec2
from tests.models.loading import clip_of, load, load_aligner, recognize
from tests.speech import speak, write_wav

SENTENCE = "Nobody said a word until the city came into view."


@pytest.mark.parametrize("seed", range(20))
def test_a_batch_that_fails_is_halved_and_no_item_is_lost_or_repeated(seed):
    chance = random.Random(seed)
    size, room, items = chance.randint(1, 64), chance.randint(1, 40), range(chance.randint(0, 200))
    batches, failed = Batches(size), []

    def work(batch):
        assert len(batch) <= size
        if len(batch) > room:
            failed.append(len(batch))
            raise DeviceError("out of memory")
        return [-item for item in batch]

    assert batches.map(work, items) == [-item for item in items]
    assert all(later <= earlier // 2 for earlier, later in pairwise(failed))
    assert batches.size == (failed[-1] // 2 if failed else size)


def test_only_a_devices_failure_halves_a_batch():
    def work(batch):
        raise ModelError("damaged")

    with pytest.raises(ModelError):
        (batches := Batches(8)).map(work, range(8))
    assert batches.size == 8


def test_whisper_stays_on_a_gpu_that_has_room_for_two_windows(gpu, caplog):
    rows = {"encoder": "positions", "decoder": "tokens"}
    gpu.fails = lambda graph, feeds: graph in rows and len(feeds[rows[graph]]) > 2
    texts = ["Good morning.", "Thank you very much.", "It was a cold day.", "Come in."]
    found = recognize(load("tiny").recognizer, [Utterance(clip_of(speak(text)), "en") for text in texts])
    assert [default_process(result.text) for result in found] == list(map(default_process, texts))
    assert gpu.runs.count("encoder") == 2 and "failed" not in caplog.text


@pytest.mark.parametrize(
    ("graph", "runs"), [("encoder", 0), ("decoder", 0), ("decoder", 6), ("scorer", 0), (None, 0)]
)
def test_a_job_whose_gpu_is_lost_at_any_step_ends_as_on_the_cpu(
    gpu, folder_hub, tmp_path, caplog, graph, runs
):
    path, lost = write_wav(tmp_path / "a.wav", speak(SENTENCE)), []

    def fails(name, feeds):
        lost.extend([name] if lost or (name == graph and gpu.runs.count(name) >= runs) else [])
        return bool(lost)

    gpu.fails = fails
    found, expected = (
        captioner.transcribe(path, models=captioner.ModelOptions("tiny", "whisper", device=device)).words
        for device in ("auto", "cpu")
    )
    assert [word.text for word in found] == [word.text for word in expected] == SENTENCE.split()
    for ours, theirs in zip(found, expected, strict=True):
        assert [ours.start_ms, ours.end_ms] == pytest.approx([theirs.start_ms, theirs.end_ms], abs=20)
    assert caplog.text.count("The GPU failed, so tiny goes on with the CPU") == bool(graph)
    assert graph or "scorer" in gpu.runs
    assert not [name for name in folder_hub.asked if "whisper" in name]


def aligned(aligner):
    return aligner.align(clip_of(qwens.sound(200)), split_words("a amber an", "en"), "en")


def recognized(recognizer):
    return recognize(recognizer, [Utterance(clip_of(qwens.sound(30)), "en")])


@pytest.mark.parametrize(
    ("write", "open_on", "use"),
    [
        (lambda folder: write_wav2vec2(folder)[0], lambda *where: load_aligner("ctc", *where), aligned),
        (
            lambda folder: qwens.write_checkpoint(folder, aligner=True),
            lambda *where: load_aligner("qwen3", *where),
            aligned,
        ),
        (
            lambda folder: qwens.write_checkpoint(folder, aligner=False),
            lambda *where: load(*where).recognizer,
            recognized,
        ),
        (
            parakeets.write,
            lambda *where: load(*where).with_helpers(lambda purpose: None).recognizer,
            recognized,
        ),
    ],
    ids=["ctc", "qwen3 aligner", "qwen3-asr", "parakeet"],
)
def test_every_family_hands_over_without_the_hub(gpu, folder_hub, tmp_path, write, open_on, use):
    (tmp_path / "model").mkdir()
    folder_hub.repos["someone/model"] = write(tmp_path / "model")
    model = open_on("someone/model", "auto")
    folder_hub.repos.clear()
    gpu.runs.clear()
    use(model)
    assert gpu.runs
    gpu.fails = lambda graph, feeds: True
    assert use(model) == use(open_on("someone/model", "cpu"))


def test_qwen3_does_not_go_on_from_a_cache_on_a_lost_gpu(tmp_path):
    """An export keeps its prefills on any device, so a second model on the CPU can stand for the heir."""
    folder = qwens.write_checkpoint(tmp_path / "model", aligner=False)
    lost, heir = (load(folder, "cpu").recognizer for _ in range(2))
    utterance = Utterance(clip_of(qwens.sound(30)), "en")
    (encoding,) = lost.encode([utterance.clip])
    lost.identify(encoding)
    encoding.prefill.caches["past_keys"].value = None
    assert heir.decode([(utterance, encoding)])[0].pieces
