"""Boxes and extrusions, with rounded or chamfered edges."""

import math
from collections.abc import Sequence

import numpy as np
from manifold3d import CrossSection

from .arguments import TINY, Array, KitError, Point, Points, corners, each, number, plane_axes, rolled, unit
from .curves import rect, region, rings_of, signed_area, thickness_of
from .segments import quarter_steps
from .skin import skin
from .solid import Solid


def _inset(ring: Array, depths: Array) -> list[Array] | None:
    """The ring with its sides moved inwards by each rising depth. Sides that vanish leave repeated points."""
    along = unit(rolled(ring, -1, axis=0) - ring)
    inwards, count = along[:, ::-1] * (-1, 1), len(ring)
    alive, points, reached, result = np.arange(count), ring, 0.0, []
    for depth in depths:
        while depth - reached > 1e-13:
            following = np.searchsorted(alive, np.arange(count))
            before, after = inwards[alive[following - 1]], inwards[alive[following % len(alive)]]
            opening = 1 + (before * after).sum(axis=1, keepdims=True)
            if opening.min() < 1e-4:
                return None
            speeds = (before + after) / opening
            lengths = ((rolled(points, -1, axis=0) - points) * along).sum(axis=1)[alive]
            shrinking = ((speeds - rolled(speeds, -1, axis=0)) * along).sum(axis=1)[alive]
            step = min(depth - reached, float((lengths / np.maximum(shrinking, 1e-30)).min()))
            points, reached = points + step * speeds, reached + step
            alive = alive[lengths - step * shrinking > 1e-10]
            if len(alive) < 3:
                return None
        result.append(points)
    return result


def _edge_profile(radius: float, chamfer: bool) -> Array:
    """(inset, distance from the end face), from the wall to the end face."""
    angles = np.linspace(0, math.pi / 2, 1 if radius < 1e-6 else 2 if chamfer else quarter_steps(radius) + 1)
    return np.asarray(radius * np.c_[1 - np.cos(angles), 1 - np.sin(angles)])


def _stacks(rings: list[Array], start: float, end: float, radii: Array, chamfer: bool) -> list[Array] | None:
    """None if the outline has no room for edges of that size."""
    sign = math.copysign(1, end - start)
    levels = [(inset, start + sign * height) for inset, height in _edge_profile(radii[0], chamfer)[::-1]]
    upper = [(inset, end - sign * height) for inset, height in _edge_profile(radii[1], chamfer)]
    levels += upper[1:] if abs(upper[0][1] - levels[-1][1]) <= TINY else upper
    depths = np.unique([inset for inset, _ in levels])
    insets = [found for ring in rings if (found := _inset(ring, depths))]
    if len(insets) < len(rings):
        return None
    if depths[-1]:
        deepest = [found[-1] for found in insets]
        area = sum(map(signed_area, deepest))
        if area <= 0 or abs(CrossSection(deepest).area() - area) > 1e-6 * area:
            return None
    return [
        np.array([np.c_[found[np.searchsorted(depths, inset)], np.full(len(found[0]), at)] for inset, at in levels])
        for found in insets
    ]


def prism(
    section: CrossSection,
    axes: Array,
    start: float,
    end: float,
    edge: float | Sequence[float] = 0,
    chamfer: bool = False,
) -> Solid:
    """The section in the plane of the first two `axes`, from `start` to `end` along the third."""
    rings = rings_of(section)
    u0, v0, u1, v1 = section.bounds()
    radii = np.minimum(np.abs(each(edge, 2, "edge")), 0.499 * min(u1 - u0, v1 - v0))
    radii *= min(1, abs(end - start) / max(radii.sum(), TINY))
    while (stacks := _stacks(rings, start, end, radii, chamfer)) is None:
        radii = np.where(radii > 1e-5, radii * 0.7, 0)
    return Solid(("", skin([stack @ axes for stack in stacks], thickness=thickness_of(rings))))


def box(a: Point, b: Point, edge: float = 0, chamfer: bool = False) -> Solid:
    """By opposite corners. `edge` rounds all twelve edges; for a plate with large corners, extrude a `rect`."""
    low, high = corners(a, b, "box")
    size = min(abs(number(edge, "box: edge")), 0.499 * (high - low).min())
    outline = np.array(rect(low[:2], high[:2], size))
    if chamfer and size:
        outline = outline[np.minimum(outline - low[:2], high[:2] - outline).min(axis=1) < TINY]
    return prism(region(outline, "box"), np.eye(3), low[2], high[2], size, chamfer)


def extrude(
    outline: Points,
    plane: str,
    start: float,
    end: float,
    holes: Sequence[Points] = (),
    corner: float | Sequence[float] = 0,
    edge: float | Sequence[float] = 0,
    chamfer: bool = False,
) -> Solid:
    """Between two world coordinates on the plane's third axis. `holes`: a list of outlines. `corner` rounds the
    outline's corners, `edge` the rims of both end faces, or (at start, at end)."""
    axes, start, end = plane_axes(plane, "extrude"), number(start, "extrude: start"), number(end, "extrude: end")
    if abs(end - start) <= TINY:
        raise KitError("extrude: start and end are the coordinates of its two faces and must differ")
    section = region(outline, "extrude: outline", corner)
    cutouts = [list(hole) for hole in holes or ()]
    is_one_outline = bool(cutouts and cutouts[0]) and np.isscalar(cutouts[0][0])
    for hole in [np.array(cutouts)] if is_one_outline else cutouts:
        section -= region(hole, "extrude: each hole")
    if section.is_empty():
        raise KitError("extrude: the holes cover the whole outline")
    return prism(section, axes, start, end, edge, chamfer)
