"""Triangle arrays: (3 corners, 3 coordinates, triangles), so that numpy works along the long axis."""

import numpy as np

from .arrays import Array


def triangle_array(vertices: Array, triangles: Array) -> Array:
    return np.ascontiguousarray(vertices[triangles].transpose(1, 2, 0))


def transformed_triangles(triangles: Array, matrix: Array) -> Array:
    return np.asarray(matrix[:3, :3] @ triangles + matrix[:3, 3:])


def triangles_in(triangles: Array, box: Array) -> Array:
    """The triangles whose boxes meet `box`."""
    return triangles.compress(
        ((triangles.min(axis=0) <= box[1, :, None]) & (triangles.max(axis=0) >= box[0, :, None])).all(0), 2
    )


def edges_of(triangles: Array) -> Array:
    """Edge i runs from corner i to the next."""
    return np.asarray(triangles[[1, 2, 0]] - triangles)


def bisected(triangles: Array, edge: Array) -> Array:
    """Twice the triangles: each is cut at the middle of its given edge."""
    start, end, apex = (np.take_along_axis(triangles, ((edge + n) % 3)[None, None], 0)[0] for n in range(3))
    middle = (start + end) / 2
    return np.concatenate([np.stack([start, middle, apex]), np.stack([middle, end, apex])], axis=2)


def normals_of(triangles: Array) -> Array:
    """(3, N): unit normals, or zero for a triangle with no area to speak of."""
    normals = np.cross(triangles[1] - triangles[0], triangles[2] - triangles[0], axis=0)
    lengths = np.linalg.norm(normals, axis=0)
    return np.asarray(normals / np.where(lengths > 1e-7 * (edges_of(triangles) ** 2).sum(axis=(0, 1)), lengths, np.inf))


def areas_of(triangles: Array) -> Array:
    return np.asarray(
        np.linalg.norm(np.cross(triangles[1] - triangles[0], triangles[2] - triangles[0], axis=0), axis=0) / 2
    )


def squared_up(frame: Array, one: Array, other: Array) -> Array:
    """The frame, turned about its Z until the side faces that two triangle arrays may slide on lie square to it."""
    triangles = np.concatenate([one, other], axis=2)
    x, y, _ = frame[:3, :3] @ normals_of(triangles)
    angles, weights = np.arctan2(y, x) % (np.pi / 2), areas_of(triangles) * np.hypot(x, y)
    degrees, count = np.rint(np.degrees(angles)).astype(np.int64) % 90, one.shape[2]
    own, others = (np.bincount(degrees[side], weights[side], 90) for side in (slice(count), slice(count, None)))
    commonest = np.argmax(np.minimum(own, others) + (own + others) / 10)
    angle = angles[np.argmax(weights * (degrees == commonest))]
    turn = np.eye(4)
    turn[:2, :2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return np.asarray(turn @ frame)
