"""Parts that the user has reshaped in Edit Mode, read back as plain mesh data."""

from typing import Any

import numpy as np
from bpy.types import Object

from ...engine.geometry.arrays import Array
from ...engine.geometry.mesh import MAX_TRIANGLES, Mesh
from ...engine.substrate.errors import InputError
from .assets import Asset
from .parts import is_reshaped
from .tags import json_field, mesh_of, tag_of


def reshaped_parts(asset: Asset) -> dict[str, Object]:
    """By the design's part name. Copies of a part share one shape."""
    objects = asset.objects("part").values()
    for obj in objects:
        if obj.mode == "EDIT":
            obj.update_from_editmode()
    return {tag_of(obj)["part"]: obj for obj in objects if is_reshaped(obj)}


def _read(items: Any, attribute: str, dtype: type, width: int = 1) -> Array:
    values: Array = np.empty(len(items) * width, dtype)
    items.foreach_get(attribute, values)
    return values.reshape(-1, width)


def shape_of(obj: Object) -> Mesh:
    """The part's mesh in the design's coordinates, before the instance's matrix. Modifiers are not applied."""
    tag = tag_of(mesh_of(obj))
    region_names = tuple(json_field(mesh_of(obj), "regions"))
    mesh: Any = mesh_of(obj)
    mesh.calc_loop_triangles()
    triangles = mesh.loop_triangles
    if not 0 < len(triangles) <= MAX_TRIANGLES:
        raise InputError(f"{obj.name} has {len(triangles):,} triangles, where 1 to {MAX_TRIANGLES:,} are allowed")
    used, corners = np.unique(_read(triangles, "vertices", np.int32, 3), return_inverse=True)
    slots = _read(triangles, "material_index", np.int32)[:, 0]
    return Mesh(
        _read(mesh.vertices, "co", np.float32, 3)[used].astype(np.float64) + list(tag["center"]),
        corners.reshape(-1, 3).astype(np.int32),
        _read(mesh.corner_normals, "vector", np.float32, 3)[_read(triangles, "loops", np.int32, 3)],
        np.where(slots < len(region_names), slots, 0).astype(np.int32),
        region_names,
    )
