"""A Blender material read as a look of overrides.json, with a note of whatever a look can't hold."""

from dataclasses import dataclass, replace
from typing import Any

from ...engine.substrate.workspace import Workspace
from .changes import has_only_new_display_color
from .image_files import store_image
from .materials import socket

MAPS = ("color_map", "alpha_map", "metallic_map", "roughness_map", "normal_map", "emission_map")
LEFT_OUT = ("Subsurface Weight", "Coat Weight", "Sheen Weight")
PLAIN: dict[str, Any] = {
    "color": [0.8, 0.8, 0.8, 1.0],
    "metallic": 0.0,
    "roughness": 0.5,
    "transmission": 0.0,
    "emission": [0.0, 0.0, 0.0],
    **dict.fromkeys(MAPS),
    "uv_map": "",
    "uv_scale": [1.0, 1.0],
    "uv_offset": [0.0, 0.0],
    "nearest": False,
    "wrap": "repeat",
    "vertex_colors": False,
}


@dataclass(frozen=True)
class Signal:
    """What reaches a socket: a constant, times an image's channel, times a colour layer."""

    factor: tuple[float, ...] = (1.0, 1.0, 1.0)
    texture: Any = None  # its node
    channel: int = 0
    layer: str | None = None  # "" is the mesh's default one


class _Unsupported(Exception):
    pass


def _fraction(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 5)


def _constant(value: Any) -> Signal:
    return Signal((value,) * 3 if isinstance(value, float) else tuple(value[:3]))


def source_of(target: Any) -> Any:
    """The output that feeds an input, past reroutes and muted nodes."""
    while links := [link for link in target.links if not link.is_muted]:
        output, node = links[0].from_socket, links[0].from_node
        if node.type != "REROUTE" and not node.mute:
            return output
        through = [link.from_socket for link in node.internal_links if link.to_socket == output]
        if node.mute and not through:
            break
        target = through[0] if node.mute else node.inputs[0]
    return None


def _trace(target: Any) -> Signal:
    if (output := source_of(target)) is None:
        return _constant(target.default_value)
    node = output.node
    inputs = [one for one in node.inputs if one.enabled]
    if node.type in ("RGB", "VALUE"):
        return _constant(output.default_value)
    if node.type == "TEX_IMAGE" and node.image and node.projection == "FLAT" and node.image.source != "TILED":
        return Signal(texture=node, channel=3 * (output.identifier == "Alpha"))
    if node.type in ("VERTEX_COLOR", "ATTRIBUTE") and output.identifier == "Color":
        return Signal(layer=node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name)
    if node.type == "NORMAL_MAP" and node.space == "TANGENT":
        return _trace(socket(node.inputs, "Color"))
    if node.type == "SEPARATE_COLOR" and node.mode == "RGB":
        signal, channel = _trace(inputs[0]), list(node.outputs).index(output)
        return replace(signal, factor=(signal.factor[channel],) * 3, channel=channel)
    if node.type == "MATH" and node.operation == "MULTIPLY":
        return _product(node, *map(_trace, inputs[:2]))
    if node.type in ("MIX", "MIX_RGB") and node.blend_type == "MULTIPLY" and _trace(inputs[0]) == Signal():
        return _product(node, *map(_trace, inputs[1:3]))
    raise _Unsupported(node.bl_label)


def _product(node: Any, first: Signal, second: Signal) -> Signal:
    if first.texture and second.texture:
        raise _Unsupported(node.bl_label)
    factor = tuple(a * b for a, b in zip(first.factor, second.factor, strict=True))
    layer = second.layer if first.layer is None else first.layer
    return replace(first if first.texture else second, factor=factor, layer=layer)


def _coordinates(texture: Any) -> dict[str, Any]:
    wrap = {"REPEAT": "repeat", "MIRROR": "mirror"}.get(texture.extension, "clamp")
    fields: dict[str, Any] = {"nearest": texture.interpolation == "Closest", "wrap": wrap}
    output = source_of(texture.inputs[0])
    if output and output.node.type == "MAPPING" and output.node.vector_type == "POINT":
        vector, offset, turn, scale = output.node.inputs
        if any(turn.default_value) or any(one.is_linked for one in (offset, turn, scale)):
            raise _Unsupported("a turned or driven Mapping")
        fields["uv_scale"], fields["uv_offset"] = ([round(v, 5) for v in s.default_value[:2]] for s in (scale, offset))
        output = source_of(vector)
    if output and output.node.type == "UVMAP":
        fields["uv_map"] = output.node.uv_map
    elif output and (output.node.type, output.identifier) != ("TEX_COORD", "UV"):
        raise _Unsupported(f"{output.name} coordinates")
    return fields


