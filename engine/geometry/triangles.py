"""Triangle arrays: (3 corners, 3 coordinates, triangles), so that numpy works along the long axis."""

import numpy as np

from .arrays import Array


def triangle_array(vertices: Array, triangles: Array) -> Array:
    return np.ascontiguousarray(vertices[triangles].transpose(1, 2, 0))


def transformed_triangles(soup: Array, matrix: Array) -> Array:
    return np.asarray(matrix[:3, :3] @ soup + matrix[:3, 3:])


def triangles_in(soup: Array, box: Array) -> Array:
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


def squared_up(frame: Array, one: Array, other: Array) -> Array:
    """The frame, turned about its Z until the side faces that two triangle arrays may slide on lie square to it."""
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
