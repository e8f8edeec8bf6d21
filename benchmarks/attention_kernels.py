"""CPU time of one encoder layer's attention over a whole window, in int8 and in float32, on one thread.

python benchmarks/attention_kernels.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from captioner.backends.attention_blocks import block_shape
from captioner.backends.cpu import weight_limit
from captioner.backends.graph import Graph
from captioner.backends.int8_attention import int8_attention
from captioner.backends.sessions import Session
from captioner.core.protocols import ModelRequest

FRAMES, HEADS, SIZE = 1504, 12, 64
ROUNDS = 7


def build(path: Path) -> Session:
    with Graph(path) as graph:
        projections = [graph.input(name, np.float32) for name in "qkv"]
        if path.stem == "int8":
            blocks = graph.constant(block_shape(FRAMES, 1))
            bias = graph.constant(np.zeros(FRAMES, np.float32))
            graph.output("mixed", int8_attention(graph, HEADS, SIZE, bias, blocks, *projections))
        else:  # With no bias, ONNX Runtime takes its fastest float kernel.
            graph.output("mixed", graph.attention(*projections, HEADS, SIZE))
    return Session(path, ModelRequest(device="cpu"), optimize=False)


def main() -> None:
    random = np.random.default_rng(0)
    feeds = {name: random.standard_normal((1, FRAMES, HEADS * SIZE), np.float32) for name in "qkv"}
    with tempfile.TemporaryDirectory() as folder:
        sessions = {kind: build(Path(folder, f"{kind}.onnx")) for kind in ("int8", "float32")}
        seconds = {kind: [] for kind in sessions}
        for _ in range(ROUNDS):
            for kind, session in sessions.items():
                start = time.thread_time()
                session.run(feeds)
                seconds[kind].append(time.thread_time() - start)
    times = ", ".join(f"{kind} {1000 * min(each):.0f} ms" for kind, each in seconds.items())
    print(f"Weights within ±{weight_limit()}: {times}")


if __name__ == "__main__":
    main()
