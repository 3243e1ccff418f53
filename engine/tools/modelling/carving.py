"""One instance's solid, with the cuts made in it so far."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np
from manifold3d import Manifold, Mesh64

from ...geometry.arrays import Array
from ...geometry.bounds import meet
from ...geometry.mesh import Mesh
from ...geometry.solids import arrays_of, bounds_of, cropped, manifold_from, solid_of, union
from ...substrate.progress import checkpoint
from .resurfacing import joined_arrays, resurfaced

CRUMB = 0.005  # an offcut under this share of the part is dropped, and doesn't count as a split
ALIKE = 0.03  # of the volume removed; bores differ by about 1% where their facets are turned differently
NOTHING = 1e-9  # of the part's volume

Outcome = Literal["cut", "untouched", "too much", "splits", "unmeasurable"]


class Carving:
    """In the part's own frame."""

    def __init__(self, mesh: Mesh, may_cut: bool) -> None:
        self.mesh, self.removed, self._may_cut = mesh, 0.0, may_cut or not mesh.authored

    @cached_property
    def solid(self) -> Manifold:
        return solid_of(self.mesh).manifold

    @cached_property
    def pieces(self) -> list[Manifold]:
        return list(solid_of(self.mesh).pieces)

    def reaching(self, cutters: dict[str, Manifold]) -> dict[str, Manifold]:
        """Those that would remove something."""
        if len(cutters) < 2:
            return cutters
        nearby = cropped(self.solid, np.array([bounds_of(cutter) for cutter in cutters.values()]))
        least = NOTHING * self.solid.volume()
        return {n: cutters[n] for n, near in zip(cutters, nearby, strict=True) if (near ^ cutters[n]).volume() > least}

    def cut(self, cutters: list[Manifold], most: float, has_core: bool = False) -> Outcome:
        """Cut, unless that leaves under 1 - `most` of the part, or splits it. A tube's core may fall out, if asked."""
        if not self._may_cut:
            return "untouched"
        cutter, volume = union(cutters), self.solid.volume() + self.removed
        reach = bounds_of(cutter)
        pieces = [keeping_faces(piece) - cutter if meet(reach, bounds_of(piece)) else piece for piece in self.pieces]
        rest = pieces[0] if len(pieces) == 1 else self.solid - cutter
        if self.solid.volume() - rest.volume() <= NOTHING * volume:
            return "untouched"
        if solid_of(self.mesh).problems:
            return "unmeasurable"
        lumps, before = _lumps(rest), np.array([bounds_of(lump) for lump in _lumps(self.solid)])
        inside = union([each.hull() for each in cutters if has_core and len(lumps) > 1])
        offcuts = [
            lump
            for lump in lumps
            if _is_new(lump, before)
            and (lump.volume() < CRUMB * volume or (lump ^ inside).volume() > 0.99 * lump.volume())
        ]
        if rest.volume() - sum(lump.volume() for lump in offcuts) < (1 - most) * volume:
            return "too much"
        if len(lumps) - len(offcuts) > len(before):
            return "splits"
        if offcuts:
            loose = union(offcuts)
            pieces = [_without(piece, loose) for piece in pieces]
        self.pieces = [piece for piece in pieces if not piece.is_empty()]
        self.solid = union(self.pieces) if offcuts else rest
        self.removed = volume - self.solid.volume()
        return "cut"

    def is_like(self, other: "Carving") -> bool:
        allowed = ALIKE * self.removed
        return abs(self.removed - other.removed) <= allowed and (self.solid - other.solid).volume() <= allowed


def cut_meshes(carvings: Mapping[str, Carving]) -> tuple[list[Mesh], dict[str, int]]:
    """The meshes of those that were cut, and which of them each has. Copies that were cut alike share one."""
    meshes: list[Mesh] = []
    rows, made = {}, defaultdict[Mesh, dict[Carving, int]](dict)
    for name, carving in carvings.items():
        if carving.removed:
            checkpoint()
            alike = made[carving.mesh]
            rows[name] = next((row for other, row in alike.items() if carving.is_like(other)), len(meshes))
            if rows[name] == len(meshes):
                alike[carving] = len(meshes)
                meshes.append(resurfaced(carving.pieces, carving.mesh))
    return meshes, rows


def keeping_faces(piece: Manifold) -> Manifold:
    """A boolean merges faces in one plane unless they are told apart, and they may differ in region or shading."""
    vertices, triangles = arrays_of(piece)
    return Manifold(Mesh64(vertices, triangles.astype(np.uint64), face_id=np.arange(len(triangles), dtype=np.uint64)))


def _lumps(solid: Manifold) -> list[Manifold]:
    """Without the shells of cavities."""
    return [lump for lump in solid.decompose() if lump.volume() > 0]


def _is_new(lump: Manifold, before: Array) -> bool:
    """Whether the cut made it: a small piece that always stood apart, such as a rivet, is no offcut."""
    return bool(np.abs(before - bounds_of(lump)).max(axis=(1, 2)).min() > 1e-9)


def _without(piece: Manifold, offcuts: Manifold) -> Manifold:
    shells = piece.decompose()
    kept = [shell for shell in shells if shell.volume() < 0 or (shell ^ offcuts).volume() <= shell.volume() / 2]
    if len(kept) == len(shells):
        return piece
    return manifold_from(*joined_arrays(kept)) if kept else Manifold()
