"""Mends the rig after Apply on a joint's empty, as in Select All and Ctrl+A, with no visible change.

Blender zeroes the empties and gives their hidden pivots a world transform, which scatters the parts. What the root and
the joints were can't be read from that, so it is remembered. The parts keep their meshes as Apply left them.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from bpy.types import Object
from mathutils import Matrix

from . import rig
from .assets import Asset
from .placement import children_in, differ, flattened, hang, set_frame, stored_matrix
from .tags import set_tag, tag_of


class _Place(NamedTuple):
    basis: Matrix
    world: Matrix
    rest: Matrix


_before: dict[int, _Place] = {}  # by session_uid


def forget() -> None:
    _before.clear()


def is_scattered(part: Object) -> bool:
    constraint: Any = part.constraints.get(rig.CONSTRAINT)
    if not (pivot := constraint and constraint.target):
        return False
    driven = {(one.data_path, one.array_index) for one in pivot.animation_data.drivers} if pivot.animation_data else ()
    return differ(pivot.matrix_parent_inverse, Matrix()) or any(
        abs(value - neutral) > 1e-6 and (path, index) not in driven
        for path, neutral in (("location", 0), ("rotation_euler", 0), ("scale", 1))
        for index, value in enumerate(getattr(pivot, path))
    )


def remember(objects: Iterable[Object]) -> bool:
    """Returns False, and keeps what it had, if a rig needs mending."""
    ours = [obj for obj in objects if "role" in tag_of(obj)]
    if any(map(is_scattered, ours)):
        return False
    for obj in ours:
        _before[obj.session_uid] = _Place(obj.matrix_basis.copy(), obj.matrix_world.copy(), stored_matrix(obj, "rest"))
    return True


def restore_rig(asset: Asset) -> None:
    """While the selection is still the one that Apply worked on."""
    for pivot in asset.objects("pivot").values():
        pivot.matrix_parent_inverse = pivot.matrix_basis = Matrix()
    root = asset.ensure_root()
    members = [root, *asset.objects("part").values(), *asset.objects("joint").values(), *asset.objects("skin").values()]
    before = {obj: _before[obj.session_uid] for obj in members if obj.session_uid in _before}
    changes = {obj: _change(obj, place) if obj.type == "MESH" else Matrix() for obj, place in before.items()}
    children = children_in(asset)
    for obj, place in before.items():
        obj.matrix_basis = place.basis @ changes[obj]
        if obj.type == "MESH":
            set_tag(obj, rest=flattened(place.rest @ changes[obj]))
        for child in children[obj] if obj.select_get() else ():
            if "role" not in tag_of(child):
                child.matrix_parent_inverse = (place.world @ changes[obj]).inverted_safe()
    for obj, place in before.items():
        if obj == root and obj.parent:
            obj.matrix_parent_inverse = obj.parent.matrix_world.inverted_safe() @ place.world @ place.basis.inverted()
        elif obj.parent:
            hang(obj, obj.parent)
        if tag_of(obj)["role"] == "joint":
            set_frame(obj, place.basis)


def _change(part: Object, before: _Place) -> Matrix:
    """Of the object's frame, against its surface. Apply gives an object's children their world transforms."""
    if not part.select_get():
        return Matrix()
    frame = before.world if part.parent and part.parent.select_get() else before.basis
    return frame.inverted_safe() @ part.matrix_basis
