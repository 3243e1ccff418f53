"""artifacts/object.glb: a node for every instance and joint, PBR materials, and an animation for each driver."""

from pathlib import Path
from typing import Any

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...asset.materials import Material
from ...geometry.arrays import Array, cross, unit
from ...geometry.transforms import quaternion
from ...motion.mechanism import Mechanism
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from ..render.textures import texture_maps
from .animation import animation_of
from .frames import pivots_of, proper_matrix
from .gltf import INDEX_DATA, VERTEX_DATA, Gltf
from .gltf_materials import add_material
from .stamps import Export, unless_current
from .surfaces import Surface, material_names, surfaces_of

Y_UP = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])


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

    def document(self) -> Gltf:
        parents = {joint.child: joint.parent for joint in self.assembly.joints}
        for name in self.assembly.instances:
            above = self.rotations[parents[name]] if name in parents else np.eye(3)
            w, x, y, z = quaternion(Y_UP @ above.T @ self.rotations[name] @ Y_UP.T).tolist()
            fields: dict[str, Any] = {"rotation": [x, y, z, w]} if w < 1 - 1e-14 else {}
            if self.surfaces[name]:
                fields["mesh"] = self._mesh(name)
            self.nodes[name] = self.gltf.add("nodes", name=name, **fields)
        for joint in self.assembly.joints:
            fields = {"translation": self._offset(joint).tolist(), "extras": self._extras(joint)}
            self.nodes[joint.name] = self.gltf.add(
                "nodes", name=joint.name, children=[self.nodes[joint.child]], **fields
            )
            parent = self.gltf.lists["nodes"][self.nodes[joint.parent]]
            parent.setdefault("children", []).append(self.nodes[joint.name])
        self.gltf.add("scenes", name=self.assembly.design.robot_name, nodes=[self.nodes[self.assembly.root]])
        mechanism = Mechanism(self.assembly)
        for driver in mechanism.drivers:
            self._animate(mechanism, driver)
        return self.gltf

    def _in_parent(self, joint: Joint, vector: Any) -> Array:
        return np.asarray(Y_UP @ self.rotations[joint.parent].T @ np.asarray(vector, float))

    def _offset(self, joint: Joint) -> Array:
        return self._in_parent(joint, self.pivots[joint.child] - self.pivots[joint.parent])

    def _extras(self, joint: Joint) -> dict[str, Any]:
        fields = joint.model_dump(mode="json", include={"limit", "mimic", "requires", "passive"}, exclude_defaults=True)
        if joint.moves:
            fields["axis"] = (self._in_parent(joint, joint.axis).round(9) + 0.0).tolist()
        return {"joint_type": joint.type, **{f"joint_{name}": value for name, value in fields.items()}}

    def _mesh(self, instance: str) -> int:
        matrix = proper_matrix(self.assembly.instances[instance])
        origin = ((self.pivots[instance] - matrix[:3, 3]) @ matrix[:3, :3]).round(7) + 0.0
        key = (*((surface.key, surface.material) for surface in self.surfaces[instance]), origin.tobytes())
        if key not in self.meshes:
            primitives = [self._primitive(surface, origin) for surface in self.surfaces[instance]]
            name = self.assembly.instances[instance].part.name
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
            attributes["TANGENT"] = accessor(_tangents(surface), VERTEX_DATA)
        indices = accessor(surface.triangles.ravel(), INDEX_DATA, "<u2" if len(surface.vertices) < 65535 else "<u4")
        if (key := (surface.material, surface.uv_index)) not in self.materials:
            name = surface.material.name if look else self.material_names[surface.material]
            self.materials[key] = add_material(self.gltf, surface.material, name, maps, surface.uv_index)
        return {"attributes": attributes, "indices": indices, "material": self.materials[key]}

    def _animate(self, mechanism: Mechanism, driver: Joint) -> None:
        times, tracks = animation_of(mechanism, driver)
        clock = self.gltf.accessor(times, bounded=True)
        channels: list[dict[str, Any]] = []
        samplers: list[dict[str, Any]] = []
        for name, values in tracks.items():
            joint = mechanism.joints[name]
            axis = self._in_parent(joint, joint.axis)
            if joint.type == "prismatic":
                path, keys = "translation", self._offset(joint) + np.outer(values, axis)
            else:
                path, keys = "rotation", np.column_stack([np.outer(np.sin(values / 2), axis), np.cos(values / 2)])
            channels.append({"sampler": len(samplers), "target": {"node": self.nodes[name], "path": path}})
            samplers.append({"input": clock, "output": self.gltf.accessor(keys), "interpolation": "LINEAR"})
        self.gltf.add("animations", name=driver.name, channels=channels, samplers=samplers)


def _tangents(surface: Surface) -> Array:
    """(V, 4), Y up: the direction of U across each normal, and on which side of it V lies."""
    corners, uvs = surface.vertices[surface.triangles], surface.uvs[surface.triangles].astype(float)
    edges, steps = corners[:, 1:] - corners[:, :1], uvs[:, 1:] - uvs[:, :1]
    sign = np.sign(steps[:, 0, :1] * steps[:, 1, 1:] - steps[:, 1, :1] * steps[:, 0, 1:])
    along_u = sign * (edges[:, 0] * steps[:, 1, 1:] - edges[:, 1] * steps[:, 0, 1:])
    along_v = sign * (edges[:, 1] * steps[:, 0, :1] - edges[:, 0] * steps[:, 1, :1])
    columns = np.repeat(np.concatenate([along_u, along_v], axis=1), 3, axis=0).T
    sums = np.column_stack([np.bincount(surface.triangles.ravel(), column) for column in columns])
    normals = surface.normals.astype(float)
    across = cross(normals, unit(sums[:, :3]))
    undefined = np.linalg.norm(across, axis=1) < 1e-3
    across[undefined] = cross(normals[undefined], np.eye(3)[np.abs(normals[undefined]).argmin(axis=1)])
    sides = np.where((across * sums[:, 3:]).sum(axis=1) < 0, -1, 1)
    return np.column_stack([unit(cross(across, normals)) @ Y_UP.T, sides])
