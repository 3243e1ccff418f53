"""Maps of its own for a part whose material has aged, since wear follows the part's edges and cavities."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image

from ...asset.assembly import Assembly
from ...asset.materials import WEATHERED_UVS, Material
from ...geometry import shells
from ...geometry.arrays import Array, cross, dots, unit
from ...geometry.mesh import Mesh
from ...geometry.rays import Rays, scattered
from ...geometry.shading import interpolated, neighbouring_half_edges, smooth_shaded
from ...substrate.cache import Cache, cache_key, entry_lock, load_arrays, save_arrays
from ...substrate.files import digest
from ...substrate.progress import checkpoint
from ...substrate.workspace import Workspace
from .atlas import Texels, packed, unwrapped
from .material_samples import COLOR, Sampler
from .textures import adopted_image, save_map, texture_maps, to_bytes
from .uvs import mesh_uvs
from .wear import Places, aged

# As shares of the asset's size.
TEXEL = 1 / 1400
EDGE_CELL = 1 / 170
CAVITY_REACH = 1 / 25
NOISE_CELLS = (1 / 40, 1 / 260, 1 / 1100)  # patches, flakes and grit
STREAKS = np.array([[300], [300], [14]], np.float32)  # cells of noise along each axis
LARGEST_MAP = 2048
NOISE_SIDE = 64


def map_side(assembly: Assembly, instance: str) -> int:
    """Of an instance's maps, in pixels; 0 if it has no wear."""
    mesh, is_aged = assembly.meshes[instance], _aged_faces(assembly, instance)
    return _layout(mesh, is_aged, _rounded_size(assembly))[1] if is_aged.any() else 0


def _aged_faces(assembly: Assembly, instance: str) -> Array:
    is_aged = np.array([bool(material.wear) for material in assembly.materials(instance)])
    return np.asarray(is_aged[assembly.meshes[instance].regions])


def _rounded_size(assembly: Assembly) -> float:
    """So that a small change of design bakes nothing again."""
    return float(2.0 ** round(np.log2(max(assembly.size, 1e-3))))


def _layout(mesh: Mesh, chosen: Array, size: float) -> tuple[float, int]:
    """The side of the square that the faces need, in metres and in pixels."""
    wanted = (np.linalg.norm(shells.area_vectors(mesh.vertices, mesh.triangles[chosen]), axis=1).sum() / 0.6) ** 0.5
    return wanted, int(np.clip(2 ** np.ceil(np.log2(wanted / (TEXEL * size) + 1) - 0.2), 128, LARGEST_MAP))


def weathered(
    workspace: Workspace, assembly: Assembly, instance: str, may_bake: bool = True
) -> tuple[Mesh, list[Material]]:
    """An instance's mesh and materials as they are shown. Without wear, or maps of it, they are the assembly's own."""
    mesh, materials = assembly.meshes[instance], assembly.materials(instance)
    if not (is_aged := _aged_faces(assembly, instance)).any():
        return mesh, materials
    pictures = [path.read_bytes() for m in materials if (path := adopted_image(workspace, m)).is_file()]
    size = _rounded_size(assembly)
    key = cache_key(mesh.digest, repr(materials), size, digest(*pictures))
    shown = [replace(material, baked=key) if material.wear else material for material in materials]
    maps = texture_maps(workspace, replace(materials[0], baked=key, look=None))
    files, layout = (
        [maps.base_color, maps.metallic_roughness, maps.normal],
        Cache(workspace, "textures").path([key], ".npz"),
    )
    with entry_lock(layout) if may_bake else nullcontext():
        if not (stored := load_arrays(layout)) or not all(file and file.is_file() for file in files):
            if not may_bake:
                return mesh, materials
            uvs, images = _baked(workspace, mesh, materials, is_aged, size)
            for file, image in zip(filter(None, files), images, strict=True):
                save_map(file, image)
            save_arrays(layout, stored := {"uvs": uvs})
    layer = np.array(mesh.uv_maps[WEATHERED_UVS]) if WEATHERED_UVS in mesh.uv_maps else mesh_uvs(mesh, materials)
    layer[is_aged] = stored["uvs"]
    return replace(mesh, uv_maps={**mesh.uv_maps, WEATHERED_UVS: layer}), shown


