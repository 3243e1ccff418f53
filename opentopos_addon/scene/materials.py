"""A scene file's material as Blender nodes, using only what glTF can express."""

from pathlib import Path
from typing import Any

import bpy


def empty_node_tree(owner: Any) -> Any:
    """Default nodes have translated names, so none is looked up: every tree is built from nothing."""
    if owner.node_tree is None:
        owner.use_nodes = True
    owner.node_tree.nodes.clear()
    return owner.node_tree


def socket(sockets: Any, identifier: str) -> Any:
    return next(candidate for candidate in sockets if candidate.identifier == identifier)


def _node(tree: Any, kind: str, x: int, y: int) -> Any:
    node = tree.nodes.new(kind)
    node.location = (x, y)
    return node


def _image(tree: Any, path: Path, y: int, is_data: bool, uvs: Any) -> Any:
    node = _node(tree, "ShaderNodeTexImage", -560, y)
    # A picture under src/ can change while keeping its name; a cached map can't.
    node.image = bpy.data.images.load(str(path), check_existing=path.parent.parent.name == "cache")
    if node.image.colorspace_settings.is_data != is_data:
        node.image.colorspace_settings.is_data = is_data
    if uvs:
        tree.links.new(uvs, node.inputs[0])
    return node.outputs[0]


def _uvs(tree: Any, name: str, look: dict[str, Any]) -> Any:
    """None if the mesh's first UV map will do as it is."""
    scale, offset = look.get("uv_scale", [1, 1]), look.get("uv_offset", [0, 0])
    if (name, scale, offset) == ("", [1, 1], [0, 0]):
        return None
    layer, mapping = _node(tree, "ShaderNodeUVMap", -1000, 200), _node(tree, "ShaderNodeMapping", -800, 200)
    layer.uv_map = name
    socket(mapping.inputs, "Scale").default_value = (*scale, 1)
    socket(mapping.inputs, "Location").default_value = (*offset, 0)
    tree.links.new(layer.outputs[0], mapping.inputs[0])
    return mapping.outputs[0]


def _multiply(tree: Any, target: Any, factor: Any, y: int) -> None:
    """Multiply what reaches `target` by an output or a number."""
    node = _node(tree, "ShaderNodeMixRGB", -200, y)
    node.blend_type, node.inputs[0].default_value = "MULTIPLY", 1
    for one, value in zip(
        node.inputs[1:], (target.links[0].from_socket if target.links else target, factor), strict=True
    ):
        if isinstance(value, float):
            one.default_value = (value, value, value, 1)
        elif value.is_output:
            tree.links.new(value, one)
        else:
            one.default_value = value.default_value
    tree.links.new(node.outputs[0], target)


def material_from(entry: dict[str, Any], root: Path) -> bpy.types.Material:
    material = bpy.data.materials.new(entry["name"])
    fill_material(material, entry, root)
    return material


def fill_material(material: Any, entry: dict[str, Any], root: Path) -> None:
    alpha, look = 1 - entry["transparency"], entry["look"] or {}
    material.diffuse_color = (*entry["color"][:3], alpha)
    material.metallic, material.roughness = entry["metallic"], entry["roughness"]
    material.surface_render_method = "BLENDED" if alpha < 1 else "DITHERED"

    tree = empty_node_tree(material)
    shader = _node(tree, "ShaderNodeBsdfPrincipled", 0, 300)
    shader.distribution = "GGX"
    tree.links.new(shader.outputs[0], _node(tree, "ShaderNodeOutputMaterial", 300, 300).inputs[0])
    color, metallic, roughness, opacity, glow = (
        socket(shader.inputs, name) for name in ("Base Color", "Metallic", "Roughness", "Alpha", "Emission Color")
    )
    color.default_value, opacity.default_value = (*entry["color"][:3], 1.0), entry.get("coverage", alpha)
    socket(shader.inputs, "Transmission Weight").default_value = entry.get("transmission", 0)
    metallic.default_value, roughness.default_value = entry["metallic"], entry["roughness"]
    if any(entry.get("emission", ())):
        glow.default_value, socket(shader.inputs, "Emission Strength").default_value = (*entry["emission"], 1), 1

    uvs = _uvs(tree, entry.get("uv_map", ""), look)
    if entry["base_color_map"]:
        picture = _image(tree, root / entry["base_color_map"], 400, False, uvs)
        tree.links.new(picture, color)
        if look.get("alpha_map"):
            tree.links.new(picture.node.outputs[1], opacity)
            if opacity.default_value < 1:
                _multiply(tree, opacity, opacity.default_value, 360)
    if look.get("vertex_colors"):
        _multiply(tree, color, _node(tree, "ShaderNodeVertexColor", -460, 600).outputs[0], 600)
    if entry["metallic_roughness_map"]:
        channels = _node(tree, "ShaderNodeSeparateColor", -240, 120)
        tree.links.new(_image(tree, root / entry["metallic_roughness_map"], 120, True, uvs), channels.inputs[0])
        tree.links.new(channels.outputs[1], roughness)
        tree.links.new(channels.outputs[2], metallic)
    if entry["normal_map"]:
        bumps = _node(tree, "ShaderNodeNormalMap", -240, -160)
        tree.links.new(_image(tree, root / entry["normal_map"], -160, True, uvs), socket(bumps.inputs, "Color"))
        tree.links.new(bumps.outputs[0], socket(shader.inputs, "Normal"))
    if entry["emission_map"]:
        tree.links.new(_image(tree, root / entry["emission_map"], -440, False, uvs), glow)
    for node in (node for node in tree.nodes if node.type == "TEX_IMAGE"):
        node.interpolation = "Closest" if look.get("nearest") else "Linear"
        node.extension = {"clamp": "EXTEND", "mirror": "MIRROR"}.get(look.get("wrap", ""), "REPEAT")
