"""An instance's mesh as renderers want it: one indexed surface for each material."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...asset.assembly import Assembly
from ...asset.materials import Material
from ...asset.overrides import Look
from ...geometry.arrays import Array, unit
from ...geometry.hulls import area_vectors
from ...geometry.mesh import Mesh
from ...substrate.cache import Cache
from ...substrate.files import digest
from ...substrate.workspace import Workspace
from ..render.look_maps import LookMaps
from ..render.textures import mesh_uvs
from ..render.weathering import weathered
from .frames import identifier, is_mirrored, unused


@dataclass(frozen=True, eq=False)
class Surface:
    key: str  # the same for instances that can share its geometry
    material: Material
    vertices: Array  # (V, 3), mirrored if the instance is
    normals: Array  # (V, 3)
    uvs: Array  # (V, 2), V up: where its material's maps lie
    triangles: Array  # (T, 3)
    uv_maps: list[Array]  # each (V, 2): all of the mesh's, as they are
    uv_index: int  # the one that its material uses
    colors: list[Array]  # each (V, 4)
    sources: Array  # (V,): the mesh's vertex that each is


def _exported(workspace: Workspace, material: Material) -> Material:
    """Materials that differ only in weight look the same."""
    look, color = material.look, material.color
    if look and look.color_map:
        color = (*LookMaps(workspace, look).average_color(), color[3])
    return replace(material, density=0.0, color=color)


def surfaces_of(workspace: Workspace, assembly: Assembly) -> dict[str, list[Surface]]:
    """By instance; empty for one that has no mesh."""
    surfaces: dict[str, list[Surface]] = {name: [] for name in assembly.instances}
    shared: dict[tuple[str, bool, tuple[Material, ...]], list[Surface]] = {}
    for name in reversed(list(assembly.meshes)):  # renders bake wear from the other end, so two cores share it
        mesh, materials = weathered(workspace, assembly, name)
        looks = tuple(_exported(workspace, material) for material in materials)
        mirrored = is_mirrored(assembly.instances[name])
        if (mesh.digest, mirrored, looks) not in shared:
            shared[mesh.digest, mirrored, looks] = _surfaces(workspace, mesh, looks, mirrored)
        surfaces[name] = shared[mesh.digest, mirrored, looks]
    return surfaces


def material_names(surfaces: dict[str, list[Surface]]) -> dict[Material, str]:
    names: dict[Material, str] = {}
    for material in dict.fromkeys(surface.material for found in surfaces.values() for surface in found):
        names[material] = unused(
            identifier(material.name) if material.look or material.wear else material.name, names.values()
        )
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
            sources = arrays[f"vertices{group}"]
            geometry = mesh.vertices[sources] * flip, corners[:, :3] * flip
            ends = 3 + np.cumsum([0, *[2] * max(len(mesh.uv_maps), 1), *[4] * len(mesh.colors)])
            layers = np.split(corners, ends, axis=1)[1:-1]
            uv_maps, colors = ([layer for layer in layers if layer.shape[1] == width] for width in (2, 4))
            look = looks[group].look or Look()
            index = list(mesh.uv_maps).index(looks[group].uv_map) if looks[group].uv_map in mesh.uv_maps else 0
            uvs = (uv_maps[index] * look.uv_scale + look.uv_offset).astype(np.float32)
            name = digest(key, group, mirrored, index, look.uv_scale, look.uv_offset)
            surfaces.append(Surface(name, looks[group], *geometry, uvs, triangles, uv_maps, index, colors, sources))
    return surfaces


def _indexed(mesh: Mesh, looks: tuple[Material, ...], groups: list[int]) -> dict[str, Array]:
    """Corners that agree in vertex, normal and every layer become one."""
    facing = unit(area_vectors(mesh.vertices[mesh.triangles]))
    facing[(facing * facing).sum(axis=1) < 0.5] = (0, 0, 1)
    usable = np.linalg.norm(mesh.normals, axis=2, keepdims=True) > 1e-6
    normals = unit(np.where(usable, mesh.normals, facing[:, None]))
    uv_maps = mesh.uv_maps.values() or [mesh_uvs(mesh, looks)]
    corners = np.concatenate([normals, *uv_maps, *mesh.colors.values()], axis=2).astype(np.float32)
    arrays = {}
    for group in set(groups):
        chosen = np.array(groups)[mesh.regions] == group
        if chosen.any():
            vertices, values = mesh.triangles[chosen].ravel(), corners[chosen].reshape(-1, corners.shape[2])
            rows = np.column_stack([vertices, np.round(values * 1e4).clip(-2e9, 2e9)]).astype(">i4")
            _, first, inverse = np.unique(
                rows.view(f"V{4 * rows.shape[1]}").ravel(), return_index=True, return_inverse=True
            )
            arrays[f"vertices{group}"], arrays[f"corners{group}"] = vertices[first], values[first]
            arrays[f"triangles{group}"] = inverse.reshape(-1, 3).astype(np.int32)
    return arrays
