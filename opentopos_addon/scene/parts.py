"""A part's mesh: a wire box until it is built. One that the user has changed is set aside, never dropped."""

import itertools
import json
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object
from mathutils import Matrix

from ...engine.substrate.files import digest
from ...engine.substrate.workspace import Workspace
from .assets import Asset
from .baseline import Work
from .changes import is_material_changed, is_mesh_changed, is_reshaped, seal_material, seal_mesh
from .materials import fill_material
from .meshes import shade, unshaded_mesh
from .placement import Children, flattened, place, stored_matrix
from .tags import is_box, is_built, mesh_of, set_tag, tag_of
from .vertex_weights import weigh_loaded

Entry = dict[str, Any]
BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def bone_names(instance: Entry) -> list[str]:
    return [bone["name"] for bone in instance.get("bones", ())]


class PartMeshes:
    """Makes an asset's meshes and materials, each only once. An instance's entry has its `origin` added."""

    def __init__(self, asset: Asset, workspace: Workspace, materials: dict[str, Entry], own: dict[str, str]) -> None:
        self._asset, self._workspace, self._own = asset, workspace, own
        self._names = {key: entry["name"] for key, entry in materials.items()}
        self._entries = {entry["name"]: (key, entry) for key, entry in materials.items()}

    def _material_names(self, instance: Entry) -> list[str]:
        return [self._names[key] for key in instance["materials"]] if instance["mesh"] else []

    def key(self, instance: Entry) -> str:
        shape, bones = (instance["mesh"], bone_names(instance)) if instance["mesh"] else (instance["box"], [])
        return digest(
            self._asset.id, instance["part"], shape, instance["origin"], self._material_names(instance), *bones
        )

    def box(self, instance: Entry) -> Mesh:
        key = self.key({**instance, "mesh": None})
        if (mesh := self._existing(key)) is None:
            corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * instance["box"]["extents"]
            mesh = bpy.data.meshes.new(f"{instance['part']} box")
            mesh.from_pydata((corners + instance["box"]["center"] - instance["origin"]).tolist(), [], BOX_FACES)
            set_tag(mesh, key=key, center=instance["origin"], materials="[]")
            seal_mesh(mesh)
        return mesh

    def advance(self, instance: Entry) -> Mesh | None:
        """The instance's mesh, or None if that takes another call: in one, a dense part would stall the UI."""
        if not instance["mesh"]:
            return self.box(instance)
        key, path = self.key(instance), self._workspace.path(instance["mesh"])
        if (mesh := self._existing(key)) is None:
            mesh, names = unshaded_mesh(path, instance["part"]), self._material_names(instance)
            mesh.transform(Matrix.Translation(instance["origin"]).inverted())
            for slot, name in enumerate(names):
                if slot == len(mesh.materials):
                    mesh.materials.append(None)
                mesh.materials[slot] = self.material(name)
            fields = {
                "center": instance["origin"],
                "materials": json.dumps(names),
                "own": self._own.get(instance["name"]),
            }
            set_tag(mesh, key=key, shaded=False, **fields)
            return None
        if not tag_of(mesh)["shaded"]:
            shade(mesh, path)
            if bones := bone_names(instance):
                weigh_loaded(mesh, path, bones)
            set_tag(mesh, shaded=True)
            seal_mesh(mesh)
        return mesh

    def _existing(self, key: str) -> Mesh | None:
        for mesh in bpy.data.meshes:
            tag = tag_of(mesh)
            if tag.get("key") == key and (not tag.get("shaded", True) or not is_mesh_changed(self._asset, mesh)):
                return mesh
        return None

    def has_material(self, name: str) -> bool:
        return name in self._entries

    def material(self, name: str) -> Material:
        if name not in self._asset.materials:
            material = bpy.data.materials.new(name)
            self._fill(material, *self._entries[name])
            self._asset.keep_material(material)
        return self._asset.materials[name]

    def _fill(self, material: Any, key: str, entry: Entry) -> None:
        fill_material(material, entry, self._workspace.root)
        for node in material.node_tree.nodes:
            if node.type == "TEX_IMAGE" and not node.image.packed_file:
                node.image.pack()  # a saved file must not depend on the workspace's cache
        # Only for Solid view, where a pure metal has nothing to reflect and looks black.
        material.metallic = min(material.metallic, 0.4)
        set_tag(material, name=entry["name"], key=key, look=json.dumps(entry["look"]))
        seal_material(material)

    def update_materials(self, agreed: Work) -> None:
        """In place, since the user may have put one on objects of their own."""
        for name, material in self._asset.materials.items():
            key, entry = self._entries.get(name, (None, {}))
            set_tag(material, retired=None if key else True)
            came_from_here = entry.get("look") and entry["look"] == agreed["looks"].get(name)
            if key and key != tag_of(material).get("key") and not came_from_here and not is_material_changed(material):
                self._fill(material, key, entry)


def show_mesh(asset: Asset, obj: Object, mesh: Mesh, children: Children, local: Matrix | None = None) -> None:
    """`local` is from the mesh to the design's coordinates, if the mesh is not as it was loaded."""
    previous, matrix, tag = mesh_of(obj), stored_matrix(obj, "matrix"), tag_of(obj)
    if is_reshaped(asset, obj):
        if (earlier := tag.get("aside")) and earlier != mesh:
            earlier.use_fake_user = True
        set_tag(obj, aside=previous, aside_local=flattened(matrix.inverted() @ stored_matrix(obj, "rest")))
    elif tag.get("aside") == mesh:
        set_tag(obj, aside=None, aside_local=None)
    obj.data = mesh
    center = np.eye(4)
    center[:3, 3] = tag_of(mesh).get("center", (0, 0, 0))
    set_tag(obj, local=flattened(center), offered=None, giving_way=None)
    place(obj, matrix @ (stored_matrix(obj, "local") if local is None else local), children)
    if is_built(obj) == is_box(previous):
        obj.display_type, obj.hide_render = "TEXTURED" if is_built(obj) else "WIRE", not is_built(obj)
    release_mesh(previous)


def release_mesh(mesh: Mesh) -> None:
    if not mesh.users and "key" in tag_of(mesh):
        bpy.data.meshes.remove(mesh)
