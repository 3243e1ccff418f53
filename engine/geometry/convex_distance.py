"""Distances between many pairs of convex sets at once: the Gilbert-Johnson-Keerthi algorithm over arrays."""

import numpy as np

from .arrays import Array, cross

MAX_STEPS = 32
PRECISION = 1e-5
_NEXT = [1, 2, 0]


def separations(a: Array, b: Array, enough: Array) -> tuple[Array, Array]:
    """For point sets a (N, 3, V) and b (N, 3, W): a gap between their hulls, and its direction from a to b.

    The gap is proven: never more than the true distance. It is within PRECISION of that unless it is over `enough`,
    where the search stops early. Hulls that meet get 0.
    """
    gaps, directions = np.zeros(len(a)), np.zeros((len(a), 3))
    active = np.arange(len(a))
    nearest = (b.mean(axis=2) - a.mean(axis=2)).astype(float)
    simplex = np.repeat(nearest[:, None], 3, axis=1)
    for _ in range(MAX_STEPS):
        length = np.sqrt(_dot(nearest, nearest))
        toward = nearest / np.maximum(length, 1e-30)[:, None]
        rows = np.arange(len(active))
        probe = toward[:, None].astype(a.dtype)
        support = (
            b[rows, :, (probe @ b)[:, 0].argmin(axis=1)].astype(float) - a[rows, :, (probe @ a)[:, 0].argmax(axis=1)]
        )
        proven = _dot(support, toward)
        better = proven > gaps[active]
        gaps[active[better]], directions[active[better]] = proven[better], toward[better]
        going = (gaps[active] <= enough[active]) & (length - gaps[active] > PRECISION)
        if not going.any():
            break
        if not going.all():
            active, a, b, simplex, support = active[going], a[going], b[going], simplex[going], support[going]
        nearest, simplex = _nearest_to_origin(simplex, support)
    return gaps, directions


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", a, b))


def _nearest_to_origin(simplex: Array, new: Array) -> tuple[Array, Array]:
    """The point nearest the origin on the edges and faces from `new` to three old points, and their corners."""
    tip = new[:, None]
    edges = simplex - tip
    squares, toward_origin = _dot(edges, edges), -_dot(edges, tip)
    on_edges = tip + np.clip(toward_origin / np.maximum(squares, 1e-30), 0, 1)[:, :, None] * edges
    normals = cross(edges, edges[:, _NEXT])
    mixed, determinants = _dot(edges, edges[:, _NEXT]), _dot(normals, normals)
    proper = determinants > 1e-16 * squares * squares[:, _NEXT]
    determinants = np.where(proper, determinants, 1)
    u = (toward_origin * squares[:, _NEXT] - toward_origin[:, _NEXT] * mixed) / determinants
    v = (toward_origin[:, _NEXT] * squares - toward_origin * mixed) / determinants
    heights = _dot(normals, tip)
    candidates = np.concatenate([on_edges, normals * (heights / determinants)[:, :, None]], axis=1)
    distances = _dot(candidates, candidates)
    distances[:, 3:][~(proper & (u >= 0) & (v >= 0) & (u + v <= 1))] = np.inf
    best, rows = distances.argmin(axis=1), np.arange(len(new))
    first, second = np.array([0, 1, 2, 0, 1, 2])[best], np.array([0, 1, 2, 1, 2, 0])[best]
    volume = _dot(normals[:, 0], edges[:, 2])
    shares = -heights / np.where(volume == 0, 1, volume)[:, None]
    inside = proper.all(axis=1) & (np.abs(volume) > 1e-18) & (shares >= 0).all(axis=1) & (shares.sum(axis=1) <= 1)
    nearest = np.where(inside[:, None], 0.0, candidates[rows, best])
    return nearest, np.stack([new, simplex[rows, first], simplex[rows, second]], axis=1)
