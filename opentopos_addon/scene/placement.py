"""Where parts and joints are. An object's own transform is its place in the asset at rest, whatever is moved or posed.

The exception is the part at the top: moving that moves the whole asset. A part's tag has its `rest` place, the
instance's `matrix`, and `local`, from its mesh to the design's coordinates for the part.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from bpy.types import Object
from mathutils import Matrix, Vector

from .assets import Asset
from .joints import set_axis
from .tags import json_field, mesh_of, set_tag, tag_of

TOLERANCE = 5e-5
Children = Mapping[Object | None, list[Object]]


def flattened(matrix: Any) -> list[float]:
    return [float(number) for row in matrix[:] for number in row[:]]


def stored_matrix(obj: Object, field: str) -> Matrix:
    numbers = tag_of(obj).get(field)
    return Matrix([numbers[start : start + 4] for start in range(0, 16, 4)]) if numbers else Matrix()


def differ(first: Matrix, second: Matrix) -> bool:
    return any((first[row] - second[row]).length > TOLERANCE for row in range(3))


def is_moved(part: Object) -> bool:
    return differ(stored_matrix(part, "rest"), stored_matrix(part, "matrix") @ stored_matrix(part, "local"))


def children_in(asset: Asset) -> Children:
    """`Object.children` would go through every object, for each one."""
    children = defaultdict(list)
    for obj in asset.scene.objects:
        children[obj.parent].append(obj)
    return children


def _is_member(obj: Object) -> bool:
    return "inverse" in tag_of(obj)


def hang(obj: Object, parent: Object) -> None:
    obj.parent = parent
    obj.matrix_parent_inverse = stored_matrix(parent, "rest").inverted_safe()
    set_tag(obj, inverse=flattened(obj.matrix_parent_inverse), hangs_on=name_as_parent(parent))


def name_as_parent(parent: Object | None) -> str:
    tag = tag_of(parent)
    return f"{tag.get('role')} {tag.get('name')}"


def _offset(part: Object) -> Matrix:
    """How the top part has been moved against the root."""
    return part.matrix_parent_inverse @ part.matrix_basis @ stored_matrix(part, "rest").inverted_safe()


def place(part: Object, rest: Matrix, children: Children, carrying: bool = False) -> None:
    """Give the part another rest place. The user's objects on it stay where they are, unless it is `carrying` them."""
    before, is_top = stored_matrix(part, "rest"), tag_of(part.parent).get("role") == "root"
    part.matrix_basis = part.matrix_basis @ before.inverted_safe() @ rest if is_top and _is_member(part) else rest
    set_tag(part, rest=flattened(rest))
    for child in children.get(part, ()):
        if child.parent == part and _is_member(child):
            hang(child, part)
        elif child.parent == part and not carrying:
            child.matrix_parent_inverse = rest.inverted_safe() @ before @ child.matrix_parent_inverse


def nearest_part(name: str, parts: Mapping[str, Object], tree: Mapping[str, str]) -> Object | None:
    """This instance, or the first above it that the user has not deleted."""
    while name and name not in parts:
        name = tree.get(name, "")
    return parts.get(name)


def scale_of(asset: Asset) -> list[float]:
    """Of the root and the top part together, apart from what the scene's units asked for."""
    root = asset.ensure_root()
    tops = [part for part in asset.objects("part").values() if part.parent == root]
    more = _offset(tops[0]).to_scale() if len(tops) == 1 else Vector((1, 1, 1))
    unit = tag_of(asset.collection).get("units_per_metre", asset.units_per_metre)
    return [round(factor / unit, 5) for factor in (root.scale * root.delta_scale * more)[:]]


