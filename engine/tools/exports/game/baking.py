"""The atlas's pictures. Each texel looks at its body's full mesh from just outside, and keeps what it sees."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from PIL import Image

from ....asset.materials import Material, linear, srgb
from ....geometry.arrays import Array, cross, dots, unit
from ....geometry.hulls import area_vectors
from ....geometry.rays import Rays, scattered, sphere_points
from ....geometry.shading import interpolated, tangents_of
from ....geometry.transforms import transformed
from ....substrate.progress import counting
from ....substrate.workspace import Workspace
from ...render.atlas import Texels
from ...render.material_samples import ALPHA, COLOR, EMISSION, NORMAL, Sampler
from ...render.textures import to_bytes
from ..draw_surfaces import Surface, surfaces_of
from ..frames import proper_matrix
from .game_rig import Rig, drawn_with
from .layout import Primitive

# As shares of the diagonal.
LIFT = 2e-5
OCCLUSION_REACH = 0.05
BACK_FACES = 3  # that a ray passes through before it gives up


def baked(
    workspace: Workspace,
    rig: Rig,
    primitives: Sequence[Primitive],
    open_meshes: set[str],
    size: int,
    diagonal: float,
) -> dict[str, Image.Image]:
    """By role: base_color, normal, orm (occlusion, roughness, metalness), unity_mask and, if any, emission."""
    assembly, members = rig.mechanism.assembly, defaultdict(list)
    surfaces = surfaces_of(workspace, assembly)
    for instance, holder in drawn_with(rig).items():
        members[holder].append(instance)
    sampler_of = cache(partial(Sampler, workspace))

    @cache
    def full_mesh(body: str, clear: bool) -> _FullMesh:
        placed = [
            (surface, proper_matrix(assembly.instances[name]), name in open_meshes)
            for name in members[body]
            for surface in surfaces[name]
            if surface.material.see_through == clear
        ]
        return _FullMesh(placed, sampler_of, diagonal)

    texels = Texels(np.concatenate([primitive.uvs[primitive.triangles] for primitive in primitives]), size)
    samples, light = np.empty((len(texels.indices), 12), np.uint8), np.ones(len(texels.indices), np.float32)
    first = 0
    for primitive in counting("baking", primitives):
        full, faces = full_mesh(primitive.body, primitive.clear), primitive.triangles
        corners = np.hstack([primitive.vertices, primitive.normals, primitive.tangents])[faces].astype(np.float32)
        texel_sizes = (1 / _uv_densities(corners[:, :, :3], primitive.uvs[faces] * size).clip(1e-9)).astype(np.float32)
        heights = (1.1 * primitive.errors + 5 * LIFT * diagonal).astype(np.float32)
        for rows, triangles, weights in texels.batches(first, first + len(faces)):
            triangles = triangles - first
            at = interpolated(corners, triangles, weights)
            normals = unit(at[:, 3:6])
            hit, hit_weights, points = full.nearest(at[:, :3], normals, heights[triangles])
            values, seen = full.looks(hit, hit_weights, normals, texel_sizes[triangles])
            along = unit(at[:, 6:9] - normals * dots(at[:, 6:9], normals)[:, None])
            frame = along, cross(normals, along) * np.sign(at[:, 9:]), normals
            bent = np.stack([dots(seen, axis) for axis in frame], axis=1)
            bent[:, 2] = bent[:, 2].clip(0.1)
            values[:, NORMAL] = unit(bent) / 2 + 0.5
            samples[rows] = to_bytes(values)
            if not primitive.clear:
                light[rows] = full.openness(hit, points, normals, texels.directions(rows))
        first += len(faces)
    occlusion, (roughness, metalness) = to_bytes(texels.averaged(light)), samples[:, 4:6].T
    channels = {
        "base_color": samples[:, : 4 if any(primitive.clear for primitive in primitives) else 3],
        "normal": samples[:, NORMAL],
        "orm": np.column_stack([occlusion, roughness, metalness]),
        "unity_mask": np.column_stack([metalness, occlusion, np.zeros_like(occlusion), 255 - roughness]),
    }
    if samples[:, EMISSION].any():
        channels["emission"] = samples[:, EMISSION]
    return {role: texels.image(values) for role, values in channels.items()}


def _uv_densities(corners: Array, uvs: Array) -> Array:
    """How far each triangle's UVs go in a metre."""
    areas = np.linalg.norm(area_vectors(corners), axis=1)
    return np.asarray(np.sqrt(np.abs(np.linalg.det(uvs[:, 1:] - uvs[:, :1])) / 2 / (areas + 1e-20)))


