"""Flat outlines of solids: their profiles about Z, and what they cover as they move."""

import math

import numpy as np
from manifold3d import CrossSection, JoinType, Manifold, OpType

from ...geometry.arrays import Array
from ...geometry.solids import arrays_of, bounds_of
from ...geometry.transforms import transformed

PROFILE_PLANES = 12
MIN_SEGMENTS, MAX_SEGMENTS = 32, 1024
FEWEST_SEGMENTS = 6


def heights(solid: Manifold) -> tuple[float, float]:
    bottom, top = bounds_of(solid)[:, 2].tolist()
    return bottom, top


def share_in(solid: Manifold, region: Manifold) -> float:
    """How much of the region the solid fills."""
    return float((solid ^ region).volume() / max(region.volume(), 1e-30))


def _united(outlines: list[CrossSection]) -> CrossSection:
    return CrossSection.batch_boolean(outlines, OpType.Add)


def offset(outline: CrossSection, distance: float) -> CrossSection:
    """With its corners kept sharp."""
    return outline.offset(distance, JoinType.Miter).simplify(abs(distance) / 20)


def profile_of(solid: Manifold, planes: int = PROFILE_PLANES) -> CrossSection:
    """The section, on both sides of the axis, of what a solid covers in a full turn about Z. Its Y is that Z."""
    points = arrays_of(solid)[0][:, :2]
    widest, middle = points[np.argmax((points**2).sum(axis=1))], points.mean(axis=0)
    angles = math.degrees(math.atan2(widest[1], widest[0])) + np.arange(planes) * 180 / planes
    angles = np.append(angles, math.degrees(math.atan2(middle[1], middle[0])))
    half = _united([solid.rotate((0, 0, -angle)).rotate((-90, 0, 0)).slice(0) for angle in angles.tolist()])
    return half + half.mirror((1, 0))


def outer_half(profile: CrossSection) -> CrossSection:
    _, bottom, radius, top = profile.bounds()
    return profile ^ CrossSection.square((2 * radius, 3 * (top - bottom))).translate((0, 2 * bottom - top))


def revolved(profile: CrossSection, tolerance: float) -> Manifold:
    if profile.is_empty():
        return Manifold()
    needed = math.pi * math.sqrt(max(profile.bounds()[2], 0) / (2 * tolerance))
    segments = int(np.clip(8 * math.ceil(needed / 8), MIN_SEGMENTS, MAX_SEGMENTS))
    return outer_half(profile).simplify(tolerance / 4).revolve(segments)


def coarsely_revolved(profile: CrossSection, spare: float) -> Manifold:
    """With as few sides as reach at most `spare` beyond the round shape, and none within its outer face."""
    radius = profile.bounds()[2]
    segments = max(FEWEST_SEGMENTS, math.ceil(math.pi / math.acos(radius / (radius + spare))))
    return outer_half(profile).simplify(spare / 8).scale((1 / math.cos(math.pi / segments), 1)).revolve(segments)


def extruded(outline: CrossSection, bottom: float, top: float) -> Manifold:
    return Manifold() if outline.is_empty() else outline.extrude(top - bottom).translate((0, 0, bottom))


def slid_outline(outline: CrossSection, *offsets: tuple[float, float]) -> CrossSection:
    """What it covers between plain shifts."""
    path = np.tile(np.eye(4), (len(offsets), 1, 1))
    path[:, :2, 3] = offsets
    return swept_outline(outline, path)


def swept_outline(outline: CrossSection, path: Array) -> CrossSection:
    """What an outline covers along (K, 4, 4) poses in its plane: where it starts, and what its edges advance over."""
    contours = outline.to_polygons()
    if not contours:
        return outline
    starts = transformed(np.concatenate(contours), path)
    ends = transformed(np.concatenate([np.roll(contour, -1, axis=0) for contour in contours]), path)
    covered = [CrossSection([np.ascontiguousarray(transformed(contour, path[:1])[0]) for contour in contours])]
    for step in range(len(path) - 1):
        if len(triangles := _advances(starts[step], ends[step], starts[step + 1], ends[step + 1])):
            covered.append(CrossSection(list(triangles)))
        covered.append(outline.transform(path[step + 1][:2, [0, 1, 3]]))
    return _united(covered)


def _advances(start: Array, end: Array, next_start: Array, next_end: Array) -> Array:
    """(T, 3, 2): the triangles that edges move outwards over. One that turns may advance at one end only."""
    at_start, at_end = _turn(start, next_start, end), _turn(start, next_end, end)
    crosses = at_start * at_end < 0
    share = np.divide(at_start, at_start - at_end, out=np.ones(len(start)), where=crosses)
    crossing = next_start + share[:, None] * (next_end - next_start)
    first = np.stack([start, next_start, crossing], axis=1)
    second = np.stack([np.where(crosses[:, None], crossing, start), next_end, end], axis=1)
    triangles = np.concatenate([first, second])
    return np.asarray(triangles[_turn(*triangles.transpose(1, 0, 2)) > 0])


def _turn(corner: Array, following: Array, previous: Array) -> Array:
    first, second = following - corner, previous - corner
    return np.asarray(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0])
