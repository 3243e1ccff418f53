"""Convex collision shapes for an assembly: open where it is hollow, and apart wherever its bodies pass each other."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...geometry.arrays import Array
from ...geometry.hulls import Hull, reduced
from ...motion.mechanism import Mechanism
from ...substrate.cache import Cache, packed, unpacked
from ...substrate.workspace import Workspace
from .encounters import Encounter, encounters_of, near_boxes
from .gaps import BULLET_MARGINS, bullet_gaps, bullet_memory, narrow_gap
from .jams import clashing_pairs
from .pieces import PieceTree
from .refining import Placed, hulls_of, pieces_to_cut
from .trimming import trimming_planes

JAM_DEPTH = 1.1  # in tolerances: just over the overlap that the checks let pass

Shapes = dict[str, list[Hull]]  # by instance, in the frame of its mesh
Meeting = tuple[Encounter, list[Placed], list[Placed]]  # with the pieces of the still and the moving body that matter


def collision_shapes(
    workspace: Workspace, mechanism: Mechanism, with_mimics: Mechanism | None = None
) -> tuple[Shapes, Shapes]:
    """Close-fitting shapes; and those for the URDF, with the gaps that PyBullet needs and mimics for the loops.

    Work is cached for each part and each pair of bodies, so a changed joint costs only the pairs that it moves.
    """
    fitter, scale = _Fitter(workspace, mechanism), mechanism.assembly.tolerance_scale
    encounters = list(encounters_of(mechanism, fitter.bounds))
    fitter.refine(encounters)
    meetings = list(fitter.meetings(encounters))
    fitter.find_clashes(meetings)
    close = fitter.trimmed(meetings, lambda meeting: narrow_gap(meeting[0], scale))
    if with_mimics and with_mimics is not mechanism:
        meetings = list(fitter.meetings(list(encounters_of(with_mimics, fitter.bounds))))
    return close, fitter.trimmed(meetings, lambda meeting: bullet_gaps(*meeting, fitter.memories))


class _Fitter:
    def __init__(self, workspace: Workspace, mechanism: Mechanism) -> None:
        self.cache, self.assembly = Cache(workspace, "physics"), mechanism.assembly
        meshes = self.assembly.meshes
        self.tolerance = JAM_DEPTH * self.assembly.tolerance
        self.trees = {key: PieceTree(workspace, mesh) for key, mesh in {m.digest: m for m in meshes.values()}.items()}
        self.members = {body: [name for name in names if name in meshes] for body, names in mechanism.bodies.items()}
        self.pieces = {name: self._placed(name, set()) for name in meshes}
        self.memories = {name: bullet_memory(pieces) for name, pieces in self.pieces.items() if pieces}
        self.bounds = {body: self._bounds(pieces) for body in self.members if (pieces := self._of(body))}
        self.clashes: set[tuple[Placed, Placed]] = set()

    def _placed(self, name: str, cut: set[str]) -> list[Placed]:
        tree = self.trees[self.assembly.meshes[name].digest]
        return [Placed(name, self.assembly.instances[name].matrix, tree, piece) for piece in tree.leaves(cut)]

    def _of(self, body: str) -> list[Placed]:
        return [placed for name in self.members[body] for placed in self.pieces[name]]

    def _widest_gap(self, pieces: Sequence[Placed]) -> float:
        return max(self.memories[placed.instance] for placed in pieces) + BULLET_MARGINS

    def _bounds(self, pieces: Sequence[Placed]) -> Array:
        corners = np.concatenate([placed.hull.bounds for placed in pieces])
        return np.asarray([corners.min(axis=0), corners.max(axis=0)] + self._widest_gap(pieces) * np.array([[-1], [1]]))

    def meetings(self, encounters: Sequence[Encounter]) -> Iterator[Meeting]:
        for encounter in encounters:
            still, moving = self._of(encounter.still), self._of(encounter.moving)
            gap = min(self._widest_gap(still), self._widest_gap(moving))
            index = near_boxes(encounter, hulls_of(still), hulls_of(moving), gap).index
            if len(index):
                yield encounter, [still[a] for a in np.unique(index[:, 0])], [moving[b] for b in np.unique(index[:, 1])]

    def _cached(self, compute: Callable[..., dict[str, Array]], meeting: Meeting, *inputs: Any) -> dict[str, Array]:
        encounter, still, moving = meeting
        keys = defaultdict(list)
        for placed in still + moving:
            keys[placed.instance].append(placed.piece.key)
        meshes, instances = self.assembly.meshes, self.assembly.instances
        pieces = [(name, meshes[name].digest, instances[name].matrix.tolist(), keys[name]) for name in keys]
        numbers = (np.asarray(value).tobytes() for value in inputs)
        key = (compute.__name__, encounter.digest, len(still), pieces, *numbers)
        return self.cache.arrays(key, partial(compute, *meeting, *inputs))

    def refine(self, encounters: Sequence[Encounter]) -> None:
        cut: dict[str, set[str]] = defaultdict(set)
        for meeting in self.meetings(encounters):
            for instance, key in self._cached(_cuts, meeting, self.tolerance)["cut"].tolist():
                cut[instance].add(key)
        self.pieces |= {name: self._placed(name, keys) for name, keys in cut.items()}
        for tree in self.trees.values():
            tree.save()

    def find_clashes(self, meetings: Sequence[Meeting]) -> None:
        for meeting in meetings:
            _, still, moving = meeting
            pairs = np.argwhere(self._cached(_clashes, meeting, self.tolerance)["clashing"])
            self.clashes |= {(still[a], moving[b]) for a, b in pairs}

    def trimmed(self, meetings: Sequence[Meeting], gaps_for: Callable[[Meeting], Array | float]) -> Shapes:
        planes: dict[Placed, list[Array]] = defaultdict(list)
        for meeting in meetings:
            _, still, moving = meeting
            clashing = np.array([[(a, b) in self.clashes for b in moving] for a in still])
            # Bodies that jam anyway gain nothing from a wide gap, which could cost them what they jam on.
            gaps = np.minimum(gaps_for(meeting), BULLET_MARGINS if clashing.any() else np.inf)
            found = unpacked("planes", self._cached(_planes, meeting, gaps, clashing))
            for placed, its_planes in zip(still + moving, found, strict=True):
                planes[placed].extend(its_planes)
        return {name: _cut_back(self.pieces.get(name, []), planes) for name in self.assembly.instances}


def _cuts(*arguments: Any) -> dict[str, Array]:
    return {"cut": np.array([(placed.instance, placed.piece.key) for placed in pieces_to_cut(*arguments)], str)}


def _clashes(*arguments: Any) -> dict[str, Array]:
    return {"clashing": clashing_pairs(*arguments)}


def _planes(*arguments: Any) -> dict[str, Array]:
    return packed("planes", trimming_planes(*arguments))


def _cut_back(pieces: Sequence[Placed], planes: Mapping[Placed, list[Array]]) -> list[Hull]:
    hulls = []
    for placed in pieces:
        hull: Hull | None = placed.piece.hull
        for plane in planes[placed]:
            local = np.append(plane[:3] @ placed.matrix[:3, :3], plane[3] - plane[:3] @ placed.matrix[:3, 3])
            hull = hull and hull.below(local)
        hulls.append(hull if hull is placed.piece.hull else hull and reduced(hull))
    return [hull for hull in hulls if hull]