class _FullMesh:
    def __init__(
        self, placed: list[tuple[Surface, Array, bool]], sampler_of: Callable[[Material], Sampler], diagonal: float
    ) -> None:
        """Surfaces, each with its matrix and whether it shows from behind."""
        materials = list(dict.fromkeys(surface.material for surface, _, _ in placed))
        self._samplers, self._diagonal = [sampler_of(material) for material in materials], diagonal
        self._plain_glass = np.array([m.see_through and not sampler_of(m).maps.normal for m in materials])
        self._tinted = [bool(material.look and material.look.vertex_colors) for material in materials]
        counts = [len(surface.triangles) for surface, _, _ in placed]
        self._materials = np.repeat([materials.index(surface.material) for surface, _, _ in placed], counts)
        self._two_sided = np.repeat([two_sided for _, _, two_sided in placed], counts)
        corners = np.concatenate([_corners(surface, matrix) for surface, matrix, _ in placed])
        self._normals, self._mapping, self._colors = (
            np.ascontiguousarray(corners[:, :, columns]) for columns in (slice(3, 6), slice(6, 12), slice(12, 16))
        )
        self._facing = unit(area_vectors(corners[:, :, :3]))
        self._densities = _uv_densities(corners[:, :, :3], self._mapping[:, :, :2])
        self._rays = Rays(corners[:, :, :3])

    def nearest(self, points: Array, normals: Array, heights: Array) -> tuple[Array, Array, Array]:
        """Triangles, weights and points: the outermost along each normal; or else the nearest in any direction."""
        places, reach = points + normals * heights[:, None], 2.5 * heights
        triangles, weights = np.full(len(points), -1, np.int32), np.zeros((len(points), 2), np.float32)
        rows, lift = np.arange(len(points)), np.float32(LIFT * self._diagonal)
        for _ in range(BACK_FACES):
            ways = -normals.take(rows, 0)
            hits = self._rays.cast(places.take(rows, 0), ways, reach[rows])
            passing = (hits.triangles >= 0) & hits.from_behind & ~self._two_sided[hits.triangles]
            triangles[rows], weights[rows] = np.where(passing, -1, hits.triangles), hits.weights
            places[rows] += ways * (hits.distances + lift * passing)[:, None]
            reach[rows] -= hits.distances
            if not len(rows := rows[passing]):
                break
        for count in (6, 40):
            if len(rows := np.flatnonzero(triangles < 0)):
                ways = np.tile(sphere_points(count), (len(rows), 1))
                hits = self._rays.cast(np.repeat(points[rows], count, 0), ways, np.repeat(heights[rows] * count, count))
                best = hits.distances.reshape(-1, count).argmin(axis=1) + np.arange(len(rows)) * count
                triangles[rows], weights[rows] = hits.triangles[best], hits.weights[best]
                places[rows] = points[rows] + ways[best] * hits.distances[best, None]
        # Past the edge of a sheet or a wire every ray may miss. The texel before is of the same triangle, or the next.
        found = np.maximum.accumulate(np.where(triangles >= 0, np.arange(len(points)), (triangles >= 0).argmax()))
        return triangles[found].clip(0), weights.take(found, 0), places.take(found, 0)

    def looks(self, triangles: Array, weights: Array, sides: Array, texel_sizes: Array) -> tuple[Array, Array]:
        """The samples, and the normals with their maps applied, on the side that faces `sides`."""
        materials, normals = self._materials[triangles], unit(interpolated(self._normals, triangles, weights))
        samples = np.array([sampler.even for sampler in self._samplers]).take(materials, 0)
        for number in np.flatnonzero(np.bincount(materials)).tolist():
            sampler, rows = self._samplers[number], np.flatnonzero(materials == number)
            own, shares = triangles[rows], weights.take(rows, 0)
            if not sampler.is_even:
                mapping = interpolated(self._mapping, own, shares)
                samples[rows] = values = sampler.at(mapping[:, :2], self._densities[own] * texel_sizes[rows])
                if sampler.maps.normal:
                    (x, y, z), up, along = (2 * values[:, NORMAL].T - 1)[..., None], normals[rows], mapping[:, 2:5]
                    normals[rows] = along * x + cross(up, along) * (np.sign(mapping[:, 5:]) * y) + up * z
            if self._tinted[number]:
                tints = interpolated(self._colors, own, shares).clip(0, 1)
                samples[rows, COLOR] = srgb(linear(samples[rows, COLOR]) * tints[:, :3])
                samples[rows, ALPHA] *= tints[:, 3]
        behind = dots(self._facing.take(triangles, 0), sides) < 0
        normals[behind] = np.where(self._two_sided[triangles[behind], None], -normals[behind], sides[behind])
        glass = self._plain_glass[materials]  # it has so few texels that fine ribs would come out as specks
        normals[glass] = sides[glass]
        return samples, normals

    def openness(self, triangles: Array, points: Array, sides: Array, on_sphere: Array) -> Array:
        """By one ray each. Only the body shades itself: the others move."""
        facing, reach = self._facing.take(triangles, 0), OCCLUSION_REACH * self._diagonal
        facing[self._two_sided[triangles] & (dots(facing, sides) < 0)] *= -1
        hits = self._rays.cast(points + facing * (5 * LIFT * self._diagonal), scattered(facing, on_sphere), reach)
        # A ray that starts inside another solid is under a seam, and would darken what shows beside it.
        buried = hits.from_behind & ~self._two_sided[hits.triangles] & (hits.triangles >= 0)
        return np.where(buried, 0.5, np.sqrt(hits.distances / reach))


def _corners(surface: Surface, matrix: Array) -> Array:
    """(T, 3, 16) in the world: place, normal, UV, tangent and colour."""
    vertices, normals = transformed(surface.vertices, matrix), surface.normals @ matrix[:3, :3].T
    tangents = tangents_of(vertices, normals, surface.uvs, surface.triangles)
    colors = surface.colors[0] if surface.colors else np.ones((len(vertices), 4))
    return np.hstack([vertices, normals, surface.uvs, tangents, colors]).astype(np.float32)[surface.triangles]
