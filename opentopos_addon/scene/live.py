"""Brings an asset's objects in line with cache/scene.json, doing only what has changed and sparing the user's work."""

import json
from collections import defaultdict
from collections.abc import Iterator

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from ...engine.geometry.transforms import transformed
from ...engine.substrate.errors import InputError
from ...engine.substrate.files import digest, patiently
from ...engine.substrate.workspace import Workspace
from . import rig
from .assets import Asset
from .baseline import baseline, set_baseline, work_in
from .changes import is_changed, is_material_changed
from .joints import load_joint
from .migration import migrate
from .own_objects import hand_over, own_objects
from .parts import Entry, PartMeshes, bone_names, release_mesh, show_mesh
from .placement import children_in, flattened, hang, nearest_part, place, scale_of, settle, stored_matrix
from .skins import wire_skins
from .tags import is_built, json_field, mesh_of, set_tag, tag_of
from .vertex_weights import weigh_own

SCENE_VERSION = 1


def read_scene(workspace: Workspace) -> Entry | None:
    path = workspace.cache("scene.json")
    if not path.is_file():
        return None
    data: Entry = json.loads(patiently(path.read_bytes))
    if data["version"] != SCENE_VERSION:
        raise InputError(f"{path}: written by a newer OpenTopos")
    return data if "overrides" in data else None  # 0.1.0's, which the next run replaces


def sync(asset: Asset, workspace: Workspace, data: Entry, settled: bool = False) -> None:
    for _ in sync_steps(asset, workspace, data, settled):
        pass


def sync_steps(asset: Asset, workspace: Workspace, data: Entry, settled: bool = False) -> Iterator[None]:
    """Yield after each piece of work. Stop at any point: the next call goes on from there.

    `settled` says that the runner has dealt with all the joint edits sent to it, so that its answer now stands.
    """
    asset.rename(data["name"])
    migrate(asset)
    settle(asset)
    update = _Update(asset, workspace, data)
    yield from update.place_parts()
    yield from update.place_joints(settled)
    yield from rig.wire(asset)
    update.meshes.update_materials(update.agreed)
    yield from update.show_meshes()
    yield from update.show_skins(workspace)
    yield from update.show_added()
    update.finish()


def _origin(instance: Entry, joint: Entry | None) -> list[float]:
    """In the part's coordinates: its joint, or the asset's origin for the part at the top."""
    point = (joint["origin_xyz"] or joint.get("contact_xyz")) if joint else [0, 0, 0]
    local = (
        transformed(np.array(point, float), np.linalg.inv(instance["matrix"])) if point else instance["box"]["center"]
    )
    return [round(float(value), 7) + 0.0 for value in local]


