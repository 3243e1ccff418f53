"""What a shape shows of how it may move: the way that it is turned, its main edges, and its pins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array, cross, unit
from ...geometry.bounds import point_bounds
from ...geometry.circles import circles_across_z
from ...geometry.solids import arrays_of
from ...geometry.transforms import frame_along, transformed
from ...geometry.triangles import areas_of, normals_of, triangle_array

FLAT = 0.1  # of the surface faces one way, or the shape has no frame of its own
BROAD = 0.25  # of the largest face that looks the same way; a handle's is less
PARALLEL = 0.9999


@dataclass(frozen=True, eq=False)
class Pin:
    """A round shaft or hole."""

    axis: Array
    centre: Array
    radius: float
    length: float

    def solid(self, margin: float) -> Manifold:
        radius = self.radius + margin
        rod = Manifold.cylinder(self.length + 2 * margin, radius, radius, 24, center=True)
        return rod.transform(frame_along(self.axis, self.centre)[:3])


def own_axes(triangles: Array) -> Array:
    """Three rows: across the largest flat faces, or else the world's."""
    normals, areas = normals_of(triangles).T, areas_of(triangles)
    normals *= np.sign(normals @ (0.71, 0.53, 0.46))[:, None]
    _, alike = np.unique(normals.round(2) + 0.0, axis=0, return_inverse=True)
    totals = np.stack([np.bincount(alike.ravel(), areas * column) for column in normals.T], axis=1)
    sizes, ways = np.linalg.norm(totals, axis=1), unit(totals)
    if sizes.max() < FLAT * sizes.sum():
        return np.eye(3)
    first = ways[sizes.argmax()]
    square = sizes * (np.abs(ways @ first) < 0.02)
    second = unit(cross(first, ways[square.argmax()] if square.any() else np.eye(3)[np.abs(first).argmin()]))
    return unit(np.array([first, second, cross(first, second)]).round(5)) + 0.0


def flat_levels(triangles: Array, axis: Array) -> tuple[Array, Array]:
    """Where along the axis faces lie square to it, in order, and their area there."""
    square = np.abs(axis @ normals_of(triangles)) > PARALLEL
    levels, alike = np.unique((axis @ triangles.mean(axis=0))[square].round(6), return_inverse=True)
    return levels, np.bincount(alike, areas_of(triangles)[square])


def boxes_in(triangles: Array, axes: Array) -> tuple[Array, Array]:
    """Bounds along these axes: around the broad faces, which leaves a handle out, and around all."""
    whole = point_bounds(axes @ triangles, (0, 2))
    core = whole.copy()
    for index, axis in enumerate(axes):
        levels, areas = flat_levels(triangles, axis)
        if len(broad := levels[areas >= BROAD * areas.max(initial=0)]) > 1:
            core[:, index] = broad[0], broad[-1]
    return core, whole


def pins_of(solid: Manifold) -> Iterator[Pin]:
    triangles = triangle_array(*arrays_of(solid))
    normals, axes = normals_of(triangles), list(own_axes(triangles))
    # The normals of a turned shape are spread alike in the two directions across its axis.
    spreads, ways = np.linalg.eigh(normals * areas_of(triangles) @ normals.T)
    odd = ways[:, 0 if spreads[1] - spreads[0] > spreads[2] - spreads[1] else 2]
    for axis in axes if np.abs(np.array(axes) @ odd).max() > PARALLEL else [*axes, odd]:
        frame = frame_along(axis)
        for centre, radius, (low, high) in circles_across_z(solid.transform(np.linalg.inv(frame)[:3])):
            yield Pin(axis, transformed(np.array([*centre, (low + high) / 2]), frame), radius, high - low)
