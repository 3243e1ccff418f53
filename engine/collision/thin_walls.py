"""Sheets and wires: too thin for anything to be deep inside them, and yet nothing may pass through."""

from itertools import pairwise, product

import numpy as np
from manifold3d import Manifold

from ..geometry.arrays import Array, spread
from ..geometry.bounds import grown, point_bounds
from ..geometry.solids import bounds_of
from ..geometry.transforms import into_frame, transformed
from ..geometry.triangles import areas_of, normals_of
from .shapes import Shape

# All in tolerances.
THIN = 2.3  # through anything thicker, depth tells
NEIGHBOURHOOD = 3.0
PROTRUSION = 0.1
RAY_SPACING = 0.5

SAMPLES = 6
RAYS_ACROSS = 9
BACK_TO_BACK = -0.5  # the cosine between a wall's two faces; a block's corner is thin too, but depth tells there


def crossing_point(piercer: Manifold, wall: Manifold, wall_faces: Array, tolerance: float) -> Array | None:
    """Where `piercer` goes into one side of a thin `wall` and out of the other.

    `wall_faces` is the wall's surface inside the piercer. There, the wall cuts the piercer in two; edges that only
    nick each other stay connected around the nick.
    """
    normals, centres = normals_of(wall_faces).T, wall_faces.mean(axis=0).T
    largest = np.argsort(-areas_of(wall_faces), kind="stable")
    tried = 0
    for face in dict.fromkeys([*largest[: SAMPLES // 2], *largest[spread(len(largest), 4 * SAMPLES)]]):
        centre, normal = centres[face], normals[face]
        opposite = normals @ normal < BACK_TO_BACK
        if not opposite.any() or not _hits(wall, centre - normal * tolerance / 100, centre - normal * THIN * tolerance):
            continue
        # At a shallow angle, the way out is far from the way in.
        exits = wall_faces.compress(opposite, 2).transpose(0, 2, 1).reshape(-1, 3)
        way_out = exits[np.linalg.norm(exits - centre, axis=1).argmin()]
        for around in (centre[None], np.stack([centre, way_out])):
            if _is_severed(piercer, wall, grown(point_bounds(around), NEIGHBOURHOOD * tolerance), tolerance):
                return np.asarray(centre)
        if (tried := tried + 1) == SAMPLES:
            break
    return None


def _is_severed(piercer: Manifold, wall: Manifold, box: Array, tolerance: float) -> bool:
    for piece in (piercer ^ Manifold.cube(tuple(box[1] - box[0])).translate(tuple(box[0]))).decompose():
        stumps = [stump for stump in (piece - wall).decompose() if _protrudes(stump, tolerance)]
        if len(stumps) > 1:
            return True
    return False


def _protrudes(stump: Manifold, tolerance: float) -> bool:
    thickness = 2 * stump.volume() / max(stump.surface_area(), 1e-30)
    return bool(thickness > tolerance / 100 and np.ptp(bounds_of(stump), axis=0).min() > PROTRUSION * tolerance * 0.9)


def _hits(solid: Manifold, start: Array, end: Array) -> list[tuple[float, Array]]:
    """Where a segment crosses a surface: the distance along it, and the normal."""
    hits = solid.ray_cast(tuple(start), tuple(end))
    return [(float(np.linalg.norm(np.subtract(hit.position, start))), np.array(hit.normal)) for hit in hits]


def slip(
    mover: Shape, obstacle: Shape, point: Array, before: Array, after: Array, tolerance: float
) -> tuple[float, Array] | None:
    """Whether one thin wall passes through another face on, between two poses. No single pose shows that.

    `point` lies in the mover. Gives the share of the way at which they meet, and where.
    """
    start, end = (transformed(point[None], pose)[0] for pose in (before, after))
    length = float(np.linalg.norm(end - start))
    if length < tolerance / 100:
        return None
    passage = thin_passage(obstacle.manifold, start, end, tolerance, BACK_TO_BACK)
    if passage is None:
        return None
    share = passage[0] / length
    met, axes = start + (end - start) * share, into_frame((end - start) / length)[:3, :3]
    own_axes = axes @ (before + (after - before) * share)[:3, :3]
    if not is_thin_along(mover.manifold, point, own_axes[2], tolerance, BACK_TO_BACK):
        return None
    steps = round(1 / RAY_SPACING)
    moving = np.pad(_shadow(mover.manifold, point, own_axes, tolerance), steps)
    standing = np.pad(_shadow(obstacle.manifold, met, axes, tolerance), steps)
    # Rims that only graze past each other come free with a sideways shift of one tolerance.
    shifts = product((-steps, 0, steps), repeat=2)
    return (share, met) if all((np.roll(moving, shift, (0, 1)) & standing).any() for shift in shifts) else None


def thin_passage(
    solid: Manifold, start: Array, end: Array, tolerance: float, cosine: float = 1.0
) -> tuple[float, float] | None:
    """How far along a segment it enters and leaves a thin wall."""
    hits, way = _hits(solid, start, end), (end - start) / np.linalg.norm(end - start)
    for (entry, facing), (leaving, behind) in pairwise(hits):
        slant = -float(facing @ way)
        if (
            slant > 0.2
            and behind @ way > 0
            and behind @ facing < cosine
            and (leaving - entry) * slant <= THIN * tolerance
        ):
            return entry, leaving
    return None


def is_thin_along(solid: Manifold, point: Array, way: Array, tolerance: float, cosine: float = 1.0) -> bool:
    reach = way * 3 * THIN * tolerance
    return thin_passage(solid, point - reach, point + reach, tolerance, cosine) is not None


def _shadow(solid: Manifold, centre: Array, axes: Array, tolerance: float) -> Array:
    """Which rays of a small grid, along the last of the axes, pass through a thin wall of the solid."""
    offsets = (np.arange(RAYS_ACROSS) - RAYS_ACROSS // 2) * RAY_SPACING * tolerance
    starts = [centre + x * axes[0] + y * axes[1] for x in offsets for y in offsets]
    passes = [is_thin_along(solid, start, axes[2], tolerance) for start in starts]
    return np.reshape(passes, (RAYS_ACROSS, RAYS_ACROSS))
