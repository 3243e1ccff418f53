"""Solids that follow a path, or blend between outlines."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from .arguments import TINY, Array, KitError, Points, axes_across, each, number, plane_axes, point_list, positive, unit
from .curves import circle, distinct, filleted, hermite, region, rings_of, signed_area, thickness_of
from .skin import skin, tangents
from .solid import Solid, turning


def distances_along(points: Array) -> Array:
    """How far along the line each point is, from 0 to 1."""
    lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
    return np.asarray(lengths / lengths[-1])


def _carried(axes: Array, before: Array, after: Array) -> Array:
    """The axes, turned the shortest way from one direction to the next."""
    normal = np.cross(before, after)
    return np.asarray(axes @ turning(unit(normal), math.atan2(np.linalg.norm(normal), before @ after)).T)


def _swept(rings: list[Array], path: Points, bend: float, scale: float | Sequence[float] | Array, name: str) -> Solid:
    given = point_list(path, f"{name}: path", (3,))
    if distinct(given, False).sum() < 2:
        raise KitError(f"{name}: the path needs two different points")
    closed = bool(np.linalg.norm(given[0] - given[-1]) <= TINY)
    line = filleted(given, bend, closed, f"{name}: bend")
    sizes = np.maximum(np.atleast_1d(scale), 1e-3)
    stations = distances_along(given) if len(sizes) == len(given) else np.linspace(0, 1, len(sizes))
    if len(sizes) > 2 and len(sizes) != len(given) and not closed:
        # The size changes course at each station, so the path needs a point there.
        reached = distances_along(line)
        wanted = np.unique(np.r_[reached, stations].round(6))
        line = np.stack([np.interp(wanted, reached, column) for column in line.T], axis=1)
    sizes = np.interp(distances_along(line), stations, sizes)
    after = unit(np.roll(line, -1, axis=0) - line)
    before = np.roll(after, 1, axis=0)
    if not closed:
        before[0], after[-1] = after[0], before[-1]
    if (before * after).sum(axis=1).min() < -0.98:
        raise KitError(f"{name}: the path doubles back on itself; put a point to the side to make room for the turn")
    frames = [_carried(axes_across(after[0])[:2], after[0], before[0])]
    for arriving, leaving in zip(before, after, strict=True):
        frames.append(_carried(frames[-1], arriving, leaving))
    twist = math.atan2(np.cross(frames[-1][0], frames[0][0]) @ before[0], frames[-1][0] @ frames[0][0]) if closed else 0
    placed = []
    for index, (arriving, leaving) in enumerate(zip(before, after, strict=True)):
        axes, mitre = frames[index] @ turning(arriving, twist * index / len(line)).T, arriving + leaving
        placed.append(sizes[index] * (axes - np.outer(axes @ mitre / (arriving @ mitre), arriving)))
    stacks = [line[:, None] + ring @ np.array(placed) for ring in rings]
    return Solid(("", skin(stacks, closed, thickness=thickness_of(rings), regular=name == "pipe")))


def _several(value: float | Sequence[float], name: str) -> Array:
    return each(value, max(1, len(value)) if isinstance(value, Sequence | np.ndarray) else 1, name)


def sweep(profile: Points, path: Points, bend: float = 0, scale: float | Sequence[float] = 1) -> Solid:
    """Carries an outline drawn round (0, 0) along a 3D path. At the start it lies in the plane across the path: "yz"
    if that leaves along x, and so on. `bend` rounds the path's corners; a list of scales tapers it."""
    return _swept(rings_of(region(profile, "sweep: profile")), path, bend, _several(scale, "sweep: scale"), "sweep")


def pipe(
    path: Points, radius: float | Sequence[float], bend: float | None = None, bore: float = 0, edge: float = 0
) -> Solid:
    """Round bar with flat ends; `bend` defaults to 2 * radius. A list of radii tapers it. A path that ends on its
    first point is a loop."""
    radii = _several(radius, "pipe: radius")
    widest = positive(radii.max(), "pipe: radius")
    if (hole := number(bore, "pipe: bore")) >= widest:
        raise KitError(f"pipe: bore is the inner radius and must be below radius ({widest:g}), not {hole:g}")
    ring = np.array(circle((0, 0), widest))
    rings = [ring, ring[::-1] * hole / widest] if hole > TINY else [ring]
    bend = 2 * widest if bend is None else number(bend, "pipe: bend")
    return _swept(rings, path, bend and max(bend, 1.05 * widest), radii / widest, "pipe").rounded(
        min(number(edge, "pipe: edge"), 0.9 * radii.min())
    )


