"""A simulator's model with its visible meshes decimated to a budget. Masses and colliders stay as they were."""

from dataclasses import replace

import numpy as np

from ...geometry.arrays import unit
from ...geometry.mesh import Mesh
from ...geometry.shells import area_vectors
from ...geometry.triangle_tree import TriangleTree
from ...geometry.triangles import triangle_array
from ...substrate.blender import Blender
from ...substrate.errors import InputError
from ...substrate.workspace import Workspace
from ..modelling.resurfacing import smoothed_normals
from .draw_surfaces import material_names, surfaces_of
from .game.decimation import Version, diagonal_of, pieces_of
from .model import Model


def within_budget(blender: Blender, workspace: Workspace, model: Model, budget: int) -> Model:
    """A person's own meshes stay whole, since their UV maps would be lost; and so do those that bend."""
    assembly = model.mechanism.assembly
    if sum(len(mesh.triangles) for mesh in assembly.meshes.values()) <= budget:
        return model
    built = {name: mesh for name, mesh in assembly.rigid.meshes.items() if not mesh.uv_maps and not mesh.colors}
    kept = sum(len(mesh.triangles) for name, mesh in assembly.meshes.items() if name not in built)
    pieces = pieces_of(workspace, blender, replace(assembly, meshes=built), diagonal_of(assembly))
    costs = sorted({0.0, *(version.cost for piece in pieces for version in piece.versions)})
    totals = [kept + sum(len(piece.within(cost).triangles) for piece in pieces) for cost in costs]
    if min(totals) > budget:
        raise InputError(f"A budget of {budget:,} triangles can't be met. The least that can be had is {min(totals)}.")
    cost = next(cost for cost, total in zip(costs, totals, strict=True) if total <= budget)
    meshes, shared = dict(assembly.meshes), dict[str, Mesh]()
    for name in dict.fromkeys(piece.instance for piece in pieces):
        if (key := built[name].digest) not in shared:
            shared[key] = _shaded([piece.within(cost) for piece in pieces if piece.instance == name], built[name])
        meshes[name] = shared[key]
    surfaces = surfaces_of(workspace, replace(assembly, meshes=meshes))
    links = model.links | {name: replace(model.links[name], surfaces=surfaces[name]) for name in built}
    return replace(model, links=links, materials=material_names(surfaces))


def _shaded(versions: list[Version], original: Mesh) -> Mesh:
    """Each face takes the material of the nearest original one."""
    starts = np.cumsum([0, *(len(version.vertices) for version in versions)])
    vertices = np.concatenate([version.vertices for version in versions])
    triangles = np.concatenate([version.triangles + start for version, start in zip(versions, starts, strict=False)])
    tree, vectors = (
        TriangleTree(triangle_array(original.vertices, original.triangles)),
        area_vectors(vertices, triangles),
    )
    regions = original.regions[tree.order[tree.nearest(vertices[triangles].mean(axis=1).T)[1]]]
    normals = unit(smoothed_normals(triangles, unit(vectors), np.linalg.norm(vectors, axis=1)))
    return Mesh(vertices, triangles.astype(np.int32), normals.astype(np.float32), regions, original.region_names)
