"""What this processor's int8 kernels can be trusted with."""

import os
from functools import cache

import numpy as np
import onnxruntime

# A serialised graph, y = MatMulInteger(a: uint8, b: int8). Importing onnx to build it would slow each start.
PROBE = (
    b'\x08\t:>\n\x18\n\x01a\n\x01b\x12\x01y"\rMatMulInteger\x12\x01pZ\t\n\x01a\x12\x04\n\x02\x08\x02'
    b"Z\t\n\x01b\x12\x04\n\x02\x08\x03b\t\n\x01y\x12\x04\n\x02\x08\x06B\x04\n\x00\x10\x14"
)
FULL_RANGE = 127
SAFE_RANGE = 64  # 2 x 255 x 64 still fits in 16 bits.


def weight_limit() -> int:
    """The largest int8 weight to use. CAPTIONER_INT8_RANGE=64 asks for the range that is right everywhere."""
    is_narrow = os.environ.get("CAPTIONER_INT8_RANGE") == str(SAFE_RANGE) or _saturates()
    return SAFE_RANGE if is_narrow else FULL_RANGE


@cache
def _saturates() -> bool:
    """x86 without VNNI adds pairs of products in 16 bits, which full-range weights overflow.

    Running the worst case finds that on any processor, without a list of models and features.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(PROBE, options, ["CPUExecutionProvider"])
    a, b = np.full((4, 64), 255, np.uint8), np.full((64, 16), FULL_RANGE, np.int8)
    (product,) = session.run(None, {"a": a, "b": b})
    return bool((product != 64 * 255 * FULL_RANGE).any())
