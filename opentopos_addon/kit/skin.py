"""Closed surfaces stretched over a stack of rings: what boxes, lathes, extrusions, sweeps and lofts all are."""

import manifold3d
import numpy as np

from .arguments import TINY, Array, axes_across, rolled, unit
from .curves import signed_area
from .segments import WIDEST_TURN, chord_error, kept_rings, short_length
from .surfaces import CREASE, untagged

_ROUNDS_INTO_CAP = np.cos(np.radians(22))
_STRAIGHT = np.cos(np.radians(0.01))


def tangents(curves: Array, closed: bool) -> Array:
    """For curves (C, N, D), the direction at the start and at the end of each segment: (2, C, segments, D).

    Runs of slight turns are smooth. A long segment keeps its own direction, so a flat stays flat beside a fillet.
    """
    ahead = rolled(curves, -1, axis=1) - curves
    if not closed:
        ahead[:, -1] = 0
    length = np.linalg.norm(ahead, axis=2, keepdims=True)
    after = np.where(length > TINY, unit(ahead), 0)
    before, previous = rolled(after, 1, axis=1), rolled(length, 1, axis=1)
    cosine = (before * after).sum(axis=2, keepdims=True)
    crease = np.where(np.maximum(length, previous) <= short_length(), WIDEST_TURN, CREASE)
    curved = (cosine > crease) & (cosine < _STRAIGHT)
    size = np.linalg.norm(np.ptp(curves, axis=1), axis=1)[:, None, None]
    blends = curved & (rolled(curved, 1, axis=1) | rolled(curved, -1, axis=1))
    blends &= np.minimum(length, previous) < 0.3 * size
    shared = unit(before * previous * (length < 2.5 * previous) + after * length * (previous < 2.5 * length))
    both = np.array([np.where(blends, shared, after), rolled(np.where(blends, shared, before), -1, axis=1)])
    return both if closed else both[:, :, :-1]


def _welded(rings: Array) -> Array:
    """A vertex index for each point; neighbours in a ring that coincide share one."""
    new = np.linalg.norm(rings - rolled(rings, 1, axis=1), axis=2) > TINY
    count = rings.shape[1]
    latest = np.maximum.accumulate(np.where(new, np.arange(count), -1), axis=1)
    return np.asarray(
        np.where(latest < 0, np.maximum(latest[:, -1:], 0), latest) + count * np.arange(len(rings))[:, None]
    )


def _corner_normals(rings: Array, closed: bool, around: Array | None) -> Array:
    """(2, 2, rings, points, 3): at each point, for the quads before and after its ring, and before and after it."""
    starts, ends = tangents(rings, True) if around is None else around
    sideways = np.array([rolled(ends, 1, axis=1), starts])
    starts, ends = tangents(rings.swapaxes(0, 1), closed).swapaxes(1, 2)
    along = (rolled(ends, 1, axis=0), starts) if closed else (np.r_[starts[:1], ends], np.r_[starts, ends[-1:]])
    # Where a ring has shrunk to a point, the ring across the quad knows the direction.
    known = sideways.any(axis=3, keepdims=True)
    across = [np.where(known, sideways, rolled(sideways, shift, axis=1)) for shift in (1, -1)]
    if not closed:  # an end ring has quads on one side only
        across[0][:, 0], across[1][:, -1] = across[1][:, 0], across[0][:, -1]
    return unit(np.cross(np.array(across), np.array(along)[:, None]))


def _thinned(rings: Array, normals: Array, closed: bool, error: float, regular: bool) -> tuple[Array, Array]:
    """Without the points and rings that it doesn't need. Its normals are those of the finer surface."""
    if not error:
        return rings, normals
    if not regular:
        columns = kept_rings(rings.swapaxes(0, 1), normals[1].swapaxes(1, 2), True, error)
        rings, normals = rings[:, columns], normals[:, :, :, columns]
    rows = kept_rings(rings, normals[:, 1], closed, error)
    return rings[rows], normals[:, :, rows]


def _wall(index: Array, normals: Array, closed: bool) -> tuple[Array, Array]:
    count, points = index.shape
    i, j = np.arange(count - (not closed))[:, None], np.arange(points)
    quads, corners = [], []
    for up, right in ((0, 0), (0, 1), (1, 1), (1, 0)):
        ring, column = (i + up) % count, (j + right) % points
        quads.append(index[ring, column])
        corners.append(normals[1 - up, 1 - right, ring, column])
    halves = [[0, 1, 2], [0, 2, 3]]
    return np.stack(quads, 2)[:, :, halves].reshape(-1, 3), np.stack(corners, 2)[:, :, halves].reshape(-1, 3, 3)


def _facing(ring: Array) -> Array:
    """Twice the ring's area long."""
    return np.asarray(np.cross(ring - ring[0], rolled(ring, -1, axis=0) - ring[0]).sum(axis=0))


def _cap(vertices: Array, loops: list[Array]) -> tuple[Array, Array]:
    """Triangles that fill the loops of vertex indices, wound as they are, and their normal."""
    loops = [kept for loop in loops if len(kept := loop[loop != rolled(loop, 1)]) >= 3]
    if not loops:
        return np.empty((0, 3), np.int64), np.zeros(3)
    normal = unit(np.sum([_facing(vertices[loop]) for loop in loops], axis=0))
    flat = [vertices[loop] @ axes_across(normal)[:2].T for loop in loops]
    if sum(map(signed_area, flat)) < 0:
        flat = [np.ascontiguousarray(ring[:, ::-1]) for ring in flat]
    return np.concatenate(loops)[np.array(manifold3d.triangulate(flat, allow_convex=False))], normal


def skin(
    stacks: list[Array],
    closed: bool = False,
    around: Array | None = None,
    thickness: float = np.inf,
    regular: bool = False,
) -> manifold3d.Manifold:
    """The solid inside stacks of rings (rings, points, 3), holes wound the other way; capped unless `closed`.

    `around` gives a single stack's ring tangents where the caller knows them better than `tangents` can. Whatever is
    within the chord error is left out, but less in a shape of small `thickness`, whose two sides might cross, and no
    point of a `regular` polygon.
    """
    error = min(chord_error(), thickness / 4)
    thinned = [_thinned(stack, _corner_normals(stack, closed, around), closed, error, regular) for stack in stacks]
    stacks = [stack for stack, _ in thinned]
    vertices = np.concatenate([stack.reshape(-1, 3) for stack in stacks])
    starts = np.cumsum([0] + [stack.size // 3 for stack in stacks])
    indices = [_welded(stack) + start for stack, start in zip(stacks, starts, strict=False)]
    walls = [_wall(index, normals, closed) for (_, normals), index in zip(thinned, indices, strict=True)]
    triangles, normals = (np.concatenate(arrays) for arrays in zip(*walls, strict=True))
    for end, inner, winding in () if closed else ((0, 1, -1), (-1, -2, 1)):
        faces, normal = _cap(vertices, [index[end, ::winding] for index in indices])
        if not len(faces):
            normal = unit(_facing(stacks[0][inner, ::winding]))
        on_rim = np.isin(triangles, np.concatenate([index[end] for index in indices]))
        normals[on_rim & (normals @ normal > _ROUNDS_INTO_CAP)] = normal
        triangles = np.r_[triangles, faces]
        normals = np.r_[normals, np.broadcast_to(normal, (len(faces), 3, 3))]
    real = (triangles != rolled(triangles, 1, axis=1)).all(axis=1)
    return untagged(vertices, triangles[real], normals[real])
