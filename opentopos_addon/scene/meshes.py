"""A display mesh file as a Blender mesh."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np

from ...engine.geometry.arrays import Array
from ...engine.geometry.mesh import Mesh
from ...engine.substrate.errors import InputError


def read_array(items: Any, attribute: str, dtype: type, width: int = 1) -> Array:
    values: Array = np.empty(len(items) * width, dtype)
    items.foreach_get(attribute, values)
    return values.reshape(-1, width)


def mesh_from_file(path: Path, name: str) -> bpy.types.Mesh:
    """Each face's material index is its region. The caller appends one material for each region."""
    mesh = unshaded_mesh(path, name)
    shade(mesh, path)
    return mesh


def _read_faces(path: Path) -> tuple[Mesh, Array, Array]:
    """The mesh, the corners of its faces in order, and where each face starts among them.

    All is validated: the workspace may be someone else's, and Blender trusts a mesh's indices.
    """
    stored = Mesh.load(path)
    with np.load(path, allow_pickle=False) as arrays:
        quads = arrays["quads"] if "quads" in arrays else np.zeros((0, 4), int)
    if quads.dtype.kind != "i" or quads.shape[1:] != (4,) or ((quads < 0) | (quads >= stored.triangles.size)).any():
        raise InputError(f"{path}: not a usable mesh: an index is out of range")
    is_single = np.ones(len(stored.triangles), bool)
    is_single[quads // 3] = False
    triangles = np.arange(stored.triangles.size).reshape(-1, 3)[is_single]
    # Blender can crash on a face that uses a vertex twice.
    quads, triangles = (
        faces[np.diff(np.sort(stored.triangles.ravel()[faces]), axis=1).all(axis=1)] for faces in (quads, triangles)
    )
    starts = np.concatenate([np.arange(0, quads.size, 4), quads.size + np.arange(0, triangles.size, 3)])
    return stored, np.concatenate([quads.ravel(), triangles.ravel()]), starts


def unshaded_mesh(path: Path, name: str) -> bpy.types.Mesh:
    stored, corners, starts = _read_faces(path)
    mesh: Any = bpy.data.meshes.new(name)
    mesh.vertices.add(len(stored.vertices))
    # Attributes are copied in one piece, where the properties of vertices, loops and faces are set one by one.
    mesh.attributes["position"].data.foreach_set("vector", stored.vertices.astype(np.float32).ravel())
    mesh.loops.add(len(corners))
    mesh.attributes[".corner_vert"].data.foreach_set("value", stored.triangles.ravel()[corners])
    mesh.polygons.add(len(starts))
    mesh.polygons.foreach_set("loop_start", starts.astype(np.int32))
    mesh.attributes.new("material_index", "INT", "FACE").data.foreach_set("value", stored.regions[corners[starts] // 3])
    mesh.update(calc_edges=True)
    for label, uvs in stored.uv_maps.items():
        mesh.uv_layers.new(name=label).uv.foreach_set("vector", uvs.reshape(-1, 2)[corners].ravel())
    for label, colors in stored.colors.items():
        layer = mesh.color_attributes.new(label, "FLOAT_COLOR", "CORNER")
        layer.data.foreach_set("color", colors.reshape(-1, 4)[corners].ravel())
        mesh.color_attributes.active_color_index = mesh.color_attributes.render_color_index = 0
    mesh.shade_smooth()
    return cast("bpy.types.Mesh", mesh)


def shade(mesh: bpy.types.Mesh, path: Path) -> None:
    stored, corners, _ = _read_faces(path)
    with _without_collection():
        mesh.normals_split_custom_set(stored.normals.reshape(-1, 3)[corners].tolist())


@contextmanager
def _without_collection() -> Iterator[None]:
    """Blender reads lists faster than arrays, but so many of them would set off the garbage collector."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
