"""Oriented boxes, alone or in stacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from .arrays import Array, cross, unit
from .bounds import point_bounds
from .transforms import frame_along, transformed

_CORNER_SIGNS = np.array(list(product((-1, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class Box:
    center: Array
    axes: Array  # 3x3, one axis a column
    half: Array

    @classmethod
    def along_line(cls, origin: Array, axis: Array) -> "Box":
        return cls(origin, frame_along(axis)[:3, :3], np.array([0, 0, 1e4]))

    @classmethod
    def filling(cls, bounds: Array, margin: float = 0.0) -> "Box":
        return cls(bounds.mean(axis=0), np.eye(3), np.ptp(bounds, axis=0) / 2 + margin)

    @classmethod
    def stack(cls, boxes: Sequence["Box"]) -> "Box":
        return cls(*map(np.array, zip(*((box.center, box.axes, box.half) for box in boxes), strict=True)))

    def __getitem__(self, rows: Array) -> "Box":
        return Box(self.center[rows], self.axes[rows], self.half[rows] if self.half.ndim > 1 else self.half)

    def transformed(self, matrices: Array) -> "Box":
        return Box(transformed(self.center, matrices), matrices[..., :3, :3] @ self.axes, self.half)

    def points(self, fractions: Array) -> Array:
        """Points given from -1 to 1 along each axis."""
        offsets = (fractions * self.half[..., None, :]) @ np.swapaxes(self.axes, -1, -2)
        return np.asarray(self.center[..., None, :] + offsets)

    @cached_property
    def corners(self) -> Array:
        return self.points(_CORNER_SIGNS)

    @cached_property
    def bounds(self) -> Array:
        return point_bounds(self.corners)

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
        return float(self.gaps(other))

    def gaps(self, other: "Box") -> Array:
        """Never more than the true distance, and exact for aligned boxes. Negative if they overlap."""
        mine, theirs = np.broadcast_arrays(np.swapaxes(self.axes, -1, -2), np.swapaxes(other.axes, -1, -2))
        across = cross(mine[..., None, :], theirs[..., None, :, :]).reshape(*mine.shape[:-2], 9, 3)
        is_parallel = np.abs(across).max(axis=-1, keepdims=True) < 1e-6
        directions = np.concatenate([mine, theirs, np.where(is_parallel, mine[..., :1, :], unit(across))], axis=-2)
        reach = sum(np.abs(directions @ box.axes) @ box.half[..., None] for box in (self, other))
        gaps = (np.abs(directions @ (other.center - self.center)[..., None]) - reach)[..., 0]
        diagonal = np.linalg.norm(np.maximum(gaps[..., :3], 0), axis=-1)
        return np.asarray(np.maximum(gaps.max(axis=-1), np.where(diagonal > 0, diagonal, -np.inf)))
