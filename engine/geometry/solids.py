"""The solid that a mesh stands for, however carelessly the mesh was written."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64, OpType

from . import shells
from .arrays import Array
from .bounds import bounds_around
from .mesh import Mesh

SHEET_THICKNESS = 1e-4  # given to open sheets; thinner in meshes under 0.1 m
WELD_DISTANCE = 2e-5  # as a share of the mesh's size
SMALL_HOLES = 0.02  # holes under this share of a surface are flaws, or the ends of a wire, and not openings
REMEMBERED_TRIANGLES = 200_000  # of meshes that are gone, for the next setting of a family; 200 bytes each

_in_use: WeakKeyDictionary[Mesh, "Solid"] = WeakKeyDictionary()
_remembered: OrderedDict[str, tuple["Solid", int]] = OrderedDict()
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Solid:
    pieces: tuple[Manifold, ...]  # closed and wound outwards, with their cavities; they may overlap
    problems: tuple[str, ...] = ()  # what could not be measured
    sheet_area: float = 0.0  # of the open sheets, which are among the pieces as thin skins

    @cached_property
    def manifold(self) -> Manifold:
        """The union of the pieces."""
        return union(self.pieces)


def union(manifolds: Sequence[Manifold]) -> Manifold:
    result = Manifold.batch_boolean(list(manifolds), OpType.Add)
    result.status()  # evaluates it now, and not in whichever thread first reads it
    return result


def manifold_from(vertices: Array, triangles: Array) -> Manifold:
    return Manifold(Mesh64(np.ascontiguousarray(vertices, np.float64), np.ascontiguousarray(triangles, np.uint64)))


def arrays_of(manifold: Manifold) -> tuple[Array, Array]:
    """Vertices (V, 3) and triangles (T, 3)."""
    mesh = manifold.to_mesh64()
    return np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, np.int64)


def bounds_of(manifold: Manifold) -> Array:
    """(2, 3): the lowest and the highest corner."""
    return np.array(manifold.bounding_box()).reshape(2, 3)


def block(bounds: Array) -> Manifold:
    return Manifold.cube(tuple(bounds[1] - bounds[0])).translate(tuple(bounds[0]))


def cropped(solid: Manifold, regions: Array) -> list[Manifold]:
    """What it has within each of (N, 2, 3) bounds. It is halved as they are, so a large solid is not cut N times."""
    solid = solid ^ block(bounds_around(regions))
    solid.status()
    if len(regions) == 1:
        return [solid]
    order = np.argsort(regions[:, 0, np.ptp(regions[:, 0], axis=0).argmax()], kind="stable")
    pieces = [piece for half in np.array_split(order, 2) for piece in cropped(solid, regions[half])]
    return [pieces[index] for index in np.argsort(order)]


def solid_of(mesh: Mesh) -> Solid:
    """In the mesh's own frame. Equal meshes share one Solid."""
    with _lock:
        if mesh in _in_use:
            return _in_use[mesh]
        known = _remembered.get(mesh.digest)
    known = known or (_solidify(mesh), len(mesh.triangles))
    with _lock:
        solid = _in_use[mesh] = _remembered.setdefault(mesh.digest, known)[0]
        _remembered.move_to_end(mesh.digest)
        while len(_remembered) > 1 and sum(size for _, size in _remembered.values()) > REMEMBERED_TRIANGLES:
            _remembered.popitem(last=False)
    return solid


def _solidify(mesh: Mesh) -> Solid:
    size = max(float(np.ptp(mesh.bounds, axis=0).max()), 1e-6)
    thickness = min(SHEET_THICKNESS, size / 1000)
    pieces, windings, problems, sheet_area = [], [], [], 0.0
    for vertices, triangles, closed in _surfaces(mesh, size):
        area = float(np.linalg.norm(shells.area_vectors(vertices, triangles), axis=1).sum())
        if area < (size * WELD_DISTANCE) ** 2:
            continue
        volume = shells.signed_volume(vertices, triangles)
        if not closed or abs(volume) < area * thickness / 100:
            sheet_area += area / 2 if closed else area
            sheets = shells.patches(shells.welded(vertices, triangles, size * WELD_DISTANCE)) if closed else [triangles]
            skins = [(*shells.thickened(*shells.compacted(vertices, sheet), thickness), 0) for sheet in sheets]
        else:
            skins = [(vertices, triangles if volume > 0 else triangles[:, ::-1], 1 if volume > 0 else -1)]
        for points, faces, winding in skins:
            try:
                pieces.append(manifold_from(points, faces))
                windings.append(winding)
            except ManifoldError:
                where = ", ".join(f"{value * 1000:.0f}" for value in points.mean(axis=0))
                problems.append(f"{len(triangles)} faces around ({where}) mm form no surface with two sides")
    if not pieces and not problems:
        problems.append("none of its faces has any area")
    return Solid(tuple(_with_cavities(pieces, windings)), tuple(problems), sheet_area)


def _surfaces(mesh: Mesh, size: float) -> Iterator[tuple[Array, Array, bool]]:
    """Vertices, triangles and whether they are closed. Only what is open gets welded: touching boxes stay apart."""
    loose = []
    for patch in shells.patches(shells.without_collapsed(mesh.triangles)):
        if len(shells.rim(patch)):
            loose.append(patch)
        else:
            yield *shells.compacted(mesh.vertices, patch), True
    if not loose:
        return
    triangles = shells.welded(mesh.vertices, np.concatenate(loose), size * WELD_DISTANCE)
    free = np.sort(shells.half_edges(triangles)[shells.edge_uses(triangles)[1] == 1], axis=1)
    free_edges = set(map(tuple, free.tolist()))
    for patch in shells.patches(triangles):
        vertices, faces = shells.compacted(mesh.vertices, patch)
        points, closed, hole_area = shells.capped(vertices, faces)
        area = float(np.linalg.norm(shells.area_vectors(vertices, faces), axis=1).sum())
        # A patch that ends only where others meet it is one cell of several solids welded together.
        is_cell = free_edges.isdisjoint(map(tuple, np.sort(shells.rim(patch), axis=1).tolist()))
        has_volume = abs(shells.signed_volume(points, closed)) > area * size * WELD_DISTANCE
        if has_volume and (is_cell or hole_area < SMALL_HOLES * area):
            yield points, closed, True
        else:
            yield vertices, faces, False


def _with_cavities(pieces: list[Manifold], windings: list[int]) -> list[Manifold]:
    """A shell wholly inside another, and wound against it, is a cavity in it."""
    if not {1, -1} <= set(windings):
        return pieces
    boxes, signs = np.array([bounds_of(piece) for piece in pieces]), np.array(windings)
    volumes = np.array([piece.volume() for piece in pieces])
    solids: dict[int, Manifold] = {}
    for index in np.argsort(-volumes, kind="stable").tolist():
        around = (boxes[:, 0] < boxes[index, 0]).all(axis=1) & (boxes[:, 1] > boxes[index, 1]).all(axis=1)
        for host in np.flatnonzero(around & (signs * signs[index] < 0)).tolist():
            if host in solids and (pieces[index] - solids[host]).volume() < 1e-6 * volumes[index]:
                solids[host] -= pieces[index]
                solids[host].status()
                break
        else:
            solids[index] = pieces[index]
    return [solids[index] for index in sorted(solids)]
