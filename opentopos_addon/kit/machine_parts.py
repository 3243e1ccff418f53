"""Wheels, gears, springs and threads."""

import math

import numpy as np

from ...engine.geometry.shells import rim
from .arguments import Direction, KitError, Point, axes_across, direction, number, positive, span, unit, whole
from .curves import circle, rect, region, stroke
from .prisms import prism
from .revolved import cylinder, lathe
from .segments import circle_steps
from .skin import skin
from .solid import Solid
from .surfaces import untagged

_PRESSURE_ANGLE = math.radians(20)
_BACKLASH = 0.12  # in modules, taken off the thickness of each tooth
# In pitches along the axis, and in depths below the crest.
_THREAD_PROFILE = np.array([(-0.1, 0), (0.1, 0), (0.4, 1), (0.6, 1)])
_MOST_TURNS = 200


def wheel(
    a: Point,
    b: Point,
    radius: float,
    bore: float = 0,
    spokes: int = 5,
    tyre: str = "",
    depth: float | None = None,
    treads: int = 0,
) -> Solid:
    """Fills cylinder(a, b, radius): hub, spokes (0: a disc), rim, and a tyre `depth` deep in the material `tyre`,
    with `treads` grooves."""
    start, axis, width = span(a, b, "wheel")
    radius, hole = positive(radius, "wheel: radius"), max(0, number(bore, "wheel: bore"))
    depth = min(0.3 * radius, width) if depth is None else min(positive(depth, "wheel: depth"), 0.6 * radius)
    seat, axes = radius - depth, axes_across(axis)
    if hole > 0.7 * seat:
        raise KitError(f"wheel: bore is the axle hole's radius and must be below {0.7 * seat:g}, not {hole:g}")
    inner, hub = seat - min(0.12 * seat, width / 2), max(min(0.26 * seat, 1.2 * width), 1.2 * hole)
    shoulder = min(depth, width) * 0.42
    section = rect((seat, 0), (radius, width), (shoulder / 3, shoulder, shoulder, shoulder / 3))
    rubber = lathe(section + section[:1], start, axis)
    if count := whole(treads, "wheel: treads", 0):
        half = min(math.pi * radius / count / 4, depth / 4)
        groove = region(rect((radius - depth / 6, -half), (2 * radius, half)), "wheel")
        left, right = (prism(groove, axes, at * width, (at + 0.6) * width).move(start) for at in (-0.2, 0.6))
        rubber -= (left + right.rotate(axis, 180 / count, start)).around(count, axis, start)
    band = rect((inner, 0.08 * width), (seat + depth / 4, 0.92 * width), (seat - inner) / 3)
    centre = lathe(band + band[:1], start, axis) + cylinder(start, start + axis * width, hub, min(hub, width) / 6)
    reach = (inner + seat) / 2
    if count := whole(spokes, "wheel: spokes", 0):
        thickness = min(1.1 * hub, 4.5 * hub / count, 0.8 * width)
        arm = region(stroke([(0, 0), (reach, 0)], thickness), "wheel") ^ region(circle((0, 0), reach), "wheel")
        half = min(0.28 * width, thickness)
        spoke = prism(arm, axes, width / 2 - half, width / 2 + half, min(thickness, half) / 4, chamfer=True)
        centre += spoke.move(start).around(count, axis, start)
    else:
        centre += cylinder(start + axis * width * 0.28, start + axis * width * 0.72, reach)
    if hole:
        centre -= cylinder(start - axis * width, start + axis * 2 * width, hole)
    return centre + rubber.tag(tyre)


def gear(
    a: Point,
    b: Point,
    module: float,
    teeth: int,
    bore: float = 0,
    tooth_at: Direction | None = None,
    gap_at: Direction | None = None,
) -> Solid:
    """Involute spur gear of outer radius module * (teeth + 2) / 2. Two mesh with their axes module * (teeth1 +
    teeth2) / 2 apart, if one has `tooth_at` and the other `gap_at` the direction towards its mate."""
    start, axis, width = span(a, b, "gear")
    module, teeth = positive(module, "gear: module (metres)"), whole(teeth, "gear: teeth", 6)
    pitch = module * teeth / 2
    base, root, tip = pitch * math.cos(_PRESSURE_ANGLE), pitch - 1.25 * module, pitch + module
    if (hole := number(bore, "gear: bore")) >= root:
        raise KitError(f"gear: bore is a radius and must be below the teeth's roots at {root:g}, not {hole:g}")
    axes = axes_across(axis)
    if (towards := tooth_at if gap_at is None else gap_at) is not None:
        vector = direction(towards, "gear: tooth_at or gap_at")
        if abs(vector @ axis) > 0.99:
            raise KitError("gear: tooth_at and gap_at point across the axis, towards the other gear")
        first = unit(vector - axis * (vector @ axis))
        axes = np.array([first, np.cross(axis, first), axis])
    radii = np.linspace(max(base, root), tip, 5)
    pressure = np.arccos(base / radii)
    at_base = (math.pi - 2 * _BACKLASH) / (2 * teeth) + math.tan(_PRESSURE_ANGLE) - _PRESSURE_ANGLE
    halves = at_base - np.tan(pressure) + pressure
    if root < base:
        # A small pinion is undercut, to let its mate's tips by.
        undercut = min(1, 0.3 + teeth / 24)
        radii = np.r_[root, (root + base) / 2, radii]
        halves = np.r_[halves[0] * undercut, halves[0] * undercut, halves]
    centres = (np.arange(teeth)[:, None] + (0 if gap_at is None else 0.5)) * math.tau / teeth
    angles, radii = (centres + np.r_[-halves, halves[::-1]]).ravel(), np.tile(np.r_[radii, radii[::-1]], teeth)
    section = region(radii[:, None] * np.c_[np.cos(angles), np.sin(angles)], "gear")
    if hole > 0:
        section -= region(circle((0, 0), hole), "gear: bore")
    return prism(section, axes, 0, width).move(start)