def _baked(
    workspace: Workspace, mesh: Mesh, materials: Sequence[Material], chosen: Array, size: float
) -> tuple[Array, list[Image.Image]]:
    faces = mesh.triangles[chosen]
    charts, areas = unwrapped(*smooth_shaded(mesh.vertices, faces, 0)), shells.area_vectors(mesh.vertices, faces)
    wanted, side = _layout(mesh, chosen, size)
    uvs = packed([(charts.places, charts.triangles)], side // 2)[0][charts.triangles]
    texels, regions, facing = Texels(uvs, side), mesh.regions[chosen], unit(areas).astype(np.float32)
    corners = np.dstack([mesh.vertices[faces] / size, mesh.normals[chosen], mesh_uvs(mesh, materials)[chosen]])
    corners, rays = corners.astype(np.float32), Rays(mesh.vertices[mesh.triangles] / size)

    shade = np.empty(len(texels.indices), np.float32)
    for rows, triangles, weights in texels.batches(0, len(faces)):
        checkpoint()
        up = facing.take(triangles, 0)
        starts = interpolated(corners, triangles, weights)[:, :3] + 1e-4 * up
        hits = rays.cast(starts, scattered(up, texels.directions(rows)), CAVITY_REACH)
        shade[rows] = 1 - hits.distances / CAVITY_REACH
    cavities, (edges, origin) = (2 * texels.averaged(shade.clip(0, 1))).clip(0, 1), _edge_field(mesh, size)

    samplers = {region: Sampler(workspace, materials[region]) for region in np.unique(regions).tolist()}
    samples, heights = np.empty((len(shade), 6), np.uint8), np.empty(len(shade), np.float32)
    for rows, triangles, weights in texels.batches(0, len(faces)):
        checkpoint()
        everything = interpolated(corners, triangles, weights)
        for region, sampler in samplers.items():
            if len(own := np.flatnonzero(regions[triangles] == region)):
                at, material, own = everything[own], materials[region], own + rows.start
                values = sampler.at(at[:, 6:], np.full(len(own), wanted / side / material.tile_size))
                points = np.ascontiguousarray(at[:, :3].T)
                edge = _lookup(edges, (points - origin[:, None]) / EDGE_CELL).clip(0, 1) ** 0.6
                patches, flakes, grit = (_lookup(_noise(), points / cell) for cell in NOISE_CELLS)
                streaks = _lookup(_noise(), points * STREAKS) * (1 - np.abs(at[:, 5]))
                places = Places(edge, cavities[own], at[:, 5].clip(0), patches, flakes, grit, streaks)
                heights[own] = aged(values, material, places)
                heights[own] += 0.12 * grit if sampler.maps.normal and material.pattern != "wood" else 0
                samples[own] = to_bytes(values[:, :6])
    finish = np.column_stack([np.full(len(samples), 255, np.uint8), samples[:, 4:]])
    return uvs.astype(np.float32), [texels.image(samples[:, COLOR]), texels.image(finish), _bumps(texels, heights)]


def _bumps(texels: Texels, heights: Array) -> Image.Image:
    levels = np.asarray(texels.image(to_bytes(heights / 4 + 0.5)), np.float32) * (4 / 255)
    downwards, rightwards = np.gradient(levels)
    scale = 0.5 / np.sqrt(1 + downwards**2 + rightwards**2)
    return Image.fromarray(to_bytes(np.dstack([-rightwards * scale, downwards * scale, scale]) + 0.5))


def _edge_field(mesh: Mesh, size: float) -> tuple[Array, Array]:
    """A grid, and its corner: how much the surface turns outwards near each cell. 1 on a square edge."""
    vertices, triangles = mesh.vertices / size, mesh.triangles
    if len(shells.rim(triangles)):
        triangles = shells.welded(vertices, triangles, EDGE_CELL / 100)
    (one, other), normals = neighbouring_half_edges(triangles), unit(shells.area_vectors(vertices, triangles))
    starts, ends = vertices[shells.half_edges(triangles)[one].T]
    first, second, lengths = normals[one // 3], normals[other // 3], np.linalg.norm(ends - starts, axis=1) / EDGE_CELL
    angles = np.arctan2(dots(cross(first, second), unit(ends - starts)), dots(first, second))
    angles[angles < 0] *= 0.75  # so fluting and knurling, which turn both ways, are not all edge
    counts = np.where(np.abs(angles) > 0.01, 2 * lengths.astype(int) + 2, 0)
    edges = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges] + 0.5) / counts[edges]
    origin = vertices.min(axis=0) - 3 * EDGE_CELL
    places = (starts[edges] + (ends - starts)[edges] * shares[:, None] - origin) / EDGE_CELL
    shape = np.minimum(np.ptp(vertices, axis=0) / EDGE_CELL + 8, 300).astype(int)  # a mesh may lie far off its box
    grid, cells = np.zeros(shape, np.float32), places.astype(int)
    for corner in np.ndindex(2, 2, 2):
        weights = (
            np.abs(1 - np.array(corner) - (places - cells)).prod(axis=1) * (angles * lengths / counts.clip(1))[edges]
        )
        np.add.at(grid, tuple(((cells + corner) % shape).T), weights.astype(np.float32))
    for axis in range(3):
        grid = 0.4 * grid + 0.3 * (np.roll(grid, 1, axis) + np.roll(grid, -1, axis))
    return np.pad(grid / (0.125 * np.pi / 2), (0, 1), "wrap"), origin.astype(np.float32)


@cache
def _noise() -> Array:
    """A cube that repeats, of fractal noise whose largest blots are about eight cells across."""
    waves = np.fft.fftfreq(NOISE_SIDE, 1 / NOISE_SIDE) ** 2
    squares = waves[:, None, None] + waves[:, None] + waves
    white = np.random.RandomState(7).standard_normal(squares.shape)
    field = np.fft.ifftn(np.fft.fftn(white) * (squares > 4) / (squares + 12) * np.exp(-squares / 900)).real
    return np.pad(field / field.std(), (0, 1), "wrap").astype(np.float32)


def _lookup(grid: Array, places: Array) -> Array:
    """Trilinear, at (3, N) places in a grid that repeats, and whose last cells are copies of its first."""
    cells = np.floor(places)
    (x, y, z), (_, rows, columns), values = places - cells, grid.shape, grid.ravel()
    i, j, k = (cells[axis].astype(np.int32) % (grid.shape[axis] - 1) for axis in range(3))
    first = ((i * rows + j) * columns + k).astype(np.intp)
    return _mixed(values, first, [(rows * columns, x), (columns, y), (1, z)])


def _mixed(values: Array, first: Array, steps: list[tuple[int, Array]]) -> Array:
    """Each step is the stride to the next cell along an axis, and that cell's share."""
    if not steps:
        return np.asarray(values.take(first))
    low = _mixed(values, first, steps[1:])
    return np.asarray(low + (_mixed(values[steps[0][0] :], first, steps[1:]) - low) * steps[0][1])
