"""Brings an asset that 0.1.0 saved to today's tags. What can't be shown to be untouched counts as the user's work."""

import json
import re
import zipfile
import zlib
from contextlib import suppress
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object
from mathutils import Matrix

from ...engine.geometry.arrays import Array
from .assets import FORMAT, Asset
from .changes import seal_material, seal_mesh
from .materials import socket
from .meshes import read_array
from .placement import flattened, name_as_parent, stored_matrix
from .tags import is_box, json_field, mesh_of, set_tag, tag_of

OUR_LAYERS = {"position", "material_index", "sharp_edge", "sharp_face", "custom_normal", "UVMap"}
OUR_NODES = {"BSDF_PRINCIPLED", "OUTPUT_MATERIAL", "TEX_IMAGE", "SEPARATE_COLOR", "NORMAL_MAP"}


def migrate(asset: Asset) -> None:
    if asset.is_current:
        return
    parts, joints = asset.objects("part"), asset.objects("joint").values()
    instances, built_uvs = _cached(asset)
    for mesh in {mesh_of(obj) for obj in parts.values()}:
        names = [_adopt_material(asset, material) for material in mesh.materials]
        set_tag(mesh, materials=json.dumps(names), shaded=True if "regions" in tag_of(mesh) else None)
        if is_box(mesh) or (all(names) and _is_untouched(mesh, built_uvs)):
            seal_mesh(mesh)
    for name, obj in parts.items():
        _add_matrices(obj, instances.get(name))
    for obj in (*parts.values(), *joints):
        set_tag(obj, hangs_on=name_as_parent(obj.parent), state=None)
    parents = {joint["child"]: joint["parent"] for joint in (json_field(empty, "loaded") for empty in joints)}
    tree = dict.fromkeys([*parts, *parents.values()], "") | parents
    set_tag(asset.collection, format=FORMAT, tree=json.dumps(tree), units_per_metre=asset.units_per_metre)


def _cached(asset: Asset) -> tuple[dict[str, Any], set[int]]:
    """The instances, and a checksum of the UVs of each mesh that 0.1.0 gave to Blender."""
    instances, sums, cache = {}, set(), asset.folder / "cache"
    with suppress(OSError, ValueError, KeyError):
        instances = {entry["name"]: entry for entry in json.loads((cache / "scene.json").read_bytes())["instances"]}
    for path in cache.glob("display/*.npz"):
        with suppress(OSError, ValueError, KeyError, zipfile.BadZipFile), np.load(path, allow_pickle=False) as arrays:
            triangles = arrays["triangles"]
            sums.add(_sum(arrays["uvs"][(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]))
    return instances, sums


def _sum(values: Array) -> int:
    return zlib.crc32(values.astype(np.float32).tobytes())


def _is_untouched(mesh: Mesh, built_uvs: set[int]) -> bool:
    """0.1.0's checksum covered only the coordinates and the counts."""
    shape = f"{_sum(read_array(mesh.vertices, 'co', np.float32, 3))} {len(mesh.polygons)} {len(mesh.loops)}"
    layers = {layer.name for layer in mesh.attributes if not layer.name.startswith(".")} - {"uv_seam"}
    if shape != tag_of(mesh).get("checksum") or layers - OUR_LAYERS or "UVMap" not in layers or mesh.shape_keys:
        return False
    if len(mesh.materials) != len(json_field(mesh, "regions")) or read_array(mesh.edges, "use_seam", bool).any():
        return False
    if not read_array(mesh.polygons, "use_smooth", bool).all():
        return False
    return _sum(read_array(mesh.uv_layers["UVMap"].uv, "vector", np.float32, 2)) in built_uvs


def _adopt_material(asset: Asset, material: Any) -> str | None:
    if "key" not in tag_of(material) or not material.node_tree:
        return None
    name = re.sub(r"\.\d{3}$", "", material.name)
    if name not in asset.materials:
        set_tag(material, name=name)
        asset.keep_material(material)
        if _is_as_made(material):
            seal_material(material)
    return name if asset.materials[name] == material else None


def _is_as_made(material: Any) -> bool:
    """0.1.0 gave the shader and the viewport display the same values, and linked each of its images."""
    nodes = material.node_tree.nodes
    shaders = [node for node in nodes if node.type == "BSDF_PRINCIPLED"]
    if len(shaders) != 1 or not {node.type for node in nodes} <= OUR_NODES:
        return False
    for node in (node for node in nodes if node.type == "TEX_IMAGE"):
        is_ours = node.image and node.image.packed_file and re.search(r"_[0-9a-f]{12,}\.jpg", node.image.filepath_raw)
        if not (is_ours and node.outputs[0].is_linked):
            return False
    made = {
        "Base Color": (*material.diffuse_color[:3], 1),
        "Alpha": material.diffuse_color[3],
        "Roughness": material.roughness,
    }
    metallic = socket(shaders[0].inputs, "Metallic").default_value
    made |= {"Metallic": metallic if abs(min(metallic, 0.4) - material.metallic) < 1e-4 else -1}
    expected = _shader_defaults() | made
    values = (one for one in shaders[0].inputs if one.identifier in expected)
    return all(np.allclose(one.default_value, expected[one.identifier], atol=1e-4) for one in values)


def _shader_defaults() -> dict[str, Any]:
    tree: Any = bpy.data.node_groups.new("Defaults", "ShaderNodeTree")
    inputs = tree.nodes.new("ShaderNodeBsdfPrincipled").inputs
    defaults = {one.identifier: np.array(one.default_value) for one in inputs if one.type in ("VALUE", "RGBA")}
    bpy.data.node_groups.remove(tree)
    return defaults


def _add_matrices(obj: Object, instance: dict[str, Any] | None) -> None:
    """A part's origin was the centre of its box."""
    rest = stored_matrix(obj, "rest")
    center = Matrix.Translation(list(tag_of(obj.data).get("center", (0, 0, 0))))
    matrix: Any = instance["matrix"] if instance else rest @ center.inverted()
    local = Matrix(matrix).inverted() @ rest
    set_tag(obj, matrix=flattened(matrix), local=flattened(np.round(np.array(local), 6) + 0.0))
