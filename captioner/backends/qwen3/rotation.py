"""Hadamard rotations, which spread a few huge channels over the rest and change no product.

The fast int8 product has one scale for each row, so without them those channels would drown the others.
"""

from captioner.backends.graph import Graph, Kernel, Value, hadamard, random_signs
from captioner.backends.sessions import Array

Kernels = tuple[Kernel, Kernel]
"""For the layers whose input is rotated, and for the others."""

_BLOCK = 128  # A larger one costs more to apply than it gains in precision.


def rotate(x: Array) -> Array:
    """Along the last axis: fixed random signs, then a Hadamard transform, done as two small products."""
    width = x.shape[-1]
    size = width & -width
    rows = 1 << (size.bit_length() // 2)
    half = (x * random_signs(width)).reshape(-1, size // rows) @ hadamard(size // rows)
    rotated: Array = (hadamard(rows) @ half.reshape(-1, rows, size // rows)).reshape(x.shape)
    return rotated


def linear_with_rotation(graph: Graph, x: Value, weight: Array, kernel: Kernel) -> Value:
    """x @ weight.T, for an input whose rotation cannot be folded into the layer that makes it."""
    if kernel == "int8-rows":
        x, weight = graph.rotated(x, weight, _BLOCK)
    return graph.linear(x, weight, kernel=kernel)