class _Update:
    def __init__(self, asset: Asset, workspace: Workspace, data: Entry) -> None:
        self.asset, self.data = asset, data
        self.agreed, self.stored = baseline(asset), work_in(data)
        self.meshes = PartMeshes(asset, workspace, data["materials"], self.stored["meshes"])
        self.joints = {joint["child"]: joint for joint in data["joints"]}
        self.instances = {instance["name"]: instance for instance in data["instances"]}
        self.tree = {name: self.joints[name]["parent"] if name in self.joints else "" for name in self.instances}
        self.root, self.parts, self.children = asset.ensure_root(), asset.objects("part"), children_in(asset)

    def _with_origin(self, name: str) -> Entry:
        return {**self.instances[name], "origin": _origin(self.instances[name], self.joints.get(name))}

    def _anchor(self, name: str) -> Object:
        return nearest_part(name, self.parts, self.tree) or self.root

    def _parents_first(self) -> list[str]:
        """In this order, re-parenting can never make a loop."""
        children = defaultdict(list)
        for name, parent in self.tree.items():
            children[parent].append(name)
        order = list(children[""])
        for parent in order:
            order += children[parent]
        return order

    def place_parts(self) -> Iterator[None]:
        known, before, now = (
            json_field(self.asset.collection, "tree") or {},
            self.agreed["removed"],
            self.stored["removed"],
        )
        for name in list(self.parts):
            if name not in self.instances or (name in now and name not in before):
                self._retire(self.parts.pop(name))
        for name in self._parents_first():
            is_deleted = name in now or (name in known and name not in before)
            if name not in self.parts and not is_deleted:
                self.parts[name] = self._new_part(name)
            if name in self.parts and self._place(
                self.parts[name], self.instances[name], self._anchor(self.tree[name])
            ):
                yield
        set_tag(self.asset.collection, tree=json.dumps(self.tree))

    def _retire(self, obj: Object) -> None:
        """A part that the user has changed becomes their own object. Their objects on any other stay in place."""
        if obj.mode != "OBJECT" or "aside" in tag_of(obj) or is_changed(self.asset, obj):
            hand_over(obj)
            return
        for child in self.children.get(obj, ()):
            if child.parent == obj and "role" not in tag_of(child):
                inverse = obj.matrix_parent_inverse @ obj.matrix_basis @ child.matrix_parent_inverse
                child.parent, child.matrix_parent_inverse = obj.parent, inverse
        mesh = mesh_of(obj)
        bpy.data.objects.remove(obj)
        release_mesh(mesh)
        self.children = children_in(self.asset)

    def _new_part(self, name: str) -> Object:
        instance = self._with_origin(name)
        obj = self.asset.add("part", name, data=self.meshes.box(instance))
        obj.rotation_mode, obj.display_type, obj.hide_render = "QUATERNION", "WIRE", True
        local = Matrix.Translation(instance["origin"])
        set_tag(obj, part=instance["part"], matrix=flattened(instance["matrix"]), local=flattened(local))
        place(obj, Matrix(instance["matrix"]) @ local, {})
        return obj

    def _place(self, obj: Object, instance: Entry, parent: Object) -> bool:
        matrix, is_misplaced = flattened(instance["matrix"]), obj.parent != parent
        if is_misplaced:
            hang(obj, parent)
            obj.matrix_basis = stored_matrix(obj, "rest")
            # Only the whole asset is meant to be moved: a part's place comes from the design.
            obj.lock_location = obj.lock_rotation = obj.lock_scale = (parent != self.root,) * 3
        if list(tag_of(obj)["matrix"]) == matrix:
            return is_misplaced
        rest = Matrix(instance["matrix"]) @ stored_matrix(obj, "matrix").inverted() @ stored_matrix(obj, "rest")
        place(obj, rest, children_in(self.asset), carrying=True)
        set_tag(obj, matrix=matrix)
        return True

    def place_joints(self, settled: bool) -> Iterator[None]:
        joints = [joint for child, joint in self.joints.items() if child in self.parts]
        _follow_renames(self.asset, joints)
        empties = self.asset.objects("joint")
        for name in empties.keys() - {joint["name"] for joint in joints}:
            bpy.data.objects.remove(empties.pop(name))
        for entry in joints:
            joint = {field: value for field, value in entry.items() if field not in ("follows", "track")}
            empty = empties.get(joint["name"]) or _new_empty(self.asset, joint["name"])
            parent, child = self._anchor(joint["parent"]), self.instances[joint["child"]]
            state, tag = digest(entry, child["matrix"], child["box"]), tag_of(empty)
            if tag.get("state") == state and empty.parent == parent and not (settled and "sent" in tag):
                continue
            hang(empty, parent)
            empty.empty_display_size = 0.35 * Vector(child["box"]["extents"]).length
            if json_field(empty, "loaded") != joint or "sent" not in tag or settled:
                center = Matrix(child["matrix"]) @ Vector(child["box"]["center"])
                load_joint(empty, joint, joint.get("contact_xyz") or center[:])
            set_tag(empty, state=state, follows=json.dumps(entry.get("follows")), track=json.dumps(entry.get("track")))
            yield

    def show_meshes(self) -> Iterator[None]:
        self.children = children_in(self.asset)
        for name, obj in self.parts.items():
            instance = self._with_origin(name)
            if self._needs_mesh(obj, instance):
                while (mesh := self.meshes.advance(instance)) is None:
                    yield
                show_mesh(self.asset, obj, mesh, self.children)
                set_tag(obj, script=instance["script"] if instance["mesh"] else "")
                yield
            self._follow_own_material(obj, instance["own_material"])

    def show_skins(self, workspace: Workspace) -> Iterator[None]:
        for name, obj in self.parts.items():
            # A run shows boxes until it has built the parts again, and a part keeps its mesh and skin meanwhile.
            if (instance := self.instances[name])["mesh"]:
                set_tag(obj, bones=json.dumps(instance["bones"]) if bone_names(instance) else None)
            if bone_names(instance) and is_built(obj) and obj.mode == "OBJECT":
                to_file = stored_matrix(obj, "matrix").inverted() @ stored_matrix(obj, "rest")
                weigh_own(obj, workspace.path(instance["mesh"]), bone_names(instance), to_file)
        yield from wire_skins(self.asset)

    def _needs_mesh(self, obj: Object, instance: Entry) -> bool:
        """A mesh that the user has changed is replaced only once they have said so. Till then the other is offered."""
        tag, mesh = tag_of(obj), mesh_of(obj)
        own, agreed = (work["meshes"].get(instance["name"]) for work in (self.stored, self.agreed))
        if "giving_way" in tag:
            return own != tag["giving_way"] and obj.mode == "OBJECT" and not mesh.is_editmode
        if own and own == agreed and (is_built(obj) or is_changed(self.asset, obj)):
            set_tag(obj, offered=None)
            return False
        is_news = own != agreed or instance["script"] != tag.get("script", instance["script"])
        is_loaded = tag_of(mesh).get("key") == self.meshes.key(instance)
        # A run shows boxes until it has built the parts again.
        if not is_news and (is_loaded or (is_built(obj) and not instance["mesh"])):
            return False
        if obj.mode == "OBJECT" and not is_changed(self.asset, obj):
            return not is_loaded
        if is_news and (instance["mesh"] or agreed):
            set_tag(obj, offered=True)
        return False

    def _follow_own_material(self, obj: Object, name: str) -> None:
        """A part's own material is named by its colour, and a new colour reaches the user's mesh too."""
        if (earlier := tag_of(obj).get("material")) != name:
            ours = self.asset.materials.get(earlier)
            for slot in obj.material_slots:
                if ours and slot.material == ours and not is_material_changed(ours) and self.meshes.has_material(name):
                    slot.material = self.meshes.material(name)
            set_tag(obj, material=name)

    def show_added(self) -> Iterator[None]:
        """The user's own objects that came into the workspace from another file."""
        entries = {entry["name"]: {**entry, "origin": entry["box"]["center"]} for entry in self.data["added"]}
        news = [
            n for n in {*entries, *self.agreed["added"]} if self.stored["meshes"].get(n) != self.agreed["meshes"].get(n)
        ]
        present = own_objects(self.asset, self.children, self.asset.names) if news else {}
        for name in sorted(news):
            obj, entry = present[name][0] if name in present else None, entries.get(name)
            if obj and ("added" not in tag_of(obj) or is_changed(self.asset, obj)):
                continue
            if entry and obj and tag_of(obj.data)["key"] == self.meshes.key(entry):
                continue
            while entry and (mesh := self.meshes.advance(entry)) is None:
                yield
            if obj:
                self._retire(obj)
            if entry:
                obj, part = bpy.data.objects.new(name, mesh), self._anchor(self.stored["added"][name])
                self.asset.collection.objects.link(obj)
                obj.parent, obj.location = part, entry["origin"]
                obj.matrix_parent_inverse = stored_matrix(part, "rest").inverted_safe()
                set_tag(obj, added=name, given_name=obj.name)
                yield

    def finish(self) -> None:
        before, now = self.agreed["scale"], self.stored["scale"]
        if before != now and scale_of(self.asset) == before:
            self.root.scale = [size * new / old for size, new, old in zip(self.root.scale[:], now, before, strict=True)]
        set_baseline(self.asset, self.stored)
        for material in self.asset.materials.values():
            if material.users == 1 and "retired" in tag_of(material) and not is_material_changed(material):
                self.asset.drop_material(material)


def _follow_renames(asset: Asset, joints: list[Entry]) -> None:
    """A joint is known by its child, so one with a new name keeps its empty, and the edits and keyframes on that."""
    empties = asset.objects("joint")
    if not (old_names := empties.keys() - {joint["name"] for joint in joints}):
        return
    new_names = {joint["child"]: joint["name"] for joint in joints if joint["name"] not in empties}
    for empty in (empties[name] for name in old_names):
        if name := new_names.get(json_field(empty, "loaded")["child"]):
            if empty.name == tag_of(empty)["given_name"]:
                empty.name = name
                set_tag(empty, given_name=empty.name)
            set_tag(empty, name=name)


def _new_empty(asset: Asset, name: str) -> Object:
    empty = asset.add("joint", name)
    empty.empty_display_type = "SINGLE_ARROW"
    empty.show_in_front = True
    empty.lock_scale = (True, True, True)
    return empty
