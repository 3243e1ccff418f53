"""Part objects: a wire box until the part is built, then its mesh."""

import itertools
import json
import zlib
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object
from mathutils import Matrix

from ...engine.geometry.mesh import Mesh as StoredMesh
from ...engine.substrate.files import digest
from ...engine.substrate.workspace import Workspace
from .materials import material_from
from .meshes import shade, unshaded_mesh
from .tags import is_built, mesh_of, set_tag, tag_of

Entry = dict[str, Any]
BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def rest_matrix(instance: Entry) -> Matrix:
    """The object's place in the asset at rest. Its origin is the centre of its box."""
    return Matrix(instance["matrix"]) @ Matrix.Translation(instance["box"]["center"])


def flattened(matrix: Matrix) -> list[float]:
    return [number for row in matrix[:] for number in row[:]]


def hang(obj: Object, parent: Object, parent_rest: Matrix) -> None:
    """Parent `obj` so that its own transform stays its place in the asset at rest, whatever is moved or posed."""
    obj.parent = parent
    obj.matrix_parent_inverse = parent_rest.inverted_safe()
    set_tag(obj, inverse=flattened(obj.matrix_parent_inverse))


def shape_checksum(mesh: Mesh) -> str:
    coordinates = np.empty(len(mesh.vertices) * 3, np.float32)
    mesh.vertices.foreach_get("co", coordinates)
    return f"{zlib.crc32(coordinates.tobytes())} {len(mesh.polygons)} {len(mesh.loops)}"


def is_reshaped(obj: Object) -> bool:
    """Whether the mesh differs from the one that was loaded. Call `update_from_editmode` first in Edit Mode."""
    tag = tag_of(mesh_of(obj))
    return "checksum" in tag and bool(shape_checksum(mesh_of(obj)) != tag["checksum"])


class PartMeshes:
    """Makes an asset's meshes and materials, each only once."""

    def __init__(self, asset_id: str, workspace: Workspace, materials: dict[str, Entry]) -> None:
        self._asset_id = asset_id
        self._workspace = workspace
        self._materials = materials

    def key(self, instance: Entry) -> str:
        materials = [self._materials[name] for name in instance["materials"]]
        return digest(self._asset_id, instance["part"], instance["mesh"], instance["box"], materials)

    def box(self, instance: Entry) -> Mesh:
        key = self.key({**instance, "mesh": None})
        mesh = _existing(key) or _box(instance)
        set_tag(mesh, key=key)
        return mesh

    def advance(self, instance: Entry) -> Mesh | None:
        """The instance's mesh, or None if that takes another call: in one, a dense part would stall the UI."""
        if not instance["mesh"]:
            return self.box(instance)
        key = self.key(instance)
        if (mesh := _existing(key)) is None:
            set_tag(self._unshaded(instance), key=key, shaded=False)
        elif not tag_of(mesh)["shaded"]:
            shade(mesh, self._workspace.path(instance["mesh"]))
            set_tag(mesh, shaded=True)
        return mesh

    def _unshaded(self, instance: Entry) -> Mesh:
        path = self._workspace.path(instance["mesh"])
        # Loading validates it: the workspace may be someone else's, and Blender trusts a mesh's indices.
        region_names = StoredMesh.load(path).region_names
        mesh = unshaded_mesh(path, instance["part"])
        center = [float(value) for value in instance["box"]["center"]]
        mesh.transform(Matrix.Translation(center).inverted())
        for slot, name in enumerate(instance["materials"]):
            if slot == len(mesh.materials):
                mesh.materials.append(None)
            mesh.materials[slot] = self._material(self._materials[name])
        set_tag(mesh, regions=json.dumps(region_names), center=center, checksum=shape_checksum(mesh))
        return mesh

    def _material(self, entry: Entry) -> Material:
        key = digest(self._asset_id, entry)
        material = next((known for known in bpy.data.materials if tag_of(known).get("key") == key), None)
        if material is None:
            material = material_from(entry, self._workspace.root)
            set_tag(material, key=key)
            _pack_images(material)
            # Only for Solid view, where a pure metal has nothing to reflect and looks black.
            material.metallic = min(material.metallic, 0.4)
        return material


def _existing(key: str) -> Mesh | None:
    for mesh in bpy.data.meshes:
        tag = tag_of(mesh)
        if tag.get("key") == key and ("checksum" not in tag or shape_checksum(mesh) == tag["checksum"]):
            return mesh
    return None


def _pack_images(material: Any) -> None:
    """A saved file must not depend on the workspace's cache."""
    for node in material.node_tree.nodes:
        if node.type == "TEX_IMAGE" and not node.image.packed_file:
            node.image.pack()


def _box(instance: Entry) -> Mesh:
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * instance["box"]["extents"]
    mesh = bpy.data.meshes.new(f"{instance['part']} box")
    mesh.from_pydata(corners.tolist(), [], BOX_FACES)
    return mesh


def show_mesh(obj: Object, mesh: Mesh) -> None:
    previous, obj.data = mesh_of(obj), mesh
    obj.display_type = "TEXTURED" if is_built(obj) else "WIRE"
    obj.hide_render = not is_built(obj)
    release_mesh(previous)


def release_mesh(mesh: Mesh) -> None:
    if mesh.users:
        return
    materials = {material for material in mesh.materials if material and tag_of(material)}
    bpy.data.meshes.remove(mesh)
    for material in materials:
        if not material.users:
            bpy.data.materials.remove(material)
