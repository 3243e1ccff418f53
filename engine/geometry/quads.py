"""Pairs of triangles as quads, for people who edit a mesh by its edge loops."""

import numpy as np

from .arrays import Array, cross, unit
from .mesh import Mesh

MIN_FLATNESS = np.cos(np.radians(30))
MAX_SKEW = np.sin(np.radians(70))  # how far a corner may be from square
ROUNDS = 12


def _next(corners: Array, steps: int = 1) -> Array:
    return np.asarray(corners - corners % 3 + (corners + steps) % 3)


def _neighbours(mesh: Mesh) -> tuple[Array, Array]:
    """For each edge between just two triangles: the corner at which it starts in the one, and in the other."""
    starts = mesh.triangles.ravel().astype(np.int64)
    ends = starts[_next(np.arange(len(starts)))]
    edges = np.minimum(starts, ends) * len(mesh.vertices) + np.maximum(starts, ends)
    order = np.argsort(edges, kind="stable")
    same = np.concatenate([[False], np.diff(edges[order]) == 0, [False]])
    first = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    a, b = order[first], order[first + 1]
    return a[starts[a] == ends[b]], b[starts[a] == ends[b]]


def quads_of(mesh: Mesh, layers: list[Array]) -> Array:
    """(Q, 4): corners, numbered 3 * triangle + corner. The first and third are the diagonal that the mesh has.

    A quad never spans two regions, or a break in the normals or in one of `layers`, which are (T, 3, N).
    """
    a, b = _neighbours(mesh)
    usable = mesh.regions[a // 3] == mesh.regions[b // 3]
    for layer in (mesh.normals, *layers):
        values = layer.reshape(-1, layer.shape[-1])
        usable &= (np.abs(values[a] - values[_next(b)]) + np.abs(values[_next(a)] - values[b])).max(axis=1) < 4e-3
    quads = np.column_stack([a, _next(b, 2), _next(a), _next(a, 2)])[usable]
    points = mesh.vertices[mesh.triangles.ravel()[quads]]
    sides = unit(np.roll(points, -1, axis=1) - points)
    before = np.roll(sides, 1, axis=1)
    facing, skews = unit(cross(before, sides)), np.abs((before * sides).sum(axis=2))
    is_flat_and_convex = (facing * facing[:, 1:2]).sum(axis=2).min(axis=1) > MIN_FLATNESS
    usable = is_flat_and_convex & (skews.max(axis=1) < MAX_SKEW)
    # A strip of thin triangles pairs up squarely either way; the true diagonal is the longer edge.
    cost = skews.sum(axis=1).round(3) - 1e-4 * unit(np.linalg.norm(points[:, 2] - points[:, 0], axis=1))
    return _matched(quads[usable][np.argsort(cost[usable], kind="stable")], len(mesh.triangles))


def _matched(quads: Array, triangle_count: int) -> Array:
    """Of candidates in order of merit: in each round, those that are the best of both their triangles."""
    chosen = [quads[:0]]
    for _ in range(ROUNDS):
        pairs, ranks = quads[:, :2] // 3, np.arange(len(quads))
        best = np.full(triangle_count, len(quads))
        np.minimum.at(best, pairs.ravel(), ranks.repeat(2))
        wins = (best[pairs] == ranks[:, None]).all(axis=1)
        taken = np.zeros(triangle_count, bool)
        taken[pairs[wins]] = True
        chosen.append(quads[wins])
        quads = quads[~taken[pairs].any(axis=1)]
    return np.concatenate(chosen)
