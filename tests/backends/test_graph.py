import numpy as np
import pytest

from captioner.backends.cpu import FULL_RANGE, SAFE_RANGE, weight_limit
from captioner.backends.graph import Graph, quantize
from captioner.backends.narrowing import narrow
from captioner.backends.sessions import Session
from captioner.core.protocols import ModelRequest
from tests.backends import kernels


def run(path, **feeds):
    return Session(path, ModelRequest(device="cpu")).run(feeds)[0]


@pytest.mark.parametrize("limit", [FULL_RANGE, SAFE_RANGE])
@pytest.mark.parametrize("kernel", kernels.KERNELS)
def test_kernel_matches_the_float_product(tmp_path, kernel, limit):
    if limit > weight_limit():
        pytest.skip("this processor saturates on full-range weights")
    outputs = kernels.run(kernels.build(tmp_path, kernel, limit))
    assert kernels.worst_error(outputs) < kernels.TOLERANCES[kernel]


@pytest.mark.parametrize("kernel", ["int8-rows", "int8-rotated", "block8", "block4"])
def test_an_outlier_leaves_other_rows_alone(tmp_path, kernel):
    path = kernels.build(tmp_path, kernel, weight_limit())
    x = kernels.INPUTS["usual"].copy()
    before = run(path, x=x)
    x[0, 0] = 1000
    np.testing.assert_array_equal(run(path, x=x)[1:], before[1:])


@pytest.mark.parametrize("shape", [(37, 128), (1, 37, 128)])
@pytest.mark.parametrize("kernel", ["int8", "int8-rows", "int8-rotated"])
def test_the_nodes_for_long_inputs_give_the_same_numbers_and_can_be_narrowed(tmp_path, kernel, shape):
    random = np.random.default_rng(0)
    x, weight, bias = (random.normal(size=size).astype("f") for size in (shape, (96, 128), 96))
    x[..., 3, :], x[..., 4, :] = 0, -abs(x[..., 4, :])
    for name in ("usual", "long"):
        (tmp_path / name).mkdir()
        with Graph(tmp_path / name / "a.onnx", kernel, is_long=name == "long") as graph:
            parts = graph.linears(graph.input("x", np.float32), weight, bias, 3)
            graph.output("y", graph.op("Concat", *parts, axis=-1))
    narrow(tmp_path / "long", tmp_path / "narrowed")
    usual, long, narrowed = (run(tmp_path / name / "a.onnx", x=x) for name in ("usual", "long", "narrowed"))
    np.testing.assert_allclose(long, usual, atol=1e-5)
    assert 0 < (narrowed - usual).std() < 0.05 * usual.std()


def test_a_rotation_keeps_small_inputs_beside_a_large_one(tmp_path):
    random = np.random.default_rng(0)
    x, weight = random.normal(0, 0.002, (8, 512)).astype("f"), random.normal(size=(64, 512)).astype("f")
    x[:, 5], weight[:, 5] = 1, 0
    errors = {}
    for kernel in ("int8-rows", "int8-rotated"):
        with Graph(tmp_path / f"{kernel}.onnx", kernel) as graph:
            graph.output("y", graph.linear(graph.input("x", np.float32), weight))
        # With the same rounded weights, whose range depends on the processor, only the input's error is left.
        with Graph(tmp_path / f"{kernel}-exact.onnx", "float") as graph:
            value, own = graph.input("x", np.float32), weight
            if kernel == "int8-rotated":
                value, own = graph.rotated(value, own)
            levels, steps = quantize(own, weight_limit())
            graph.output("y", graph.linear(value, levels * steps[:, None]))
        found, exact = (run(tmp_path / f"{kernel}{kind}.onnx", x=x) for kind in ("", "-exact"))
        errors[kernel] = (found - exact).std()
    assert errors["int8-rotated"] < errors["int8-rows"] / 3


@pytest.mark.parametrize("kernel", kernels.KERNELS)
def test_silence_gives_the_bias(tmp_path, kernel):
    y = run(kernels.build(tmp_path, kernel, weight_limit()), x=np.zeros_like(kernels.INPUTS["usual"]))
    np.testing.assert_allclose(y, np.broadcast_to(kernels.BIAS, y.shape), atol=1e-6)


@pytest.mark.parametrize("limit", [FULL_RANGE, SAFE_RANGE])
def test_levels_fill_their_range_and_no_more(limit):
    weight = np.vstack([kernels.WEIGHT, np.zeros_like(kernels.WEIGHT[:1])])
    levels, scales = quantize(weight, limit)
    assert np.abs(levels.astype(int)).max(axis=1).tolist() == [limit] * len(kernels.WEIGHT) + [0]
    assert (np.abs(levels * scales[:, None] - weight) <= scales[:, None] * 0.5001).all()


def test_attention_adds_its_bias_to_the_scaled_scores(tmp_path):
    random = np.random.default_rng(0)
    query, key, value = random.normal(size=(3, 1, 9, 128)).astype(np.float32)
    bias = random.normal(size=(1, 2, 9, 9)).astype(np.float32)
    with Graph(tmp_path / "a.onnx", "float") as graph:
        inputs = [graph.input(name, np.float32) for name in "qkv"]
        graph.output("y", graph.attention(*inputs, 2, 64, bias))
    q, k, v = (x.reshape(9, 2, 64).transpose(1, 0, 2) for x in (query, key, value))
    shares = np.exp(q @ k.transpose(0, 2, 1) / 8 + bias[0])
    expected = (shares / shares.sum(axis=-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(1, 9, 128)
    np.testing.assert_allclose(run(tmp_path / "a.onnx", q=query, k=key, v=value), expected, atol=1e-5)


def test_a_graph_still_runs_after_its_folder_is_renamed(tmp_path):
    (tmp_path / "partial").mkdir()
    name = kernels.build(tmp_path / "partial", "float", FULL_RANGE).name
    moved = (tmp_path / "partial").rename(tmp_path / "done")
    assert kernels.worst_error(kernels.run(moved / name)) < kernels.TOLERANCES["float"]


def test_a_failed_build_leaves_no_graph(tmp_path):
    with pytest.raises(KeyError), Graph(tmp_path / "a.onnx"):
        raise KeyError("a missing tensor")
    assert not (tmp_path / "a.onnx").exists()


def test_a_value_can_be_an_output_twice_and_still_be_read(tmp_path):
    with Graph(tmp_path / "a.onnx") as graph:
        x = graph.input("x", np.float32)
        doubled = graph.op("Mul", x, 2.0)
        values = [x, doubled, doubled, graph.op("Add", doubled, 1.0)]
        for name, value in zip("abcd", values, strict=True):
            graph.output(name, value)
    outputs = Session(tmp_path / "a.onnx", ModelRequest(device="cpu")).run({"x": np.full(1, 3, np.float32)})
    assert np.ravel(outputs).tolist() == [3, 6, 6, 7]


def test_work_done_by_rows_comes_back_in_order(tmp_path):
    with Graph(tmp_path / "a.onnx", "float") as graph:
        x = graph.input("x", np.float32)
        graph.output("y", *graph.by_rows(4, lambda rows: [graph.linear(rows, kernels.WEIGHT)], x))
    x = kernels.INPUTS["usual"][None]
    np.testing.assert_allclose(run(tmp_path / "a.onnx", x=x), x @ kernels.WEIGHT.T, atol=1e-3)
