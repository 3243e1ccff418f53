"""Rigid 4x4 matrices, alone or in stacks. A frame is the matrix from its own coordinates to the world's."""

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Array, cross, unit

IDENTITY = np.eye(4)
IDENTITY.setflags(write=False)
STILL = 1e-6


def transformed(points: Array, matrices: Array) -> Array:
    """A point or (N, D) points, of 2 or 3 dimensions, under one matrix or under each of a stack."""
    size = points.shape[-1]
    offsets = matrices[..., :size, 3] if points.ndim == 1 else matrices[..., None, :size, 3]
    return np.asarray(points @ np.swapaxes(matrices[..., :size, :size], -1, -2) + offsets)


def frame_along(axis: Array, origin: Array | None = None) -> Array:
    """The frame whose Z is `axis`, through `origin`."""
    across = unit(cross(IDENTITY[np.argmin(np.abs(axis).round(6)), :3], axis))
    frame = np.eye(4)
    frame[:3, :3] = np.column_stack([across, cross(axis, across), axis])
    frame[:3, 3] = 0 if origin is None else origin
    return frame


def into_frame(axis: Array, origin: Array | None = None) -> Array:
    """The inverse of `frame_along`."""
    return np.asarray(np.linalg.inv(frame_along(axis, origin)))


def slide_direction(matrices: Array, precision: float = STILL) -> Array | None:
    """If the matrices only shift along one line through the origin: its direction, or Z if they stand still."""
    shifts = matrices[:, :3, 3]
    longest = shifts[np.linalg.norm(shifts, axis=1).argmax()]
    direction = unit(longest) if longest.any() else IDENTITY[2, :3]
    turns = np.abs(matrices[:, :3, :3] - IDENTITY[:3, :3]).max() >= STILL
    return None if turns or np.abs(cross(shifts, direction)).max() >= precision else direction


def motion_plane(matrices: Array, precision: float = 10 * STILL) -> Array | None:
    """If the matrices move everything in parallel planes: a frame along their normal, at the pivot if there is one."""
    changes = (matrices[:, :3, :3] - IDENTITY[:3, :3]).reshape(-1, 3)
    _, strengths, directions = np.linalg.svd(np.vstack([changes, matrices[:, :3, 3]]), full_matrices=False)
    if strengths[2] > precision:
        return None
    return frame_along(directions[2], np.linalg.lstsq(changes, -matrices[:, :3, 3].ravel(), rcond=1e-6)[0])


def turning_axis(matrices: Array) -> tuple[Array, Array] | None:
    """The axis and a point on it, for the clearest rotation between the first matrix and another."""
    steps = matrices @ np.linalg.inv(matrices[0])
    spins = steps[:, [2, 0, 1], [1, 2, 0]] - steps[:, [1, 2, 0], [2, 0, 1]]
    best = np.linalg.norm(spins, axis=1).argmax()
    if np.linalg.norm(spins[best]) < 1e-5:
        return None
    origin = np.linalg.lstsq(np.eye(3) - steps[best, :3, :3], steps[best, :3, 3], rcond=1e-7)[0]
    return spins[best] / np.linalg.norm(spins[best]), origin


def quaternion(rotation: Array) -> Array:
    """(w, x, y, z), with w >= 0."""
    trace, skew = np.trace(rotation), (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    products = np.empty((4, 4))
    products[0, 0], products[0, 1:], products[1:, 0] = 1 + trace, skew, skew
    products[1:, 1:] = rotation + rotation.T + (1 - trace) * np.eye(3)
    row = products[np.diag(products).argmax()]
    return np.asarray(row / np.linalg.norm(row) * (-1 if row[0] < 0 else 1))


def euler_rotation(angles: Sequence[float]) -> Array:
    """3x3: about the fixed X, then Y, then Z. The inverse of `roll_pitch_yaw`."""
    (cx, cy, cz), (sx, sy, sz) = np.cos(angles), np.sin(angles)
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    about_z = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
    return np.asarray(about_z @ about_y @ about_x)


def roll_pitch_yaw(rotation: Array) -> tuple[float, float, float]:
    level = math.hypot(rotation[0, 0], rotation[1, 0])
    pitch = math.atan2(-rotation[2, 0], level)
    if level < 1e-9:
        return math.atan2(-rotation[1, 2], rotation[1, 1]), pitch, 0.0
    return math.atan2(rotation[2, 1], rotation[2, 2]), pitch, math.atan2(rotation[1, 0], rotation[0, 0])
