"""A flat solid bent round an axis."""

import math
from collections.abc import Callable

import numpy as np
from manifold3d import Manifold

from ...engine.geometry.bounds import corners_of
from .arguments import Array, KitError, axes_across, unit
from .segments import chord_error
from .surfaces import Surface


def bender(bounds: Array, axis: Array, about: Array) -> Callable[[Manifold], Manifold]:
    """For what lies within the bounds. The plane through their middle becomes the cylinder that it touches."""
    points = corners_of(bounds) - about
    across = axes_across(axis)[:2]
    sides = np.concatenate([across, -across])
    out = sides[(points @ sides.T).min(axis=0).argmax()]
    frame = np.array([out, np.cross(axis, out), axis])
    depths, widths = (points @ frame[:2].T).T
    radius = (depths.min() + depths.max()) / 2
    if depths.min() <= 0 or np.ptp(widths) > math.tau * radius + 1e-9:
        raise KitError("wrap: build it flat, wholly to one side of the axis, and no longer than the way round")
    step = math.sqrt(8 * radius * min(chord_error(), np.ptp(depths) / 8))
    return lambda flat: _round(Surface.of(flat.refine_to_length(step)), frame, about, radius).manifold()


def _round(surface: Surface, frame: Array, about: Array, radius: float) -> Surface:
    depths, widths, heights = ((surface.vertices - about) @ frame.T).T
    cosines, sines = np.cos(widths / radius), np.sin(widths / radius)
    vertices = np.column_stack([depths * cosines, depths * sines, heights]) @ frame + about
    x, y, z = np.moveaxis(surface.normals @ frame.T, 2, 0)
    cosines, sines = cosines[surface.triangles], sines[surface.triangles]
    normals = unit(np.stack([x * cosines - y * sines, x * sines + y * cosines, z], axis=2) @ frame)
    return Surface(vertices, surface.triangles, normals, surface.materials)
