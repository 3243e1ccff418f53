"""The volume that a solid covers along a path, a little enlarged."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array
from ...geometry.bounds import corners_of, grown, meet, point_bounds, transformed_bounds
from ...geometry.solids import arrays_of, bounds_of, union
from ...geometry.transforms import STILL, frame_along, motion_plane, slide_direction, transformed
from ...substrate.progress import checkpoint
from .outlines import extruded, offset, profile_of, revolved, swept_outline

CONVEX = 0.995  # the share of its hull that a piece fills
FEW_LAYERS = 6
MAX_LAYERS = 32
MAX_FACE_HULLS = 1500
MAX_SPLITS = 4
TURN_PLANES = 48


def swept_volume(pieces: Sequence[Manifold], paths: Sequence[Array], clearance: float, target: Array) -> Manifold:
    """Of pieces along (K, 4, 4) paths. Only what comes near the bounds `target` is sure to be there."""
    volumes = []
    for piece in pieces:
        corners = corners_of(grown(bounds_of(piece), clearance))
        for path in _joined(paths):
            places = transformed(corners, path)
            steps = np.concatenate([places, np.roll(places, -1, axis=0)], axis=1)[: max(len(path) - 1, 1)]
            near = np.flatnonzero(meet(target, point_bounds(steps)))
            if len(near):
                volumes.append(_sweep(piece, path[near[0] : near[-1] + 2], clearance, target))
    return union(volumes)


def _joined(paths: Sequence[Array]) -> list[Array]:
    """Paths that leave one pose in opposite directions become one, and a pose that another path starts at goes."""
    joined: list[Array] = []
    for path in paths:
        if joined and np.allclose(joined[-1][0], path[0], atol=10 * STILL):
            last = joined[-1]
            if len(last) == 1:
                joined[-1] = path
                continue
            if len(path) > 1 and np.allclose(_heading(last), -_heading(path), atol=0.2):
                joined[-1] = np.concatenate([last[:0:-1], path])
                continue
        joined.append(path)
    return joined


def _heading(path: Array) -> Array:
    change = path[1] - path[0]
    return np.asarray(change / max(float(np.linalg.norm(change)), 1e-30))


def _sweep(piece: Manifold, path: Array, clearance: float, target: Array) -> Manifold:
    """By the method that leaves the cleanest cut for this shape and motion."""
    checkpoint()
    piece, path = piece.transform(path[0][:3]), path @ np.linalg.inv(path[0])
    if (direction := slide_direction(path)) is not None:
        along = path[:, :3, 3] @ direction
        ends = path[[along.argmin(), along.argmax()]]
        if _is_convex(piece):
            return _hull_chain(piece, ends, clearance)
        if piece.num_tri() <= MAX_FACE_HULLS:
            return _face_hulls(piece, ends, clearance)
        return _slid_layers(piece, ends[:, :3, 3], direction, clearance)
    frame = motion_plane(path)
    if frame is None:
        return union([_hull_chain(cell, path, clearance) for cell in _nearly_convex(piece, MAX_SPLITS)])
    local, flat = piece.transform(np.linalg.inv(frame)[:3]), np.linalg.inv(frame) @ path @ frame
    # Only the layers level with the target matter, and they are often simpler than the whole.
    bottom, top = transformed_bounds(grown(target, 2 * clearance), np.linalg.inv(frame))[:, 2]
    level = local.trim_by_plane((0, 0, 1), bottom).trim_by_plane((0, 0, -1), -top)
    swept = [_flat_sweep(lump, flat, clearance) for lump in level.decompose() if lump.volume() > 0]
    return union(swept).transform(frame[:3])


def _flat_sweep(solid: Manifold, path: Array, clearance: float) -> Manifold:
    """For a motion in the XY plane."""
    turned = np.ptp(np.unwrap(np.arctan2(path[:, 1, 0], path[:, 0, 0])))
    if np.abs(path[:, :2, 3]).max() < STILL and turned > 2 * np.pi - 1e-3:
        return revolved(offset(profile_of(solid, TURN_PLANES), clearance), clearance / 4)
    levels = _levels(solid, clearance)
    if len(levels) > FEW_LAYERS + 1 and _is_convex(solid):
        return _hull_chain(solid, path, clearance)
    layers = []
    for bottom, top in pairwise(levels):
        checkpoint()
        covered = swept_outline(_slab(solid, bottom, top).project().simplify(clearance / 8), path)
        layers.append(extruded(offset(covered, clearance), bottom - clearance, top + clearance))
    return union(layers)


def _is_convex(solid: Manifold) -> bool:
    return bool(solid.volume() >= CONVEX * solid.hull().volume())


def _levels(solid: Manifold, spacing: float) -> list[float]:
    """Heights at which the solid's section changes."""
    heights = np.unique(arrays_of(solid)[0][:, 2])
    levels = heights[np.append(True, np.diff(heights) > spacing / 100)].tolist()
    levels[-1:] = [heights[-1]] if len(levels) > 1 else [heights[0], heights[-1]]
    # Joining the two thinnest neighbours each time keeps the ends of long, even stretches such as a knuckle.
    while len(levels) > MAX_LAYERS + 1:
        del levels[1 + int(np.argmin(np.subtract(levels[2:], levels[:-2])))]
    return list(levels)


def _slab(solid: Manifold, bottom: float, top: float) -> Manifold:
    inset = (top - bottom) / 100  # leaves out the faces that lie on the two levels
    return solid.trim_by_plane((0, 0, 1), bottom + inset).trim_by_plane((0, 0, -1), inset - top)


def _slid_layers(piece: Manifold, ends: Array, direction: Array, clearance: float) -> Manifold:
    frame, length = frame_along(direction), float(np.linalg.norm(ends[1] - ends[0]))
    local = piece.translate(tuple(ends[0])).transform(np.linalg.inv(frame)[:3])
    layers = [
        extruded(offset(_slab(local, bottom, top).project(), clearance), bottom - clearance, top + length + clearance)
        for bottom, top in pairwise(_levels(local, clearance))
    ]
    return union(layers).transform(frame[:3])


def _padded(points: Array, clearance: float) -> Array:
    return np.asarray(points[:, None] + corners_of(grown(np.zeros((2, 3)), clearance))).reshape(-1, 3)


def _hull_chain(piece: Manifold, path: Array, clearance: float) -> Manifold:
    checkpoint()
    places = transformed(arrays_of(Manifold.hull_points(_padded(arrays_of(piece.hull())[0], clearance)))[0], path)
    return union([Manifold.hull_points(np.concatenate(pair)) for pair in pairwise(places)])


def _face_hulls(piece: Manifold, ends: Array, clearance: float) -> Manifold:
    """Exact for a straight move of any shape."""
    vertices, triangles = arrays_of(piece)
    faces = (transformed(_padded(corners, clearance), ends).reshape(-1, 3) for corners in vertices[triangles])
    return union([piece.transform(ends[0][:3]), *map(Manifold.hull_points, faces)])


def _nearly_convex(piece: Manifold, splits: int) -> Iterator[Manifold]:
    if not splits or _is_convex(piece):
        yield piece
        return
    bounds = bounds_of(piece)
    axis = int(np.argmax(np.ptp(bounds, axis=0)))
    for half in piece.split_by_plane(tuple(np.eye(3)[axis]), float(bounds[:, axis].mean())):
        for cell in half.decompose():
            if cell.volume() > 0:
                yield from _nearly_convex(cell, splits - 1)
