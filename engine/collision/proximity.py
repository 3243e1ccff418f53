"""Whether solids are within a distance of each other, and how far apart they are."""

from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import Array, spread
from ..geometry.bounds import bounds_gaps, grown, meet, point_bounds, transformed_bounds
from ..geometry.transforms import transformed
from .shapes import Shape, boxes_of

FEW_TRIANGLES = 400  # up to here, the exact gap costs less than looking for a shortcut
SAMPLES = 32
WITNESSES = 3
ROUNDING = 1.001  # a gap of just the limit is within it, even in single precision


def within(ones: Sequence[Shape], others: Sequence[Shape], matrices: Array, limit: float) -> Array:
    """For each matrix that places `ones`: whether any of them is within `limit` of any of `others`."""
    limit *= ROUNDING
    close = np.zeros(len(matrices), bool)
    boxes, other_boxes = grown(boxes_of(ones), limit), boxes_of(others)
    for index, matrix in enumerate(matrices):
        if close[index]:
            continue
        pairs = [
            (ones[a], others[b]) for a, b in np.argwhere(meet(transformed_bounds(boxes, matrix)[:, None], other_boxes))
        ]
        # The exact gap between fine meshes is slow. A point that proves one pose usually proves many more.
        for one, other in sorted(pairs, key=lambda pair: min(shape.manifold.num_tri() for shape in pair)):
            if one.manifold.num_tri() + other.manifold.num_tri() > FEW_TRIANGLES:
                close[index:] |= _witnessed(one, other, matrices[index:], limit)
                if not close[index]:
                    close[index:] |= _witnessed(other, one, np.linalg.inv(matrices[index:]), limit)
            else:
                close[index] = _gap_is_under(one, other, matrix, limit)
            if close[index]:
                break
        else:
            close[index] = any(_gap_is_under(one, other, matrix, limit) for one, other in pairs)
    return close


def _gap_is_under(one: Shape, other: Shape, matrix: Array, limit: float) -> bool:
    return bool(one.at(matrix).min_gap(other.manifold, limit * ROUNDING) <= limit)


def _witnessed(one: Shape, other: Shape, matrices: Array, limit: float) -> Array:
    """The poses at which the points of `one` that are nearest to `other` at the first pose are still close."""
    vertices = one.arrays[0]
    placed = transformed(vertices, matrices[0])
    low, high = grown(other.box, limit)
    inside = np.flatnonzero(((placed >= low) & (placed <= high)).all(axis=1))
    if not len(inside):
        return np.zeros(len(matrices), bool)
    contained = inside[other.contains(placed[inside])] if len(inside) < 20 * SAMPLES else inside[:0]
    samples = np.concatenate([contained[:WITNESSES], inside[spread(len(inside), SAMPLES)]])
    distances = _distances(other, placed[samples], limit)
    if len(matrices) == 1 or distances.min() > limit:
        return np.full(len(matrices), distances.min() <= limit)
    points = transformed(vertices[samples[np.argsort(distances, kind="stable")[:WITNESSES]]], matrices)
    return np.asarray((_distances(other, points.reshape(-1, 3), limit).reshape(len(matrices), -1) <= limit).any(axis=1))


def _distances(shape: Shape, points: Array, limit: float) -> Array:
    distances = np.zeros(len(points))
    outside = ~shape.contains(points)
    if outside.any():
        distances[outside] = shape.tree.nearest(points[outside].T, limit)[0]
    return distances


def nearest_of(ones: Sequence[Shape], others: Sequence[Shape]) -> tuple[float, Shape, Shape]:
    """The gap between two sets of shapes at rest, and the two that it lies between. For fine meshes, an estimate."""
    at_least = bounds_gaps(boxes_of(ones)[:, None], boxes_of(others))
    best = np.inf, ones[0], others[0]
    for a, b in zip(*np.unravel_index(np.argsort(at_least, axis=None, kind="stable"), at_least.shape), strict=True):
        if at_least[a, b] >= best[0]:
            break
        one, other = ones[a], others[b]
        gap = min(_sampled_gap(one, other), _sampled_gap(other, one))
        if one.manifold.num_tri() * other.manifold.num_tri() < 2 * FEW_TRIANGLES**2:
            gap = one.manifold.min_gap(other.manifold, gap)
        if gap < best[0]:
            best = gap, one, other
    return best


def _sampled_gap(one: Shape, other: Shape) -> float:
    vertices = one.arrays[0]
    low, high = point_bounds(other.arrays[0])
    order = np.argsort(np.linalg.norm(np.clip(vertices, low, high) - vertices, axis=1), kind="stable")
    samples = np.concatenate([order[:SAMPLES], order[spread(len(order), 2 * SAMPLES)]])
    return float(other.tree.nearest(vertices[samples].T)[0].min())
