"""Normals and tangents of triangle meshes, and values between a triangle's corners."""

import numpy as np

from .arrays import Array, cross, dots, unit
from .graph import components
from .shells import area_vectors, edge_uses, half_edges

CREASE = np.cos(np.radians(52))
NARROW_CREASE = np.cos(np.radians(135))  # so that a wire of three sides is round


def interpolated(corners: Array, triangles: Array, weights: Array) -> Array:
    """From (T, 3, K) values, in these triangles, with (N, 2) weights of the second and third corner."""
    every = np.column_stack([1 - weights[:, 0] - weights[:, 1], weights])
    return np.asarray((every[:, None] @ corners.take(triangles, 0))[:, 0])


def corner_angles(corners: Array) -> Array:
    out, back = corners[:, [1, 2, 0]] - corners, corners[:, [2, 0, 1]] - corners
    return np.asarray(np.arctan2(np.linalg.norm(cross(out, back), axis=2), dots(out, back)))


def neighbouring_half_edges(triangles: Array) -> tuple[Array, Array]:
    """The two halves of each edge along which two faces meet, wound alike."""
    numbers, uses = edge_uses(triangles)
    shared = np.flatnonzero(uses == 2)
    one, other = shared[np.argsort(numbers[shared], kind="stable")].reshape(-1, 2).T
    alike = triangles.reshape(-1)[one] != triangles.reshape(-1)[other]
    return one[alike], other[alike]


def smooth_shaded(vertices: Array, triangles: Array, narrow: float) -> tuple[Array, Array, Array]:
    """Vertices, normals and triangles, split at creases. Faces weigh by their area, so large ones stay flat."""
    areas, (one, other) = area_vectors(vertices, triangles), neighbouring_half_edges(triangles)
    start, end = vertices[half_edges(triangles)[one].T]
    largest = np.linalg.norm(areas, axis=1)[[one // 3, other // 3]].max(axis=0)
    limits = np.where(2 * largest < narrow * np.linalg.norm(end - start, axis=1), NARROW_CREASE, CREASE)
    smooth = dots(unit(areas[one // 3]), unit(areas[other // 3])) > limits
    one, other = one[smooth], other[smooth]
    links = np.c_[np.r_[one, other], np.r_[other // 3 * 3 + (other + 1) % 3, one // 3 * 3 + (one + 1) % 3]]
    first, split = np.unique(components(triangles.size, links), return_inverse=True)
    weighted = areas[:, None] * (corner_angles(vertices[triangles])[..., None] + 1e-3)
    normals = unit(_sums(split, weighted.reshape(-1, 3)))
    normals[dots(normals, normals) < 0.5] = (0, 0, 1)
    return vertices[triangles.reshape(-1)[first]], normals, split.reshape(-1, 3)


def tangents_of(vertices: Array, normals: Array, uvs: Array, triangles: Array) -> Array:
    """(V, 4): the direction of U across each normal, and on which side of it V lies. Weighted as by MikkTSpace."""
    corners, places, normals = vertices[triangles].astype(float), uvs[triangles].astype(float), normals.astype(float)
    edges, steps = corners[:, 1:] - corners[:, :1], places[:, 1:] - places[:, :1]
    sign = np.sign(steps[:, 0, :1] * steps[:, 1, 1:] - steps[:, 1, :1] * steps[:, 0, 1:])
    along_u = sign * (edges[:, 0] * steps[:, 1, 1:] - edges[:, 1] * steps[:, 0, 1:])
    across = unit(cross(normals[triangles], along_u[:, None]))
    weighted = np.dstack([across, np.repeat(sign, 3, axis=1)]) * corner_angles(corners)[..., None]
    sums = _sums(triangles.ravel(), weighted.reshape(-1, 4), len(vertices))
    across = sums[:, :3]
    undefined = np.linalg.norm(across, axis=1) < 1e-9
    across[undefined] = cross(normals[undefined], np.eye(3)[np.abs(normals[undefined]).argmin(axis=1)])
    return np.column_stack([unit(cross(unit(across), normals)), np.where(sums[:, 3] < 0, -1, 1)])


def _sums(owners: Array, rows: Array, count: int = 0) -> Array:
    return np.column_stack([np.bincount(owners, column, count) for column in rows.T])