def _stations(ring: Array) -> tuple[Array, Array]:
    """The ring from a common start, and for each point a place from 0 to 1 that like points of other rings share."""
    square = (ring - ring.min(axis=0)) / np.ptp(ring, axis=0) - 0.5
    places = (np.arctan2(square[:, 1], square[:, 0]) / math.tau).round(9) % 1
    first = int(places.argmin())
    if (np.diff(np.roll(places, -first)) > 0).all():
        return np.roll(ring, -first, axis=0), np.roll(places, -first)
    first = int((square @ (1, 0.01)).argmax())
    square = np.roll(square, -first, axis=0)
    return np.roll(ring, -first, axis=0), distances_along(np.r_[square, square[:1]])[:-1]


def _matched(rings: list[Array]) -> tuple[Array, Array]:
    """The rings with equally many points (R, N, 2), and their tangents (2, R, N, 2)."""
    outlines = [_stations(ring) for ring in rings]
    directions = [tangents(ring[None], True)[:, 0] for ring, _ in outlines]
    shared = np.empty(0)
    for (ring, places), (starts, ends) in sorted(zip(outlines, directions, strict=True), key=lambda o: -len(o[0][0])):
        gaps = (np.roll(places, -1) - places) % 1
        is_corner = (starts * np.roll(ends, 1, axis=0)).sum(axis=1) < 0.9999
        needed = is_corner | (ring == ring.min(axis=0)).any(axis=1) | (ring == ring.max(axis=0)).any(axis=1)
        nearest = np.abs((places[:, None] - shared + 0.5) % 1 - 0.5).min(axis=1, initial=1)
        shared = np.r_[shared, places[nearest > np.where(needed, 1e-5, 0.5 * np.minimum(gaps, np.roll(gaps, 1)))]]
    shared.sort()
    widths = (np.roll(shared, -1) - shared) % 1
    points, around = [], []
    for (ring, places), (starts, ends) in zip(outlines, directions, strict=True):
        gaps = (np.roll(places, -1) - places) % 1
        side = np.searchsorted(places, shared, "right") - 1
        share = ((shared - places[side]) % 1 / gaps[side])[:, None]
        points.append(ring[side] * (1 - share) + np.roll(ring, -1, axis=0)[side] * share)
        side = np.searchsorted(places, (shared + widths / 2) % 1, "right") - 1
        middle = (shared + widths / 2 - places[side]) % 1
        shares = np.clip((middle + np.array([[-0.5], [0.5]]) * widths) / gaps[side], 0, 1)[:, :, None]
        around.append(starts[side] * (1 - shares) + ends[side] * shares)
    return np.array(points), np.stack(around, axis=1)


def eased(heights: Array, values: Array, smooth: bool) -> Array:
    """More rows between the rows of `values`, on straight lines or a smooth curve that never overshoots them."""
    rises = np.diff(heights).reshape(-1, *[1] * (values.ndim - 1))
    slopes = np.diff(values, axis=0) / rises
    product = slopes[:-1] * slopes[1:]
    inner = 2 * np.maximum(product, 0) / np.where(product > 0, slopes[:-1] + slopes[1:], 1)
    speeds = np.concatenate([(3 * slopes[:1] - inner[:1]) / 2, inner, (3 * slopes[-1:] - inner[-1:]) / 2])
    steps = max(3, min(8, 24 // len(rises)))
    leaving, arriving = (speeds[:-1], speeds[1:]) if smooth and len(rises) > 1 else (slopes, slopes)
    spans = [values[i] + rises[i] * hermite(slopes[i], leaving[i], arriving[i], steps) for i in range(len(rises))]
    return np.concatenate([*spans, values[-1:]])


def loft(sections: Iterable[tuple[float, Points]], plane: str = "xy", smooth: bool = False, edge: float = 0) -> Solid:
    """Through [(coordinate on the plane's third axis, outline), ...]; any mix of outlines. `smooth` curves through
    three or more, inside their box."""
    axes = plane_axes(plane, "loft")
    pairs = list(sections.items() if isinstance(sections, dict) else sections)
    if len(pairs) < 2 or any(not isinstance(pair, Sequence) or len(pair) != 2 for pair in pairs):
        raise KitError("loft: sections must be two or more (coordinate, outline) pairs")
    levels = sorted(
        ((number(at, "loft: a section's coordinate"), region(outline, "loft: each outline")) for at, outline in pairs),
        key=lambda level: level[0],
    )
    if any(upper[0] - lower[0] <= TINY for lower, upper in pairwise(levels)):
        raise KitError("loft: two sections have the same coordinate; for a step, join two lofts with +")
    heights = np.array([at for at, _ in levels])
    points, around = _matched([max(rings_of(section), key=signed_area) for _, section in levels])
    twisted = (around[:, 1:] * around[:, :-1]).sum(axis=3).min() < 0.98
    if twisted or (smooth and len(levels) > 2):
        points = eased(heights, points, smooth)
        around = np.array([eased(heights, end, smooth) for end in around])
        heights = eased(heights, heights, False)
    stack = points @ axes[:2] + heights[:, None, None] * axes[2]
    return Solid(("", skin([stack], around=unit(around @ axes[:2])))).rounded(edge)
