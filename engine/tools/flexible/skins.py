"""The skin of each flexible instance, worked out from the meshes, and every instance's vertices in a pose."""

import json
from itertools import product

import numpy as np

from ...asset.assembly import Assembly
from ...asset.ties import ends_of, ties_of
from ...geometry.arrays import Array, point_of
from ...geometry.mesh import Mesh
from ...geometry.shells import half_edges
from ...geometry.subdivision import subdivided_mesh
from ...geometry.transforms import IDENTITY, transformed
from ...geometry.triangle_tree import TriangleTree
from ...geometry.triangles import triangle_array
from ...motion.joint_tree import JointTree
from ...motion.skinning import Bone, Poses, Skin, influences, limited
from ...substrate.cache import Cache
from ...substrate.workspace import Workspace
from .contact import contact_distances
from .seams import with_spans
from .weights import body_weights, pins_of

# Edges along a flexible mesh's diagonal, at least.
ROWS = 20
FEW_ROWS = 10  # where triangles are counted


def bendable_meshes(assembly: Assembly) -> dict[str, Mesh]:
    """With rows enough to bend, by instance. A person's mesh stays as it is, and so does any whose triangles count."""
    if assembly.design.most_triangles:
        return {}
    rows, meshes, shared = FEW_ROWS if assembly.design.triangles else ROWS, {}, dict[str, Mesh]()
    for name in assembly.flexible:
        if (
            (mesh := assembly.meshes.get(name))
            and not mesh.authored
            and (length := row_length(assembly, name, rows)) < np.inf
        ):
            meshes[name] = shared[mesh.digest] = shared.get(mesh.digest) or subdivided_mesh(mesh, length)
    return meshes


def row_length(assembly: Assembly, name: str, rows: int) -> float:
    """The longest edge of a flexible instance. One that only stretches needs no rows."""
    diagonal = float(np.linalg.norm(np.ptp(assembly.meshes[name].bounds, axis=0)))
    return max(diagonal / rows, assembly.tolerance) if ends_of(assembly, name) is None else np.inf


def posed_vertices(workspace: Workspace, assembly: Assembly, poses: Poses) -> dict[str, Array]:
    """In the world, for each instance that has a mesh, given `Mechanism.poses`."""
    skins = skins_of(workspace, assembly)
    return {
        name: skins[name].posed(poses)
        if name in skins
        else transformed(mesh.vertices, poses.get(name, IDENTITY) @ assembly.instances[name].matrix)
        for name, mesh in assembly.meshes.items()
    }


def skins_of(workspace: Workspace, assembly: Assembly) -> dict[str, Skin]:
    """By flexible instance. One that fewer than two bodies hold has none, and moves with its parent."""
    skins = {}
    for name in filter(assembly.meshes.__contains__, assembly.flexible):
        ends = ends_of(assembly, name)
        if skin := _blended(workspace, assembly, name) if ends is None else _stretched(assembly, name, ends):
            skins[name] = skin
    return skins


def _stretched(assembly: Assembly, name: str, ends: Array) -> Skin | None:
    """Each end is on the tie, and the copy of it, that is nearest."""
    flexible, ties = assembly.instances[name].part.flexible, ties_of(assembly, name)
    sides = [[one for one in ties.get(tie, ()) if one in assembly.meshes] for tie in flexible.ties] if flexible else []
    gaps = {one: gaps_to(assembly, ends, one) for side in sides for one in side}
    pairs = [(a, b) for a, b in (*product(*sides), *product(*sides[::-1])) if a != b]
    if not pairs:
        return None
    a, b = min(pairs, key=lambda pair: round(gaps[pair[0]][0] + gaps[pair[1]][1], 6))
    vertices = transformed(assembly.meshes[name].vertices, assembly.instances[name].matrix)
    return Skin(vertices, (Bone(a, point_of(ends[0]), b, point_of(ends[1])),), np.ones((len(vertices), 1)))


def gaps_to(assembly: Assembly, points: Array, name: str) -> Array:
    """From points in the world to an instance's surface."""
    mesh, to_own = assembly.meshes[name], np.linalg.inv(assembly.instances[name].matrix)
    return TriangleTree(triangle_array(mesh.vertices, mesh.triangles)).nearest(transformed(points, to_own).T)[0]


def _blended(workspace: Workspace, assembly: Assembly, name: str) -> Skin | None:
    tree, mesh, matrix = JointTree(assembly.rigid), assembly.meshes[name], assembly.instances[name].matrix
    tied: dict[str, str] = {}  # by body: all of it holds the mesh, and its first tie carries the bone
    for tie in (one for copies in ties_of(assembly, name).values() for one in copies):
        tied.setdefault(tree.body_of[tie], tie)
    contacts = {tie: contact_distances(workspace, assembly, name, tree.bodies[body]) for body, tie in tied.items()}
    ties = [tie for tie, distances in contacts.items() if np.isfinite(distances).any()]
    if len(ties) < 2:
        return None
    reach, vertices = assembly.joint_gap, transformed(mesh.vertices, matrix)
    pins = pins_of(np.column_stack([contacts[tie] for tie in ties]), reach)

    def compute() -> dict[str, Array]:
        bones = [Bone(tie, point_of(vertices[np.isfinite(contacts[tie])].mean(axis=0))) for tie in ties]
        weights = body_weights(mesh, pins, len(ties), reach)
        bones, weights = with_spans(vertices, half_edges(mesh.triangles), pins, bones, weights, reach)
        columns, strongest = influences(limited(weights))
        return {"bones": np.array(json.dumps(bones)), "columns": columns, "weights": strongest}

    stored = Cache(workspace, "skins").arrays((mesh.digest, matrix.tolist(), ties, pins.tobytes(), reach), compute)
    rows = json.loads(str(stored["bones"]))
    bones = tuple(Bone(tie, point_of(head), target, tail and point_of(tail)) for tie, head, target, tail in rows)
    weights = np.zeros((len(vertices), len(bones)))
    np.add.at(weights, (np.arange(len(vertices))[:, None], stored["columns"]), stored["weights"])
    return Skin(vertices, bones, weights)
