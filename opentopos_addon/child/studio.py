"""The photo studio: soft boxes painted into the sky, a plain backdrop, and a floor that shows only a shadow."""

from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..scene.materials import empty_node_tree, socket

AMBIENT = 0.08
VEIL = 0.013  # keeps the edges of a black part apart
SMOOTHEST_TRACED = 0.29  # on smoother metal the denoiser is guided by the noisy reflection, and leaves specks
SKY_WIDTH = 256
# Azimuth (0 is the camera's side, positive to its right), elevation, half width and half height in degrees; radiance.
SOFT_BOXES = (
    (-48, 44, 24, 20, 4.7),  # key
    (68, 14, 13, 30, 1.0),  # fill
    (172, 38, 22, 17, 0.9),  # rim: the sheen on top faces, and the edge of a black object
    (6, 0, 26, 18, 0.3),  # what a flat metal front mirrors
    (-100, 0, 13, 36, 1.5),  # the streak down a metal cylinder
)


def _sky() -> NDArray[Any]:
    """An equirectangular map for a camera on the -Y side, bottom row first."""
    longitude = np.pi - (np.arange(SKY_WIDTH) + 0.5) / SKY_WIDTH * 2 * np.pi
    latitude = ((np.arange(SKY_WIDTH // 2) + 0.5) / (SKY_WIDTH // 2) - 0.5) * np.pi
    azimuth, elevation = np.meshgrid(np.degrees(longitude) + 90, np.degrees(latitude))
    # Upright metal mirrors the floor, so the floor needs light and dark of its own.
    floor = 1 + 0.42 * np.cos(np.radians(azimuth + 60)) + 0.2 * np.cos(np.radians(3 * azimuth + 170))
    below = np.interp(elevation, (-90, -60, -20, 4, 14), (0, 1, 1, 0.7, 0))
    light = np.interp(elevation, (-90, -25, -4, 8, 45, 90), (0.32, 0.38, 0.3, 0.13, 0.2, 0.55))
    light = light * (1 + (floor - 1) * below)
    for centre, height, half_width, half_height, radiance in SOFT_BOXES:
        across, up = ((azimuth - centre + 180) % 360 - 180) / half_width, (elevation - height) / half_height
        inside = np.clip((1.15 - np.maximum(np.abs(across), np.abs(up))) / 0.3, 0, 1)
        # Graded, so that a flat polished face shows a sweep of light and not one even colour.
        light = light + radiance * inside * np.exp(0.8 * across + 0.45 * up - 0.15)
    return np.stack([light, light, light, np.ones_like(light)], axis=-1).astype(np.float32)


def _feed(tree: Any, source: Any, target: Any) -> None:
    if isinstance(source, bpy.types.NodeSocket):
        tree.links.new(source, target)
    else:
        target.default_value = source


def _node(tree: Any, kind: str, *inputs: Any) -> Any:
    """Adds a node, feeds its first inputs with sockets or values, and gives its first output."""
    node = tree.nodes.new(f"ShaderNode{kind}")
    for source, target in zip(inputs, node.inputs, strict=False):
        _feed(tree, source, target)
    return node.outputs[0]


def _multiply_add(tree: Any, value: Any, factor: float, offset: float) -> Any:
    result = _node(tree, "Math", value, factor, offset)
    result.node.operation = "MULTIPLY_ADD"
    return result


def _output(tree: Any, kind: str, shader: Any) -> None:
    tree.links.new(shader, tree.nodes.new(f"ShaderNode{kind}").inputs[0])


def _floor_coordinates(tree: Any) -> Any:
    """Where a camera ray meets the floor. A floor that was an object would make each shot rebuild the scene."""
    ray = socket(tree.nodes.new("ShaderNodeTexCoord").outputs, "Generated")
    descent = _node(tree, "Math", _node(tree, "SeparateXYZ", ray).node.outputs[2], -1e-6)
    descent.node.operation = "MINIMUM"
    slope = _node(tree, "VectorMath", ray, descent)
    slope.node.operation = "DIVIDE"
    return _node(tree, "Mapping", slope)


class Studio:
    def __init__(self, scene: Any, backdrop: list[float]) -> None:
        scene.world = bpy.data.worlds.new("Studio")
        scene.world.cycles.sampling_method = "MANUAL"
        scene.world.cycles.sample_map_resolution = 128
        sky: Any = bpy.data.images.new("Sky", SKY_WIDTH, SKY_WIDTH // 2, float_buffer=True, is_data=True)
        sky.pixels.foreach_set(_sky().ravel())
        self._sky = sky
        self._turns: list[Any] = []
        self._unlit: list[tuple[Any, Any, Any]] = []
        tree = empty_node_tree(scene.world)
        lit = _node(tree, "Background", self._sky_towards(tree, "Generated"))
        seen = socket(tree.nodes.new("ShaderNodeLightPath").outputs, "Is Camera Ray")
        self._on_floor = _floor_coordinates(tree)
        self._shadow = _node(tree, "TexImage", self._on_floor).node
        self._shadow.extension = "EXTEND"
        self._no_shadow: Any = bpy.data.images.new("No shadow", 1, 1, is_data=True)
        self._no_shadow.generated_color = (1, 1, 1, 1)
        behind = _node(tree, "Background", (*backdrop, 1), self._shadow.outputs[0])
        _output(tree, "OutputWorld", _node(tree, "MixShader", seen, lit, behind))

    def _sky_towards(self, tree: Any, direction: str) -> Any:
        turned = _node(tree, "Mapping", socket(tree.nodes.new("ShaderNodeTexCoord").outputs, direction))
        turned.node.vector_type = "TEXTURE"
        self._turns.append(socket(turned.node.inputs, "Rotation"))
        sky = _node(tree, "TexEnvironment", turned)
        sky.node.image = self._sky
        return sky

    def adapt(self, material: Any) -> None:
        """Look up what would take many samples to trace: light in cavities, mirror images and see-through surfaces."""
        tree = material.node_tree
        material.cycles.emission_sampling = "NONE"
        shader, output = (next(n for n in tree.nodes if n.type == t) for t in ("BSDF_PRINCIPLED", "OUTPUT_MATERIAL"))
        base, alpha = socket(shader.inputs, "Base Color"), material.diffuse_color[3]
        color = base.links[0].from_socket if base.links else tuple(base.default_value)[:3]
        ambient = _node(tree, "VectorMath", color, (AMBIENT,) * 3, (VEIL,) * 3)
        ambient.node.operation = "MULTIPLY_ADD"
        glow, strength = (socket(shader.inputs, name) for name in ("Emission Color", "Emission Strength"))
        if strength.default_value:
            ambient = _node(
                tree, "VectorMath", ambient, glow.links[0].from_socket if glow.links else glow.default_value[:3]
            )
        tree.links.new(ambient, glow)
        strength.default_value = 1
        if alpha < 1:
            tree.links.new(self._see_through(tree, material, alpha), output.inputs[0])
        elif material.metallic > 0.5 and material.roughness < SMOOTHEST_TRACED:
            socket(shader.inputs, "Roughness").default_value = SMOOTHEST_TRACED
            image = _node(tree, "VectorMath", color, self._sky_towards(tree, "Reflection"))
            image.node.operation = "MULTIPLY"
            share = min(1.3 - material.roughness / SMOOTHEST_TRACED, 0.7)
            mirror = _node(tree, "MixShader", share, shader.outputs[0], _node(tree, "Emission", image))
            tree.links.new(mirror, output.inputs[0])
            self._unlit.append((tree, image, output))
        else:
            self._unlit.append((tree, color, output))

    def stop_tracing_light(self) -> None:
        """From now on, surfaces show their colour, tinted by the way they face: a noise-free guide to their edges."""
        for tree, color, output in self._unlit:
            normal = socket(tree.nodes.new("ShaderNodeNewGeometry").outputs, "Normal")
            tint = _node(tree, "VectorMath", normal, (0.25,) * 3, (0.5,) * 3)
            tint.node.operation = "MULTIPLY_ADD"
            lifted = _node(tree, "VectorMath", color, (0.04,) * 3)
            shown = _node(tree, "VectorMath", lifted, tint)
            shown.node.operation = "MULTIPLY"
            tree.links.new(_node(tree, "Emission", shown), output.inputs[0])

    def _see_through(self, tree: Any, material: Any, alpha: float) -> Any:
        edge = _node(tree, "LayerWeight", 0.22).node.outputs[1]
        body = _node(tree, "Emission", tuple(material.diffuse_color), _multiply_add(tree, edge, -0.4, 0.45))
        cover = _multiply_add(tree, edge, 1 - alpha, alpha)
        pane = _node(tree, "MixShader", cover, _node(tree, "BsdfTransparent"), body)
        gloss = max(1 - 2 * material.roughness, 0)
        sheen = _node(tree, "Emission", self._sky_towards(tree, "Reflection"), 0.045 * gloss)
        return _node(tree, "AddShader", pane, sheen)

    def arrange(self, light_turn: list[float], floor: dict[str, Any] | None) -> None:
        for turn in self._turns:
            if not np.allclose(turn.default_value, light_turn):
                turn.default_value = light_turn
        image: Any = bpy.data.images.load(floor["image"], check_existing=True) if floor else self._no_shadow
        if self._shadow.image != image:
            image.colorspace_settings.is_data = True
            self._shadow.image = image
        if floor:
            mapping = self._on_floor.node.inputs
            socket(mapping, "Location").default_value = (*floor["below_eye"], 0)
            socket(mapping, "Scale").default_value = (-floor["eye_height"],) * 3
