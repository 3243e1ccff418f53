"""artifacts/object.glb: a node for every instance, joint and site, PBR materials, and each driver's animation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...asset.assembly import Assembly
from ...asset.materials import Material
from ...geometry.arrays import Array
from ...geometry.shading import tangents_of
from ...geometry.transforms import quaternion
from ...motion.mechanism import Mechanism
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from ..flexible.skins import skins_of
from ..render.textures import texture_maps
from .animation import round_trip
from .draw_surfaces import Surface, material_names, surfaces_of
from .frames import Y_UP, pivots_of, proper_matrix
from .gltf import VERTEX_DATA, Gltf
from .gltf_materials import add_material
from .gltf_nodes import NodeNames, add_clip, joint_extras
from .gltf_skins import GltfSkins, weight_attributes
from .model import label_of
from .stamps import Export, unless_current


def export_glb(workspace: Workspace, assembly: Assembly) -> Export:
    def write(path: Path) -> Export:
        write_file(path, _Writer(workspace, assembly).document().to_bytes())
        return Export(path)

    return unless_current(workspace, assembly, "object.glb", write)


class _Writer:
    """A joint's node sits at its pivot, turned like its parent, and holds its child's node, which has the mesh."""

    def __init__(self, workspace: Workspace, assembly: Assembly) -> None:
        self.workspace, self.assembly, self.gltf = workspace, assembly, Gltf()
        self.pivots, self.surfaces = pivots_of(assembly), surfaces_of(workspace, assembly)
        self.rotations = {name: proper_matrix(instance)[:3, :3] for name, instance in assembly.instances.items()}
        self.material_names = material_names(self.surfaces)
        self.materials: dict[tuple[Material, int], int] = {}
        self.meshes: dict[tuple[object, ...], int] = {}
        self.nodes: dict[str, int] = {}
        self.skins = skins_of(workspace, assembly)

    def document(self) -> Gltf:
        parents, names = {joint.child: joint.parent for joint in self.assembly.joints}, NodeNames(self.assembly)
        for name, instance in self.assembly.instances.items():
            above = self.rotations[parents[name]] if name in parents else np.eye(3)
            w, x, y, z = quaternion(Y_UP @ above.T @ self.rotations[name] @ Y_UP.T).tolist()
            fields: dict[str, Any] = {"rotation": [x, y, z, w]} if w < 1 - 1e-14 else {}
            if self.surfaces[name] and name not in self.skins:
                fields["mesh"] = self._mesh(name)
            fields["extras"] = {"label": label_of(instance.part)}
            self.nodes[name] = self.gltf.add("nodes", name=names[name], **fields)
            self._add_sites(name, names)
        places, mechanism = {}, Mechanism(self.assembly)
        for joint in self.assembly.joints:
            axes, pivot = Y_UP @ self.rotations[joint.parent].T, self.pivots[joint.child]
            offset = axes @ (pivot - self.pivots[joint.parent])
            fields = {"translation": offset.tolist(), "extras": joint_extras(mechanism, joint, axes)}
            node = self.gltf.add("nodes", name=names[joint.name], children=[self.nodes[joint.child]], **fields)
            self.gltf.attach(self.nodes[joint.parent], node)
            places[joint.name] = node, pivot, axes
        holders = {name: (node, self.pivots[name], Y_UP @ self.rotations[name].T) for name, node in self.nodes.items()}
        skins = GltfSkins(self.gltf, mechanism, holders)
        skinned = [skins.add(names[name], skin, self._skinned(name)) for name, skin in self.skins.items()]
        self.gltf.add("scenes", name=names.whole, nodes=[self.nodes[self.assembly.root], *skinned])
        for driver in mechanism.drivers:
            add_clip(self.gltf, mechanism, clip := round_trip(mechanism, driver), places)
            skins.add_keys(clip)
        return self.gltf

    def _skinned(self, instance: str) -> list[dict[str, Any]]:
        skin, primitives = self.skins[instance], []
        for surface in self.surfaces[instance]:
            normals = surface.normals @ self.rotations[instance].T
            placed = replace(surface, vertices=skin.vertices[surface.sources], normals=normals)
            primitives.append(self._primitive(placed, np.zeros(3)))
            primitives[-1]["attributes"] |= weight_attributes(self.gltf, skin.anchor_weights[surface.sources])
        return primitives

    def _add_sites(self, instance: str, names: NodeNames) -> None:
        axes = Y_UP @ self.rotations[instance].T
        for site in self.assembly.instances[instance].sites:
            extras: dict[str, Any] = {"site_kind": site.kind}
            if site.direction:
                extras["site_direction"] = ((axes @ np.array(site.direction)).round(9) + 0.0).tolist()
            offset = axes @ (site.xyz - self.pivots[instance])
            node = self.gltf.add("nodes", name=names[site.name], translation=offset.tolist(), extras=extras)
            self.gltf.attach(self.nodes[instance], node)

    def _mesh(self, instance: str) -> int:
        matrix = proper_matrix(self.assembly.instances[instance])
        origin = ((self.pivots[instance] - matrix[:3, 3]) @ matrix[:3, :3]).round(7) + 0.0
        key = (*((surface.key, surface.material) for surface in self.surfaces[instance]), origin.tobytes())
        if key not in self.meshes:
            primitives = [self._primitive(surface, origin) for surface in self.surfaces[instance]]
            # three.js numbers a mesh's primitives, and would give one the name of the part's copy.
            name = f"{self.assembly.instances[instance].part.name}-mesh"
            self.meshes[key] = self.gltf.add("meshes", name=name, primitives=primitives)
        return self.meshes[key]

    def _primitive(self, surface: Surface, origin: Array) -> dict[str, Any]:
        accessor, maps = self.gltf.accessor, texture_maps(self.workspace, surface.material)
        attributes = {
            "POSITION": accessor((surface.vertices - origin) @ Y_UP.T, VERTEX_DATA, bounded=True),
            "NORMAL": accessor(surface.normals @ Y_UP.T, VERTEX_DATA),
        }
        for number, uvs in enumerate(surface.uv_maps):
            attributes[f"TEXCOORD_{number}"] = accessor(uvs * (1, -1) + (0, 1), VERTEX_DATA)
        look, colors = surface.material.look, surface.colors
        # Viewers multiply by COLOR_0. As in Blender's exporter, it is white if the material doesn't use the layer.
        if colors and not (look and look.vertex_colors):
            colors = [np.ones_like(colors[0]), *colors]
        for number, layer in enumerate(colors):
            attributes[f"COLOR_{number}"] = accessor(layer.clip(0, 1), VERTEX_DATA)
        if maps.normal:
            tangents = tangents_of(surface.vertices @ Y_UP.T, surface.normals @ Y_UP.T, surface.uvs, surface.triangles)
            attributes["TANGENT"] = accessor(tangents, VERTEX_DATA)
        indices = self.gltf.indices(surface.triangles)
        if (key := (surface.material, surface.uv_index)) not in self.materials:
            name = surface.material.name if look else self.material_names[surface.material]
            self.materials[key] = add_material(self.gltf, surface.material, name, maps, surface.uv_index)
        return {"attributes": attributes, "indices": indices, "material": self.materials[key]}
