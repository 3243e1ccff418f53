"""A convex collider, and the box, cylinder, capsule or sphere that fits a hull most closely."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array, cross, unit
from ...geometry.bounds import point_bounds
from ...geometry.hulls import Hull, directions
from ...geometry.solids import arrays_of
from ...geometry.transforms import IDENTITY, transformed

SIDES = 24  # of a round collider's hull
Kind = Literal["box", "cylinder", "capsule", "sphere", "hull"]


@dataclass(frozen=True, eq=False)
class Collider:
    kind: Kind
    frame: Array  # 4x4 and never mirroring: at its middle, with a round one's axis along Z
    half: Array  # its extents in that frame, halved: a capsule's include the caps
    mesh: Hull | None = None  # only a hull has one, which `frame` does not apply to

    @classmethod
    def of(cls, hull: Hull) -> "Collider":
        return cls("hull", IDENTITY, np.ptp(hull.bounds, axis=0) / 2, hull)

    @property
    def radius(self) -> float:
        return float(self.half[0])

    @property
    def half_length(self) -> float:
        """Of a cylinder, or of a capsule's straight part."""
        return float(self.half[2] - (self.radius if self.kind != "cylinder" else 0))

    @cached_property
    def hull(self) -> Hull:
        """Any kind as a mesh, in the frame of its part."""
        if self.mesh:
            return self.mesh
        if self.kind == "box":
            solid = Manifold.cube(tuple(2 * self.half), True)
        elif self.kind == "cylinder":
            solid = Manifold.cylinder(2 * self.half_length, self.radius, self.radius, SIDES, True)
        else:
            ball = Manifold.sphere(self.radius, SIDES // 3)
            solid = Manifold.batch_hull([ball.translate((0, 0, side * self.half_length)) for side in (-1, 1)])
        return Hull(*arrays_of(solid)).transformed(self.frame)

    def transformed(self, matrix: Array) -> "Collider":
        if self.mesh:
            return Collider.of(self.mesh.transformed(matrix))
        frame = matrix @ self.frame
        frame[:3, 0] *= np.sign(np.linalg.det(frame))  # each primitive is its own mirror image
        return Collider(self.kind, frame, self.half)

    @property
    def volume(self) -> float:
        if self.kind in ("hull", "box"):
            return self.mesh.volume if self.mesh else float(8 * self.half.prod())
        caps = 0 if self.kind == "cylinder" else 4 / 3 * self.radius
        return math.pi * self.radius**2 * (2 * self.half_length + caps)

    def reach(self, ways: Array) -> Array:
        """How far it extends along each of (N, 3) unit vectors."""
        if self.mesh:
            return np.asarray((self.mesh.points @ ways.T).max(axis=0))
        own = np.abs(ways @ self.frame[:3, :3])
        across = np.hypot(own[:, 0], own[:, 1]) if self.kind == "cylinder" else 1
        extent = own @ self.half if self.kind == "box" else own[:, 2] * self.half_length + across * self.radius
        return np.asarray(ways @ self.frame[:3, 3] + extent)


def closest_primitive(hull: Hull) -> tuple[Collider, float]:
    """The smallest found around a hull, and the most by which it stands out from it."""
    # Of equals the first wins, which is a box along the part's own axes.
    best = min(_candidates(hull), key=lambda collider: float(f"{collider.volume:.4g}"))
    return best, float((best.reach(directions()) - Collider.of(hull).reach(directions())).max())


def _candidates(hull: Hull) -> Iterator[Collider]:
    points, centered = hull.points, hull.points - hull.points.mean(axis=0)
    broad, *others = hull.broad_normals
    sides = [unit(side) for side in cross(broad, np.array(others)) if side @ side > 0.1][:2]
    rotations = [IDENTITY[:3, :3], *(np.column_stack([broad, side, cross(broad, side)]) for side in sides)]
    principal = np.linalg.eigh(centered.T @ centered)[1]
    for rotation in (*rotations, principal * np.sign(np.linalg.det(principal))):
        bounds = point_bounds(points @ rotation)
        frame, half = np.eye(4), np.ptp(bounds, axis=0) / 2
        frame[:3, :3], frame[:3, 3] = rotation, rotation @ bounds.mean(axis=0)
        yield Collider("box", frame, half)
        for turn in range(3):
            order = [turn, (turn + 1) % 3, (turn + 2) % 3]
            if abs(half[order[0]] - half[order[1]]) < 0.25 * half[order[0]]:
                yield from _round(points, frame[:, [*order, 3]], float(half[order[2]]))


def _round(points: Array, frame: Array, half_length: float) -> Iterator[Collider]:
    own = transformed(points, np.linalg.inv(frame))
    radii = np.hypot(own[:, 0], own[:, 1])
    radius = float(radii.max())
    yield Collider("cylinder", frame, np.array([radius, radius, half_length]))
    ball = float(np.linalg.norm(own, axis=1).max())
    yield Collider("sphere", frame, np.full(3, ball))
    radius *= 1.01  # or else a point at the widest would count as lying on the straight part
    straight = float((np.abs(own[:, 2]) - np.sqrt(radius**2 - radii**2)).max())
    if straight > 0.1 * radius:
        yield Collider("capsule", frame, np.array([radius, radius, straight + radius]))
