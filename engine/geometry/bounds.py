"""Boxes and triangle soups.

A box is (..., 2, 3): its lowest and highest corner. A soup is (3 corners, 3 coordinates, triangles), so that numpy
works along the long axis.
"""

from itertools import product

import numpy as np

from .arrays import Array

Point = tuple[float, float, float]
_CORNER_SIDES = np.array(list(product((0, 1), repeat=3)))


def point_of(vector: Array) -> Point:
    x, y, z = (round(float(value), 6) + 0.0 for value in vector)
    return x, y, z


def box_of(points: Array) -> Array:
    return np.stack([points.min(axis=-2), points.max(axis=-2)], axis=-2)


def box_around(boxes: Array) -> Array:
    return box_of(boxes.reshape(-1, 3))


def corners_of(boxes: Array) -> Array:
    return np.asarray(boxes[..., _CORNER_SIDES, np.arange(3)])


def grown(boxes: Array, margin: float | Array) -> Array:
    return np.asarray(boxes + np.array([[-1.0], [1.0]]) * margin)


def meet(one: Array, other: Array) -> Array:
    return np.asarray(((one[..., 0, :] <= other[..., 1, :]) & (other[..., 0, :] <= one[..., 1, :])).all(axis=-1))


def carried(points: Array, matrices: Array) -> Array:
    """(N, 3) points under one 4x4 matrix, or under each of a stack."""
    return np.asarray(points @ np.swapaxes(matrices[..., :3, :3], -1, -2) + matrices[..., None, :3, 3])


def carried_boxes(boxes: Array, matrix: Array) -> Array:
    return box_of(carried(corners_of(boxes), matrix))


def swept_boxes(boxes: Array, matrices: Array) -> Array:
    """Around each of (N, 2, 3) boxes along a smooth path, bulges between the sampled matrices included."""
    corners = carried(corners_of(boxes).reshape(-1, 3), matrices).reshape(len(matrices), -1, 8, 3)
    bulge = np.abs(np.diff(corners, 2, axis=0)).max(axis=(0, 2), initial=0) / 4
    return np.stack([corners.min(axis=(0, 2)) - bulge, corners.max(axis=(0, 2)) + bulge], axis=1)


def frame_along(axis: Array, origin: Array | None = None) -> Array:
    """The rigid 4x4 matrix that takes `origin` to zero and `axis` to +Z."""
    across = np.cross(np.eye(3)[np.argmin(np.abs(axis).round(6))], axis)
    across /= np.linalg.norm(across)
    frame = np.eye(4)
    frame[:3, :3] = across, np.cross(axis, across), axis
    if origin is not None:
        frame[:3, 3] = -frame[:3, :3] @ origin
    return frame


def squared_up(frame: Array, one: Array, other: Array) -> Array:
    """The frame, turned about its Z until the side faces that two soups may slide on lie square to it."""
    soup = np.concatenate([one, other], axis=2)
    x, y, _ = frame[:3, :3] @ normals_of(soup)
    angles, weights = np.arctan2(y, x) % (np.pi / 2), areas_of(soup) * np.hypot(x, y)
    degrees, count = np.rint(np.degrees(angles)).astype(np.int64) % 90, one.shape[2]
    own, others = (np.bincount(degrees[side], weights[side], 90) for side in (slice(count), slice(count, None)))
    commonest = np.argmax(np.minimum(own, others) + (own + others) / 10)
    angle = angles[np.argmax(weights * (degrees == commonest))]
    turn = np.eye(4)
    turn[:2, :2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return np.asarray(turn @ frame)


def soup_of(vertices: Array, triangles: Array) -> Array:
    return np.ascontiguousarray(vertices[triangles].transpose(1, 2, 0))


def carried_soup(soup: Array, matrix: Array) -> Array:
    return np.asarray(matrix[:3, :3] @ soup + matrix[:3, 3:])


def soup_in(soup: Array, box: Array) -> Array:
    """The triangles whose boxes meet `box`."""
    return soup.compress(((soup.min(axis=0) <= box[1, :, None]) & (soup.max(axis=0) >= box[0, :, None])).all(0), 2)


def edges_of(soup: Array) -> Array:
    """Edge i runs from corner i to the next."""
    return np.asarray(soup[[1, 2, 0]] - soup)


def bisected(soup: Array, edge: Array) -> Array:
    """Twice the triangles: each is cut at the middle of its given edge."""
    start, end, apex = (np.take_along_axis(soup, ((edge + n) % 3)[None, None], 0)[0] for n in range(3))
    middle = (start + end) / 2
    return np.concatenate([np.stack([start, middle, apex]), np.stack([middle, end, apex])], axis=2)


def normals_of(soup: Array) -> Array:
    """(3, N): unit normals, or zero for a triangle with no area to speak of."""
    normals = np.cross(soup[1] - soup[0], soup[2] - soup[0], axis=0)
    lengths = np.linalg.norm(normals, axis=0)
    return np.asarray(normals / np.where(lengths > 1e-7 * (edges_of(soup) ** 2).sum(axis=(0, 1)), lengths, np.inf))


def areas_of(soup: Array) -> Array:
    return np.asarray(np.linalg.norm(np.cross(soup[1] - soup[0], soup[2] - soup[0], axis=0), axis=0) / 2)


def spread(count: int, wanted: int) -> Array:
    """Up to `wanted` indices, evenly over `count`."""
    return np.linspace(0, count - 1, min(count, wanted)).astype(np.int64)
