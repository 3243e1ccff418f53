"""Giving a cut solid back the shading and regions of the mesh that it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array
from ...geometry.bounds import bounds_around
from ...geometry.mesh import Mesh
from ...geometry.solids import SHEET_THICKNESS, arrays_of

SMOOTH = np.cos(np.radians(35))  # new faces that meet at less than this angle are shaded as one
SAME_PLANE = 0.99
BATCH = 48


def joined_arrays(solids: Sequence[Manifold]) -> tuple[Array, Array]:
    arrays = [arrays_of(solid) for solid in solids]
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in arrays)])
    triangles = [faces + start for (_, faces), start in zip(arrays, starts, strict=False)]
    return np.concatenate([vertices for vertices, _ in arrays]), np.concatenate(triangles)


def resurfaced(pieces: Sequence[Manifold], original: Mesh) -> Mesh:
    """Faces on the original's surface take its normals and regions; a cut face takes its piece's main region."""
    vertices, triangles = joined_arrays(pieces)
    corners, old = vertices[triangles], _Faces(original)
    areas, normals = _areas_and_normals(corners)
    sources = np.full(len(triangles), -1)
    centers = corners.mean(axis=1)
    for batch, candidates in _batches(centers, np.arange(len(centers)), old.bounds, np.flatnonzero(old.areas > 0)):
        sources[batch] = old.under(centers[batch], normals[batch], candidates)
    kept = sources >= 0
    shading = np.empty((len(triangles), 3, 3))
    shading[kept] = old.normals_at(corners[kept], normals[kept], sources[kept])
    shading[~kept] = _smoothed(triangles[~kept], normals[~kept], areas[~kept])
    lengths = np.linalg.norm(shading, axis=2, keepdims=True)
    shading = np.where(lengths > 1e-20, shading / np.maximum(lengths, 1e-20), normals[:, None])
    regions = original.regions[sources]
    for faces in np.split(np.arange(len(triangles)), np.cumsum([piece.num_tri() for piece in pieces])[:-1]):
        shares = np.bincount(regions[faces], areas[faces] * kept[faces])
        regions[faces[~kept[faces]]] = np.argmax(shares)
    return replace(
        original,
        vertices=vertices,
        triangles=triangles.astype(np.int32),
        normals=shading.astype(np.float32),
        regions=regions,
    )


class _Faces:
    def __init__(self, mesh: Mesh) -> None:
        self._shading, self._corners = mesh.normals, mesh.vertices[mesh.triangles]
        self.areas, self._normals = _areas_and_normals(self._corners)
        self.bounds = np.stack([self._corners.min(axis=1), self._corners.max(axis=1)], axis=1)
        opposite = np.roll(self._corners, -2, axis=1) - np.roll(self._corners, -1, axis=1)
        # (T, 3, 4): each row turns a homogeneous point into one barycentric weight.
        slopes = np.cross(self._normals[:, None], opposite) / np.maximum(2 * self.areas, 1e-30)[:, None, None]
        offsets = -(slopes * np.roll(self._corners, -1, axis=1)).sum(axis=2, keepdims=True)
        self._weights = np.concatenate([slopes, offsets], axis=2)

    def under(self, points: Array, normals: Array, candidates: Array) -> Array:
        """For each point, the candidate face that it lies on, or -1."""
        planes, weights = self._normals[candidates], self._weights[candidates]
        heights = np.abs(points @ planes.T - (planes * self._corners[candidates, 0]).sum(axis=1))
        facing = normals @ planes.T
        outside = -(weights[:, :, :3] @ points.T + weights[:, :, 3:]).min(axis=1).T
        misfit = heights + SHEET_THICKNESS * (np.maximum(outside, 0) + (1 - facing) / 100)
        misfit[(heights > SHEET_THICKNESS) | (np.abs(facing) < SAME_PLANE) | (outside > 0.02)] = np.inf
        return np.where(np.isfinite(misfit.min(axis=1)), candidates[misfit.argmin(axis=1)], -1)

    def normals_at(self, corners: Array, normals: Array, faces: Array) -> Array:
        weights = self._weights[faces]
        mix = np.maximum(corners @ weights[:, :, :3].transpose(0, 2, 1) + weights[:, None, :, 3], 0)
        shading = mix @ self._shading[faces]
        # The original may have been wound inside out.
        return np.asarray(shading * np.where((shading.sum(axis=1) * normals).sum(axis=1) < 0, -1, 1)[:, None, None])


def _batches(points: Array, members: Array, bounds: Array, candidates: Array) -> Iterator[tuple[Array, Array]]:
    """Small groups of nearby points, each with the faces whose bounds come near it."""
    low, high = bounds_around(points[members]) + np.array([[-SHEET_THICKNESS], [SHEET_THICKNESS]])
    candidates = candidates[((bounds[candidates, 0] <= high) & (bounds[candidates, 1] >= low)).all(axis=1)]
    if not len(candidates):
        return
    if len(members) <= BATCH:
        yield members, candidates
        return
    for half in np.array_split(members[np.argsort(points[members, np.argmax(high - low)], kind="stable")], 2):
        yield from _batches(points, half, bounds, candidates)


def _areas_and_normals(corners: Array) -> tuple[Array, Array]:
    crossed = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(crossed, axis=1)
    return lengths / 2, crossed / np.maximum(lengths, 1e-30)[:, None]


def _smoothed(triangles: Array, normals: Array, areas: Array) -> Array:
    """(T, 3, 3): at each corner, the sum of the normals of the faces there that are nearly in line with its own."""
    order = np.argsort(triangles.ravel(), kind="stable")
    vertex, face = triangles.ravel()[order], order // 3
    sums = normals[face] * areas[face, None]
    first = np.arange(len(order))
    for distance in range(1, len(order)):
        first = first[first + distance < len(order)]
        first = first[vertex[first] == vertex[first + distance]]
        if not len(first):
            break
        alike = first[(normals[face[first]] * normals[face[first + distance]]).sum(axis=1) > SMOOTH]
        for to, other in ((alike, alike + distance), (alike + distance, alike)):
            sums[to] += normals[face[other]] * areas[face[other], None]
    return np.asarray(sums[np.argsort(order)].reshape(-1, 3, 3))
