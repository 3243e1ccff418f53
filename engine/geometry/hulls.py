"""Convex hulls with few vertices: making, cutting and comparing them."""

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

    @cached_property
    def thickness(self) -> float:
        return float(np.ptp(self.points @ self.broad_normals.T, axis=0).min())

    @cached_property
    def long_edges(self) -> Array:
        """Up to three directions, as different as its long edges get."""
        edges = (self.points[self.triangles] - self.points[self.triangles[:, [1, 2, 0]]]).reshape(-1, 3)
        lengths, directions, chosen = np.linalg.norm(edges, axis=1), unit(edges), []
        for _ in range(3):
            chosen.append(directions[lengths.argmax()])
            lengths = lengths * (1 - (directions @ chosen[-1]) ** 2)
        return np.array(chosen)

    def transformed(self, matrix: Array) -> "Hull":
        triangles = self.triangles[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else self.triangles
        return Hull(self.points @ matrix[:3, :3].T + matrix[:3, 3], triangles)

    def below(self, plane: Array) -> "Hull | None":
        """What lies where plane[:3] · p <= plane[3]; None if that has no volume."""
        heights = self.points @ plane[:3] - plane[3]
        kept = heights <= 1e-12
        if kept.all():
            return self
        starts, ends = self.triangles.ravel(), self.triangles[:, [1, 2, 0]].ravel()
        crossing = kept[starts] & ~kept[ends]
        starts, ends = starts[crossing], ends[crossing]
        # An edge that lies in the plane, but for rounding, would be cut far beyond its ends.
        shares = (heights[starts] / (heights[starts] - heights[ends])).clip(0, 1)[:, None]
        cut = self.points[starts] + shares * (self.points[ends] - self.points[starts])
        return hull_of(np.concatenate([self.points[kept], cut]))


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
def _directions(count: int = 400) -> Array:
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
    reach = (stretched @ _directions().T).astype(np.float32)
    furthest, full = reach.argmax(axis=0), reach.max(axis=0)
    chosen = [int(furthest[0])]
    missing = full - reach[chosen[0]]
    while len(chosen) < MAX_VERTICES and missing[worst := missing.argmax()] > DETAIL:
        chosen.append(int(furthest[worst]))
        np.minimum(missing, full - reach[chosen[-1]], out=missing)
    return hull if len(chosen) == len(hull.points) else hull_of(hull.points[sorted(chosen)])


def shallowest_overlap(still: Hull, moving: Hull, poses: Array, hint: Array | None = None) -> tuple[Array, float]:
    """The direction, out of `still`, in which it overlaps least with `moving` at all of the poses, and by how much.

    Only likely directions are tried, so the depth may be a little too great, but is never too small.
    """
    rotation = poses[0, :3, :3]
    points = (moving.points @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]).reshape(-1, 3)
    travel = points[-len(moving.points) :].mean(axis=0) - points[: len(moving.points)].mean(axis=0)
    edges = np.concatenate([moving.long_edges @ rotation.T, unit(travel)[None]])
    across = cross(still.long_edges[:, None], edges[None]).reshape(-1, 3)
    others = np.concatenate([across, -across, *([] if hint is None else [hint[None]])])
    directions = np.concatenate([still.normals, -moving.normals @ rotation.T, unit(others)])
    directions = directions[(directions * directions).sum(axis=1) > 0.5]
    depths = (still.points @ directions.T).max(axis=0) - (points @ directions.T).min(axis=0)
    best = int(depths.argmin())
    return directions[best], float(depths[best])
