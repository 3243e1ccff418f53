"""The nearest triangle of a surface to each of many points."""

import numpy as np

from .arrays import Array
from .triangles import edges_of

BRANCHES = 6
POINTS_AT_ONCE = 256
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def triangle_distances(points: Array, triangles: Array) -> Array:
    """From each of (3, N) points to its own triangle."""
    edges, offsets = edges_of(triangles), points - triangles
    along = np.clip((offsets * edges).sum(axis=1) / np.maximum((edges * edges).sum(axis=1), 1e-30), 0, 1)
    to_edges = ((offsets - along[:, None] * edges) ** 2).sum(axis=1).min(axis=0)
    normals = _cross(edges[:1], edges[1:2])[0]
    squared = (normals * normals).sum(axis=0)
    over_face = (squared > 1e-40) & ((_cross(edges, offsets) * normals).sum(axis=1) > 0).all(axis=0)
    to_plane = (offsets[0] * normals).sum(axis=0) ** 2 / np.maximum(squared, 1e-40)
    return np.asarray(np.sqrt(np.where(over_face, to_plane, to_edges)))


def _cross(a: Array, b: Array) -> Array:
    return np.asarray(a[:, _NEXT] * b[:, _LAST] - a[:, _LAST] * b[:, _NEXT])


class TriangleTree:
    """Nested boxes over triangles in Morton order, searched a level at a time for all points together."""

    def __init__(self, triangles: Array) -> None:
        centres = triangles.mean(axis=0)
        cells = centres - centres.min(axis=1, keepdims=True)
        cells = (cells * (1023 / max(cells.max(), 1e-30))).astype(np.int64)
        for shift, mask in ((16, 0x30000FF), (8, 0x300F00F), (4, 0x30C30C3), (2, 0x9249249)):
            cells = (cells | cells << shift) & mask
        self.order = np.argsort(cells[0] | cells[1] << 1 | cells[2] << 2, kind="stable")
        self.triangles = triangles.take(self.order, 2)
        # Each node has its box and one point of the surface in it, which bounds the distance from above.
        self._levels = [(self.triangles.min(axis=0), self.triangles.max(axis=0), self.triangles.mean(axis=0))]
        while (count := self._levels[0][0].shape[1]) > BRANCHES:
            (low, high, sample), starts = self._levels[0], np.arange(0, count, BRANCHES)
            middles = np.minimum(starts + BRANCHES // 2, count - 1)
            self._levels.insert(
                0, (np.minimum.reduceat(low, starts, 1), np.maximum.reduceat(high, starts, 1), sample[:, middles])
            )

    def nearest(self, points: Array, limit: float = np.inf) -> tuple[Array, Array]:
        """For (3, N) points, distances and indices into `triangles`. Beyond `limit`, a distance may be infinite."""
        distances, nearest = np.full(points.shape[1], np.inf), np.zeros(points.shape[1], np.int64)
        for start in range(0, points.shape[1], POINTS_AT_ONCE):
            batch = points[:, start : start + POINTS_AT_ONCE]
            owners, candidates = self._candidates(batch, limit)
            found = triangle_distances(batch.take(owners, 1), self.triangles.take(candidates, 2))
            np.minimum.at(distances, owners + start, found)
            best = found == distances[owners + start]
            nearest[owners[best] + start] = candidates[best]
        return distances, nearest

    def _candidates(self, points: Array, limit: float) -> tuple[Array, Array]:
        owners, nodes = np.arange(points.shape[1]), np.zeros(points.shape[1], np.int64)
        bounds = np.full(points.shape[1], limit**2)
        for low, high, sample in self._levels:
            nodes = (nodes[:, None] * BRANCHES + np.arange(BRANCHES)).ravel()
            exists = nodes < low.shape[1]
            owners, nodes = np.repeat(owners, BRANCHES)[exists], nodes[exists]
            at = points.take(owners, 1)
            np.minimum.at(bounds, owners, ((sample.take(nodes, 1) - at) ** 2).sum(axis=0))
            outside = np.maximum(np.maximum(low.take(nodes, 1) - at, at - high.take(nodes, 1)), 0)
            close = (outside**2).sum(axis=0) <= bounds[owners] * (1 + 1e-9) + 1e-24
            owners, nodes = owners[close], nodes[close]
        return owners, nodes
