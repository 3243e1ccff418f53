"""Flexible instances for simulators: MuJoCo's skins, and for the other formats, a rigid patch on each tie."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...asset.assembly import Assembly
from ...asset.phrases import listing
from ...geometry.arrays import Array
from ...geometry.transforms import transformed
from ...motion.skinning import Skin
from ...substrate.files import digest
from .draw_surfaces import Surface
from .frames import proper_matrix


@dataclass(frozen=True, eq=False)
class Skinned:
    skin: Skin
    surfaces: list[Surface]


def patches_of(assembly: Assembly, skinned: Mapping[str, Skinned]) -> dict[str, list[Surface]]:
    """By tie, placed as its own surfaces are: the faces that it moves more than any other tie does."""
    patches = defaultdict(list)
    for name, one in skinned.items():
        weights = np.column_stack(list(one.skin.tie_weights.values()))
        for surface in one.surfaces:
            holders = weights[surface.sources[surface.triangles]].sum(axis=1).argmax(axis=1)
            for column, tie in enumerate(one.skin.tie_weights):
                if len(faces := surface.triangles[holders == column]):
                    to_tie = np.linalg.inv(proper_matrix(assembly.instances[tie]))
                    patches[tie].append(_patch(surface, faces, to_tie @ proper_matrix(assembly.instances[name])))
    return patches


def _patch(surface: Surface, faces: Array, matrix: Array) -> Surface:
    used, triangles = np.unique(faces, return_inverse=True)
    return replace(
        surface,
        key=digest(surface.key, faces.tobytes(), (matrix.round(8) + 0.0).tobytes()),
        vertices=transformed(surface.vertices[used], matrix),
        normals=surface.normals[used] @ matrix[:3, :3].T,
        uvs=surface.uvs[used],
        triangles=triangles.reshape(-1, 3),
        uv_maps=[layer[used] for layer in surface.uv_maps],
        colors=[layer[used] for layer in surface.colors],
        sources=surface.sources[used],
    )


def patch_notes(skinned: Mapping[str, Skinned], form: str) -> list[str]:
    note = (
        f"{form} can't bend {listing(skinned)}: each body that holds a flexible part carries its piece of it rigidly."
    )
    return [note] if skinned else []
