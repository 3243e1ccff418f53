"""Objects as the viewport shows them, modifiers and instances included, read back as plain mesh data."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Material, Object

from ...engine.geometry.arrays import Array
from ...engine.geometry.mesh import MAX_LAYERS, MAX_NAMES, MAX_TRIANGLES, Mesh, joined
from ...engine.substrate.errors import InputError
from .meshes import read_array

# A material's region name, and the name of the colour layer that it uses, if any.
Naming = Callable[[Material | None], tuple[str, str | None]]


def shape_of(obj: Object, matrix: Array, depsgraph: Depsgraph, naming: Naming) -> Mesh | None:
    """`matrix` takes the object's coordinates to those wanted. None if it has no faces."""
    pieces, count = [], 0
    for shown, data, relative in _surfaces(obj, depsgraph):
        count += len(data.loop_triangles)
        if count > MAX_TRIANGLES:
            raise InputError(f"{obj.name} has over {MAX_TRIANGLES:,} triangles, which is the limit for a part")
        if len(data.loop_triangles) and np.linalg.det(matrix @ relative):
            materials = [slot.material and slot.material.original for slot in shown.material_slots] or [None]
            pieces.append(_piece(data, materials, naming).transformed(matrix @ relative))
    if not pieces:
        return None
    mesh = joined(pieces)
    if len(mesh.region_names) > MAX_NAMES or max(len(mesh.uv_maps), len(mesh.colors)) > MAX_LAYERS:
        raise InputError(f"{obj.name} has more than {MAX_NAMES} materials, or {MAX_LAYERS} UV maps or colour layers")
    # As the runner will read it, which refuses what is not a number.
    return Mesh.from_bytes(mesh.to_bytes(), obj.name)


def _surfaces(obj: Object, depsgraph: Depsgraph) -> Iterator[tuple[Any, Any, Array]]:
    shown: Any = obj.evaluated_get(depsgraph)
    if obj.type == "MESH":
        yield shown, shown.data, np.eye(4)
    if obj.type != "MESH" or shown.is_instancer or any(modifier.type == "NODES" for modifier in obj.modifiers):
        inverse = np.array(shown.matrix_world.inverted_safe(), float)
        # A curve's or a text's surface is listed as an instance of it.
        for entry in depsgraph.object_instances:
            instance: Any = entry
            if instance.is_instance and instance.parent.original == obj and instance.object.type == "MESH":
                yield instance.object, instance.object.data, inverse @ np.array(instance.matrix_world, float)


def _piece(data: Any, materials: list[Material | None], naming: Naming) -> Mesh:
    triangles = data.loop_triangles
    vertices, corners = (read_array(triangles, field, np.int32, 3) for field in ("vertices", "loops"))
    used, indices = np.unique(vertices, return_inverse=True)
    slots = read_array(triangles, "material_index", np.int32)[:, 0].clip(0, len(materials) - 1)
    filled, regions = np.unique(slots, return_inverse=True)
    names, wanted = zip(*(naming(materials[slot]) for slot in filled), strict=True)
    # The layers that materials use without naming them come first.
    colors = data.color_attributes
    first = next((name for name in wanted if name), None) or colors.default_color_name
    return Mesh(
        read_array(data.vertices, "co", np.float32, 3)[used].astype(np.float64),
        indices.reshape(-1, 3).astype(np.int32),
        read_array(data.corner_normals, "vector", np.float32, 3)[corners],
        regions.astype(np.int32),
        names,
        uv_maps={
            layer.name: read_array(layer.uv, "vector", np.float32, 2)[corners]
            for layer in sorted(data.uv_layers, key=lambda layer: not layer.active_render)
        },
        colors={
            layer.name: read_array(layer.data, "color", np.float32, 4)[vertices if layer.domain == "POINT" else corners]
            for layer in sorted(colors, key=lambda layer: layer.name != first)
        },
    )
