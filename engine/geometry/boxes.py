"""Oriented boxes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from .arrays import Array
from .bounds import bounds_around
from .transforms import transformed

_CORNER_SIGNS = np.array(list(product((-1, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class Box:
    center: Array
    axes: Array  # 3x3, one axis a column
    half: Array

    @classmethod
    def filling(cls, bounds: Array, margin: float = 0.0) -> "Box":
        return cls(bounds.mean(axis=0), np.eye(3), np.ptp(bounds, axis=0) / 2 + margin)

    def transformed(self, matrix: Array) -> "Box":
        return Box(transformed(self.center, matrix), matrix[:3, :3] @ self.axes, self.half)

    def points(self, fractions: Array) -> Array:
        """Points given from -1 to 1 along each axis."""
        return np.asarray(self.center + (fractions * self.half) @ self.axes.T)

    @cached_property
    def corners(self) -> Array:
        return self.points(_CORNER_SIGNS)

    @cached_property
    def bounds(self) -> Array:
        return bounds_around(self.corners)

    @property
    def volume(self) -> float:
        return float(8 * self.half.prod())

    @property
    def is_aligned(self) -> bool:
        return bool(((np.abs(self.axes) < 1e-3).sum(axis=0) == 2).all())

    def distances(self, points: Array) -> Array:
        """From each point to the box; 0 inside it."""
        beyond = np.abs((points - self.center) @ self.axes) - self.half
        return np.asarray(np.linalg.norm(np.maximum(beyond, 0), axis=-1))

    def gap(self, other: "Box") -> float:
        """Never more than the true distance, and exact for aligned boxes. Negative if they overlap."""
        across = np.cross(self.axes.T[:, None], other.axes.T[None]).reshape(9, 3)
        lengths = np.linalg.norm(across, axis=1)
        directions = np.vstack([self.axes.T, other.axes.T, across[lengths > 1e-6] / lengths[lengths > 1e-6, None]])
        reach = np.abs(directions @ self.axes) @ self.half + np.abs(directions @ other.axes) @ other.half
        gaps = np.abs(directions @ (other.center - self.center)) - reach
        return max(float(gaps.max()), float(np.linalg.norm(np.maximum(gaps[:3], 0))) or -np.inf)
