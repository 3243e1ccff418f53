"""Brings an asset's objects in line with cache/scene.json, doing only what has changed."""

import json
from collections import defaultdict
from collections.abc import Iterator

import bpy
from bpy.types import Object
from mathutils import Matrix, Vector

from ...engine.substrate.errors import InputError
from ...engine.substrate.files import digest, patiently
from ...engine.substrate.workspace import Workspace
from . import rig
from .assets import Asset, Role
from .joints import load_joint
from .parts import Entry, PartMeshes, flattened, hang, is_reshaped, release_mesh, rest_matrix, shape_checksum, show_mesh
from .tags import json_field, mesh_of, set_tag, tag_of

SCENE_VERSION = 1


def read_scene(workspace: Workspace) -> Entry | None:
    path = workspace.cache("scene.json")
    if not path.is_file():
        return None
    data: Entry = json.loads(patiently(path.read_bytes))
    if data["version"] != SCENE_VERSION:
        raise InputError(f"{path}: written by a newer OpenTopos")
    return data


def sync(asset: Asset, workspace: Workspace, data: Entry, settled: bool = False) -> None:
    for _ in sync_steps(asset, workspace, data, settled):
        pass


def sync_steps(asset: Asset, workspace: Workspace, data: Entry, settled: bool = False) -> Iterator[None]:
    """Yield after each piece of work. Stop at any point: the next call goes on from there.

    `settled` says that the runner has dealt with all the joint edits sent to it, so that its answer now stands.
    """
    asset.rename(data["name"])
    instances = {instance["name"]: instance for instance in data["instances"]}
    _follow_renames(asset, data["joints"])
    _remove_others(asset, "joint", {joint["name"] for joint in data["joints"]})
    _remove_others(asset, "part", set(instances))
    meshes = PartMeshes(asset.id, workspace, data["materials"])
    parts, root = asset.objects("part"), asset.ensure_root()
    for name, parent in _parents_first(instances, data["joints"]):
        if name not in parts:
            parts[name] = asset.add("part", name, data=meshes.box(instances[name]))
            set_tag(parts[name], part=instances[name]["part"])
            show_mesh(parts[name], mesh_of(parts[name]))
        if _place(parts[name], instances[name], parts[parent] if parent else root, instances.get(parent)):
            yield
    yield from _sync_joints(asset, data["joints"], instances, parts, settled)
    yield from rig.wire(asset)
    for name, instance in instances.items():
        if _needs_mesh(parts[name], meshes.key(instance)):
            while (mesh := meshes.advance(instance)) is None:
                yield
            show_mesh(parts[name], mesh)
            yield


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


def _remove_others(asset: Asset, role: Role, names: set[str]) -> None:
    for name, obj in asset.objects(role).items():
        if name not in names and obj.mode != "EDIT":
            mesh = mesh_of(obj) if role == "part" else None
            bpy.data.objects.remove(obj)
            if mesh:
                release_mesh(mesh)


def _parents_first(instances: dict[str, Entry], joints: list[Entry]) -> list[tuple[str, str]]:
    """(instance, its parent or ""), in an order in which re-parenting can never make a loop."""
    parents = {joint["child"]: joint["parent"] for joint in joints}
    children = defaultdict(list)
    for name in instances:
        children[parents.get(name, "")].append(name)
    order = [(name, "") for name in children[""]]
    for parent, _ in order:
        order += [(name, parent) for name in children[parent]]
    return order


def _place(obj: Object, instance: Entry, parent: Object, parent_instance: Entry | None) -> bool:
    state = digest([(entry["matrix"], entry["box"]) for entry in (instance, parent_instance) if entry])
    if obj.parent == parent and tag_of(obj).get("state") == state:
        return False
    hang(obj, parent, rest_matrix(parent_instance) if parent_instance else Matrix())
    obj.rotation_mode = "QUATERNION"
    obj.matrix_basis = rest_matrix(instance)
    # Only the whole asset can be moved: a part's place comes from the design.
    obj.lock_location = obj.lock_rotation = obj.lock_scale = (parent_instance is not None,) * 3
    set_tag(obj, state=state, rest=flattened(obj.matrix_basis))
    return True


def _needs_mesh(obj: Object, key: str) -> bool:
    """A shape that the user is working on, or has changed and not yet handed over, is never replaced."""
    tag = tag_of(mesh_of(obj))
    if tag.get("key") == key or obj.mode != "OBJECT" or mesh_of(obj).is_editmode:
        return False
    return not is_reshaped(obj) or tag.get("sent") == shape_checksum(mesh_of(obj))


def _sync_joints(
    asset: Asset, joints: list[Entry], instances: dict[str, Entry], parts: dict[str, Object], settled: bool
) -> Iterator[None]:
    empties = asset.objects("joint")
    for entry in joints:
        joint = {field: value for field, value in entry.items() if field != "follows"}
        empty = empties.get(joint["name"]) or _new_empty(asset, joint["name"])
        parent, child = instances[joint["parent"]], instances[joint["child"]]
        state = digest(entry, parent["matrix"], parent["box"], child["matrix"], child["box"])
        tag = tag_of(empty)
        if tag.get("state") == state and empty.parent == parts[joint["parent"]] and not (settled and "sent" in tag):
            continue
        hang(empty, parts[joint["parent"]], rest_matrix(parent))
        empty.empty_display_size = 0.35 * Vector(child["box"]["extents"]).length
        if json_field(empty, "loaded") != joint or "sent" not in tag or "stale" in tag or settled:
            load_joint(empty, joint, joint.get("contact_xyz") or rest_matrix(child).translation[:])
        set_tag(empty, state=state, follows=json.dumps(entry.get("follows")))
        yield


def _new_empty(asset: Asset, name: str) -> Object:
    empty = asset.add("joint", name)
    empty.empty_display_type = "SINGLE_ARROW"
    empty.show_in_front = True
    empty.lock_scale = (True, True, True)
    return empty
