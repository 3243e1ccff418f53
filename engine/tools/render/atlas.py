"""UVs that give every face texels of its own, through xatlas, and the texels that they cover."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from ...geometry.arrays import Array
from ...geometry.graph import components
from ...geometry.rays import sphere_points
from ...substrate.progress import checkpoint

WORKING_SIZE = 1000  # xatlas takes the faces of a smaller mesh for degenerate
SPREAD_STEPS = (1, 1, 2, 4, 8, 16)  # how far each pass carries a chart's border, for the mipmaps
TEXELS_AT_ONCE = 32_768
_QUARTERS = np.array([[0, 2], [3, 1]])
_DITHER = np.sum([np.tile(_QUARTERS.repeat(n, 0).repeat(n, 1), (4 // n, 4 // n)) * 16 // n**2 for n in (1, 2, 4)], 0)


@dataclass(frozen=True, eq=False)
class Charts:
    """A mesh cut open and laid flat. Its vertices are split at the seams."""

    sources: Array  # (V,): the vertex that each came from
    triangles: Array  # (T, 3), in the same order
    places: Array  # (V, 2), in about the mesh's units

    @cached_property
    def numbers(self) -> Array:
        """Of each vertex's chart."""
        return components(len(self.sources), self.triangles[:, [0, 1, 0, 2]])


def unwrapped(vertices: Array, normals: Array, triangles: Array) -> Charts:
    """With a seam wherever the normals are split."""
    import xatlas

    scale = WORKING_SIZE / max(float(np.ptp(vertices, axis=0).max()), 1e-12)
    atlas, options = xatlas.Atlas(), xatlas.ChartOptions()
    options.normal_seam_weight, options.max_cost = 1001, 4
    points = ((vertices - vertices.min(axis=0)) * scale).astype(np.float32)
    atlas.add_mesh(points, triangles.astype(np.uint32), normals.astype(np.float32))
    atlas.generate(options, _packing(int(np.clip(8 * len(triangles) ** 0.5, 64, 512)), 0))
    sources, faces, places = np.arange(len(vertices)), triangles.copy(), np.zeros((len(vertices), 2))
    if atlas.chart_count:
        sources, faces, places = atlas.get_mesh(0)
        places, faces = places * (atlas.width, atlas.height) / atlas.texels_per_unit, faces.astype(np.int64)
    # Packing would leave out a face with no width, and stretch it over the atlas. Each becomes a speck of its own.
    edges = places[faces[:, 1:]] - places[faces[:, :1]]
    slivers = np.flatnonzero(np.abs(np.linalg.det(edges)) <= 0.02 * np.abs(edges).max(axis=(1, 2)).clip(1))
    specks = 0.5 * np.tile([[0, 0], [1, 0], [0, 1]], (len(slivers), 1)) + np.repeat(slivers, 3)[:, None] / len(faces)
    sources, places = np.r_[sources, sources[faces[slivers]].ravel()], np.r_[places, specks]
    faces[slivers] = np.arange(len(places) - len(specks), len(places)).reshape(-1, 3)
    used, faces = np.unique(faces, return_inverse=True)
    return Charts(sources[used].astype(np.int64), faces.reshape(-1, 3), places[used] / scale)


def packed(meshes: Sequence[tuple[Array, Array]], cells: int) -> list[Array]:
    """For flat meshes, as places and triangles: UVs in one square, with about two of `cells` between charts."""
    import xatlas

    atlas = xatlas.Atlas()
    scale = 100 * WORKING_SIZE / max(float(places.max()) for places, _ in meshes)
    # All are kept alive: xatlas takes two meshes at one address for the same.
    arrays = [(np.array(places * scale, "f4", order="C"), np.array(faces, "u4", order="C")) for places, faces in meshes]
    for places, faces in arrays:
        atlas.add_uv_mesh(places, faces)
    atlas.generate(xatlas.ChartOptions(), _packing(cells, 1))
    return [atlas.get_mesh(index)[2].clip(0, 1) for index in range(len(meshes))]


def _packing(cells: int, padding: int) -> Any:
    import xatlas

    options = xatlas.PackOptions()
    options.resolution, options.padding, options.bilinear = cells, padding, True
    return options


