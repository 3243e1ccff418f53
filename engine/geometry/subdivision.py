"""Long triangles cut into short ones, on the same surface."""

import math
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Array, unit
from .graph import groups
from .mesh import Mesh
from .shells import edge_uses, half_edges, without_collapsed


class Subdivision(NamedTuple):
    vertices: Array  # the old ones first
    triangles: Array
    sources: Array  # (T,): the old triangle that each lies in
    weights: Array  # (T, 3, 3): of that triangle's corners, at each new corner


def subdivided(vertices: Array, triangles: Array, length: float) -> Subdivision:
    """Each edge is cut evenly into pieces of at most `length`. A sliver is cut only across, like a ladder."""
    edges, numbers = half_edges(triangles), edge_uses(triangles)[0].reshape(-1, 3)
    lengths = np.linalg.norm(vertices[edges[:, 0]] - vertices[edges[:, 1]], axis=1).reshape(-1, 3)
    counts, added = np.ceil(lengths / length).astype(np.int64).clip(1), np.zeros(numbers.max() + 1, np.int64)
    added[numbers] = counts - 1
    starts, total = len(vertices) + np.cumsum(added) - added, len(vertices) + added.sum()
    # From the corner opposite the shortest edge.
    turned = (lengths.argmin(axis=1)[:, None] + np.array([2, 0, 1])) % 3
    corners, numbers, counts = (np.take_along_axis(array, turned, 1) for array in (triangles, numbers, counts))
    found = []
    for rows in groups(np.ravel_multi_index(tuple(counts.T), (counts.max() + 1,) * 3)):
        shares, faces = _pattern(*counts[rows[0]].tolist())
        indices, inner = np.empty((len(rows), len(shares)), np.int64), shares.all(axis=1)
        indices[:, inner] = total + np.arange(len(rows) * inner.sum()).reshape(len(rows), -1)
        total += len(rows) * inner.sum()
        for side, (start, end) in enumerate(((0, 1), (1, 2), (2, 0))):
            on_side, count = shares[:, 3 - start - end] == 0, counts[rows[0], side]
            steps, first, last = np.rint(shares[on_side, end] * count), corners[rows, start], corners[rows, end]
            along = starts[numbers[rows, side], None] - 1 + np.where((first < last)[:, None], steps, count - steps)
            indices[:, on_side] = np.select([steps == 0, steps == count], [first[:, None], last[:, None]], along)
        weights = (shares @ np.eye(3)[turned[rows]])[:, faces]
        found.append((indices[:, faces].reshape(-1, 3), np.repeat(rows, len(faces)), weights.reshape(-1, 3, 3)))
    faces, sources, weights = map(np.concatenate, zip(*found, strict=True))
    points = np.zeros((total, 3))
    points[faces] = weights @ vertices[triangles[sources]]
    points[: len(vertices)] = vertices
    return Subdivision(points, faces.astype(np.int32), sources, weights)


@cache
def _pattern(left: int, base: int, right: int) -> tuple[Array, Array]:
    """Barycentric points and their faces, in rows from the apex, for a triangle whose edges have so many pieces."""
    points, rows, height = {(1.0, 0.0, 0.0): 0}, [[0]], max(left, right)
    for row in range(1, height + 1):
        first, last, pieces = (math.ceil(count * row / height) for count in (left, right, base))
        ends = np.array([[1 - first / left, first / left, 0], [1 - last / right, 0, last / right]])
        line = np.linspace(ends[0], ends[1], pieces + 1).round(12).tolist()
        rows.append([points.setdefault(tuple(point), len(points)) for point in line])
    faces = []
    for upper, lower in pairwise(rows):
        above = below = 0
        while above < len(upper) - 1 or below < len(lower) - 1:
            if below < len(lower) - 1 and below * (len(upper) - 1) <= above * (len(lower) - 1):
                faces.append((upper[above], lower[below], lower[below + 1]))
                below += 1
            else:
                faces.append((upper[above], lower[below], upper[above + 1]))
                above += 1
    return np.array(list(points)), without_collapsed(np.array(faces))


def subdivided_mesh(mesh: Mesh, length: float) -> Mesh:
    """Of a script's mesh, which has no UV maps or colours."""
    vertices, triangles, sources, weights = subdivided(mesh.vertices, mesh.triangles, length)
    normals = unit(weights @ mesh.normals[sources]).astype(np.float32)
    return replace(mesh, vertices=vertices, triangles=triangles, normals=normals, regions=mesh.regions[sources])
