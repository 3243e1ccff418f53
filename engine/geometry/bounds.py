"""Axis-aligned bounds: (..., 2, 3), the lowest and the highest corner."""

from itertools import product

import numpy as np

from .arrays import Array
from .transforms import transformed

_CORNER_SIDES = np.array(list(product((0, 1), repeat=3)))


def point_bounds(points: Array, axis: int | tuple[int, ...] = -2) -> Array:
    """Around the points that lie along an axis of the array."""
    return np.stack([points.min(axis=axis), points.max(axis=axis)], axis=-2)


def bounds_around(points: Array) -> Array:
    """(2, 3): around points, or bounds, in an array of any shape."""
    return point_bounds(np.reshape(points, (-1, 3)))


def corners_of(bounds: Array) -> Array:
    return np.asarray(bounds[..., _CORNER_SIDES, np.arange(3)])


def grown(bounds: Array, margin: float | Array) -> Array:
    return np.asarray(bounds + np.array([[-1.0], [1.0]]) * margin)


def meet(one: Array, other: Array, margin: float | Array = 0.0) -> Array:
    apart = np.maximum(one[..., 0, :] - other[..., 1, :], other[..., 0, :] - one[..., 1, :])
    return np.asarray((apart <= margin).all(axis=-1))


def meeting_pairs(bounds: Array, margin: float = 0.0) -> Array:
    """(N, 2): the indices of all that meet, sorted. Sweep and prune, along the axis on which they are most spread."""
    lows, highs = bounds[:, :, np.ptp(bounds[:, 0], axis=0).argmax()].T
    order = np.argsort(lows, kind="stable")
    counts = np.searchsorted(lows[order], highs[order] + margin, "right") - np.arange(1, len(order) + 1)
    counts = counts.clip(0)  # a negative margin can turn a thin box inside out
    first = np.repeat(np.arange(len(order)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    pairs = np.sort(order[np.stack([first, second], axis=1)], axis=1)
    return np.unique(pairs[meet(bounds[pairs[:, 0]], bounds[pairs[:, 1]], margin)], axis=0)


def bounds_gaps(one: Array, other: Array) -> Array:
    """The distances between bounds; 0 where they meet."""
    apart = np.maximum(one[..., 0, :] - other[..., 1, :], other[..., 0, :] - one[..., 1, :])
    return np.asarray(np.linalg.norm(np.maximum(apart, 0), axis=-1))


def transformed_bounds(bounds: Array, matrix: Array) -> Array:
    return point_bounds(transformed(corners_of(bounds), matrix))


def swept_bounds(bounds: Array, matrices: Array) -> Array:
    """Around each of (N, 2, 3) bounds along a smooth motion, bulges between the sampled matrices included."""
    corners = transformed(corners_of(bounds).reshape(-1, 3), matrices).reshape(len(matrices), -1, 8, 3)
    bulge = np.abs(np.diff(corners, 2, axis=0)).max(axis=(0, 2), initial=0) / 4
    return grown(point_bounds(corners, (0, 2)), bulge[:, None])