class Texels:
    """Those whose centres lie in a triangle, and then those that only an edge passes through. Sorted by triangle."""

    def __init__(self, uvs: Array, size: int) -> None:
        """(T, 3, 2), V up."""
        self.size = size
        corners = (uvs * (1, -1) + (0, 1)) * size - 0.5
        edges = corners[:, 1:] - corners[:, :1]
        flat = np.abs(np.linalg.det(edges)) < 1e-9
        owners = np.full(size * size, -1, np.int32)
        for triangles, rows, columns in (_along_edges(corners), _inside(corners)):
            owners[rows.clip(0, size - 1) * size + columns.clip(0, size - 1)] = triangles
        covered = np.flatnonzero(owners >= 0).astype(np.int32)
        self.indices = covered[np.argsort(owners[covered], kind="stable")]
        self.triangles = owners[self.indices]
        edges[flat] = np.eye(2) * 1e9
        self._origins, self._inverses = corners[:, 0].astype(np.float32), np.linalg.inv(edges).astype(np.float32)

    def batches(self, first: int, end: int) -> Iterator[tuple[slice, Array, Array]]:
        """The texels of a range of triangles: their rows here, their triangles, and their (N, 2) weights."""
        start, stop = np.searchsorted(self.triangles, np.array([first, end], np.int32)).tolist()
        for low in range(start, stop, TEXELS_AT_ONCE):
            checkpoint()
            rows = slice(low, min(low + TEXELS_AT_ONCE, stop))
            triangles, (y, x) = self.triangles[rows], np.divmod(self.indices[rows], self.size)
            offsets = np.stack([x, y], axis=1).astype(np.float32) - self._origins.take(triangles, 0)
            inverses = self._inverses.take(triangles, 0)
            weights = (offsets[:, :1] * inverses[:, 0] + offsets[:, 1:] * inverses[:, 1]).clip(0)
            yield rows, triangles, weights / np.maximum(weights[:, :1] + weights[:, 1:], 1)

    def directions(self, rows: slice) -> Array:
        """A point on the sphere for each texel. Any 8 by 8 texels have all 64, so that `averaged` leaves no noise."""
        y, x = np.divmod(self.indices[rows], self.size)
        return np.asarray(sphere_points(64)[_DITHER[y % 8, x % 8]])

    def averaged(self, values: Array) -> Array:
        """Values from 0 to 1, over the covered texels around each."""
        layers = np.zeros((2, self.size * self.size), np.uint8)
        layers[0, self.indices], layers[1, self.indices] = values * 255 + 0.5, 255
        images = (Image.fromarray(layer.reshape(self.size, -1)) for layer in layers)
        blurred = (image.filter(ImageFilter.BoxBlur(3.5)).filter(ImageFilter.BoxBlur(1)) for image in images)
        sums, counts = (np.asarray(image).ravel()[self.indices].astype(np.float32) for image in blurred)
        return np.asarray(np.minimum(sums / np.maximum(counts, 1), 1))

    def image(self, values: Array) -> Image.Image:
        """From (N, channels) bytes. The gaps between charts take the nearest texel's."""
        padded = np.concatenate([values, values[:: len(values) // 1000 + 1].mean(axis=0, keepdims=True).astype("u1")])
        return Image.fromarray(padded.take(self._nearest, 0))

    @cached_property
    def _nearest(self) -> Array:
        rows = np.full((self.size, self.size), -1, np.int32)
        rows.ravel()[self.indices] = np.arange(len(self.indices))
        for step in SPREAD_STEPS:
            for ahead, behind in ((np.s_[:, step:], np.s_[:, :-step]), (np.s_[step:], np.s_[:-step])):
                before = rows.copy()
                np.copyto(rows[ahead], before[behind], where=rows[ahead] < 0)
                np.copyto(rows[behind], before[ahead], where=rows[behind] < 0)
        return rows


def _runs(counts: Array) -> tuple[Array, Array]:
    """For runs of these lengths, laid end to end: each item's run, and its place in it."""
    owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return owners, np.arange(len(owners), dtype=np.int32) - (np.cumsum(counts) - counts).astype(np.int32)[owners]


def _along_edges(corners: Array) -> tuple[Array, Array, Array]:
    starts, steps = corners.reshape(-1, 2), (corners[:, [1, 2, 0]] - corners).reshape(-1, 2)
    counts = np.abs(steps).max(axis=1).astype(np.int64) + 1
    edges, places = _runs(counts)
    x, y = np.rint(starts[edges] + (steps / counts[:, None])[edges] * places[:, None]).astype(np.int32).T
    return edges // 3, y, x


def _inside(corners: Array) -> tuple[Array, Array, Array]:
    """By scan lines."""
    ordered = np.take_along_axis(corners, corners[:, :, 1:].argsort(axis=1), 1)
    tops = np.ceil(ordered[:, 0, 1]).astype(np.int32)
    triangles, places = _runs(np.ceil(ordered[:, 2, 1]).astype(np.int32) - tops)
    y, (top, middle, bottom) = tops[triangles] + places, ordered[triangles].transpose(1, 2, 0)

    def crossing(a: Array, b: Array) -> Array:
        return np.asarray(a[0] + (y - a[1]) * (b[0] - a[0]) / np.maximum(b[1] - a[1], 1e-12))

    short = np.where(y < middle[1], crossing(top, middle), crossing(middle, bottom))
    left, right = np.ceil(np.sort([short, crossing(top, bottom)], axis=0)).astype(np.int32)
    lines, places = _runs(right - left)
    return triangles[lines], y[lines], left[lines] + places
