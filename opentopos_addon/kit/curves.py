"""Outlines and paths: plain lists of points, so that scripts can join them with `+`."""

import math
from collections.abc import Sequence

import manifold3d
import numpy as np

from .arguments import (
    TINY,
    Array,
    KitError,
    Outline,
    Point,
    Points,
    corners,
    each,
    number,
    point,
    point_list,
    positive,
    rolled,
    unit,
    whole,
)
from .segments import arc_steps, circle_steps, quarter_steps

GENTLE = math.radians(20)  # a smaller turn is taken to be part of a curve already


def listed(points: Array) -> Outline:
    return [tuple(row) for row in points.tolist()]


def distinct(points: Array, closed: bool) -> Array:
    """Which points differ from the one before (and, if closed, the last from the first)."""
    keep = np.r_[True, np.linalg.norm(np.diff(points, axis=0), axis=1) > TINY]
    if closed and keep.sum() > 1 and np.linalg.norm(points[-1] - points[0]) <= TINY:
        keep[np.flatnonzero(keep)[-1]] = False
    return np.asarray(keep)


def signed_area(ring: Array) -> float:
    u, v = (ring - ring[0]).T
    return float(u @ rolled(v, -1) - v @ rolled(u, -1)) / 2


def rings_of(section: manifold3d.CrossSection) -> list[Array]:
    """Outer rings anticlockwise, holes clockwise."""
    return [np.array(ring) for ring in section.simplify(1e-8).to_polygons()]


def thickness_of(rings: list[Array]) -> float:
    """The mean thickness of the shape inside them."""
    perimeter = sum(np.linalg.norm(ring - rolled(ring, 1, axis=0), axis=1).sum() for ring in rings)
    return float(2 * abs(sum(map(signed_area, rings))) / perimeter)


def region(outline: Points, name: str, corner: float | Sequence[float] = 0) -> manifold3d.CrossSection:
    points = point_list(outline, name, (2,), 3)
    section = manifold3d.CrossSection.non_zero([filleted(points, corner, True, f"{name}: corner")])
    if section.area() <= TINY**2:
        raise KitError(f"{name} encloses no area: give points round a shape, or thicken a line with kit.stroke")
    return section


def filleted(points: Array, radius: float | Sequence[float] | Array, closed: bool, name: str) -> Array:
    keep = distinct(points, closed)
    radii, points = np.abs(each(radius, len(points), name))[keep], points[keep]
    if not radii.any() or len(points) < 3:
        return points
    ahead = rolled(points, -1, axis=0) - points
    lengths, leaving = np.linalg.norm(ahead, axis=1), unit(ahead)
    arriving = rolled(leaving, 1, axis=0)
    turns = np.arccos(np.clip((arriving * leaving).sum(axis=1), -1, 1))
    slight = turns < GENTLE
    on_curve = slight & (rolled(slight, 1) | rolled(slight, -1)) & (len(points) > 8)
    reach = np.where(on_curve | (turns < 1e-3) | (turns > 3.1), 0, radii * np.tan(turns / 2))
    if not closed:
        reach[[0, -1]] = 0
    # Two corners that want more than the side between them share it.
    share = np.minimum(1, lengths / np.maximum(reach + rolled(reach, -1), 1e-30))
    reach *= np.minimum(share, rolled(share, 1))
    pieces = []
    for at, back, before, after, turn in zip(points, reach, arriving, leaving, turns, strict=True):
        if back <= TINY:
            pieces.append(at[None])
            continue
        size, inwards = back / math.tan(turn / 2), unit(after - before * (after @ before))
        angles = np.linspace(0, turn, max(2, math.ceil(quarter_steps(size) * turn / (math.pi / 2) - 1e-6)) + 1)[:, None]
        pieces.append(at - before * back + size * (before * np.sin(angles) + inwards * (1 - np.cos(angles))))
    joined = np.concatenate(pieces)
    return np.asarray(joined[distinct(joined, closed)])


def rect(a: Point, b: Point, corner: float | Sequence[float] = 0) -> Outline:
    """Rectangle by opposite corners. Four radii go anticlockwise from the lowest corner."""
    (u0, v0), (u1, v1) = corners(a, b, "rect", 2)
    return listed(filleted(np.array([(u0, v0), (u1, v0), (u1, v1), (u0, v1)]), corner, True, "rect: corner"))


