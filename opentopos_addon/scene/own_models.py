"""The user's objects, read as they are shown and written out for the runner. They themselves are only ever hidden."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Object

from ...engine.geometry.arrays import Array
from ...engine.substrate.errors import InputError
from ...engine.substrate.workspace import Workspace
from ..context import current_context
from .assets import Asset
from .looks import LookReader
from .reshaping import shape_of
from .tags import json_field, set_tag

MAX_OBJECTS = 5000


def corners_of(objects: Iterable[Object]) -> Array:
    """Of their boxes, in the world."""
    boxes = [np.c_[np.array(obj.bound_box), np.ones(8)] @ np.array(obj.matrix_world).T for obj in objects]
    return np.reshape(boxes, (-1, 4))[:, :3]


def write_objects(objects: Sequence[Object], matrix: Array, folder: Path) -> dict[str, Any]:
    """A numbered mesh file for each that has faces, and what describes them. `matrix` is applied after their own."""
    notes, looks, layers = [], {}, dict[str, str | None]()

    def naming(material: Material | None) -> tuple[str, str | None]:
        if material and material.name not in looks:
            reader = LookReader(Workspace(folder), material)
            looks[material.name], layers[material.name] = reader.look, reader.layer
            notes.extend(reader.notes)
        return (material.name, layers[material.name]) if material else ("", None)

    if len(objects) > MAX_OBJECTS:
        raise InputError(f"there are {len(objects):,} objects")
    depsgraph = current_context().evaluated_depsgraph_get()
    # A mesh file limits its coordinates, and these may be millimetres. A power of two loses no digit.
    if not np.isfinite(reach := np.abs(corners_of(objects) @ matrix[:3, :3].T + matrix[:3, 3]).max(initial=1)):
        raise InputError("a coordinate is not a number")
    scale, shaped = 2.0 ** math.ceil(math.log2(reach)), dict[Any, int]()
    for obj in objects:
        placed = np.diag([1 / scale] * 3 + [1]) @ matrix @ np.array(obj.matrix_world, float)
        if mesh := shape_of(obj, placed, depsgraph, naming):
            mesh.save(folder / f"{len(shaped)}.npz")
            shaped[obj] = len(shaped)

    def parent_of(obj: Any) -> int | None:
        while (obj := obj.parent) and obj not in shaped:
            pass
        return shaped.get(obj)

    return {"objects": [(obj.name, parent_of(obj)) for obj in shaped], "scale": scale, "looks": looks, "notes": notes}


def hide(objects: Iterable[Object]) -> None:
    for obj in objects:
        obj.hide_render = True
        if obj.name in current_context().view_layer.objects:
            obj.hide_set(True)


def stand_in_for(asset: Asset, objects: Iterable[Object]) -> None:
    """They stay in sight until the asset has arrived."""
    set_tag(asset.collection, originals=json.dumps([obj.name for obj in objects]))


def hide_originals(asset: Asset) -> bool:
    """Whether the asset takes the place of any."""
    names = json_field(asset.collection, "originals") or []
    hide(bpy.data.objects[name] for name in names if name in bpy.data.objects)
    set_tag(asset.collection, originals=None)
    return bool(names)
