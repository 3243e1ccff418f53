"""A part's solid, cut on demand into ever more convex pieces. One tree serves all of the part's instances."""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array
from ...geometry.hulls import Hull, hull_of, reduced
from ...geometry.mesh import Mesh
from ...geometry.solids import arrays_of, manifold_from, solid_of
from ...substrate.cache import Cache, load_arrays, packed, save_arrays, unpacked
from ...substrate.workspace import Workspace
from .splitting import split

MAX_BASE_PIECES = 32
AIR_IN_PIECE = 0.05  # a piece is convex enough if less of its hull is air
AIR_IN_PART = 0.003  # or if its air is less than this share of the whole part's hull
SIMPLIFY_ABOVE = 1500  # triangles
SIMPLIFY_TOLERANCE = 2e-4
ROOT = "r"


@dataclass(frozen=True, eq=False)
class Piece:
    key: str  # its parent's key and one digit
    vertices: Array
    triangles: Array
    hull: Hull
    volume: float
    air: float  # the volume that its hull adds

    @cached_property
    def solid(self) -> Manifold:
        return manifold_from(self.vertices, self.triangles)

    @property
    def solidity(self) -> float:
        return self.volume / (self.volume + self.air)


def _piece(key: str, solid: Manifold) -> Piece | None:
    vertices, triangles = arrays_of(solid)
    full = hull_of(vertices)
    hull = reduced(full) if full else None
    if not full or not hull:
        return None
    wrapped = float(((full.points[full.triangles[:, 0]] - full.points[0]) * full.area_vectors).sum() / 3)
    volume = min(max(solid.volume(), 1e-9 * wrapped), wrapped)
    return Piece(key, vertices, triangles.astype(np.int32), hull, volume, wrapped - volume)


def _simplified(mesh: Mesh) -> Manifold:
    solid = solid_of(mesh)
    if solid.manifold.num_tri() < SIMPLIFY_ABOVE or solid.sheet_area:
        return solid.manifold
    simpler = solid.manifold.simplify(min(SIMPLIFY_TOLERANCE, float(np.ptp(mesh.bounds, axis=0).max()) / 1000))
    lost_thin_features = abs(simpler.volume() - solid.manifold.volume()) > 0.1 * solid.manifold.volume()
    return solid.manifold if lost_thin_features else simpler


class PieceTree:
    """How a piece is cut depends on that piece alone, so cuts are cached whoever asks for them. Not for threads."""

    def __init__(self, workspace: Workspace, mesh: Mesh) -> None:
        self._path = Cache(workspace, "physics").path(("pieces", mesh.digest), ".npz")
        self._pieces: dict[str, Piece] = {}
        self._tried: set[str] = set()
        stored = load_arrays(self._path)
        self._grown = stored is None
        if stored is not None:
            self._restore(stored)
        elif root := _piece(ROOT, _simplified(mesh)):
            self._pieces[ROOT] = root

    @property
    def whole(self) -> Piece:
        return self._pieces[ROOT]

    def children(self, piece: Piece) -> list[Piece]:
        """Empty if the piece can't be cut."""
        if piece.key not in self._tried:
            self._tried.add(piece.key)
            self._grown = True
            for index, solid in enumerate(split(piece.vertices, piece.triangles)):
                if child := _piece(f"{piece.key}{index}", solid):
                    self._pieces[child.key] = child
        return [self._pieces[key] for index in range(10) if (key := f"{piece.key}{index}") in self._pieces]

    @cached_property
    def base(self) -> list[Piece]:
        """The part by itself, cut until its cavities are open: the piece with most air first."""
        root = self._pieces.get(ROOT)
        if root is None:
            return []
        waiting = [(-root.air, root.key)]
        done: list[Piece] = []
        while waiting:
            piece = self._pieces[heapq.heappop(waiting)[1]]
            hollow = piece.solidity < 1 - AIR_IN_PIECE and piece.air > AIR_IN_PART * (root.volume + root.air)
            children = self.children(piece) if hollow and len(waiting) + len(done) + 1 < MAX_BASE_PIECES else []
            for child in children:
                heapq.heappush(waiting, (-child.air, child.key))
            if not children:
                done.append(piece)
        return sorted(done, key=lambda piece: piece.key)

    def leaves(self, cut: Collection[str]) -> list[Piece]:
        """The base pieces, with those whose keys are in `cut` replaced by their children, and so on down."""

        def descend(piece: Piece) -> Iterator[Piece]:
            children = self.children(piece) if piece.key in cut else []
            if not children:
                yield piece
            for child in children:
                yield from descend(child)

        return [leaf for piece in self.base for leaf in descend(piece)]

    def save(self) -> None:
        if not self._grown:
            return
        pieces = list(self._pieces.values())
        arrays = {
            "keys": np.array(list(self._pieces), str),
            "tried": np.array(sorted(self._tried), str),
            "volumes": np.array([(piece.volume, piece.air) for piece in pieces]),
            **packed("vertices", [piece.vertices for piece in pieces]),
            **packed("triangles", [piece.triangles for piece in pieces]),
            **packed("points", [piece.hull.points for piece in pieces]),
            **packed("faces", [piece.hull.triangles for piece in pieces]),
        }
        save_arrays(self._path, arrays)
        self._grown = False

    def _restore(self, arrays: dict[str, Array]) -> None:
        self._tried = set(arrays["tried"].tolist())
        shapes = (unpacked(name, arrays) for name in ("vertices", "triangles", "points", "faces"))
        for key, volumes, *shape in zip(arrays["keys"].tolist(), arrays["volumes"].tolist(), *shapes, strict=True):
            self._pieces[key] = Piece(key, shape[0], shape[1], Hull(shape[2], shape[3]), *volumes)


def prepare_part(workspace: Workspace, mesh: Mesh) -> None:
    """Cut a part into its base pieces now, so that the exports find them in the cache."""
    tree = PieceTree(workspace, mesh)
    if tree.base:
        tree.save()
