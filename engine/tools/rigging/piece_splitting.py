"""A mesh as its pieces: the solids and sheets that it was put together from, however its vertices were merged since."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...geometry.arrays import Array, dots, unit
from ...geometry.bounds import meeting_pairs
from ...geometry.graph import components, groups
from ...geometry.mesh import Mesh, joined
from ...geometry.shells import compacted, edge_uses, half_edges
from ...geometry.triangle_tree import TriangleTree
from ...geometry.triangles import triangle_array

MAX_PIECES = 150  # more can't be told apart in a picture, so smaller ones go with what they are on
WIRE, MANY_WIRES = 0.01, 10  # its thickness, as a share of the model's size
FLUSH = 1e-4  # radians between two faces that lie on each other


def pieces_of(objects: Sequence[tuple[str, Mesh]]) -> list[tuple[str, Mesh]]:
    """Each with the name of its object. The largest comes first, and those of one size go from top left."""
    found = [
        (name, subset(mesh, faces))
        for name, whole in objects
        for mesh in [_welded(whole)]
        for faces in groups(_labels(mesh))
    ]
    scale = max(_size(mesh) for _, mesh in objects)
    found = _with_wires_joined(found, scale)
    found.sort(
        key=lambda one: (
            -round(_size(one[1]) / scale, 4),
            *(one[1].bounds.mean(axis=0)[[2, 0, 1]] * (-1, 1, 1)).round(5),
        )
    )
    kept, small = found[:MAX_PIECES], [mesh for _, mesh in found[MAX_PIECES:]]
    if not small:
        return kept
    tree = TriangleTree(np.concatenate([triangle_array(mesh.vertices, mesh.triangles) for _, mesh in kept], axis=2))
    owners = np.repeat(np.arange(len(kept)), [len(mesh.triangles) for _, mesh in kept])
    hosts = owners[tree.order[tree.nearest(np.array([mesh.bounds.mean(axis=0) for mesh in small]).T)[1]]]
    return [
        (name, joined([mesh, *(small[n] for n in np.flatnonzero(hosts == index))]))
        for index, (name, mesh) in enumerate(kept)
    ]


def _with_wires_joined(pieces: list[tuple[str, Mesh]], size: float) -> list[tuple[str, Mesh]]:
    """Many thin rods that run into each other are one rack or grille."""
    bounds = np.array([mesh.bounds for _, mesh in pieces])
    _, middle, longest = np.sort(np.ptp(bounds, axis=1), axis=1).T
    wires, labels = np.flatnonzero((middle < WIRE * size) & (longest > 4 * middle)), np.arange(len(pieces))
    if len(wires) >= MANY_WIRES:
        racks = components(len(pieces), wires[meeting_pairs(bounds[wires], 1e-5 * size)])
        labels = np.where(np.bincount(racks)[racks] >= MANY_WIRES, racks, labels)
    return [(pieces[own[0]][0], joined([pieces[n][1] for n in own])) for own in groups(labels)]


def _size(mesh: Mesh) -> float:
    return max(float(np.linalg.norm(np.ptp(mesh.bounds, axis=0))), 1e-9)


def subset(mesh: Mesh, faces: Array) -> Mesh:
    vertices, triangles = compacted(mesh.vertices, mesh.triangles[faces])
    used, regions = np.unique(mesh.regions[faces], return_inverse=True)
    return replace(
        mesh,
        vertices=vertices,
        triangles=triangles.astype(np.int32),
        normals=mesh.normals[faces],
        regions=regions.astype(np.int32),
        region_names=tuple(mesh.region_names[index] for index in used),
        uv_maps={name: layer[faces] for name, layer in mesh.uv_maps.items()},
        colors={name: layer[faces] for name, layer in mesh.colors.items()},
    )


def _welded(mesh: Mesh) -> Mesh:
    """Exporters split vertices along seams. Only surfaces with open edges are joined, so closed solids stay apart."""
    edges = half_edges(mesh.triangles)
    shells = components(len(mesh.vertices), edges)
    loose = np.flatnonzero(np.isin(shells, shells[edges[edge_uses(mesh.triangles)[1] == 1, 0]]))
    cells = np.round(mesh.vertices[loose] / (_size(mesh) * 1e-6)).astype(np.int64)
    _, first, alike = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    merged = np.arange(len(mesh.vertices))
    merged[loose] = loose[first[alike.ravel()]]
    triangles = merged[mesh.triangles]
    whole = np.flatnonzero((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))
    return subset(replace(mesh, triangles=triangles), whole) if len(whole) else mesh


def _labels(mesh: Mesh) -> Array:
    """For each face. Where more than two meet at an edge, those that enclose a wedge of solid belong together."""
    numbers, uses = edge_uses(mesh.triangles)
    plain = np.flatnonzero(uses == 2)
    links = [plain[np.argsort(numbers[plain], kind="stable")].reshape(-1, 2)]
    if len(crowded := np.flatnonzero(uses > 2)):
        ends = half_edges(mesh.triangles)[crowded]
        start, end = mesh.vertices[np.sort(ends, axis=1).T]
        along, wings = unit(end - start), mesh.vertices[mesh.triangles[crowded // 3, (crowded + 2) % 3]] - start
        across = unit(np.cross(along, (0.31, 0.57, 0.76)))
        # A face that runs along the edge has its solid at lower angles. Of two that are flush, it comes first.
        closes = ends[:, 0] < ends[:, 1]
        angles = np.arctan2(dots(wings, np.cross(along, across)), dots(wings, across)) - FLUSH * closes
        order = np.lexsort((angles % (2 * np.pi), numbers[crowded]))
        crowded, closes = crowded[order], closes[order]
        firsts = np.searchsorted(numbers[crowded], numbers[crowded])
        following = firsts + (np.arange(len(crowded)) - firsts + 1) % uses[crowded]
        links.append(np.column_stack([crowded, crowded[following]])[~closes & closes[following]])
    return components(len(mesh.triangles), np.concatenate(links) // 3)
