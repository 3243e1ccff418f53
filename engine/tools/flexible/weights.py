"""A mesh's weights on the bodies that hold it: 1 where one does, and harmonic in between."""

import numpy as np

from ...geometry.arrays import Array
from ...geometry.graph import components
from ...geometry.harmonic import cotangent_springs, harmonic
from ...geometry.mesh import Mesh
from ...geometry.rays import Hits, Rays, sphere_points
from ...geometry.shells import half_edges
from ...geometry.triangle_tree import TriangleTree
from ...geometry.triangles import triangle_array
from .contact import through_walls

MOST_NODES = 25_000  # the vertices of a denser mesh are solved for in clusters
GLUE = 2.0  # the stiffness between a wall's two sides, where a square of its surface has 1
CLEARLY_NEARER = 0.4  # of the reach


def pins_of(distances: Array, reach: float) -> Array:
    """From (V, bodies) distances: the body that holds each vertex, or -1. One that two bodies touch is left free."""
    ranked = np.sort(np.pad(distances, ((0, 0), (0, 1)), constant_values=np.inf), axis=1)
    pins = np.where(ranked[:, 0] + CLEARLY_NEARER * reach < ranked[:, 1], distances.argmin(axis=1), -1)
    for body in np.setdiff1d(np.arange(distances.shape[1]), pins):
        pins[np.where(pins < 0, distances[:, body], 2 * reach + distances[:, body]).argmin()] = body
    return pins


def body_weights(mesh: Mesh, pins: Array, count: int, reach: float) -> Array:
    """(V, count)."""
    nodes, rows = _nodes(mesh), np.arange(len(mesh.vertices))
    springs = [cotangent_springs(mesh.vertices, mesh.triangles), _glue(mesh, rows, through_walls(mesh, reach)[1])]
    pieces = components(nodes.max() + 1, nodes[half_edges(mesh.triangles)])[nodes]
    if pieces.any():  # pieces that only overlap hold each other too
        rays = Rays(mesh.vertices[mesh.triangles])
        for way in sphere_points(8):
            hits = rays.cast(mesh.vertices + way * reach / 100, np.tile(way, (len(rows), 1)), reach)
            springs.append(_glue(mesh, rows[pieces[mesh.triangles[hits.triangles, 0]] != pieces], hits))
    links, stiffnesses = map(np.concatenate, zip(*springs, strict=True))
    held = np.full(nodes.max() + 1, -1)
    held[nodes[pins >= 0]] = pins[pins >= 0]
    weights = harmonic(nodes[links], stiffnesses, held >= 0, np.eye(count)[held])[nodes].clip(0)
    if (loose := weights.sum(axis=1) < 0.5).any():
        faces = mesh.triangles[~loose[mesh.triangles].any(axis=1)]
        weights[loose] = weights_near(mesh.vertices[loose], mesh.vertices, faces, weights)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def weights_near(points: Array, vertices: Array, triangles: Array, weights: Array) -> Array:
    """A surface's weights where it is nearest to each point."""
    tree = TriangleTree(triangle_array(vertices, triangles))
    faces = triangles[tree.order[tree.nearest(points.T)[1]]]
    sides = (vertices[faces[:, 1:]] - vertices[faces[:, :1]]).swapaxes(1, 2)
    along = (np.linalg.pinv(sides) @ (points - vertices[faces[:, 0]])[:, :, None])[:, :, 0]
    shares = np.column_stack([1 - along.sum(axis=1), along]).clip(0)
    return np.asarray(np.einsum("pc,pcb->pb", shares / shares.sum(axis=1, keepdims=True), weights[faces]))


def _nodes(mesh: Mesh) -> Array:
    """A number for each vertex, shared by those that coincide, so that no seam opens."""
    size = max(float(np.ptp(mesh.bounds, axis=0).max()), 1e-6)
    for cells in (1e6, 1000, 500, 250, 120, 60, 25):
        nodes = np.unique(np.rint(mesh.vertices * cells / size), axis=0, return_inverse=True)[1].ravel()
        if nodes.max() < MOST_NODES:
            break
    return np.asarray(nodes)


def _glue(mesh: Mesh, rows: Array, hits: Hits) -> tuple[Array, Array]:
    """Springs that hold these vertices to the points that their rays hit: to the corners, less between the corners."""
    rows = rows[hits.triangles[rows] >= 0]
    faces, along = mesh.triangles[hits.triangles[rows]], hits.weights[rows].astype(float)
    shares = np.column_stack([1 - along.sum(axis=1), along])
    links = np.concatenate([np.column_stack([rows.repeat(3), faces.ravel()]), half_edges(faces)])
    return links, GLUE * np.concatenate([shares.ravel(), -(shares * shares[:, [1, 2, 0]]).ravel()])
