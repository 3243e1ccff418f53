"""A flexible part's vertex groups, from its display mesh file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object
from mathutils import Matrix
from mathutils.kdtree import KDTree

from ...engine.geometry.arrays import Array
from ...engine.substrate.files import digest
from .tags import set_tag, tag_of


def set_weights(obj: Object, names: Sequence[str], columns: Array, weights: Array) -> None:
    """From (V, N) indices into `names`, and their weights."""
    groups = [obj.vertex_groups.new(name=name) for name in names]
    rows, places = np.nonzero(weights)
    for row, column, weight in zip(
        rows.tolist(), columns[rows, places].tolist(), weights[rows, places].tolist(), strict=True
    ):
        groups[column].add((row,), weight, "REPLACE")


def weigh_loaded(mesh: Mesh, path: Path, names: Sequence[str]) -> None:
    """Groups belong to the mesh, but only an object can make them."""
    holder = bpy.data.objects.new("OpenTopos", mesh)
    try:
        with np.load(path, allow_pickle=False) as arrays:
            set_weights(holder, names, arrays["bones"], arrays["weights"])
        set_tag(mesh, weights=_checksum(holder))
    finally:
        bpy.data.objects.remove(holder)


def weigh_own(obj: Any, path: Path, names: Sequence[str], to_file: Matrix) -> None:
    """The user's mesh keeps its weights while they cover its bones. Otherwise it gets those of the nearest vertices."""
    if all(name in obj.vertex_groups for name in names):
        return
    for group in [group for group in obj.vertex_groups if group.name in names]:
        obj.vertex_groups.remove(group)
    with np.load(path, allow_pickle=False) as arrays:
        tree = KDTree(len(arrays["vertices"]))
        for index, point in enumerate(arrays["vertices"].tolist()):
            tree.insert(point, index)
        tree.balance()
        rows = [tree.find(to_file @ vertex.co)[1] for vertex in obj.data.vertices]
        set_weights(obj, names, arrays["bones"][rows], arrays["weights"][rows])


def has_own_weights(obj: Object) -> bool:
    """Whether the user has added or painted a vertex group."""
    loaded = tag_of(obj.data).get("weights")
    return bool(obj.vertex_groups) and (not loaded or loaded != _checksum(obj))


def _checksum(obj: Any) -> str:
    weights = [value for vertex in obj.data.vertices for one in vertex.groups for value in (one.group, one.weight)]
    return digest([group.name for group in obj.vertex_groups], np.array(weights, np.float32).tobytes())
