"""The topology of triangle meshes: which faces hang together, how they are wound, and where they end."""

import numpy as np

from .arrays import Array
from .graph import components, groups


def half_edges(triangles: Array) -> Array:
    """(3T, 2): triangle t owns rows 3t to 3t + 2."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)


def edge_uses(triangles: Array) -> tuple[Array, Array]:
    """For each half-edge: a number for its edge, and how many faces meet there."""
    edges = half_edges(triangles)
    keys = np.minimum(edges[:, 0], edges[:, 1]) << 32 | np.maximum(edges[:, 0], edges[:, 1])
    _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return numbers, counts[numbers]


def patches(triangles: Array) -> list[Array]:
    """Faces joined by edges that exactly two share, each patch wound the way most of its faces are."""
    numbers, uses = edge_uses(triangles)
    shared = np.flatnonzero(uses == 2)
    one, other = shared[np.argsort(numbers[shared], kind="stable")].reshape(-1, 2).T
    starts = triangles.reshape(-1)
    opposed = starts[one] == starts[other]
    # Node 2t is face t as it is and 2t + 1 is face t flipped, so components are consistent windings.
    links = np.stack([one // 3 * 2, other // 3 * 2 + opposed], axis=1)
    labels = components(2 * len(triangles), np.concatenate([links, links ^ 1]))[::2]
    patch, flipped = labels // 2, labels % 2 == 1
    flipped ^= (2 * np.bincount(patch, flipped) > np.bincount(patch))[patch]
    wound = np.where(flipped[:, None], triangles[:, ::-1], triangles)
    return [wound[faces] for faces in groups(patch)]


def rim(triangles: Array) -> Array:
    """(N, 2): the half-edges that no face runs back along. A closed, consistently wound surface has none."""
    edges = half_edges(triangles)
    keys = np.minimum(edges[:, 0], edges[:, 1]) << 32 | np.maximum(edges[:, 0], edges[:, 1])
    unique, numbers = np.unique(keys, return_inverse=True)
    excess = np.bincount(numbers, np.sign(edges[:, 1] - edges[:, 0])).astype(np.int64)
    pairs = np.stack([unique >> 32, unique & 0xFFFFFFFF], axis=1)
    return np.repeat(np.where(excess[:, None] > 0, pairs, pairs[:, ::-1]), np.abs(excess), axis=0)


def without_collapsed(triangles: Array) -> Array:
    return np.asarray(triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)])


def welded(vertices: Array, triangles: Array, distance: float) -> Array:
    """The triangles, with one index for vertices that nearly coincide, and each face once."""
    used = np.unique(triangles)
    links = []
    for shift in (0.21, 0.46, 0.71, 0.96):  # with four grids, close points share a cell in at least one
        cells = np.floor(vertices[used] / distance + shift).astype(np.int64)
        order = np.lexsort(cells.T)
        same = (np.diff(cells[order], axis=0) == 0).all(axis=1)
        links.append(np.stack([used[order[:-1][same]], used[order[1:][same]]], axis=1))
    merged = without_collapsed(components(len(vertices), np.concatenate(links))[triangles])
    _, first = np.unique(np.sort(merged, axis=1), axis=0, return_index=True)
    return np.asarray(merged[np.sort(first)])


def fans(triangles: Array) -> Array:
    """(T, 3): a number for each corner, shared by those that edges join around one vertex."""
    numbers, uses = edge_uses(triangles)
    shared = np.flatnonzero(uses == 2)
    one, other = shared[np.argsort(numbers[shared], kind="stable")].reshape(-1, 2).T
    opposite = triangles.ravel()[one] != triangles.ravel()[other]
    starts = np.concatenate([one[opposite], other[opposite]])
    twins = np.concatenate([other[opposite], one[opposite]])
    return components(triangles.size, np.column_stack([starts, twins // 3 * 3 + (twins + 1) % 3])).reshape(-1, 3)


def compacted(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    used, indices = np.unique(triangles, return_inverse=True)
    return vertices[used], indices.reshape(-1, 3)


def area_vectors(vertices: Array, triangles: Array) -> Array:
    corners = vertices[triangles]
    return np.asarray(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2)


def signed_volume(vertices: Array, triangles: Array) -> float:
    return float((area_vectors(vertices, triangles) * (vertices[triangles[:, 0]] - vertices[0])).sum() / 3)


def capped(vertices: Array, triangles: Array) -> tuple[Array, Array, float]:
    """The patch with a fan over each hole, and the holes' area."""
    edges = rim(triangles)
    holes = [edges[rows] for rows in groups(components(len(vertices), edges)[edges[:, 0]])]
    points = np.concatenate([vertices, *(vertices[hole[:, 0]].mean(axis=0, keepdims=True) for hole in holes)])
    fans = [np.column_stack([hole[:, ::-1], np.full(len(hole), len(vertices) + n)]) for n, hole in enumerate(holes)]
    area = sum(float(np.linalg.norm(area_vectors(points, fan), axis=1).sum()) for fan in fans)
    return points, np.concatenate([triangles, *fans]), area


def thickened(vertices: Array, triangles: Array, thickness: float) -> tuple[Array, Array]:
    """A closed skin around an open patch."""
    faces = area_vectors(vertices, triangles)
    faces /= np.maximum(np.linalg.norm(faces, axis=1, keepdims=True), 1e-30)
    normals = np.zeros_like(vertices)
    for corner in range(3):
        out, back = (vertices[triangles[:, (corner + n) % 3]] - vertices[triangles[:, corner]] for n in (1, 2))
        angles = np.arctan2(np.linalg.norm(np.cross(out, back), axis=1), (out * back).sum(axis=1))
        np.add.at(normals, triangles[:, corner], faces * angles[:, None])
    offsets = normals * (thickness / 2) / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    count = len(vertices)
    start, end = rim(triangles).T
    walls = [np.stack([end, start, start + count], axis=1), np.stack([end, start + count, end + count], axis=1)]
    skin = np.concatenate([triangles, triangles[:, ::-1] + count, *walls])
    return np.concatenate([vertices + offsets, vertices - offsets]), skin
