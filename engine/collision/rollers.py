"""A roller is cleared of its groove by its radius alone, where following its facets would take thousands of steps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array
from ..geometry.transforms import transformed
from ..geometry.triangles import edges_of, transformed_triangles
from .culling import waits

SPACING = 2.0  # in tolerances, between the places at which a roller's centre is looked at
MAX_PLACES = 200


@dataclass(frozen=True, eq=False)
class Rollers:
    """Points of a mover that stay on a track."""

    centres: Sequence[Array]
    frame: Array  # into the track's plane

    def in_doubt(self, movers: Array, obstacles: Array, at: Callable[[Array], Array], tolerance: float) -> Array:
        """The mover's triangles, less those that are nearer to a centre than any obstacle at their height ever is."""
        walls = transformed_triangles(obstacles, self.frame)
        for centre in self.centres:
            length = np.linalg.norm(np.diff(transformed(centre, at(np.linspace(0, 1, 5))), axis=0), axis=1).sum()
            shares = np.linspace(0, 1, min(math.ceil(length / (SPACING * tolerance)) + 2, MAX_PLACES))
            places = transformed(centre, self.frame @ at(shares))[:, :2]
            between = (np.diff(places, axis=0) ** 2).sum(axis=1).max() / 4
            room = np.sqrt((_squared_distances(places, walls[:, :2]) - between).clip(0))
            own = transformed_triangles(movers, self.frame)
            radii = np.linalg.norm(own[:, :2] - transformed(centre, self.frame)[:2, None], axis=1).max(axis=0)
            far = np.full_like(room, radii.max(initial=0) + room.max())
            wait = waits(_boxes(own, 0 * radii, radii), _boxes(walls, room, far), tolerance, None)[0]
            movers = movers.compress(np.isfinite(wait), 2)
        return movers


def _boxes(triangles: Array, inner: Array, outer: Array) -> tuple[Array, Array]:
    heights = triangles[:, 2]
    return np.stack([heights.min(axis=0), inner, 0 * inner]), np.stack([heights.max(axis=0), outer, 0 * inner])


def _squared_distances(points: Array, triangles: Array) -> Array:
    """From each of (3, 2, N) triangles in a plane to the nearest of the points."""
    edges, least = edges_of(triangles), np.full(triangles.shape[2], np.inf)
    lengths = np.maximum((edges**2).sum(axis=1), 1e-30)
    for point in points:
        offsets = point[:, None] - triangles
        along = ((offsets * edges).sum(axis=1) / lengths).clip(0, 1)
        sides = edges[:, 0] * offsets[:, 1] - edges[:, 1] * offsets[:, 0]
        inside = (sides > 1e-15).all(axis=0) | (sides < -1e-15).all(axis=0)
        least = np.minimum(least, ((offsets - along[:, None] * edges) ** 2).sum(axis=1).min(axis=0) * ~inside)
    return least
