"""What Shift+D leaves: a copy of an asset becomes an asset of its own, and a copy of a part the user's object."""

import uuid
from collections import defaultdict
from itertools import chain
from typing import Any

import bpy
from bpy.types import Object

from . import rig
from .assets import ROLES, Asset
from .migration import migrate
from .own_objects import hand_over, objects_on_parts
from .placement import children_in, stored_matrix
from .skins import wire_skins
from .tags import TAG, set_tag, tag_of

Members = dict[tuple[str, str], Object]  # by role and name


def _members(objects: list[Object]) -> Members:
    return {(tag_of(obj)["role"], tag_of(obj)["name"]): obj for obj in objects}


def separate_copies(asset: Asset) -> list[tuple[Asset, int]]:
    """The new assets, each with a number that is the same if it is made again after an undo."""
    originals = _members([obj for role in ROLES for obj in asset.objects(role).values()])
    copies, groups = asset.copies(), defaultdict(list)
    for obj in copies:
        top = obj
        while top.parent in copies:
            top = top.parent
        groups[top].append(obj)
    made = []
    for top, group in sorted(groups.items(), key=lambda entry: entry[0].session_uid):
        parts = sum(tag_of(obj)["role"] == "part" for obj in group)
        is_most = top.parent == asset.root and 2 * parts > len(asset.objects("part"))
        if tag_of(top)["role"] == "root" or is_most:
            made.append((_separate(asset, originals, group), top.session_uid))
        else:
            _hand_over(group, originals)
    return made


def _hand_over(group: list[Object], originals: Members) -> None:
    for key, obj in _members(group).items():
        original = originals.get(key)
        if original and rig.CONSTRAINT in obj.constraints and obj.parent not in group:  # it goes on moving with that
            obj.parent, obj.matrix_parent_inverse = original, stored_matrix(original, "rest").inverted_safe()
        if original and obj.data and obj.data != original.data:
            set_tag(obj.data, key=None)
    for obj in group:
        hand_over(obj)


def _separate(source: Asset, originals: Members, group: list[Object]) -> Asset:
    if not source.is_current:
        migrate(source)
        for key, obj in _members(group).items():
            obj[TAG] = originals[key][TAG]
    members, tops = _members(group), [obj for obj in group if obj.parent not in group]
    copy_of = {originals[key]: obj for key, obj in members.items() if key in originals}
    # Hidden empties can't be selected, and the root alone stands for the whole asset.
    missing = [obj for key, obj in originals.items() if key not in members]
    if not any(role == "part" for role, _ in members):
        missing += objects_on_parts(source, children_in(source))
    datas: dict[Any, Any] = {}
    for obj in missing:
        copy: Any = copy_of.setdefault(obj, obj.copy())
        if obj.data:
            copy.data = datas[obj.data] = datas.get(obj.data) or obj.data.copy()
        if copy.animation_data and copy.animation_data.action:
            copy.animation_data.action = copy.animation_data.action.copy()
    for obj in (*(copy_of[obj] for obj in missing), *tops):
        inverse = obj.matrix_parent_inverse.copy()
        obj.parent, obj.matrix_parent_inverse = copy_of.get(obj.parent, obj.parent), inverse  # type: ignore[arg-type]
    asset = _new_asset(source, [*group, *(copy_of[obj] for obj in missing)])
    _copy_materials(source, asset)
    for _ in chain(rig.wire(asset), wire_skins(asset)):
        pass
    return asset


def _new_asset(source: Asset, objects: list[Object]) -> Asset:
    """In the collection that was duplicated along with the objects, or else in a new one."""
    holders = (one for one in objects[0].users_collection if tag_of(one).get("id") == source.id)
    collection = next((one for one in holders if one != source.collection), None)
    if collection is None:
        collection = bpy.data.collections.new(source.collection.name)
        source.scene.collection.children.link(collection)
    collection[TAG] = source.collection[TAG]
    set_tag(collection, id=uuid.uuid4().hex, given_name=collection.name)
    asset = Asset(source.scene, collection)
    for obj in objects:
        if "asset" in tag_of(obj):
            set_tag(obj, asset=asset.id, given_name=obj.name)
    children, order = children_in(source), list(objects)
    for obj in order:
        order += [child for child in children.get(obj, ()) if child not in order]
        if not obj.users_collection or source.collection in obj.users_collection:
            if collection not in obj.users_collection:
                collection.objects.link(obj)
            if source.collection in obj.users_collection:
                source.collection.objects.unlink(obj)
    return asset


def _copy_materials(source: Asset, asset: Asset) -> None:
    """Except on a mesh that both share, as after Alt+D."""
    shared = {obj.data for obj in source.objects("part").values()}
    copies: dict[Any, Any] = {material: material.copy() for material in source.materials.values()}
    for copy in copies.values():
        asset.keep_material(copy)
    for obj in (*asset.objects("part").values(), *objects_on_parts(asset, children_in(asset))):
        for slot in obj.material_slots if obj.data not in shared else ():
            if slot.material in copies:
                slot.material = copies[slot.material]