def _upstream(target: Any) -> list[Any]:
    nodes = [output.node] if (output := source_of(target)) else []
    for node in nodes:
        nodes += {output.node for one in node.inputs if (output := source_of(one))} - set(nodes)
    return nodes


class LookReader:
    def __init__(self, workspace: Workspace, material: Any) -> None:
        self._workspace, self._material = workspace, material
        self.look, self.notes = dict(PLAIN), list[str]()
        self.layer: str | None = None  # the colour layer that it uses
        self._placed: dict[str, Any] | None = None
        if material:
            self._read()

    def _note(self, text: str) -> None:
        self.notes.append(f"{self._material.name}: {text}.")

    def _read(self) -> None:
        material, look = self._material, self.look
        tree = material.node_tree if getattr(material, "use_nodes", True) else None
        output = tree and (tree.get_output_node("EEVEE") or tree.get_output_node("ALL"))
        nodes = _upstream(output.inputs[0]) if output else []
        shader = next((node for node in nodes if node.type == "BSDF_PRINCIPLED"), None)
        if nodes and shader != nodes[0]:
            self._note(f"{nodes[0].bl_label} is left out, since exports hold one Principled BSDF")
        if output and source_of(socket(output.inputs, "Displacement")):
            self._note("Displacement is left out")
        if shader:
            self._read_shader(shader)
        else:
            look.update(metallic=_fraction(material.metallic), roughness=_fraction(material.roughness))
        if not shader or has_only_new_display_color(material):
            color = [_fraction(value) for value in material.diffuse_color]
            look.update(color=[*color[:3], look["color"][3]] if look["transmission"] else color, color_map=None)

    def _read_shader(self, shader: Any) -> None:
        color = self._input(shader, "Base Color", "color_map")
        alpha, metallic, roughness = (
            self._input(shader, name, f"{name.lower()}_map")[0] for name in ("Alpha", "Metallic", "Roughness")
        )
        self.look.update(color=[*color, alpha], metallic=metallic, roughness=roughness)
        self._input(shader, "Normal", "normal_map")
        transmission = socket(shader.inputs, "Transmission Weight")
        self.look["transmission"] = _fraction(transmission.default_value)
        if transmission.is_linked:
            self._note("the nodes on Transmission are left out")
        if strength := socket(shader.inputs, "Emission Strength").default_value:
            glow = self._input(shader, "Emission Color", "emission_map")
            self.look["emission"] = [_fraction(strength * value) for value in glow]
        for one in shader.inputs:
            if one.identifier in LEFT_OUT and (one.is_linked or one.default_value):
                self._note(f"{one.identifier.split()[0]} is left out")

    def _input(self, shader: Any, name: str, role: str) -> list[float]:
        target = socket(shader.inputs, name)
        try:
            signal = _trace(target)
        except _Unsupported as node:
            images = [one for one in _upstream(target) if one.type == "TEX_IMAGE" and one.image]
            signal = Signal(texture=images[0]) if images and name == "Base Color" else _constant(target.default_value)
            self._note(f"{node} on {name} is left out. Bake it to an image to export it")
        if signal.layer is not None and name == "Base Color":
            self.layer, self.look["vertex_colors"] = signal.layer, True
        elif signal.layer is not None:
            self._note(f"the colour attribute on {name} is left out")
        if signal.texture:
            self._add_map(signal, role)
        return [_fraction(value) for value in signal.factor]

    def _add_map(self, signal: Signal, role: str) -> None:
        image = signal.texture.image
        if (file := store_image(self._workspace, image)) is None:
            self._note(f"the image {image.name} is missing")
            return
        self.look[role] = {"file": file, "channel": signal.channel}
        try:
            placed = _coordinates(signal.texture)
        except _Unsupported as reason:
            self._note(f"{image.name} is placed by its UV map, not by {reason}")
            return
        if self._placed is None:
            self._placed = placed
            self.look.update(placed)
        elif placed != self._placed:
            self._note(f"{image.name} is placed like the material's first image")
