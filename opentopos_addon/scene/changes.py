"""Whether the user has changed a mesh or a material since it was loaded. In doubt, they have."""

import json
import zlib
from typing import Any

import numpy as np
from bpy.types import Material, Mesh, Object

from ...engine.substrate.files import digest
from .assets import Asset
from .meshes import read_array
from .placement import is_moved
from .skins import own_modifiers
from .tags import TAG, json_field, mesh_of, set_tag, tag_of
from .vertex_weights import has_own_weights

# Blender adds and drops these as it likes, for as long as they are all zero.
_OPTIONAL = {"material_index": np.int32, "sharp_edge": bool, "sharp_face": bool, "uv_seam": bool, ".uv_seam": bool}
_FIELDS = {"FLOAT_VECTOR": ("vector", 3), "FLOAT2": ("vector", 2), "FLOAT_COLOR": ("color", 4)}
SHADING_NOISE = 0.05


def _checksum(mesh: Any) -> str:
    """The same in every version of Blender, and after a visit to Edit Mode."""
    sums = {"faces": zlib.crc32(read_array(mesh.polygons, "loop_start", np.int32).tobytes())}
    for layer in mesh.attributes:
        if layer.name in _OPTIONAL or layer.name == ".corner_vert":
            values = read_array(layer.data, "value", _OPTIONAL.get(layer.name, np.int32))
            if values.any():
                sums[layer.name.lstrip(".")] = zlib.crc32(values.tobytes())
        elif not layer.name.startswith(".") and layer.name != "custom_normal":
            field, width = _FIELDS.get(layer.data_type, ("", 0))
            sums[layer.name] = zlib.crc32(read_array(layer.data, field, np.float32, width).tobytes()) if field else 0
    properties = sorted(name for name in mesh.keys() if name != TAG)  # noqa: SIM118
    return digest(sums, len(mesh.edges), mesh.has_custom_normals, bool(mesh.shape_keys), properties)


def _shading(mesh: Any) -> float:
    """Normals are computed, and their last bits vary: this weighted sum is compared with a tolerance."""
    normals = read_array(mesh.corner_normals, "vector", np.float32, 3).ravel()
    return float((normals * np.sin(np.arange(len(normals), dtype=np.float32))).sum(dtype=np.float64))


def seal_mesh(mesh: Mesh) -> None:
    set_tag(mesh, checksum=_checksum(mesh), shading=_shading(mesh), first_vertex=mesh.vertices[0].co[:])


def is_mesh_changed(asset: Asset, mesh: Mesh) -> bool:
    tag, ours = tag_of(mesh), asset.materials
    if "shading" not in tag or mesh.is_editmode:
        return True
    if list(mesh.materials) != [ours.get(name) for name in json_field(mesh, "materials")]:
        return True
    return bool(_checksum(mesh) != tag["checksum"] or abs(_shading(mesh) - tag["shading"]) > SHADING_NOISE)


def is_reshaped(asset: Asset, obj: Object) -> bool:
    """Whether taking the workspace's mesh for this object would drop something of the user's."""
    return is_moved(obj) or is_mesh_changed(asset, mesh_of(obj)) or has_own_weights(obj)


def is_changed(asset: Asset, obj: Object) -> bool:
    """Whether the object shows anything other than the mesh that was loaded."""
    return (
        bool(own_modifiers(obj)) or any(slot.link == "OBJECT" for slot in obj.material_slots) or is_reshaped(asset, obj)
    )


def _settings(material: Any) -> dict[str, Any]:
    tree = material.node_tree
    settings: dict[str, Any] = {
        "links": sorted(
            f"{link.from_node.name} {link.from_socket.identifier} {link.to_node.name} {link.to_socket.identifier}"
            for link in tree.links
            if not link.is_muted
        ),
        "nodes": sorted(node.name for node in tree.nodes if not node.mute),
    }
    for node in tree.nodes:
        for socket in node.inputs:
            if not socket.is_linked and socket.type in ("VALUE", "RGBA", "VECTOR"):
                settings[f"{node.name} {socket.identifier}"] = _rounded(socket.default_value)
        if node.type == "TEX_IMAGE":
            packed = node.image and not node.image.is_dirty and node.image.packed_file
            settings[node.name] = [packed.size if packed else None, node.projection, node.extension, node.interpolation]
    return settings


def _rounded(values: Any) -> list[float]:
    return [round(value, 4) for value in ((values,) if isinstance(values, float) else values[:])]


def _display(material: Material) -> list[Any]:
    return [
        _rounded(material.diffuse_color),
        _rounded((material.metallic, material.roughness)),
        material.surface_render_method,
    ]


def seal_material(material: Material) -> None:
    set_tag(material, settings=json.dumps(_settings(material)), display=json.dumps(_display(material)))


def are_nodes_changed(material: Material) -> bool:
    """Sockets that only one version of Blender has don't count."""
    if not ((before := json_field(material, "settings")) and material.node_tree):
        return True
    return any(before.get(name, value) != value for name, value in _settings(material).items())


def is_material_changed(material: Material) -> bool:
    return json_field(material, "display") != _display(material) or are_nodes_changed(material)


def has_only_new_display_color(material: Material) -> bool:
    """In Solid view, a colour is changed under Viewport Display."""
    return not are_nodes_changed(material) and json_field(material, "display")[0] != _rounded(material.diffuse_color)