def settle(asset: Asset) -> None:
    """Restore that rule, with no visible change, after Set Origin, Apply or a move. Re-parenting is undone."""
    root, parts, joints = asset.ensure_root(), asset.objects("part"), asset.objects("joint")
    members = [obj for obj in (*parts.values(), *joints.values()) if _is_member(obj)]
    _put_back([obj for obj in members if name_as_parent(obj.parent) != tag_of(obj)["hangs_on"]], asset, parts)
    children: dict[Object | None, list[Object]] = defaultdict(list)
    for obj in members:
        children[obj.parent].append(obj)
    order = list(children[root])
    shifted = [top for top in order if _has_new_origin(top, children[top])]
    for top in shifted:
        set_tag(top, rest=flattened(_rest_by_children(top, children[top])))
    rests = {top: stored_matrix(top, "rest") for top in order}
    for parent in order:
        for child in children[parent]:
            rest = rests[parent] @ child.matrix_parent_inverse @ child.matrix_basis
            # Blender rewrites a disabled object from a world matrix that it has not evaluated.
            is_garbled = child.hide_viewport and (_was_reset(child) or parent in shifted)
            if is_part := tag_of(child)["role"] == "part":
                before = stored_matrix(child, "rest")
                rests[child] = rest = rest if differ(rest, before) and not is_garbled else before
                set_tag(child, rest=flattened(rest))
                order.append(child)
            if is_garbled or _was_reset(child) or differ(rest, child.matrix_basis):
                if is_part:
                    child.matrix_basis = rest
                else:
                    set_frame(child, None if is_garbled else rest)
                hang(child, parent)


def _was_reset(obj: Object) -> bool:
    """Set Origin and Apply rewrite the transforms of an object's children."""
    return differ(obj.matrix_parent_inverse, stored_matrix(obj, "inverse"))


def _has_new_origin(top: Object, children: list[Object]) -> bool:
    """An origin set at the world's leaves the children's parent inverse as it was, but moves every one of them."""
    moved = [differ(one.matrix_basis, stored_matrix(one, "rest")) for one in children if one.type == "MESH"]
    return any(map(_was_reset, children)) or (any(moved) and all(moved) and _has_new_vertices(top))


def _put_back(strays: list[Object], asset: Asset, parts: Mapping[str, Object]) -> None:
    tree = json_field(asset.collection, "tree") or {}
    for obj in strays:
        obj.parent = None
    for obj in strays:
        if tag_of(obj)["role"] == "joint":
            above = json_field(obj, "loaded")["parent"]
            if above in parts:
                set_frame(obj, None)
        else:
            above, obj.matrix_basis = tree.get(tag_of(obj)["name"], ""), stored_matrix(obj, "rest")
        hang(obj, nearest_part(above, parts, tree) or asset.ensure_root())


def _rest_by_children(top: Object, children: list[Object]) -> Matrix:
    """The top part's new rest place, from a part on it whose own origin has not been applied or set too."""
    for child in children:
        if child.type == "MESH" and not child.hide_viewport and not _has_new_vertices(child):
            return stored_matrix(child, "rest") @ (child.matrix_parent_inverse @ child.matrix_basis).inverted_safe()
    return top.matrix_parent_inverse @ top.matrix_basis


def _has_new_vertices(part: Object) -> bool:
    mesh = mesh_of(part)
    return not mesh.vertices or list(mesh.vertices[0].co[:]) != list(tag_of(mesh).get("first_vertex", ()))


def set_frame(empty: Object, frame: Matrix | None) -> None:
    """What Apply has zeroed, or what only rounding has changed, is as it was. None puts all of it back."""
    shown, basis = json_field(empty, "shown"), empty.matrix_basis
    origin, axis = shown["origin_xyz"], shown["axis"]
    if frame is not None:
        if (frame.translation - Vector(origin)).length > TOLERANCE and basis.translation.length:
            origin = frame.translation
        direction, is_zeroed = frame.col[2].xyz.normalized(), _was_reset(empty) and not basis.to_quaternion().angle
        if (direction - Vector(axis)).length > TOLERANCE and not is_zeroed:
            axis = direction[:]
    empty.location, empty.scale = origin, (1, 1, 1)
    set_axis(empty, axis)
