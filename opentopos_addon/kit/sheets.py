"""Thin surfaces."""

from collections.abc import Iterable

import manifold3d
import numpy as np

from ...engine.geometry.shells import compacted, thickened, without_collapsed
from .arguments import TINY, Array, KitError, Points, point_list, positive
from .solid import Solid
from .surfaces import shaded
from .swept import distances_along, eased

_MOST_POINTS = 40_000


def sheet(rows: Iterable[Points], thickness: float, smooth: bool = False) -> Solid:
    """Cloth or thin wall, centred on the surface through rows of 3D points (a canopy's seams). Rows may meet in a
    point; repeat the first row to close it. `smooth` curves it from row to row."""
    lines = [point_list(row, "sheet: each row", (3,), 1) for row in rows]
    if len(lines) < 2:
        raise KitError("sheet: give two or more rows, each a list of (x, y, z) points")
    count, thickness = max(map(len, lines)), positive(thickness, "sheet: thickness")
    grid = np.array([line if len(line) == count else _resampled(line, count) for line in lines])
    if smooth and len(grid) > 2:
        grid = _curved(grid)
    if grid.size > 3 * _MOST_POINTS:
        raise KitError(f"sheet: it would have over {_MOST_POINTS:,} points; use fewer")
    points, index = np.unique(grid.reshape(-1, 3).round(8) + 0.0, axis=0, return_inverse=True)
    index = index.reshape(grid.shape[:2])
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=2)
    if not len(triangles := without_collapsed(quads[:, :, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3))):
        raise KitError("sheet: its rows lie on each other, so it has no area")
    vertices, faces = thickened(*compacted(points, triangles), thickness)
    try:
        return Solid(("", shaded(manifold3d.Manifold(manifold3d.Mesh64(vertices, faces.astype(np.uint64))))))
    except manifold3d.ManifoldError:
        raise KitError("sheet: the surface meets itself; list every row in the same direction") from None


def _resampled(line: Array, count: int) -> Array:
    if np.ptp(line, axis=0).max() <= TINY:
        return line[:1].repeat(count, axis=0)
    return np.stack([np.interp(np.linspace(0, 1, count), distances_along(line), column) for column in line.T], axis=1)


def _curved(grid: Array) -> Array:
    """A closed one is continued past its ends, so that it has no crease there."""
    if np.abs(grid[0] - grid[-1]).max() > 1e-8:
        return eased(np.arange(len(grid), dtype=float), grid, True)
    rows = eased(np.arange(len(grid) + 2, dtype=float), np.concatenate([grid[-2:-1], grid, grid[1:2]]), True)
    steps = (len(rows) - 1) // (len(grid) + 1)
    return np.concatenate([rows[steps : -steps - 1], rows[steps : steps + 1]])