def spring(a: Point, b: Point, radius: float, wire: float, turns: float) -> Solid:
    """A coil that fills cylinder(a, b, radius); `wire` is the wire's radius."""
    start, axis, length = span(a, b, "spring")
    radius = positive(radius, "spring: radius")
    wire = min(positive(wire, "spring: wire"), 0.45 * radius, length / 5)
    # Coils that touched would make the surface cross itself.
    turns = min(positive(turns, "spring: turns"), (length - 2 * wire) / (2.1 * wire), 100)
    steps = max(12, circle_steps(radius))
    angles = np.r_[np.arange(0, turns * steps - 0.2), turns * steps] * math.tau / steps
    axes = axes_across(axis)
    outwards = (np.c_[np.cos(angles), np.sin(angles)] @ axes[:2])[:, None]
    heights = (wire + (length - 2 * wire) * angles / angles[-1])[:, None, None]
    u, v = np.array(circle((0, 0), wire)).T[:, None, :, None]
    return Solid(("", skin([start + outwards * (radius - wire + u) + axis * (heights + v)], regular=True)))


def thread(a: Point, b: Point, radius: float, pitch: float) -> Solid:
    """A right-hand threaded rod that fills cylinder(a, b, radius). It runs in a plain bore of radius + 0.0005."""
    start, axis, length = span(a, b, "thread")
    radius, pitch = positive(radius, "thread: radius"), positive(pitch, "thread: pitch")
    if length > _MOST_TURNS * pitch:
        raise KitError(
            f"thread: over {_MOST_TURNS} turns; pitch is in metres, and must be {length / _MOST_TURNS:.2g} or more"
        )
    # No deeper, so that the engine still takes it for a shaft and cuts a missing bore.
    depth, steps, across = min(pitch / 2, radius / 6.5), max(12, circle_steps(radius)), axes_across(axis)[0]
    # Its phase is the world's, so that all threads of one pitch on one axis fit each other.
    turns = np.arange(math.floor(start @ axis / pitch) - 2, math.ceil((start @ axis + length) / pitch) + 3)
    angles = np.arange(steps) * math.tau / steps
    outwards = np.outer(np.cos(angles), across) + np.outer(np.sin(angles), np.cross(axis, across))
    heights = ((turns[:, None] + _THREAD_PROFILE[:, 0]).reshape(-1, 1) + angles / math.tau) * pitch - start @ axis
    radii = radius - depth * np.tile(_THREAD_PROFILE[:, 1], len(turns))
    rings = start + radii[:, None, None] * outwards + heights[..., None] * axis
    vertices = np.concatenate([rings.reshape(-1, 3), start + np.outer([heights.min(), heights.max()], axis)])
    # After a full turn, a row of points goes on as the row one pitch above it.
    index, lead = np.arange(heights.size).reshape(heights.shape), len(_THREAD_PROFILE)
    index = np.column_stack([index[:-lead], index[lead:, 0]])
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=2).reshape(-1, 4)
    wall = quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
    rises = np.diff(rings[: len(index), 0], axis=0) @ np.array([across, axis]).T
    flanks = unit(rises[:, ::-1] * (1, -1)).repeat(2 * steps, axis=0)
    normals = flanks[:, None, :1] * outwards[wall % steps] + flanks[:, None, 1:] * axis
    edges = rim(wall)
    caps = np.column_stack([edges[:, ::-1], heights.size + (edges[:, 0] > heights.size / 2)])
    rod = untagged(vertices, np.concatenate([wall, caps]), np.concatenate([normals, np.zeros((len(caps), 3, 3))]))
    chamfer = min(depth, length / 3)
    blank = [(radius - chamfer, 0), (1.1 * radius, chamfer + 0.1 * radius)]
    blank = blank if length > 2 * blank[1][1] else [(1.1 * radius, 0)]
    return Solid(("", rod)) & lathe([*blank, *((r, length - at) for r, at in blank[::-1])], start, axis)
