"""Many rays against one set of triangles, through Embree."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, dots, unit


class Hits(NamedTuple):
    triangles: Array  # -1 for a miss
    distances: Array  # the ray's reach for a miss
    weights: Array  # (N, 2): of the triangle's second and third corner
    from_behind: Array


class Rays:
    def __init__(self, corners: Array) -> None:
        """(T, 3, 3), with at least one triangle."""
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        self._scene = EmbreeScene()
        TriangleMesh(self._scene, _floats(corners))

    def cast(self, origins: Array, directions: Array, reach: float | Array) -> Hits:
        limits = np.full(len(origins), reach, np.float32)
        found = self._scene.run(_floats(origins), _floats(directions), dists=limits, output=1)
        weights = np.stack([found["u"], found["v"]], axis=1)
        return Hits(found["primID"], found["tfar"], weights, dots(found["Ng"], directions) > 0)

    def escape(self, origins: Array, directions: Array) -> Array:
        return np.asarray(self._scene.run(_floats(origins), _floats(directions), query="OCCLUDED") < 0)


def _floats(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


def sphere_points(count: int) -> Array:
    """Spread evenly, from top to bottom."""
    heights, angles = 1 - (np.arange(count) + 0.5) * 2 / count, np.arange(count) * np.pi * (3 - 5**0.5)
    radii = np.sqrt(1 - heights**2)
    return np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=1).astype(np.float32)


def scattered(normals: Array, on_sphere: Array) -> Array:
    """Directions that a matte surface sees, each as often as it matters, given points spread over a sphere."""
    return unit(normals + np.float32(0.999) * on_sphere)
