"""Where a flexible instance lies on the rigid bodies around it, at rest."""

from functools import partial

import numpy as np

from ...asset.assembly import Assembly
from ...geometry.arrays import Array, dots, unit
from ...geometry.bounds import grown, meet, point_bounds, transformed_bounds
from ...geometry.mesh import Mesh
from ...geometry.rays import Hits, Rays
from ...geometry.shells import area_vectors, compacted, signed_volume
from ...geometry.solids import solid_of
from ...geometry.subdivision import subdivided
from ...geometry.transforms import transformed
from ...geometry.triangle_tree import TriangleTree
from ...geometry.triangles import triangle_array, triangles_in
from ...substrate.cache import Cache
from ...substrate.progress import checkpoint
from ...substrate.workspace import Workspace

MOST_PROBES = 24  # along an edge
PARALLEL = 0.8  # the cosine between a wall's two sides


def contact_distances(workspace: Workspace, assembly: Assembly, name: str, others: list[str]) -> Array:
    """From each vertex to the nearest of these instances. Infinite beyond a running gap, where nothing holds it."""
    mesh, reach, cache = assembly.meshes[name], assembly.joint_gap, Cache(workspace, "skins")
    nearest, to_own = np.full(len(mesh.vertices), np.inf), np.linalg.inv(assembly.instances[name].matrix)
    for other in filter(assembly.meshes.__contains__, others):
        solid, matrix = assembly.meshes[other], (to_own @ assembly.instances[other].matrix).round(8) + 0.0
        if meet(mesh.bounds, transformed_bounds(solid.bounds, matrix), reach):
            key = "contact", mesh.digest, solid.digest, matrix.tolist(), reach
            measure = partial(_measured, mesh, solid, np.linalg.inv(matrix), reach)
            nearest = np.minimum(nearest, cache.arrays(key, measure)["distances"])
    return nearest


def _measured(mesh: Mesh, solid: Mesh, to_solid: Array, reach: float) -> dict[str, Array]:
    checkpoint()
    vertices = transformed(mesh.vertices, to_solid)
    surface = triangles_in(triangle_array(solid.vertices, solid.triangles), grown(point_bounds(vertices), reach))
    tree = TriangleTree(surface) if surface.size else None

    def distances_of(points: Array, limit: float) -> Array:
        found, near = (
            np.full(len(points), np.inf),
            np.flatnonzero(meet(points[:, None].repeat(2, 1), solid.bounds, limit)),
        )
        if len(near):
            found[near] = tree.nearest(points[near].T, limit)[0] if tree else np.inf
            found[near[np.array(solid_of(solid).manifold.winding_number(points[near])) != 0]] = 0
        return found

    corners = vertices[mesh.triangles]
    sides = np.linalg.norm(corners - corners[:, [1, 2, 0]], axis=2).max(axis=1)
    distances = distances_of(vertices, reach + 0.6 * sides.max())
    # A rib or a clip may pass between a face's corners: it then holds the nearest one.
    least = distances[mesh.triangles].min(axis=1)
    if len(faces := mesh.triangles[(least > reach) & (least < reach + 0.6 * sides)]):
        probes = subdivided(*compacted(vertices, faces), max(1.5 * reach, sides.max() / MOST_PROBES))
        owners = np.take_along_axis(faces[probes.sources], probes.weights.argmax(axis=2), 1)
        np.minimum.at(distances, owners, distances_of(probes.vertices, reach)[probes.triangles])
    # Both sides of a thin wall are held alike.
    inwards, hits = through_walls(mesh, reach)
    if len(thin := np.flatnonzero((hits.triangles >= 0) & (distances > reach) & (distances < 2 * reach))):
        behind = transformed(mesh.vertices[thin] + inwards[thin] * hits.distances[thin, None], to_solid)
        distances[thin] = distances_of(behind, reach)
    return {"distances": np.where(distances <= reach, distances, np.inf)}


def through_walls(mesh: Mesh, reach: float) -> tuple[Array, Hits]:
    """Each vertex's inward direction, and the face that lies that way if the wall is no thicker than `reach`."""
    normals, faces = np.zeros_like(mesh.vertices), area_vectors(mesh.vertices, mesh.triangles)
    np.add.at(normals, mesh.triangles, faces[:, None])
    inwards = unit(normals) * (1 if signed_volume(mesh.vertices, mesh.triangles) < 0 else -1)
    hits = Rays(mesh.vertices[mesh.triangles]).cast(mesh.vertices + inwards * reach / 100, inwards, reach)
    parallel = np.abs(dots(unit(faces[hits.triangles]), inwards)) > PARALLEL  # and not the next flank of a fold
    return inwards, hits._replace(triangles=np.where(parallel, hits.triangles, -1))
