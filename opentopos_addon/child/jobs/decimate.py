"""Makes ever coarser versions of a mesh with Blender's Decimate modifier, and measures how far each strays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ....engine.geometry.arrays import Array

FIRST_SHARES = (0.6, 0.4, 0.3)
STEP, COARSE_STEP = 0.85, 0.72  # the second once the error is three times the usual
FEWEST_TRIANGLES = 8
FINER_BY = 3  # a version is made from one with this many times its triangles, which is as good as from the first
FRESH_PROBES = (600, 5000)  # the fewest and the most points that are added to the worst so far
WORST_PROBES = 300
RETRIES = 3
MOST_AREA = 1.25  # of the full mesh's: with more, the wires of a grille have fused into shards
MOST_STRAYS = 0.06  # of the probes: with more, the version is too coarse all over, and no pin would help


@dataclass(frozen=True, eq=False)
class _Shape:
    vertices: Array
    triangles: Array

    @cached_property
    def _tree(self) -> Any:
        return BVHTree.FromPolygons(self.vertices.tolist(), self.triangles.tolist(), all_triangles=True)

    @cached_property
    def area(self) -> float:
        first, second, third = self.vertices[self.triangles.T]
        return float(np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2)

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """Distances and triangles."""
        found = np.array([hit[2:] for hit in map(self._tree.find_nearest, points.tolist())], float).reshape(-1, 2)
        return np.nan_to_num(found[:, 1]), np.nan_to_num(found[:, 0]).astype(int)


def run(arguments: dict[str, Any]) -> dict[str, Any]:
    """The file holds a mesh, with the share of the error that each triangle may have, and gets its versions."""
    with np.load(arguments["path"], allow_pickle=False) as arrays:
        full, shares = _Shape(arrays["vertices"], arrays["triangles"]), arrays["shares"]
    errors = [(0.0, 0.0)]
    results: dict[str, Any] = {"vertices0": full.vertices, "triangles0": full.triangles}
    for shape, cost, error in _versions(full, _Gauge(full, shares), arguments["usual_error"]):
        if error > arguments["largest_error"] or shape.area > MOST_AREA * full.area:
            break
        results |= {f"vertices{len(errors)}": shape.vertices, f"triangles{len(errors)}": shape.triangles}
        errors.append((cost, error))
    np.savez(arguments["path"], errors=errors, **results)
    return {}


def _versions(full: _Shape, gauge: "_Gauge", usual: float) -> Iterator[tuple[_Shape, float, float]]:
    """The modifier knows no distances, and strays at a few spots long before it does elsewhere. Those get pinned."""
    made, shares, count, cost = [full], iter(FIRST_SHARES), float(len(full.triangles)), 0.0
    pins, retries = np.zeros((0, 3)), RETRIES
    while True:
        count = next(shares, 0) * len(full.triangles) or count * (STEP if cost < 3 * usual else COARSE_STEP)
        if count < FEWEST_TRIANGLES:
            return
        source = next((shape for shape in made[::-1] if len(shape.triangles) >= FINER_BY * count), full)
        for _ in range(retries + 1):
            shape = _decimated(source, count, pins)
            if not len(shape.triangles) or (len(shape.triangles) > FINER_BY * count and not len(pins)):
                return
            points, costs, error = gauge.measure(shape)
            cost, strays = costs.max(), np.flatnonzero(costs > usual)
            if not retries or not 0 < len(strays) < MOST_STRAYS * len(costs) + WORST_PROBES / 3:
                break
            pins = np.r_[pins, points[strays[:: len(strays) // int(8 + count / 60) + 1]], points[[costs.argmax()]]]
        if (cost > usual and 2 * count < len(full.triangles)) or len(shape.triangles) > 1.3 * count:
            pins, retries = pins[:0], 0
        if len(shape.triangles) < len(made[-1].triangles):
            made.append(shape)
            yield shape, cost, error


def _decimated(shape: _Shape, count: float, pins: Array) -> _Shape:
    context: Any = bpy.context
    thing: Any = bpy.data.objects.new("Piece", bpy.data.meshes.new("Piece"))
    thing.data.from_pydata(shape.vertices.tolist(), [], shape.triangles.tolist())
    context.scene.collection.objects.link(thing)
    modifier = thing.modifiers.new("Decimate", "DECIMATE")
    modifier.ratio, modifier.use_collapse_triangulate = count / len(shape.triangles), True
    if len(pins):
        faces = shape.triangles[shape.nearest(pins)[1]]
        nearest = np.linalg.norm(shape.vertices[faces] - pins[:, None], axis=2).argmin(axis=1)
        group = thing.vertex_groups.new()
        group.add(faces[np.arange(len(faces)), nearest].tolist(), 1, "REPLACE")
        modifier.vertex_group, modifier.invert_vertex_group = group.name, True
    mesh = thing.evaluated_get(context.evaluated_depsgraph_get()).data
    vertices, corners = np.empty(3 * len(mesh.vertices), np.float32), np.empty(len(mesh.loops), np.int32)
    mesh.vertices.foreach_get("co", vertices)
    mesh.loops.foreach_get("vertex_index", corners)
    bpy.data.batch_remove([thing, thing.data])
    return _Shape(vertices.reshape(-1, 3), corners.reshape(-1, 3))


class _Gauge:
    """The distance between the full mesh and a version of it, both ways, at their corners and on their faces."""

    def __init__(self, full: _Shape, shares: Array) -> None:
        self._full, self._shares, self._random = full, shares, np.random.RandomState(0)
        self._worst = np.zeros((0, 3)), np.zeros(0)
        self._pool = self._probes(full, max(6 * len(full.triangles), 4 * FRESH_PROBES[0]))

    def measure(self, shape: _Shape) -> tuple[Array, Array, float]:
        """The probes, their distances over their shares, and the largest distance."""
        count = int(np.clip(2 * len(shape.triangles), *FRESH_PROBES))
        fresh = self._random.randint(len(self._pool[0]), size=count)
        points = np.r_[self._worst[0], self._pool[0][fresh]]
        shares = np.r_[self._worst[1], self._shares[self._pool[1][fresh]]]
        lost, _ = shape.nearest(points)
        worst = np.argsort(lost / shares)[-WORST_PROBES:]
        self._worst = points[worst], shares[worst]
        others, _ = self._probes(shape, min(count, 6 * len(shape.triangles)))
        added, owners = self._full.nearest(others)
        costs = np.r_[lost / shares, added / self._shares[owners]]
        return np.r_[points, others], costs, max(lost.max(), added.max())

    def _probes(self, shape: _Shape, count: int) -> tuple[Array, Array]:
        """Corners, middles of edges and points on faces. Large triangles get more, since they stray the most."""
        corners = shape.vertices[shape.triangles].astype(float)
        sizes = np.linalg.norm(corners - corners[:, [1, 2, 0]], axis=2).sum(axis=1) + 1e-30
        owners = self._random.choice(len(corners), count, p=(sizes / sizes.sum() + 1 / len(corners)) / 2)
        weights = self._random.dirichlet((1, 1, 1), count)
        weights[::3] = np.eye(3)[weights[::3].argmax(axis=1)]
        weights[1::3] = (1 - np.eye(3)[weights[1::3].argmax(axis=1)]) / 2
        return np.einsum("nk,nki->ni", weights, corners[owners]), owners
