"""Between arrays and manifolds. Every manifold here carries corner normals, and a material as its original id."""

from dataclasses import dataclass, replace

import manifold3d
import numpy as np
from manifold3d import Manifold

from .arguments import Array, unit
from .segments import WIDEST_TURN, short_length

CREASE = np.cos(np.radians(35))
_HAS_NORMALS = 2
# Snapping makes 0.1 + 0.2 meet 0.3, so that a flush cut leaves no film behind.
_DECIMALS = 12
_SEAM = "(seam)"
_ids: dict[str, int] = {}


def material_id(name: str) -> int:
    if name not in _ids:
        _ids[name] = Manifold.reserve_ids(1)
    return _ids[name]


def material_name(identifier: int) -> str:
    return next((name for name, known in _ids.items() if known == identifier), "")


def signed_volume(corners: Array) -> float:
    return float(np.linalg.det(corners - corners[0, 0]).sum()) / 6


@dataclass(frozen=True)
class Surface:
    vertices: Array  # (V, 3)
    triangles: Array  # (T, 3)
    normals: Array  # (T, 3, 3)
    materials: Array  # (T,) material ids

    @classmethod
    def of(cls, manifold: Manifold) -> "Surface":
        mesh = manifold.to_mesh64()
        properties, corners = np.array(mesh.vert_properties), np.array(mesh.tri_verts, dtype=np.int64)
        merged = np.arange(len(properties))
        merged[np.array(mesh.merge_from_vert, dtype=np.int64)] = mesh.merge_to_vert
        used, triangles = np.unique(merged[corners].ravel(), return_inverse=True)
        normals = properties[corners, 3:6] if properties.shape[1] >= 6 else np.zeros((*corners.shape, 3))
        runs: Array = np.array(mesh.run_index, dtype=np.int64) // 3
        materials = np.repeat(mesh.run_original_id, runs[1:] - runs[:-1])
        return cls(properties[used, :3], triangles.reshape(-1, 3), unit(normals), materials)

    @classmethod
    def joined(cls, surfaces: list["Surface"]) -> "Surface":
        starts = np.cumsum([0] + [len(surface.vertices) for surface in surfaces])
        return cls(
            np.concatenate([surface.vertices for surface in surfaces]),
            np.concatenate([surface.triangles + start for surface, start in zip(surfaces, starts, strict=False)]),
            np.concatenate([surface.normals for surface in surfaces]),
            np.concatenate([surface.materials for surface in surfaces]),
        )

    def face_normals(self) -> Array:
        """Twice the area long."""
        a, b, c = self.vertices[self.triangles.T]
        return np.cross(b - a, c - a)

    def manifold(self) -> Manifold:
        order = np.argsort(self.materials, kind="stable")
        identifiers, starts = np.unique(self.materials[order], return_index=True)
        owners, normals = self.triangles[order].ravel(), self.normals[order].reshape(-1, 3).round(7) + 0.0
        # One row for each vertex and normal. Sorting by two integers is several times faster than by four numbers.
        x, y, z = np.rint((normals.T + 1) * 1e7).astype(np.int64)
        keys = np.array([y << 25 | z, owners.astype(np.int64) << 25 | x])
        ranked = np.lexsort(keys)
        is_new = np.append(True, np.diff(keys[:, ranked]).any(axis=0))
        first, corners = ranked[is_new], np.empty(len(ranked), np.uint64)
        corners[ranked] = is_new.cumsum() - 1
        leaders = np.searchsorted(owners[first], owners[first])
        followers = np.flatnonzero(leaders != np.arange(len(first)))
        mesh = manifold3d.Mesh64(
            np.ascontiguousarray(np.hstack([self.vertices[owners[first]].round(_DECIMALS), normals[first]])),
            corners.reshape(-1, 3),
            merge_from_vert=followers.astype(np.uint64),
            merge_to_vert=leaders[followers].astype(np.uint64),
            run_index=(3 * np.r_[starts, len(order)]).astype(np.uint64),
            run_original_id=identifiers.astype(np.uint32),
            run_flags=np.full(len(starts), _HAS_NORMALS, np.uint8),
        )
        return Manifold(mesh)

    def transformed(self, linear: Array, offset: Array) -> "Surface":
        order = slice(None, None, -1 if np.linalg.det(linear) < 0 else 1)
        normals = unit(self.normals[:, order] @ np.linalg.inv(linear))
        return Surface(self.vertices @ linear.T + offset, self.triangles[:, order], normals, self.materials)


