"""How far two bodies interpenetrate at one pose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from manifold3d import Manifold

from ..geometry.arrays import Array, Point, point_of, spread
from ..geometry.bounds import bounds_around, grown, meet, transformed_bounds
from ..geometry.solids import bounds_of
from ..geometry.transforms import transformed
from ..geometry.triangle_tree import triangle_distances
from ..geometry.triangles import bisected, edges_of, transformed_triangles, triangle_array, triangles_in
from .shapes import Shape, boxes_of, chosen, shape_at, united
from .thin_walls import crossing_point

PRECISION = 0.01  # of a depth, as a share of it or of the tolerance
FIRST_TRIANGLES = 1500
REFINED_TRIANGLES = 48  # each round refines this many with the highest bounds, and as many with the highest depths
ROUNDS = 24
PATIENCE = 3  # rounds with no gain, among too many triangles to refine: the depth is level, as along a slat


@dataclass(frozen=True)
class Penetration:
    mover: str
    obstacle: str
    depth: float
    through: bool  # one passes right through the other, which is too thin to show a depth
    point: Point  # in the obstacle's rest frame


def intersecting(
    movers: Sequence[Shape], obstacles: Sequence[Shape], matrix: Array, tolerance: float
) -> list[tuple[Shape, Shape, Manifold]]:
    """The pairs that do more than touch, with the space that their eroded solids share. `matrix` places the movers."""
    found = []
    for one, other in np.argwhere(meet(transformed_bounds(boxes_of(movers), matrix)[:, None], boxes_of(obstacles))):
        shared = movers[one].eroded(tolerance).at(matrix) ^ obstacles[other].eroded(tolerance).manifold
        if not shared.is_empty():
            found.append((movers[one], obstacles[other], shared))
    return found


def shared_volume(movers: Sequence[Shape], obstacles: Sequence[Shape], matrix: Array, tolerance: float) -> float:
    return float(sum(shared.volume() for *_, shared in intersecting(movers, obstacles, matrix, tolerance)))


def penetration(
    movers: Sequence[Shape], obstacles: Sequence[Shape], matrix: Array, tolerance: float, deepest: bool = False
) -> Penetration | None:
    """None unless it is a fault. Without `deepest`, the search ends at the first point that proves one."""
    pairs = intersecting(movers, obstacles, matrix, tolerance)
    if not pairs:
        return None
    zones = grown(np.array([bounds_of(shared) for _, _, shared in pairs]), tolerance)
    movers = chosen(movers, meet(transformed_bounds(boxes_of(movers), matrix)[:, None], zones).any(axis=1))
    obstacles = chosen(obstacles, meet(boxes_of(obstacles)[:, None], zones).any(axis=1))
    mover, obstacle, inverse = united(movers), united(obstacles), np.linalg.inv(matrix)
    placed = mover.at(matrix)
    shared = placed ^ obstacle.manifold
    of_mover, of_obstacle = (
        triangles_in(triangles, bounds_around(zones)) for triangles in _faces_by_owner(shared, obstacle)
    )
    depth, point = _deepest(of_mover, obstacle, tolerance, tolerance, deepest)
    if deepest or depth <= tolerance:
        other, at = _deepest(
            transformed_triangles(of_obstacle, inverse), mover, max(depth, tolerance), tolerance, deepest
        )
        if other > depth:
            depth, point = other, transformed(at[None], matrix)[0]
    through = depth <= tolerance * (1 + PRECISION / 10)
    if through:
        crossing = crossing_point(placed, obstacle.manifold, of_obstacle, tolerance)
        if crossing is None:
            crossing = crossing_point(obstacle.manifold, placed, of_mover, tolerance)
        if crossing is None:
            return None
        point = crossing
    # A part that is only touched, like the floor under both, may be just as near to the point.
    ones, others = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
    names = shape_at(ones, transformed(point[None], inverse)[0]).name, shape_at(others, point).name
    return Penetration(*names, round(depth, 7), through, point_of(point))


def _faces_by_owner(shared: Manifold, second: Shape) -> tuple[Array, Array]:
    """An intersection's surface: the part that came from the first operand, and that from the second."""
    mesh = shared.to_mesh64()
    triangles = triangle_array(np.asarray(mesh.vert_properties)[:, :3], np.asarray(mesh.tri_verts, np.int64))
    if not triangles.size:
        return triangles, triangles
    starts: Array = np.asarray(mesh.run_index, np.int64) // 3
    owners = np.repeat(np.asarray(mesh.run_original_id), starts[1:] - starts[:-1])
    seconds = owners == second.manifold.original_id()
    return triangles.compress(~seconds, 2), triangles.compress(seconds, 2)


def _deepest(triangles: Array, solid: Shape, floor: float, tolerance: float, exhaust: bool) -> tuple[float, Array]:
    """The point of triangles inside a solid that is furthest from its surface; exact only if beyond `floor`.

    The distance to any one face is convex, so its greatest value at a triangle's corners bounds the whole triangle.
    """
    depth, point, level = 0.0, np.zeros(3), 0
    if triangles.shape[2] > FIRST_TRIANGLES:
        largest = np.argsort(-(edges_of(triangles) ** 2).sum(axis=(0, 1)), kind="stable")[: FIRST_TRIANGLES // 4]
        triangles = triangles.take(np.union1d(largest, spread(triangles.shape[2], FIRST_TRIANGLES)), 2)
    for _ in range(ROUNDS):
        if not triangles.size:
            break
        centres = triangles.mean(axis=0)
        depths, nearest = solid.tree.nearest(centres)
        faces = solid.tree.triangles.take(nearest, 2)
        corners = triangles.transpose(1, 0, 2).reshape(3, -1)
        at_corners = triangle_distances(corners, np.tile(faces, 3)).reshape(3, -1)
        bounds = at_corners.max(axis=0)
        promising = np.argsort(-bounds, kind="stable")[:REFINED_TRIANGLES]
        tips = triangles[at_corners.argmax(axis=0)[promising], :, promising].T
        points = np.concatenate([centres, tips], axis=1)
        found = np.concatenate([depths, solid.tree.nearest(tips)[0]])
        gained = found.max() > depth * (1 + PRECISION)
        if found.max() > depth:
            depth, point = float(found.max()), points[:, found.argmax()]
        if depth > tolerance * (1 + PRECISION / 10) and not exhaust:
            break
        unsettled = np.flatnonzero(bounds > max(depth, floor) * (1 + PRECISION))
        level = 0 if gained or len(unsettled) <= REFINED_TRIANGLES else level + 1
        if level == PATIENCE:
            break
        best = [unsettled[np.argsort(-rank[unsettled], kind="stable")[:REFINED_TRIANGLES]] for rank in (bounds, depths)]
        triangles = triangles.take(np.union1d(*best), 2)
        for _ in range(2):
            triangles = bisected(triangles, (edges_of(triangles) ** 2).sum(axis=1).argmax(axis=0))
    return depth, point
