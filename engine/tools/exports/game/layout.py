"""The light meshes, shaded and laid out in one atlas, which all levels of detail share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ....geometry.arrays import Array
from ....geometry.shading import smooth_shaded, tangents_of
from ....geometry.shells import area_vectors
from ....substrate.progress import counting
from ...render.atlas import Charts, packed, unwrapped
from .levels import Level, Patch

LOD_DENSITIES = (1.0, 0.3, 0.15)  # texels along a metre, against LOD 0's
LEAST_DENSITY = 0.35  # of a face that barely shows
WELL_EXPOSED = 0.4
TEXELS_ALONG_DIAGONAL = 800  # at least, if the largest size has room
TEXTURE_SIZES = (512, 1024, 2048)
FILLED = 0.6  # the share of an atlas that the charts get
TEXELS_AROUND_A_CHART = 400
LIGHTMAP_CELLS = 128
NARROW = 0.004  # of the diagonal: a face with too few texels for a normal map to round it


@dataclass(frozen=True, eq=False)
class Primitive:
    """One draw call: the opaque or the see-through faces of a body, at one level of detail. In the world at rest."""

    body: str  # or a skinned instance
    lod: int
    clear: bool
    vertices: Array
    normals: Array
    tangents: Array
    uvs: Array  # V up
    lightmap_uvs: Array  # each body has the whole square
    triangles: Array
    errors: Array  # (T,): how far the full mesh may be from each triangle, in metres
    weights: Array | None = None  # (V, anchors) of its skin


@dataclass(frozen=True, eq=False)
class _Flat:
    patch: Patch
    vertices: Array
    normals: Array
    charts: Charts
    densities: Array  # (V, 1)


def laid_out(levels: Sequence[Level], body_of: Mapping[str, str], diagonal: float) -> tuple[list[Primitive], int]:
    """With the size of the atlas."""
    bodies: dict[tuple[int, str], list[_Flat]] = defaultdict(list)
    for lod, patch in counting("unwrapping", [(lod, patch) for lod, level in enumerate(levels) for patch in level]):
        bodies[lod, body_of[patch.piece.instance]].append(_flat(patch, LOD_DENSITIES[lod], diagonal))
    flats = [flat for found in bodies.values() for flat in found]
    shapes = [(flat.charts.places * flat.densities, flat.charts.triangles) for flat in flats]
    area = sum(np.abs(np.linalg.det(places[faces[:, 1:]] - places[faces[:, :1]])).sum() / 2 for places, faces in shapes)
    charts = sum(len(np.unique(flat.charts.numbers)) for flat in flats)
    wanted = (area / FILLED * (TEXELS_ALONG_DIAGONAL / diagonal) ** 2 + TEXELS_AROUND_A_CHART * charts) ** 0.5
    size = next((size for size in TEXTURE_SIZES if size >= wanted), TEXTURE_SIZES[-1])
    uvs, primitives = dict(zip(flats, packed(shapes, size // 3), strict=True)), []
    for (lod, body), found in bodies.items():
        lit = packed([(flat.charts.places, flat.charts.triangles) for flat in found], LIGHTMAP_CELLS)
        for clear in (False, True):
            chosen = [(f, uvs[f], own) for f, own in zip(found, lit, strict=True) if f.patch.piece.clear == clear]
            if chosen:
                primitives.append(_joined(body, lod, clear, chosen, diagonal))
    return primitives, size


def _flat(patch: Patch, density: float, diagonal: float) -> _Flat:
    vertices, normals, triangles = smooth_shaded(patch.vertices, patch.triangles, NARROW * diagonal)
    charts = unwrapped(vertices, normals, triangles)
    faces, numbers = area_vectors(vertices, triangles), charts.numbers[charts.triangles[:, 0]]
    areas = np.linalg.norm(faces, axis=1) + 1e-30
    shown = patch.exposures * np.where(faces[:, 2] < -0.7 * areas, WELL_EXPOSED / 4, 1)  # few look from below
    sums, totals = (np.bincount(numbers, weights, len(charts.sources)) for weights in (areas * shown, areas))
    densities = np.sqrt(sums / (totals + 1e-30) / WELL_EXPOSED).clip(LEAST_DENSITY, 1)[charts.numbers, None]
    density *= LEAST_DENSITY if patch.piece.clear else 1
    return _Flat(patch, vertices[charts.sources], normals[charts.sources], charts, density * densities)


def _joined(body: str, lod: int, clear: bool, parts: list[tuple[_Flat, Array, Array]], diagonal: float) -> Primitive:
    columns = zip(*((flat.vertices, flat.normals, uvs, lit) for flat, uvs, lit in parts), strict=True)
    vertices, normals, uvs, lit = map(np.concatenate, columns)
    starts = np.cumsum([0, *(len(flat.vertices) for flat, _, _ in parts)])
    triangles = np.concatenate([flat.charts.triangles + starts[n] for n, (flat, _, _) in enumerate(parts)])
    errors = np.concatenate([np.full(len(flat.patch.triangles), flat.patch.error * diagonal) for flat, _, _ in parts])
    tangents = tangents_of(vertices, normals, uvs, triangles)
    return Primitive(body, lod, clear, vertices, normals, tangents, uvs, lit, triangles, errors)