def untagged(vertices: Array, triangles: Array, normals: Array) -> Manifold:
    """A closed surface of either winding, whose normals agree with that winding."""
    if signed_volume(vertices[triangles]) < 0:
        triangles, normals = triangles[:, ::-1], -normals[:, ::-1]
    return Surface(vertices, triangles, normals, np.full(len(triangles), material_id(""))).manifold()


def retagged(manifold: Manifold, name: str) -> Manifold:
    """With the material on every face that has none yet."""
    if not name or manifold.is_empty():
        return manifold
    old = Surface.of(manifold)
    materials = np.where(old.materials == material_id(""), material_id(name), old.materials)
    return Surface(old.vertices, old.triangles, old.normals, materials).manifold()


def painted(manifold: Manifold, zone: Manifold, name: str) -> Manifold:
    """With the material on the surface within the zone, whose border is cut into the faces."""
    within, beyond = manifold.split(zone.as_original(material_id(_SEAM)))
    if within.is_empty():
        return manifold
    if beyond.is_empty():
        return manifold.as_original(material_id(name))
    # The halves share their border's vertices exactly, so dropping the cut faces and welding restores the surface.
    inner = Surface.of(within)
    inner = replace(
        inner, materials=np.where(inner.materials == material_id(_SEAM), inner.materials, material_id(name))
    )
    both = Surface.joined([inner, Surface.of(beyond)])
    vertices, index = np.unique(both.vertices.round(10) + 0.0, axis=0, return_inverse=True)
    keep = both.materials != material_id(_SEAM)
    try:
        return Surface(
            vertices, index.ravel()[both.triangles[keep]], both.normals[keep], both.materials[keep]
        ).manifold()
    except manifold3d.ManifoldError:  # the zone is flush with a face, so some of its own faces are needed
        return within.as_original(material_id(name)) + (manifold - zone.as_original(material_id(name)))


def shaded(manifold: Manifold) -> Manifold:
    """With normals guessed from the faces alone: large flat faces outweigh the small ones round them."""
    if manifold.is_empty():
        return manifold
    surface = Surface.of(manifold)
    crosses = surface.face_normals()
    faces, areas, corners = unit(crosses), np.linalg.norm(crosses, axis=1), surface.vertices[surface.triangles]
    planes = np.c_[faces.round(4), (faces * corners[:, 0]).sum(axis=1).round(5)] + 0.0
    facets = np.unique(planes, axis=0, return_inverse=True)[1].ravel()
    shares = (np.bincount(facets, areas) / areas.sum())[facets]
    cosines = (unit(np.roll(corners, 1, axis=1) - corners) * unit(np.roll(corners, -1, axis=1) - corners)).sum(axis=2)
    weights = (np.arccos(np.clip(cosines, -1, 1)) * shares[:, None] ** 1.5).ravel()
    # Every pair of corners that share a vertex.
    owners = surface.triangles.ravel()
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners)
    mine = np.repeat(np.arange(len(owners)), counts[owners])
    rank = np.arange(len(mine)) - np.repeat(np.cumsum(counts[owners]) - counts[owners], counts[owners])
    other = order[(np.cumsum(counts) - counts)[owners[mine]] + rank]
    both_large = np.minimum(shares[mine // 3], shares[other // 3]) > 0.03
    lengths = np.zeros(len(faces))
    np.maximum.at(lengths, facets, np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1))
    is_narrow = np.bincount(facets, areas / 2)[facets] <= short_length() * lengths[facets]
    crease = np.cos(np.radians(np.where(both_large, 16, 33)))
    crease[is_narrow[mine // 3] | is_narrow[other // 3]] = WIDEST_TURN
    blend = (faces[mine // 3] * faces[other // 3]).sum(axis=1) > crease
    pulls = faces[other // 3] * (weights[other] * blend)[:, None]
    normals = unit(np.stack([np.bincount(mine, pulls[:, k]) for k in range(3)], axis=1))
    return untagged(surface.vertices, surface.triangles, normals.reshape(-1, 3, 3))


def fuse(manifolds: list[Manifold]) -> Manifold:
    return Manifold.batch_boolean(manifolds, manifold3d.OpType.Add)
