"""Makes ever coarser versions of a mesh with Blender's Decimate modifier, and measures how far each strays."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ....engine.geometry.arrays import Array

Shape = tuple[Array, Array]  # vertices and triangles

FIRST_SHARES = (0.7, 0.5, 0.37, 0.28)
STEP = 0.85
FEWEST_TRIANGLES = 8
FINER_BY = 3  # a version is made from one with this many times its triangles, which is as good as from the first
FRESH_PROBES = (600, 6000)  # the fewest and the most points that are added to the worst so far
WORST_PROBES = 300


def run(arguments: dict[str, Any]) -> dict[str, Any]:
    """The file holds a mesh, with the share of the error that each triangle may have, and gets its versions."""
    with np.load(arguments["path"], allow_pickle=False) as arrays:
        full, shares = (arrays["vertices"], arrays["triangles"]), arrays["shares"]
    gauge, errors = _Gauge(full, shares), [(0.0, 0.0)]
    results: dict[str, Any] = {"vertices0": full[0], "triangles0": full[1]}
    for vertices, triangles in _versions(full):
        error = gauge.measure((vertices, triangles))
        if error[1] > arguments["largest_error"]:
            break
        results |= {f"vertices{len(errors)}": vertices, f"triangles{len(errors)}": triangles}
        errors.append(error)
    np.savez(arguments["path"], errors=errors, **results)
    return {}


def _versions(full: Shape) -> Iterator[Shape]:
    made, shares = [full], iter(FIRST_SHARES)
    count = float(len(full[1]))
    while (count := next(shares, 0) * len(full[1]) or count * STEP) >= FEWEST_TRIANGLES:
        source = next((shape for shape in made[::-1] if len(shape[1]) >= FINER_BY * count), full)
        shape = _decimated(source, count)
        if not len(shape[1]) or len(shape[1]) > FINER_BY * count:
            return
        if len(shape[1]) < len(made[-1][1]):
            made.append(shape)
            yield shape


def _decimated(shape: Shape, count: float) -> Shape:
    context: Any = bpy.context
    thing: Any = bpy.data.objects.new("Piece", bpy.data.meshes.new("Piece"))
    thing.data.from_pydata(shape[0].tolist(), [], shape[1].tolist())
    context.scene.collection.objects.link(thing)
    modifier = thing.modifiers.new("Decimate", "DECIMATE")
    modifier.ratio, modifier.use_collapse_triangulate = count / len(shape[1]), True
    mesh = thing.evaluated_get(context.evaluated_depsgraph_get()).data
    vertices, corners = np.empty(3 * len(mesh.vertices), np.float32), np.empty(len(mesh.loops), np.int32)
    mesh.vertices.foreach_get("co", vertices)
    mesh.loops.foreach_get("vertex_index", corners)
    bpy.data.batch_remove([thing, thing.data])
    return vertices.reshape(-1, 3), corners.reshape(-1, 3)


class _Gauge:
    """The distance between the full mesh and a version of it, both ways, at their corners and on their faces."""

    def __init__(self, full: Shape, shares: Array) -> None:
        self._full, self._tree, self._shares = full, _tree(full), shares
        self._random = np.random.RandomState(0)
        self._worst = np.zeros((0, 3)), np.zeros(0)

    def measure(self, shape: Shape) -> tuple[float, float]:
        """The largest distance over its share, and the largest."""
        count = int(np.clip(2 * len(shape[1]), *FRESH_PROBES))
        points, owners = self._probes(self._full, count)
        points, shares = np.r_[self._worst[0], points], np.r_[self._worst[1], self._shares[owners]]
        lost, _ = _nearest(_tree(shape), points)
        worst = np.argsort(lost / shares)[-WORST_PROBES:]
        self._worst = points[worst], shares[worst]
        added, owners = _nearest(self._tree, self._probes(shape, min(count, 6 * len(shape[1])))[0])
        return max((lost / shares).max(), (added / self._shares[owners]).max()), max(lost.max(), added.max())

    def _probes(self, shape: Shape, count: int) -> tuple[Array, Array]:
        """Corners, middles of edges and points on faces. Large triangles get more, since they stray the most."""
        corners = shape[0][shape[1]].astype(float)
        sizes = np.linalg.norm(corners - corners[:, [1, 2, 0]], axis=2).sum(axis=1) + 1e-30
        owners = self._random.choice(len(corners), count, p=(sizes / sizes.sum() + 1 / len(corners)) / 2)
        weights = self._random.dirichlet((1, 1, 1), count)
        weights[::3] = np.eye(3)[weights[::3].argmax(axis=1)]
        weights[1::3] = (1 - np.eye(3)[weights[1::3].argmax(axis=1)]) / 2
        return np.einsum("nk,nki->ni", weights, corners[owners]), owners


def _tree(shape: Shape) -> Any:
    return BVHTree.FromPolygons(shape[0].tolist(), shape[1].tolist(), all_triangles=True)


def _nearest(tree: Any, points: Array) -> tuple[Array, Array]:
    triangles, distances = np.array([found[2:] for found in map(tree.find_nearest, points.tolist())], float).T
    return np.nan_to_num(distances), np.nan_to_num(triangles).astype(int)
