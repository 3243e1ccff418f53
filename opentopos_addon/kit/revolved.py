"""Solids of revolution."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from manifold3d import CrossSection, Manifold

from .arguments import (
    TINY,
    Array,
    Direction,
    KitError,
    Point,
    Points,
    axes_across,
    direction,
    each,
    number,
    point,
    point_list,
    positive,
    span,
    whole,
)
from .curves import circle, filleted, region, rings_of, signed_area, thickness_of
from .segments import circle_steps, sphere_steps
from .skin import skin
from .solid import ORIGIN, Solid


def _spun(ring: Array, origin: Array, axis: Array, steps: int) -> Manifold:
    """One ring of (radius, height), turned about the axis."""
    on_axis = ring[:, 0] <= TINY
    angles = np.arange(steps) * math.tau / steps
    spokes = np.c_[np.cos(angles), np.sin(angles)] @ axes_across(axis)[:2]

    def surface(profile: Array, closed: bool) -> Manifold:
        rings = origin + profile[:, :1, None] * spokes + profile[:, 1:, None] * axis
        return skin([rings], closed, thickness=thickness_of([ring]), regular=True)

    if not on_axis.any():
        return surface(ring, True)
    # Each run from the axis back to the axis is a closed surface: the largest is the outside, the rest are voids.
    ring = np.roll(ring, -int(on_axis.argmax()), axis=0)
    ring = np.r_[ring, ring[:1]]
    stops = np.flatnonzero(ring[:, 0] <= TINY)
    runs = [ring[first : last + 1] for first, last in pairwise(stops) if last > first + 1]
    outside, *voids = sorted((surface(_without_flat_ends(run), False) for run in runs), key=lambda m: -m.volume())
    for void in voids:
        outside -= void
    return outside


def _without_flat_ends(run: Array) -> Array:
    """A flat end is capped instead, which takes fewer triangles than a fan."""
    run = run.copy()
    run[[0, -1], 0] = 0
    return run[int(abs(run[0, 1] - run[1, 1]) <= TINY) : len(run) - int(abs(run[-1, 1] - run[-2, 1]) <= TINY)]


def revolve(section: CrossSection, origin: Array, axis: Array, sides: int | None = None) -> Solid:
    steps = circle_steps(section.bounds()[2]) if sides is None else whole(sides, "sides", 3)
    layers = []
    for piece in section.decompose():
        outside, *voids = sorted(rings_of(piece), key=lambda ring: -ring[:, 0].max())
        solid = _spun(outside, origin, axis, steps)
        for void in voids:
            solid -= _spun(void, origin, axis, steps)
        layers.append(("", solid))
    return Solid(*layers)


def _is_silhouette(profile: Array) -> bool:
    if (profile[[0, -1], 0] <= TINY).any():
        return True
    if (profile[0] == profile[-1]).all():
        return False
    if CrossSection.non_zero([profile]).area() > abs(signed_area(profile)) * 1.2 + TINY**2:
        return True  # joining its ends would cross it
    rises = np.diff(profile[:, 1])
    starts_a_ring = any(abs(a[1] - b[1]) <= TINY and b[0] > a[0] for a, b in (profile[:2], profile[:-3:-1]))
    return bool((rises >= -TINY).all() or (rises <= TINY).all()) and not starts_a_ring


def lathe(profile: Points, origin: Point = ORIGIN, axis: Direction = "z", corner: float | Sequence[float] = 0) -> Solid:
    """Turns (radius, distance along the axis from `origin`) points. A profile that runs from one end to the other is
    filled to the axis, whatever its shape. For a wall's section (ring, gasket, rim), end on the first point."""
    points = point_list(profile, "lathe: profile", (2,))
    radii = each(corner, len(points), "lathe: corner")
    if points[:, 0].max() <= TINY:
        raise KitError("lathe: profile points are (radius, distance along the axis), and no radius is above 0")
    if _is_silhouette(points):
        points, radii = np.r_[points[:1] * (0, 1), points, points[-1:] * (0, 1)], np.r_[0, radii, 0]
    section = region(filleted(points, radii * (points[:, 0] > TINY), True, "lathe: corner"), "lathe: profile")
    _, bottom, widest, top = section.bounds()
    section ^= CrossSection([[(0, bottom - 1), (widest + 1, bottom - 1), (widest + 1, top + 1), (0, top + 1)]])
    return revolve(section, point(origin, "lathe: origin"), direction(axis, "lathe: axis"))


def cylinder(
    a: Point,
    b: Point,
    radius: float | Sequence[float],
    edge: float | Sequence[float] = 0,
    bore: float = 0,
    sides: int | None = None,
    chamfer: bool = False,
) -> Solid:
    """Between the centres of its end faces. `radius` and `edge` may be (at a, at b). `bore`: a through hole's
    radius. `sides=6`: a hexagon."""
    start, axis, length = span(a, b, "cylinder")
    radii, hole = each(radius, 2, "cylinder: radius"), max(0, number(bore, "cylinder: bore"))
    if radii.min() < 0 or radii.max() <= hole + TINY or radii.min() < hole:
        raise KitError(f"cylinder: radius must be above 0 and above bore (a radius too), not {radius} and {hole:g}")
    edges = np.minimum(np.abs(each(edge, 2, "cylinder: edge")), (radii - hole) * (0.9 if hole else 1))
    edges *= min(1, length / max(edges.sum(), TINY))
    points = np.array([(hole, 0), (radii[0], 0), (radii[1], length), (hole, length)])
    if chamfer:
        along = (points[2] - points[1]) / np.linalg.norm(points[2] - points[1])
        first, last = points[1] + along * edges[0], points[2] - along * edges[1]
        points = np.array([points[0], points[1] - (edges[0], 0), first, last, points[2] - (edges[1], 0), points[3]])
    return revolve(region(points, "cylinder", 0 if chamfer else [0, *edges, 0]), start, axis, sides)


def sphere(center: Point, radius: float | Sequence[float]) -> Solid:
    """Three radii give an ellipsoid."""
    radii = each(radius, 3, "sphere: radius")
    positive(radii.min(), "sphere: radius")
    steps = sphere_steps(radii.max())
    angles = np.linspace(0, math.pi, steps // 2 + 1)
    ball = _spun(np.c_[np.sin(angles), np.cos(angles)], np.zeros(3), np.eye(3)[2], steps)
    return Solid(("", ball)).scale(radii.tolist()).move(point(center, "sphere: center"))


def torus(center: Point, radius: float, tube: float, axis: Direction = "z") -> Solid:
    """Outer radius = radius + tube."""
    tube = positive(tube, "torus: tube")
    ring = circle((positive(radius, "torus: radius"), 0), tube)
    return lathe([*ring, ring[0]], point(center, "torus: center"), direction(axis, "torus: axis"))
