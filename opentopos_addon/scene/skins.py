"""What makes a flexible part follow its ties, in plain Blender features.

Its Armature modifier uses a hidden armature, with a bone for each tie that copies a hidden empty on that tie. Other
bones ride on one of these, and Stretch To a bone on another.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Object
from mathutils import Matrix, Vector

from .assets import Asset
from .joints import Entry
from .placement import differ, nearest_part, stored_matrix
from .tags import is_built, json_field, set_tag, tag_of

MODIFIER = "OpenTopos Skin"
BONE_LENGTH = 0.02


def own_modifiers(obj: Object) -> list[Any]:
    """The user's."""
    return [modifier for modifier in obj.modifiers if modifier.name != MODIFIER]


def unskin(obj: Object) -> None:
    if modifier := obj.modifiers.get(MODIFIER):
        obj.modifiers.remove(modifier)


@contextmanager
def unbent(obj: Object) -> Iterator[None]:
    """So that the pose is not read as its shape."""
    modifier = obj.modifiers.get(MODIFIER)
    if not (modifier and modifier.show_viewport):
        yield
        return
    modifier.show_viewport = False
    try:
        bpy.context.evaluated_depsgraph_get()
        yield
    finally:
        modifier.show_viewport = True


def wire_skins(asset: Asset) -> Iterator[None]:
    """Bring armatures and empties in line with the `bones` in the parts' tags, yielding after each flexible part."""
    parts, unused, tree = asset.objects("part"), asset.objects("skin"), json_field(asset.collection, "tree") or {}

    def put(obj: Object, holder: str, place: Any) -> None:
        """In the asset's space at rest, as the holder carries it."""
        parent = nearest_part(holder, parts, tree) or asset.ensure_root()
        inverse, basis = stored_matrix(parent, "rest").inverted_safe(), Matrix.Translation(place)
        if obj.parent != parent or differ(obj.matrix_parent_inverse @ obj.matrix_basis, inverse @ basis):
            obj.parent = parent
            obj.matrix_parent_inverse, obj.matrix_basis = inverse, basis
        if not obj.hide_viewport:
            obj.hide_viewport = obj.hide_select = True

    for name, part in parts.items():
        if not (bones := json_field(part, "bones")) or not is_built(part):
            unskin(part)
            continue
        is_current = name in unused and tag_of(unused[name])["bones"] == tag_of(part)["bones"]
        armature: Any = unused.pop(name) if is_current else _new_armature(asset, name, bones, unused.pop(name, None))
        set_tag(armature, bones=tag_of(part)["bones"])
        put(armature, tree.get(name, ""), (0, 0, 0))
        for tie, place in _ties(bones).items():
            empty = unused.pop(f"{name} on {tie}", None) or asset.add("skin", f"{name} on {tie}")
            put(empty, tie, place)
            _aim(armature.pose.bones[tie].constraints[0], "target", empty)
        for bone in (bone for bone in bones if bone["target"]):
            _aim(armature.pose.bones[bone["name"]].constraints[0], "target", armature)
        _aim(part.modifiers.get(MODIFIER) or part.modifiers.new(MODIFIER, "ARMATURE"), "object", armature)
        yield
    for obj in unused.values():
        _remove(obj)


def _aim(owner: Any, field: str, target: Object) -> None:
    """Any write would have Blender build its dependency graph again."""
    if getattr(owner, field) != target:
        setattr(owner, field, target)


def _remove(obj: Any) -> None:
    data = obj.data
    bpy.data.objects.remove(obj)
    if data and not data.users:
        bpy.data.armatures.remove(data)


def _ties(bones: list[Entry]) -> dict[str, list[float]]:
    """Each with the place of its bone."""
    ends = [end for bone in bones for end in ((bone["tie"], bone["head"]), (bone["target"], bone["tail"]))]
    return {tie: place for tie, place in reversed(ends) if tie}


def _new_armature(asset: Asset, name: str, bones: list[Entry], old: Object | None) -> Object:
    if old:
        _remove(old)
    armature: Any = asset.add("skin", name, f"{name} bones", bpy.data.armatures.new(f"{name} bones"))
    stretching, up = [bone for bone in bones if bone["target"]], Vector((0, BONE_LENGTH, 0))

    def add(label: str, head: Any, tail: Any, parent: str = "") -> Any:
        bone = armature.data.edit_bones.new(label)
        bone.head, bone.tail, bone.parent = head, tail, armature.data.edit_bones.get(parent)
        return bone

    with _editing(armature):
        for tie, place in _ties(bones).items():
            add(tie, place, Vector(place) + up)
        for bone in stretching:
            add(bone["name"], bone["head"], bone["tail"], bone["tie"])
            add(f"{bone['name']} end", bone["tail"], Vector(bone["tail"]) + up, bone["target"]).use_deform = False
    for tie in _ties(bones):
        armature.pose.bones[tie].constraints.new("COPY_TRANSFORMS")
    for bone in stretching:
        stretch = armature.pose.bones[bone["name"]].constraints.new("STRETCH_TO")
        stretch.target, stretch.subtarget, stretch.volume = armature, f"{bone['name']} end", "NO_VOLUME"
        stretch.keep_axis, stretch.rest_length = "SWING_Y", armature.data.bones[bone["name"]].length
    return armature  # type: ignore[no-any-return]


@contextmanager
def _editing(armature: Object) -> Iterator[None]:
    """Bones are made only in Edit Mode. In a scene of its own, that leaves the user's mode and selection alone."""
    context: Any = bpy.context
    scene: Any = bpy.data.scenes.new("OpenTopos")
    try:
        scene.collection.objects.link(armature)
        layer = scene.view_layers[0]
        layer.objects.active = armature
        with context.temp_override(scene=scene, view_layer=layer, active_object=armature, object=armature):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                yield
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        bpy.data.scenes.remove(scene)
