"""A small picture for asset browsers. It is drawn from points on the surfaces, so that it needs no renderer."""

import io

import numpy as np
from PIL import Image

from ...geometry.arrays import unit
from ...geometry.hulls import area_vectors
from ...geometry.transforms import transformed
from .model import Model

PIXELS = 256
POINTS = 500_000
VIEW = unit(np.array([[2, -1, 0], [-1, -2, -5], [-1, -2, 1]], float))  # right, down, and towards the eye
LIGHT = unit(np.array([-0.3, -0.5, 0.8]))


def thumbnail(model: Model) -> bytes:
    """A PNG."""
    surfaces = [(link, surface) for link in model.links.values() for surface in link.surfaces + link.patches]
    pixels = np.zeros((PIXELS, PIXELS, 4), np.uint8)
    if surfaces:
        placed = [(transformed(s.vertices, link.frame @ link.placement) @ VIEW.T)[s.triangles] for link, s in surfaces]
        colors = np.repeat([surface.material.color[:3] for _, surface in surfaces], list(map(len, placed)), axis=0)
        corners = np.concatenate(placed)
        low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
        corners = (corners - (low + high) / 2) * 0.94 * PIXELS / (high - low)[:2].max() + PIXELS / 2
        vectors = area_vectors(corners)
        colors = 255 * colors * (0.5 + 0.5 * np.abs(unit(vectors) @ LIGHT))[:, None]
        shares = np.cumsum(np.abs(vectors[:, 2]))
        faces = np.searchsorted(shares, np.arange(POINTS) / POINTS * shares[-1])
        # An even spread over each triangle, by the R2 sequence.
        u, v = (np.arange(POINTS) * step % 1 for step in (0.7548776662, 0.5698402910))
        u, v = np.where(u + v > 1, [1 - u, 1 - v], [u, v]).astype(np.float32)[:, :, None]
        a, b, c = corners.astype(np.float32)[faces].transpose(1, 0, 2)
        x, y, depth = (a + u * (b - a) + v * (c - a)).T
        cells, nearest = y.astype(int) * PIXELS + x.astype(int), np.full(PIXELS**2, -np.inf, np.float32)
        np.maximum.at(nearest, cells, depth)
        seen = depth == nearest[cells]
        pixels.reshape(-1, 4)[cells[seen]] = np.column_stack([colors[faces[seen]], np.full(seen.sum(), 255)])
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()
