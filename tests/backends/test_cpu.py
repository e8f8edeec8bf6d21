import pickle
import platform
import shutil
import subprocess
import sys
from itertools import product

import pytest

from captioner.backends.cpu import FULL_RANGE, SAFE_RANGE, weight_limit
from captioner.backends.narrowing import narrow
from tests.backends import kernels

# It imports as little as it can, since emulation is slow.
RUN_GRAPHS = """
import pickle, sys
from captioner.backends.cpu import weight_limit
from captioner.backends.sessions import Session
from captioner.core.protocols import ModelRequest

paths, cases = pickle.load(sys.stdin.buffer)
sessions = {key: Session(path, ModelRequest(device="cpu")) for key, path in paths.items()}
outputs = {key: [session.run({"x": x})[0] for x in cases] for key, session in sessions.items()}
pickle.dump((weight_limit(), outputs), sys.stdout.buffer)
"""


def test_the_probe_allows_the_full_range_only_where_it_is_right(tmp_path, monkeypatch):
    monkeypatch.delenv("CAPTIONER_INT8_RANGE", raising=False)
    outputs = kernels.run(kernels.build(tmp_path, "int8", FULL_RANGE))
    right = kernels.worst_error(outputs) < kernels.TOLERANCES["int8"]
    assert weight_limit() == (FULL_RANGE if right else SAFE_RANGE)


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="needs an x86-64 Python and qemu-x86_64, from the qemu-user package",
)
def test_every_kernel_is_right_on_a_processor_without_vnni(tmp_path, monkeypatch):
    monkeypatch.delenv("CAPTIONER_INT8_RANGE", raising=False)
    paths = {key: kernels.build(tmp_path, *key) for key in product(kernels.KERNELS, (FULL_RANGE, SAFE_RANGE))}
    (tmp_path / "full").mkdir()
    built = {kernel: kernels.build(tmp_path / "full", kernel, FULL_RANGE) for kernel in kernels.KERNELS}
    narrow(tmp_path / "full", tmp_path / "narrowed")
    paths |= {(kernel, "narrowed"): tmp_path / "narrowed" / path.name for kernel, path in built.items()}
    command = ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", RUN_GRAPHS]
    result = subprocess.run(command, input=pickle.dumps((paths, kernels.cases())), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    limit, outputs = pickle.loads(result.stdout)

    assert limit == SAFE_RANGE
    for kernel in kernels.KERNELS:
        assert kernels.worst_error(outputs[kernel, limit]) < kernels.TOLERANCES[kernel], kernel
        assert kernels.worst_error(outputs[kernel, "narrowed"]) < kernels.TOLERANCES[kernel], kernel
    # The emulated processor has the fault that the narrow range avoids.
    assert kernels.worst_error(outputs["int8", FULL_RANGE]) > 0.5
