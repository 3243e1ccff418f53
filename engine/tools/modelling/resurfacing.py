"""Giving a cut solid back the shading, regions and layers of the mesh that it came from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array, cross, unit
from ...geometry.mesh import Mesh
from ...geometry.shells import area_vectors
from ...geometry.solids import SHEET_THICKNESS, arrays_of
from ...geometry.triangle_tree import TriangleTree
from ...geometry.triangles import triangle_array

SMOOTH = np.cos(np.radians(35))  # new faces that meet at less than this angle are shaded as one
SAME_PLANE = 0.99


def joined_arrays(solids: Sequence[Manifold]) -> tuple[Array, Array]:
    arrays = [arrays_of(solid) for solid in solids]
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in arrays)])
    triangles = [faces + start for (_, faces), start in zip(arrays, starts, strict=False)]
    return np.concatenate([vertices for vertices, _ in arrays]), np.concatenate(triangles)


def resurfaced(pieces: Sequence[Manifold], original: Mesh) -> Mesh:
    """Faces on the original's surface take its normals, regions and layers; a cut face takes its piece's main ones."""
    vertices, triangles = joined_arrays(pieces)
    corners, vectors = vertices[triangles], area_vectors(vertices, triangles)
    areas, normals = np.linalg.norm(vectors, axis=1), unit(vectors)
    sources = _sources(original, corners.mean(axis=1))
    old_normals = unit(area_vectors(original.vertices, original.triangles[sources]))
    kept = (sources >= 0) & (np.abs((normals * old_normals).sum(axis=1)) >= SAME_PLANE)
    shading = np.empty((len(triangles), 3, 3))
    weights = np.full((len(triangles), 3, 3), 1 / 3)
    weights[kept] = _weights(original, sources[kept], corners[kept])
    shading[kept] = weights[kept] @ original.normals[sources[kept]]
    shading[~kept] = smoothed_normals(triangles[~kept], normals[~kept], areas[~kept])
    # The original may have been wound inside out.
    shading[(shading.sum(axis=1) * normals).sum(axis=1) < 0] *= -1
    shading = np.where(np.linalg.norm(shading, axis=2, keepdims=True) > 1e-20, unit(shading), normals[:, None])
    regions = original.regions[sources]
    for faces in np.split(np.arange(len(triangles)), np.cumsum([piece.num_tri() for piece in pieces])[:-1]):
        shares = np.bincount(regions[faces], areas[faces] * kept[faces])
        cut, main = faces[~kept[faces]], np.argmax(shares)
        regions[cut], sources[cut] = (
            main,
            sources[faces[np.argmax(areas[faces] * kept[faces] * (regions[faces] == main))]],
        )
    return replace(
        original,
        vertices=vertices,
        triangles=triangles.astype(np.int32),
        normals=shading.astype(np.float32),
        regions=regions,
        uv_maps={name: (weights @ layer[sources]).astype(np.float32) for name, layer in original.uv_maps.items()},
        colors={name: (weights @ layer[sources]).astype(np.float32) for name, layer in original.colors.items()},
    )


def _sources(mesh: Mesh, centres: Array) -> Array:
    """The face of the mesh that each lies on, or -1. Most are the very centre of a face that no cut touched."""
    old = mesh.vertices[mesh.triangles].mean(axis=1)
    keys, old_keys = (np.ascontiguousarray(points.round(10) + 0.0).view("V24").ravel() for points in (centres, old))
    _, rows, same = np.intersect1d(keys, old_keys, return_indices=True)
    sources = np.full(len(centres), -1)
    sources[rows] = same
    others = np.setdiff1d(np.flatnonzero(area_vectors(mesh.vertices, mesh.triangles).any(axis=1)), same)
    if len(others):
        tree, new = TriangleTree(triangle_array(mesh.vertices, mesh.triangles[others])), sources < 0
        distances, nearest = tree.nearest(centres[new].T, SHEET_THICKNESS)
        sources[new] = np.where(distances <= SHEET_THICKNESS, others[tree.order[nearest]], -1)
    return sources


def _weights(mesh: Mesh, faces: Array, points: Array) -> Array:
    """(T, 3, 3): barycentric, of (T, 3, 3) points on those faces."""
    spokes = mesh.vertices[mesh.triangles[faces]][:, None] - points[:, :, None]
    facing = unit(area_vectors(mesh.vertices, mesh.triangles[faces]))[:, None, None]
    weights = (cross(np.roll(spokes, -1, axis=2), np.roll(spokes, -2, axis=2)) * facing).sum(axis=3)
    weights = np.maximum(weights, 0)
    return np.asarray(weights / np.maximum(weights.sum(axis=2, keepdims=True), 1e-300))


def smoothed_normals(triangles: Array, normals: Array, areas: Array) -> Array:
    """(T, 3, 3): at each corner, the sum of the normals of the faces there that are nearly in line with its own."""
    order = np.argsort(triangles.ravel(), kind="stable")
    vertex, face = triangles.ravel()[order], order // 3
    sums = normals[face] * areas[face, None]
    first = np.arange(len(order))
    for distance in range(1, len(order)):
        first = first[first + distance < len(order)]
        first = first[vertex[first] == vertex[first + distance]]
        if not len(first):
            break
        alike = first[(normals[face[first]] * normals[face[first + distance]]).sum(axis=1) > SMOOTH]
        for to, other in ((alike, alike + distance), (alike + distance, alike)):
            sums[to] += normals[face[other]] * areas[face[other], None]
    return np.asarray(sums[np.argsort(order)].reshape(-1, 3, 3))