def circle(center: Point, radius: float | Sequence[float], sides: int | None = None) -> Outline:
    """Two radii give an ellipse; `sides` a polygon with a corner towards +u."""
    radii = each(radius, 2, "circle: radius")
    positive(radii.min(), "circle: radius")
    steps = circle_steps(radii.max()) if sides is None else whole(sides, "circle: sides", 3)
    angles = np.arange(steps) * math.tau / steps
    return listed(point(center, "circle: center", 2) + radii * np.c_[np.cos(angles), np.sin(angles)])


def arc(center: Point, radius: float, start: float, end: float) -> Outline:
    """From `start` to `end` degrees, 0 = +u, 90 = +v."""
    radius, start, end = positive(radius, "arc: radius"), number(start, "arc: start"), number(end, "arc: end")
    steps = max(3, arc_steps(radius, math.radians(abs(end - start)), 15))
    angles = np.radians(np.linspace(start, end, steps + 1))
    return listed(point(center, "arc: center", 2) + radius * np.c_[np.cos(angles), np.sin(angles)])


def fillet(points: Points, radius: float | Sequence[float], closed: bool = False) -> Outline:
    """The 2D or 3D polyline with rounded corners; one radius, or one per point."""
    array = point_list(points, "fillet: points")
    loops = bool(np.linalg.norm(array[0] - array[-1]) <= TINY)
    result = listed(filleted(array, radius, closed or loops, "fillet: radius"))
    return result + result[:1] if closed or loops else result


def smooth(points: Points, closed: bool = False) -> Outline:
    """A 2D or 3D curve through the points that never leaves their box."""
    array = point_list(points, "smooth: points")
    closed = closed or bool(np.linalg.norm(array[0] - array[-1]) <= TINY)
    array = array[distinct(array, closed)]
    if len(array) < 3:
        return listed(array)
    ahead = rolled(array, -1, axis=0) - array
    lengths, after = np.linalg.norm(ahead, axis=1), unit(ahead)
    before = rolled(after, 1, axis=0)
    # A coordinate that turns back at a point is level there, which rules out overshoot.
    tangents = unit(np.where(before * after > 1e-12, before + after, 0))
    tangents /= np.cos(np.arccos(np.clip((before * after).sum(axis=1), -1, 1)) / 4)[:, None] ** 2
    limit = 3 * np.minimum(np.abs(before), np.abs(after))
    tangents = np.clip(tangents, -limit, limit)
    if not closed:
        tangents[0], tangents[-1] = (3 * after[0] - tangents[1]) / 2, (3 * after[-2] - tangents[-2]) / 2
    pieces = []
    for index in range(len(array) - (not closed)):
        leaving, arriving = tangents[index], tangents[(index + 1) % len(array)]
        turn = np.arccos(np.clip(unit(np.array([leaving, arriving])) @ after[index], -1, 1)).sum()
        steps = arc_steps(lengths[index] / turn, turn, 9) if turn > 1e-4 else 1
        pieces.append(array[index] + lengths[index] * hermite(after[index], leaving, arriving, steps))
    return listed(np.concatenate([*pieces, array[:1] if closed else array[-1:]]))


def hermite(chord: Array, leaving: Array, arriving: Array, steps: int) -> Array:
    """Offsets from the start of a cubic span, without its end."""
    t = (np.arange(steps) / steps).reshape(-1, *[1] * chord.ndim)
    return np.asarray(chord * t * t * (3 - 2 * t) + leaving * t * (1 - t) ** 2 + arriving * t * t * (t - 1))


def stroke(points: Points, width: float, bend: float = 0) -> Outline:
    """Outline of a 2D line of that width, with round ends centred on its end points: links, slots, bent sheet."""
    half = positive(width, "stroke: width") / 2
    line = filleted(point_list(points, "stroke: points", (2,)), bend, False, "stroke: bend")
    if len(line) < 2:
        return circle(line[0], half)
    angles = np.linspace(0, math.pi, 2 * quarter_steps(half) + 1)[1:-1, None]
    pieces = []
    for run in (line, line[::-1]):
        along = unit(np.diff(run, axis=0))
        right = along[:, ::-1] * (1, -1)
        before, after = np.r_[right[:1], right], np.r_[right, right[-1:]]
        mitres = (before + after) / np.maximum(1 + (before * after).sum(axis=1, keepdims=True), 0.1)
        pieces += [run + half * mitres, run[-1] + half * (right[-1] * np.cos(angles) + along[-1] * np.sin(angles))]
    return listed(np.concatenate(pieces))
