"""The round features of a solid."""

from collections.abc import Iterator

import numpy as np
from manifold3d import Manifold

from .arrays import Array
from .solids import arrays_of

MAX_SLICES = 48
MIN_CORNERS = 8


def circles_across_z(solid: Manifold) -> Iterator[tuple[Array, float, tuple[float, float]]]:
    """The centre and radius of each round outline or hole in slices across Z, and the heights that it spans."""
    levels = np.unique(arrays_of(solid)[0][:, 2].round(6))
    thickest = np.argsort(-np.diff(levels), kind="stable")[:MAX_SLICES]
    for low, high in zip(levels[thickest].tolist(), levels[thickest + 1].tolist(), strict=True):
        for outline in solid.slice((low + high) / 2).simplify(1e-6).to_polygons():
            if len(outline) >= MIN_CORNERS:
                mean = outline.mean(axis=0)
                points = outline - mean
                terms = np.column_stack([2 * points, np.ones(len(points))])
                center = np.linalg.lstsq(terms, (points**2).sum(axis=1), rcond=None)[0][:2]
                radii = np.linalg.norm(points - center, axis=1)
                longest_side = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).max()
                # The corners of a rounded square lie nearly on a circle too, but its sides are long.
                if np.ptp(radii) < 0.09 * radii.mean() and longest_side < 0.8 * radii.mean():
                    yield mean + center, float(radii.max()), (low, high)
