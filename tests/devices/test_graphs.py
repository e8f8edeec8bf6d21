"""The GPUs' graphs, on the CPU's provider."""

import numpy as np
import onnx
import pytest

from captioner.backends.float_graph import FloatGraph
from captioner.backends.gpu import Gpu
from captioner.backends.probe import trials
from captioner.backends.probe.synthetic import SyntheticWhisper, hiss
from captioner.backends.whisper.gpu_network import batch_sizes
from captioner.backends.whisper.vocabulary import Settings
from captioner.core.errors import DeviceError
from tests.devices import families
from tests.devices.machines import GPU_GRAPHS_ON_CPU

HALF = Gpu("cpu", "float16", fused_attention=True)
# These compute shapes and indices, or run on the host after the rest.
UNPROBED = {"Div", "LogSoftmax", "Mod", "Neg", "Range", "Size", "Sub"}


def operators(folder):
    graphs = (onnx.load(path, load_external_data=False).graph for path in folder.rglob("*.onnx"))
    return {node.op_type for graph in graphs for node in graph.node}


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    assert trials.check_numbers("cpu", folder).gpu == HALF
    return operators(folder)


@pytest.mark.parametrize("family", families.FAMILIES)
def test_each_family_gives_the_cpus_numbers_with_operators_that_the_probe_tries(tmp_path, probed, family):
    expected = families.computed(family, tmp_path / "cpu", None)
    for gpu, most in ((GPU_GRAPHS_ON_CPU, 1e-3), (HALF, 0.02)):
        found = families.computed(family, tmp_path / gpu.build, gpu)
        assert families.error(found, expected) < (0.1 if family is families.whisper else most)
        assert operators(tmp_path / gpu.build) - probed <= UNPROBED


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    model = SyntheticWhisper(128, (1, 2), 300)
    return model.engine(tmp_path_factory.mktemp("whisper") / "built", GPU_GRAPHS_ON_CPU)


@pytest.mark.parametrize("seed", range(4))
def test_a_clip_is_decoded_alike_whatever_shares_its_batches(whisper, seed):
    engine, random = whisper, np.random.default_rng(seed)
    clips = [hiss(int(length), index) for index, length in enumerate(random.integers(1, 60_000, 7))]
    encodings = engine.encode(clips[:5]) + engine.encode(clips[5:])
    order, limits = random.permutation(7), random.integers(0, 9, 7).tolist()
    prompts = random.integers(2, 200, (7, random.integers(1, 20))).tolist()
    together = engine.generate([encodings[index] for index in order], prompts, limits)
    for index, prompt, limit, found in zip(order, prompts, limits, together, strict=True):
        (alone,) = engine.generate(engine.encode([clips[index]]), [prompt], [limit])
        assert found.tokens == alone.tokens
        np.testing.assert_allclose(found.log_probs, alone.log_probs, atol=1e-3)
        np.testing.assert_allclose(found.scores([(1, 1)]), alone.scores([(1, 1)]), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_rows_may_fork_and_end_in_any_order_as_in_a_beam(whisper, seed):
    network, random = whisper._network, np.random.default_rng(seed)
    encodings = network.encode([hiss(3000 + 2000 * index, index) for index in range(5)])
    texts = [(clip, [5 + clip]) for clip in range(5)]
    with network.decoding(encodings) as state:
        for rows in (8, 6, 2, 3, 1):
            found = state.propose(np.array([tokens[-1:] for _, tokens in texts]), 3)
            for row, (clip, tokens) in enumerate(texts):
                with network.decoding([encodings[clip]]) as alone:
                    logits = alone.feed(np.array([tokens]), [len(tokens) - 1])[0][0, 0]
                likeliest = [token for token in np.argsort(-logits) if token != 1 and token < 292][:3]
                assert found.tokens[row].tolist() == likeliest
                np.testing.assert_allclose(
                    np.diff(found.log_probs[row]), np.diff(logits[likeliest]), atol=1e-3
                )
            chosen = random.integers(len(texts), size=rows).tolist()
            state.select(chosen)
            texts = [(texts[row][0], [*texts[row][1], random.choice(found.tokens[row])]) for row in chosen]


def test_batches_follow_the_free_memory():
    turbo, cuda = Settings(128, 4, 20, [], []), Gpu("cuda", "float16", True)
    sizes = [batch_sizes(turbo, cuda, int(gigabytes * 2**30), 2**34) for gigabytes in (0.01, 1, 2, 70)]
    assert sizes[0] == (1, 1) and sizes[1] < sizes[2] < sizes[3] == (16, 64)
    assert batch_sizes(turbo, Gpu("cuda", "float32", False), 2**31, 2**34) < sizes[1]


def test_the_windows_under_way_would_fit_in_the_hosts_memory():
    large, cuda = Settings(128, 32, 20, [], []), Gpu("cuda", "float16", True)
    assert [batch_sizes(large, cuda, 70 * 2**30, host * 2**30)[1] for host in (16, 128)] == [23, 64]


def test_weights_beyond_float16_are_refused(tmp_path):
    with (
        pytest.raises(DeviceError, match="too large for float16"),
        FloatGraph(tmp_path / "a.onnx", HALF) as graph,
    ):
        graph.linear(graph.input("x", np.float32), np.full((2, 2), 7e4, np.float32))
