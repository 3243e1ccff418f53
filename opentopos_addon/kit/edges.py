"""Rounding the edges of any solid: a cutter that runs along each sharp convex edge."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from manifold3d import Manifold

from .arguments import Array, unit
from .segments import arc_steps
from .skin import skin
from .surfaces import Surface, fuse

_SHARP = np.cos(np.radians(25))
_KNIFE = np.cos(np.radians(150))
_SAME = 0.999


def _sharp_edges(surface: Surface) -> tuple[Array, Array]:
    """Each edge both ways round: its vertices (E, 2), and the normals (E, end, left or right, 3)."""
    starts, ends = surface.triangles.ravel(), np.roll(surface.triangles, -1, axis=1).ravel()
    keys = starts * len(surface.vertices) + ends
    order = np.argsort(keys)
    twin = order[np.searchsorted(keys[order], ends * len(surface.vertices) + starts)]
    first, second = surface.normals.reshape(-1, 3), np.roll(surface.normals, -1, axis=1).reshape(-1, 3)
    normals = np.array([[first, second[twin]], [second, first[twin]]]).transpose(2, 0, 1, 3)
    cosines = (normals[:, :, 0] * normals[:, :, 1]).sum(axis=2)
    along = surface.vertices[ends] - surface.vertices[starts]
    convex = (np.cross(normals[:, :, 0], normals[:, :, 1]) * along[:, None]).sum(axis=2).min(axis=1) > 1e-8
    keep = convex & (cosines.max(axis=1) < _SHARP) & (cosines.min(axis=1) > _KNIFE)
    return np.c_[starts, ends][keep], normals[keep]


def _chains(edges: Array, normals: Array) -> Iterator[list[int]]:
    """Runs of edges between the same two smooth faces, each run once."""
    leaving = defaultdict(list)
    for index, start in enumerate(edges[:, 0].tolist()):
        leaving[start].append(index)
    following = {
        index: other
        for index, end in enumerate(edges[:, 1].tolist())
        for other in leaving[end]
        if (normals[index, 1] * normals[other, 0]).sum(axis=1).min() > _SAME
    }
    done: set[frozenset[int]] = set()
    for head in [*sorted(set(range(len(edges))) - set(following.values())), *range(len(edges))]:
        chain: list[int] = []
        current: int | None = head
        while current is not None and (key := frozenset(edges[current].tolist())) not in done:
            done.add(key)
            chain.append(current)
            current = following.get(current)
        if chain:
            yield chain


def edge_cutter(manifold: Manifold, radius: float, chamfer: bool) -> Manifold:
    if manifold.is_empty():
        return manifold
    surface = Surface.of(manifold.remove_degenerates())
    radius = min(radius, 0.499 * float(np.ptp(surface.vertices, axis=0).min()))
    edges, normals = _sharp_edges(surface)
    shares = np.linspace(0, 1, 2 if chamfer else arc_steps(radius, np.pi / 2, 45) + 1)[None, :, None]
    cutters = []
    for chain in _chains(edges, normals):
        points, sides = surface.vertices[edges[chain, 0]], normals[chain, 0]
        last = chain[-1]
        closed = edges[last, 1] == edges[chain[0], 0] and (normals[last, 1] * sides[0]).sum(axis=1).min() > _SAME
        if not closed:
            points, sides = np.r_[points, surface.vertices[edges[last, 1:]]], np.r_[sides, normals[last, 1:]]
            # A little too long, so that no film is left on the face where the edge ends.
            points[[0, -1]] += 1e-6 * unit(points[[0, -1]] - points[[1, -2]])
        left, right, at = sides[:, :1], sides[:, 1:], points[:, None]
        cosine = (left * right).sum(axis=2, keepdims=True)
        angle, mitre = np.arccos(cosine), (left + right) / (1 + cosine)
        # An acute edge gets a smaller radius, so the cut reaches no further into its faces than a square one.
        size = radius * np.minimum(1, 1 / np.tan(angle / 2))
        spokes = unit(left * np.sin(angle * (1 - shares)) + right * np.sin(angle * shares))
        curve = at - size * mitre + size * 1.002 * spokes
        lift = 0.15 * size
        rings = np.concatenate([curve, curve[:, -1:] + lift * right, at + lift * mitre, curve[:, :1] + lift * left], 1)
        ahead = unit(np.roll(rings, -1, axis=1) - rings)
        around = np.array([ahead, ahead])
        if not chamfer:
            exact = unit(np.cross(np.cross(left, right), spokes))
            around[0, :, : shares.size - 1], around[1, :, : shares.size - 1] = exact[:, :-1], exact[:, 1:]
        cutters.append(skin([rings], bool(closed), around, thickness=0))
    return fuse(cutters)
