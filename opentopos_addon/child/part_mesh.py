"""The plain mesh data of the object that a part script returned."""

import re
from typing import Any

import bpy
import numpy as np

from ...engine.geometry.arrays import Array
from ...engine.geometry.mesh import MAX_TRIANGLES, Mesh

_SURFACE_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META"}


class ContractError(Exception):
    """The script ran, but didn't give what a part script must. The text needs no traceback."""


def mesh_of(root: bpy.types.Object) -> Mesh:
    """In world coordinates, with modifiers applied, and with its instances and visible children."""
    members = _members(root)
    _make_evaluable(members)
    pieces: list[Mesh] = []
    count = 0
    for entry in bpy.context.evaluated_depsgraph_get().object_instances:
        owner: Any = entry.parent if entry.is_instance else entry.object
        shown: Any = entry.object
        # A curve's or text's surface is listed again, as a mesh instance of it.
        if owner.original in members and shown.type == "MESH" and len(shown.data.polygons):
            count += len(shown.data.loops) - 2 * len(shown.data.polygons)
            if count > MAX_TRIANGLES:
                raise ContractError(
                    f"The part has {count:,} triangles or more, over the limit of {MAX_TRIANGLES:,}. "
                    "Use fewer segments and subdivision levels."
                )
            pieces.append(_piece(shown, np.array(entry.matrix_world, np.float64)))
    if not pieces:
        raise ContractError(f"The returned object {root.name!r} has no faces. {_why_empty(root)}")
    clear_of = (name.strip() for name in str(root.get("clear_of", "")).split(","))
    return _in_fixed_order(_joined(pieces, tuple(filter(None, clear_of))))


def _members(root: Any) -> list[Any]:
    """Cutters and other modifier operands are often parented to the part, but are no part of it."""
    operands = set()
    for modifier in (modifier for member in (root, *root.children_recursive) for modifier in member.modifiers):
        operands.add(getattr(modifier, "object", None))
        operands.update(getattr(getattr(modifier, "collection", None), "all_objects", ()))
    visible = [child for child in root.children_recursive if not (child.hide_render or child.hide_viewport)]
    return [root, *(child for child in visible if child not in operands and not child.hide_get())]


def _make_evaluable(members: list[Any]) -> None:
    context: Any = bpy.context
    if context.object and context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for member in members:
        if member.name not in context.scene.collection.objects:
            context.scene.collection.objects.link(member)
        member.hide_viewport = False
        member.hide_set(False)
        if member.type == "MESH":
            if not np.isfinite(_read(member.data.vertices, "co", np.float32, 3)).all():
                raise ContractError(f"A coordinate of {member.name!r} is not a number. Is a zero vector normalised?")
            member.data.validate(clean_customdata=False)  # from_pydata accepts indices that would crash Blender
        member.update_tag(refresh={"OBJECT", "DATA"})


def _read(collection: Any, attribute: str, dtype: type, width: int) -> Array:
    values: Array = np.empty(len(collection) * width, dtype)
    collection.foreach_get(attribute, values)
    return values.reshape(-1, width)


def _unit(vectors: Array) -> Array:
    lengths = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
    return np.asarray(np.nan_to_num(vectors / lengths), np.float32)


def _piece(shown: Any, matrix: Array) -> Mesh:
    data, linear = shown.data, matrix[:3, :3]
    determinant = np.linalg.det(linear)
    if not (np.isfinite(matrix).all() and determinant):
        raise ContractError(f"The object {shown.name!r} has a scale of zero, or a transform that is not a number.")
    order = slice(None, None, -1 if determinant < 0 else 1)  # mirrored faces keep pointing outwards
    used, triangles = np.unique(_read(data.loop_triangles, "vertices", np.int32, 3)[:, order], return_inverse=True)
    vertices = _read(data.vertices, "co", np.float32, 3)[used] @ linear.T + matrix[:3, 3]
    normals = _unit(_read(data.corner_normals, "vector", np.float32, 3) @ np.linalg.inv(linear))
    corners = _read(data.loop_triangles, "loops", np.int32, 3)[:, order]
    # Blender turns a second "brass" into "brass.001".
    names = [re.sub(r"\.\d{3}$", "", slot.name) for slot in shown.material_slots] or [""]
    regions = _read(data.loop_triangles, "material_index", np.int32, 1)[:, 0].clip(0, len(names) - 1)
    return Mesh(vertices, triangles.reshape(-1, 3), normals[corners], regions, tuple(names))


def _joined(pieces: list[Mesh], clear_of: tuple[str, ...]) -> Mesh:
    names = list(dict.fromkeys(piece.region_names[index] for piece in pieces for index in np.unique(piece.regions)))
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces[:-1])])
    regions = [
        np.array([names.index(name) if name in names else 0 for name in piece.region_names])[piece.regions]
        for piece in pieces
    ]
    return Mesh(
        np.concatenate([piece.vertices for piece in pieces]),
        np.concatenate([piece.triangles + start for piece, start in zip(pieces, starts, strict=True)]).astype(np.int32),
        np.concatenate([piece.normals for piece in pieces]),
        np.concatenate(regions).astype(np.int32),
        tuple(names),
        clear_of,
    )


def _in_fixed_order(mesh: Mesh) -> Mesh:
    """Some of Blender's tools order their output by memory address, which would change the digest from run to run."""
    by_position = np.lexsort(mesh.vertices.T)
    triangles = np.argsort(by_position).astype(np.int32)[mesh.triangles]
    corners = (triangles.argmin(axis=1)[:, None] + np.arange(3)) % 3
    rows = np.lexsort(np.take_along_axis(triangles, corners, axis=1).T)
    picked = rows[:, None], corners[rows]
    # Smooth normals are sums in that same order, so their last bits differ too.
    normals = _unit(np.round(mesh.normals[picked], 4) + np.float32(0))
    return Mesh(
        mesh.vertices[by_position], triangles[picked], normals, mesh.regions[rows], mesh.region_names, mesh.clear_of
    )


def _why_empty(root: Any) -> str:
    if root.type == "CURVE":
        return "Give the curve a bevel_depth or an extrude."
    if root.type not in _SURFACE_TYPES:
        return f"It is of type {root.type}; return a mesh, curve or text object."
    return "Did a boolean remove everything, or was bm.to_mesh(mesh) left out?"
