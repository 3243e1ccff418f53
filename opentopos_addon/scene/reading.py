"""All of the user's work on an asset, as the viewport shows it, in the workspace's terms."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Object
from mathutils import Matrix

from ...engine.geometry.mesh import Mesh
from ...engine.substrate.errors import InputError
from ...engine.substrate.workspace import Workspace
from ..context import current_context
from .assets import Asset
from .baseline import Work, baseline, no_work
from .changes import is_changed, is_material_changed
from .looks import MAPS, LookReader
from .own_objects import objects_on_parts, own_objects, shown_objects
from .placement import children_in, differ, is_moved, scale_of, stored_matrix
from .reshaping import shape_of
from .skins import own_modifiers, unbent
from .tags import json_field, tag_of


@contextmanager
def object_mode() -> Iterator[None]:
    """In the other modes, a mesh's data lags behind what is shown."""
    active = current_context().view_layer.objects.active
    mode: Any = active.mode if active else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


class Reading:
    """Call in Object Mode. Images are written to the workspace as they are met."""

    def __init__(self, asset: Asset) -> None:
        self._asset, self._workspace, self._agreed = asset, Workspace(asset.folder), baseline(asset)
        self._depsgraph = current_context().evaluated_depsgraph_get()
        self._ours = {material: name for name, material in asset.materials.items()}
        self._named: dict[Material | None, tuple[str, str | None]] = {}
        self._shapes: dict[Any, Mesh | None] = {}
        self._changed: dict[Any, bool] = {}
        self.work: Work = no_work()
        self.meshes: dict[str, Mesh] = {}  # by digest
        self.notes: list[str] = []

    @property
    def has_layers(self) -> bool:
        """Whether there is more than simulators' formats hold."""
        maps = (look[role] for look in self.work["looks"].values() for role in MAPS[1:])
        return any(maps) or any(len(mesh.uv_maps) > 1 or mesh.colors for mesh in self.meshes.values())

    def read_parts(self, wanted: Container[str] | None = None, *, offered_too: bool = True) -> None:
        """Those not read stay as agreed. With `offered_too`, the user's mesh stands against another that has come."""
        for name, obj in self._asset.objects("part").items():
            tag, agreed = tag_of(obj), self._agreed["meshes"].get(name)
            is_waiting = not offered_too and ("giving_way" in tag or "offered" in tag)
            if is_waiting or (wanted is not None and tag["part"] not in wanted):
                self._keep(name, obj, agreed)
            elif self._is_changed(obj) or tag_of(obj.data).get("own", agreed) != agreed:
                local = stored_matrix(obj, "matrix").inverted() @ stored_matrix(obj, "rest")
                exact = np.array(tag["local"]).reshape(4, 4)
                if not self._read(name, obj, np.array(local, float).round(6) if is_moved(obj) else exact):
                    raise InputError(f"{obj.name} has no faces. Delete the object to leave the part out")
            else:
                self._keep(name, obj, tag_of(obj.data).get("own"))

    def read_rest(self) -> None:
        asset, children = self._asset, children_in(self._asset)
        parts, shown = asset.objects("part"), shown_objects(asset)
        self.work["removed"] = {name: True for name in json_field(asset.collection, "tree") or {} if name not in parts}
        self.work["scale"] = scale_of(asset)
        if not all(1e-4 <= abs(factor) <= 1e4 for factor in self.work["scale"]):
            raise InputError(f"The scale of {asset.ensure_root().name} must be between 0.0001 and 10,000")
        for name, (obj, part) in own_objects(asset, children, asset.names).items():
            matrix = stored_matrix(part, "rest") @ part.matrix_world.inverted_safe() @ obj.matrix_world
            if obj not in shown:
                self.notes += [f"{obj.name} is hidden, and left out."] if obj.data else []
                continue
            if self._is_as_loaded(name, obj, matrix):
                self._keep(name, obj, self._agreed["meshes"][name])
            elif not self._read(name, obj, np.array(matrix, float).round(6) + 0.0):
                if obj.type != "EMPTY":
                    self.notes.append(f"{obj.name} has no surface, and is left out.")
                continue
            self.work["added"][name] = tag_of(part)["name"]
        on_parts = objects_on_parts(asset, children)
        for obj in asset.collection.all_objects:
            if obj.type == "MESH" and "role" not in tag_of(obj) and obj not in on_parts and obj in shown:
                self.notes.append(f"{obj.name} is left out, since it is not parented to a part.")

    def _is_changed(self, obj: Object) -> bool:
        is_plain = not obj.modifiers and not is_moved(obj) and all(slot.link == "DATA" for slot in obj.material_slots)
        key = obj.data if is_plain else obj
        if key not in self._changed:
            self._changed[key] = is_changed(self._asset, obj)
        return self._changed[key]

    def _is_as_loaded(self, name: str, obj: Object, matrix: Matrix) -> bool:
        tag = tag_of(obj.data)
        if "own" not in tag or tag["own"] != self._agreed["meshes"].get(name):
            return False
        return not differ(matrix, Matrix.Translation(list(tag["center"]))) and not self._is_changed(obj)

    def _keep(self, name: str, obj: Object, own: str | None) -> None:
        if own:
            self.work["meshes"][name] = own
        for slot in obj.material_slots:
            if slot.material in self._ours or own:
                self._name(slot.material)

    def _read(self, name: str, obj: Object, matrix: Any) -> bool:
        def naming(material: Material | None) -> tuple[str, str | None]:
            region, layer = self._name(material)
            return "" if region == own_material else region, layer

        own_material = tag_of(obj).get("material")
        is_plain = obj.type == "MESH" and not obj.modifiers and not obj.is_instancer
        key = obj.data if is_plain else obj, matrix.tobytes(), *(slot.material for slot in obj.material_slots)
        if key not in self._shapes:
            with unbent(obj):
                self._shapes[key] = shape_of(obj, matrix, self._depsgraph, naming)
            if getattr(obj.data, "shape_keys", None):
                self.notes.append(f"{obj.name}: its shape keys are exported as they are mixed now.")
            if own_modifiers(obj) and not obj.evaluated_get(self._depsgraph).is_evaluated:
                self.notes.append(f"{obj.name} is disabled in viewports, so its modifiers are left out.")
        if mesh := self._shapes[key]:
            self.work["meshes"][name], self.meshes[mesh.digest] = mesh.digest, mesh
        return mesh is not None

    def _name(self, material: Material | None) -> tuple[str, str | None]:
        if material in self._named:
            return self._named[material]
        name, layer = self._ours.get(material) if material else None, None
        if material and name and "retired" not in tag_of(material) and not is_material_changed(material):
            look = json_field(material, "look")
        else:
            reader = LookReader(self._workspace, material)
            look, layer = reader.look, reader.layer
            self.notes += reader.notes
        if name is None:
            name = material.name if material else "No material"
            while name in self._ours.values() or name in self.work["looks"]:
                name += "_own"
        if look:
            self.work["looks"][name] = look
        self._named[material] = name, layer
        return name, layer
