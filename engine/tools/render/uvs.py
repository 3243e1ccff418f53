"""Automatic UVs at real scale, with U along the length of each face, so that grain follows a board."""

from collections.abc import Sequence

import numpy as np

from ...asset.materials import Material
from ...geometry.arrays import Array, unit
from ...geometry.graph import components
from ...geometry.mesh import Mesh

MIN_ELONGATION = 1.15
SNAP_COSINE = 0.97


def _charts(mesh: Mesh, normals: Array) -> Array:
    """A number for each triangle, shared by neighbours that face the same side of a cube."""
    axis = np.argmax(np.abs(normals) * (1.0, 1.001, 1.002), axis=1)  # the bias settles faces at 45 degrees
    side = 2 * axis + (normals[np.arange(len(axis)), axis] < 0)
    _, nodes = np.unique((mesh.triangles.astype(np.int64) * 6 + side[:, None]).ravel(), return_inverse=True)
    nodes = nodes.reshape(-1, 3)
    labels = components(nodes.max() + 1, nodes[:, [0, 1, 0, 2]])
    return np.asarray(np.unique(labels[nodes[:, 0]], return_inverse=True)[1])


def _sums(charts: Array, values: Array) -> Array:
    columns = values.reshape(len(values), -1).T
    return np.stack([np.bincount(charts, column) for column in columns], axis=1).reshape(-1, *values.shape[1:])


def _lengthwise(spread: Array, facing: Array, extents: Array) -> Array:
    """Each chart's long direction; for a round or square one, the part's longest axis that lies in it."""
    flatten = np.eye(3) - facing[:, :, None] * facing[:, None]
    sizes, directions = np.linalg.eigh(flatten @ spread @ flatten)
    longest = directions[:, :, 2]
    rank = np.argsort(np.argsort(np.round(extents, 6) * (1.002, 1.001, 1.0))) + 1
    axis = np.argmax((np.abs(facing) < 0.7) * rank, axis=1)
    elongated = sizes[:, 2] > MIN_ELONGATION**2 * sizes[:, 1]
    nearest = np.argmax(np.abs(longest), axis=1)
    oblique = elongated & (np.abs(longest).max(axis=1) < SNAP_COSINE)
    longest = longest * np.sign(longest[np.arange(len(longest)), nearest])[:, None]
    chosen = np.where(oblique[:, None], longest, np.eye(3)[np.where(elongated, nearest, axis)])
    return unit(np.einsum("cij,cj->ci", flatten, chosen))


def mesh_uvs(mesh: Mesh, materials: Sequence[Material]) -> Array:
    """(T, 3, 2), given a material for each of the mesh's regions. V points up, as in Blender; glTF's is 1 - V."""
    corners = mesh.vertices[mesh.triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) + 1e-30
    charts = _charts(mesh, normals)
    centres = _sums(charts, corners.mean(axis=1) * areas[:, None]) / np.bincount(charts, areas)[:, None]
    local = corners - centres[charts][:, None]
    total = local.sum(axis=1)
    moments = np.einsum("tki,tkj->tij", local, local) + total[:, :, None] * total[:, None]
    facing = unit(_sums(charts, normals))
    along = _lengthwise(_sums(charts, moments * areas[:, None, None]), facing, np.ptp(mesh.bounds, axis=0))
    frames = np.stack([along, np.cross(facing, along)], axis=1)
    tiles = np.array([material.tile_size for material in materials])[mesh.regions]
    # Each chart shows another stretch of the pattern, as boards cut from one log would.
    offsets = (centres @ [[3.7, 5.3], [4.1, 2.9], [6.1, 3.3]]) % 1
    uvs = np.einsum("tki,tji->tkj", local, frames[charts]) / tiles[:, None, None] + offsets[charts][:, None]
    return np.asarray(uvs, np.float32)
