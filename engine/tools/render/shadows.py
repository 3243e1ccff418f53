"""The soft shadow on the floor. Casting it here, from points on the surface, is noise-free and spares the renderer."""

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array
from ...geometry.mesh import Mesh

CELLS = 160
DIRECTIONS = 64
SURFACE_POINTS = 50_000
DARKNESS = 0.74
MAX_SLOPE = 2.2


@dataclass(frozen=True, eq=False)
class Shadow:
    brightness: Array  # (CELLS, CELLS), indexed by y, then x
    corner: Array  # the square's lowest x and y, and the floor's height
    side: float


def triangle_areas(mesh: Mesh) -> Array:
    a, b, c = mesh.vertices[mesh.triangles].swapaxes(0, 1)
    return np.asarray(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)


def surface_points(mesh: Mesh, count: int) -> Array:
    ends = np.cumsum(triangle_areas(mesh))
    steps = np.arange(count) + 0.5
    chosen = np.minimum(np.searchsorted(ends, steps / count * ends[-1]), len(ends) - 1)
    weights = steps[:, None] * (0.7548776662, 0.5698402910) % 1  # spreads more evenly than random numbers
    weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
    a, b, c = mesh.vertices[mesh.triangles[chosen]].swapaxes(0, 1)
    return np.asarray(a + (b - a) * weights[:, :1] + (c - a) * weights[:, 1:])


def _blurred(field: Array, radius: float) -> Array:
    kernel = np.exp(-0.5 * (np.subtract.outer(np.arange(CELLS), np.arange(CELLS)) / radius) ** 2)
    kernel /= kernel.sum(axis=1, keepdims=True)
    return np.asarray(kernel @ field @ kernel.T)


def floor_shadow(points: Array, floor: float, bounds: Array) -> Shadow:
    """How much of an overcast sky each spot of the floor sees, around the box `bounds`."""
    extents = np.ptp(bounds, axis=0)
    side = float(max(extents[:2].max() * 1.9, extents.max() * 0.9, 1e-6))
    corner = np.append(bounds.mean(axis=0)[:2] - side / 2, floor)
    x, y, height = ((points[points[:, 2] >= floor] - corner) / side * CELLS).astype(np.float32).T
    layers = []
    for index in range(DIRECTIONS):
        share = (index + 0.5) / DIRECTIONS
        slope, turn = min(0.62 * (share / (1 - share)) ** 0.5, MAX_SLOPE), index * 2.399963
        columns = np.clip(x + height * np.float32(slope * np.cos(turn) + 0.08), 0, CELLS - 1).astype(np.intp)
        rows = np.clip(y + height * np.float32(slope * np.sin(turn) + 0.12), 0, CELLS - 1).astype(np.intp)
        hidden = np.zeros(CELLS * CELLS, np.float32)
        hidden[rows * CELLS + columns] = 1
        layers.append(hidden.reshape(CELLS, CELLS))
    cover = np.mean(layers, axis=0)
    cover[[0, -1]] = cover[:, [0, -1]] = 0
    # Deep shade lies where the asset touches and stays crisp; faint shade is from far above and is smoothed.
    crisp, soft = _blurred(cover, 0.9), _blurred(cover, 5)
    cover = soft + (crisp - soft) * np.clip(np.abs(crisp - soft) * 8 + crisp - 0.45, 0, 1)
    offsets = np.linspace(-1, 1, CELLS)
    fade = np.clip((1 - np.hypot(offsets[:, None], offsets[None])) / 0.45, 0, 1)
    return Shadow(1 - DARKNESS * cover**1.2 * fade**2 * (3 - 2 * fade), corner, side)
