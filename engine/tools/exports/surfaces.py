"""An instance's mesh as renderers want it: one indexed surface for each material."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...asset.assembly import Assembly
from ...asset.materials import Material, material_for
from ...geometry.arrays import Array, unit
from ...geometry.hulls import area_vectors
from ...geometry.mesh import Mesh
from ...substrate.cache import Cache
from ...substrate.files import digest
from ...substrate.workspace import Workspace
from ..render.textures import mesh_uvs
from .frames import is_mirrored, unused


@dataclass(frozen=True, eq=False)
class Surface:
    key: str  # the same for instances that can share its geometry
    material: Material
    vertices: Array  # (V, 3), mirrored if the instance is
    normals: Array  # (V, 3)
    uvs: Array  # (V, 2), V up
    triangles: Array  # (T, 3)


def materials_of(assembly: Assembly, instance: str) -> list[Material]:
    """One for each region of its mesh."""
    part = assembly.instances[instance].part
    return [material_for(assembly.design, part, region) for region in assembly.meshes[instance].region_names]


def look_of(material: Material) -> Material:
    """Materials that differ only in weight look the same."""
    return replace(material, density=0.0)


def surfaces_of(workspace: Workspace, assembly: Assembly) -> dict[str, list[Surface]]:
    """By instance; empty for one that has no mesh."""
    surfaces: dict[str, list[Surface]] = {name: [] for name in assembly.instances}
    shared: dict[tuple[str, bool, tuple[Material, ...]], list[Surface]] = {}
    for name, mesh in assembly.meshes.items():
        looks, mirrored = tuple(map(look_of, materials_of(assembly, name))), is_mirrored(assembly.instances[name])
        if (mesh.digest, mirrored, looks) not in shared:
            shared[mesh.digest, mirrored, looks] = _surfaces(workspace, mesh, looks, mirrored)
        surfaces[name] = shared[mesh.digest, mirrored, looks]
    return surfaces


def material_names(surfaces: dict[str, list[Surface]]) -> dict[Material, str]:
    names: dict[Material, str] = {}
    for material in dict.fromkeys(surface.material for found in surfaces.values() for surface in found):
        names[material] = unused(material.name, names.values())
    return names


def _surfaces(workspace: Workspace, mesh: Mesh, looks: tuple[Material, ...], mirrored: bool) -> list[Surface]:
    groups = [looks.index(look) for look in looks]
    key = ("surfaces", mesh.digest, groups, [look.tile_size for look in looks])
    arrays = Cache(workspace, "exports").arrays(key, partial(_indexed, mesh, looks, groups))
    flip = np.array([-1 if mirrored else 1, 1, 1], np.float32)
    surfaces = []
    for group in sorted(set(groups)):
        if f"corners{group}" in arrays:
            corners, triangles = arrays[f"corners{group}"], arrays[f"triangles{group}"][:, :: -1 if mirrored else 1]
            geometry = mesh.vertices[arrays[f"vertices{group}"]] * flip, corners[:, :3] * flip, corners[:, 3:]
            surfaces.append(Surface(digest(key, group, mirrored), looks[group], *geometry, triangles))
    return surfaces


def _indexed(mesh: Mesh, looks: tuple[Material, ...], groups: list[int]) -> dict[str, Array]:
    """Corners that agree in vertex, normal and UV become one."""
    facing = unit(area_vectors(mesh.vertices[mesh.triangles]))
    facing[(facing * facing).sum(axis=1) < 0.5] = (0, 0, 1)
    usable = np.linalg.norm(mesh.normals, axis=2, keepdims=True) > 1e-6
    normals = unit(np.where(usable, mesh.normals, facing[:, None]))
    corners = np.concatenate([normals, mesh_uvs(mesh, looks)], axis=2).astype(np.float32)
    arrays = {}
    for group in set(groups):
        chosen = np.array(groups)[mesh.regions] == group
        if chosen.any():
            vertices, values = mesh.triangles[chosen].ravel(), corners[chosen].reshape(-1, 5)
            rows = np.column_stack([vertices, np.round(values * 1e4).clip(-2e9, 2e9)]).astype(">i4")
            _, first, inverse = np.unique(rows.view("V24").ravel(), return_index=True, return_inverse=True)
            arrays[f"vertices{group}"], arrays[f"corners{group}"] = vertices[first], values[first]
            arrays[f"triangles{group}"] = inverse.reshape(-1, 3).astype(np.int32)
    return arrays
