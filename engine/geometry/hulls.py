"""Convex hulls with few vertices."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from manifold3d import Manifold

from .arrays import Array, cross, unit
from .bounds import point_bounds
from .solids import arrays_of

MAX_VERTICES = 64  # the most that PhysX takes on a GPU
DETAIL = 0.002  # a vertex is kept if it adds this share of the hull's width
THINNEST = 4e-6  # as a share of the hull's size: flatter hulls have no volume in single precision


@dataclass(frozen=True, eq=False)
class Hull:
    points: Array  # (V, 3)
    triangles: Array  # (T, 3)

    @cached_property
    def bounds(self) -> Array:
        return point_bounds(self.points)

    @cached_property
    def area_vectors(self) -> Array:
        return area_vectors(self.points[self.triangles])

    @cached_property
    def area(self) -> float:
        return float(np.linalg.norm(self.area_vectors, axis=1).sum())

    @cached_property
    def volume(self) -> float:
        return float(((self.points[self.triangles[:, 0]] - self.points[0]) * self.area_vectors).sum() / 3)

    @cached_property
    def normals(self) -> Array:
        return unit(self.area_vectors)

    @cached_property
    def broad_normals(self) -> Array:
        """(6, 3): of its largest faces, each facing another way."""
        areas, chosen = np.linalg.norm(self.area_vectors, axis=1), []
        for _ in range(6):
            chosen.append(self.normals[areas.argmax()])
            areas = areas * np.minimum(1 - self.normals @ chosen[-1], 1)
        return np.array(chosen)

    def transformed(self, matrix: Array) -> "Hull":
        triangles = self.triangles[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else self.triangles
        return Hull(self.points @ matrix[:3, :3].T + matrix[:3, 3], triangles)

    def contains(self, points: Array) -> Array:
        offsets = (self.normals * self.points[self.triangles[:, 0]]).sum(axis=1)
        return np.asarray((points @ self.normals.T <= offsets + 1e-9).all(axis=1))


def area_vectors(corners: Array) -> Array:
    return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def hull_of(points: Array) -> Hull | None:
    solid = Manifold.hull_points(np.ascontiguousarray(points, np.float64))
    if solid.is_empty():
        return None
    area = solid.surface_area()
    if 2 * solid.volume() <= area * THINNEST * (np.sqrt(area) + 0.5):
        return None
    return Hull(*arrays_of(solid))


@cache
def directions(count: int = 400) -> Array:
    """Spread evenly over the sphere."""
    index = np.arange(count)
    z, turn = 1 - (2 * index + 1) / count, index * np.pi * (3 - np.sqrt(5))
    spiral = np.stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z], axis=1)
    return np.concatenate([np.eye(3), -np.eye(3), spiral])


def reduced(hull: Hull) -> Hull | None:
    """A hull inside the given one, on at most MAX_VERTICES of its vertices: those that add most."""
    if len(hull.points) <= 16:
        return hull
    centered = hull.points - hull.points.mean(axis=0)
    axes = np.linalg.eigh(centered.T @ centered)[1]
    # Stretched to a cube, so that the faces of a thin plate count as much as its rim.
    stretched = centered @ axes / np.ptp(centered @ axes, axis=0)
    reach = (stretched @ directions().T).astype(np.float32)
    furthest, full = reach.argmax(axis=0), reach.max(axis=0)
    chosen = [int(furthest[0])]
    missing = full - reach[chosen[0]]
    while len(chosen) < MAX_VERTICES and missing[worst := missing.argmax()] > DETAIL:
        chosen.append(int(furthest[worst]))
        np.minimum(missing, full - reach[chosen[-1]], out=missing)
    return hull if len(chosen) == len(hull.points) else hull_of(hull.points[sorted(chosen)])
