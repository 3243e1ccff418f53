"""Arrays, points and vectors. Needs numpy alone, so Blender may import it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Point = tuple[float, float, float]


def point_of(vector: Iterable[float], digits: int = 6) -> Point:
    x, y, z = (round(float(value), digits) + 0.0 for value in vector)
    return x, y, z


def spread(count: int, wanted: int) -> Array:
    """Up to `wanted` indices, evenly over `count`."""
    return np.linspace(0, count - 1, min(count, wanted)).astype(np.int64)


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), 1e-30))


def cross(a: Array, b: Array) -> Array:
    """np.cross, without the overhead that dominates on small arrays."""
    return np.asarray(a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]])


def dots(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...i,...i", a, b))
