"""One instance's solid, with the cuts made in it so far."""

from typing import Literal

import numpy as np
from manifold3d import Manifold, Mesh64

from ...geometry.arrays import Array
from ...geometry.bounds import bounds_gaps
from ...geometry.mesh import Mesh
from ...geometry.solids import arrays_of, bounds_of, manifold_from, solid_of, union
from .resurfacing import joined_arrays, resurfaced

CRUMB = 0.005  # an offcut under this share of the part is swept away, and doesn't count as a split
ALIKE = 0.03  # of the volume removed; bores differ by about 1% where their facets are turned differently

Outcome = Literal["cut", "untouched", "too much", "splits", "unmeasurable"]


class Carving:
    """In the part's own frame."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self._whole = mesh, solid_of(mesh)
        self.solid, self.pieces = self._whole.manifold, list(self._whole.pieces)
        self.volume = self.solid.volume()  # before any cut
        self.is_cut = False

    def cut(self, cutter: Manifold, most: float, has_core: bool = False) -> Outcome:
        """Cut, unless that leaves under 1 - `most` of the part, or splits it. A tube's core may fall out, if asked."""
        rest = self.solid - cutter
        if self.solid.volume() - rest.volume() <= 1e-9 * self.volume:
            return "untouched"
        if self._whole.problems:
            return "unmeasurable"
        inside = cutter.hull() if has_core else Manifold()
        lumps, before = _lumps(rest), np.array([bounds_of(lump) for lump in _lumps(self.solid)])
        offcuts = [
            lump
            for lump in lumps
            if _is_new(lump, before)
            and (lump.volume() < CRUMB * self.volume or (lump ^ inside).volume() > 0.99 * lump.volume())
        ]
        if rest.volume() - sum(lump.volume() for lump in offcuts) < (1 - most) * self.volume:
            return "too much"
        if len(lumps) - len(offcuts) > len(before):
            return "splits"
        reach, loose = bounds_of(cutter), union(offcuts)
        pieces = [
            _keeping_faces(piece) - cutter if bounds_gaps(reach, bounds_of(piece)) == 0 else piece
            for piece in self.pieces
        ]
        if offcuts:
            pieces = [_without(piece, loose) for piece in pieces]
        self.pieces = [piece for piece in pieces if not piece.is_empty()]
        self.solid, self.is_cut = union(self.pieces) if offcuts else rest, True
        return "cut"

    def is_like(self, other: "Carving") -> bool:
        allowed = ALIKE * (self.volume - self.solid.volume())
        if self.mesh is not other.mesh or abs(self.solid.volume() - other.solid.volume()) > allowed:
            return False
        return bool((self.solid - other.solid).volume() <= allowed)

    def to_mesh(self) -> Mesh:
        return resurfaced(self.pieces, self.mesh)


def _keeping_faces(piece: Manifold) -> Manifold:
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
