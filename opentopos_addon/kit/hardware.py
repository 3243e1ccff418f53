"""Fittings that recur on furniture and appliances."""

import numpy as np
from manifold3d import CrossSection

from .arguments import (
    Direction,
    KitError,
    Point,
    axes_across,
    box_side,
    choice,
    corners,
    number,
    point,
    positive,
    span,
    unit,
    whole,
)
from .curves import circle, rect, region, smooth
from .prisms import box, prism
from .revolved import cylinder, lathe
from .segments import circle_steps
from .solid import Solid, union
from .swept import pipe


def hinge(
    a: Point, b: Point, radius: float, half: str, leaf: Point | None = None, knuckles: int = 3, gap: float = 0.0004
) -> Solid:
    """One half of a barrel from a to b on the joint's axis: "fixed" (end knuckles and pin) or "moving". Both parts
    give the same a, b, radius and knuckles. `leaf`: vector from the axis to the far edge of a plate, radius / 2
    thick, that reaches into its own part; the two leaves must stay 30 degrees apart. First subtract
    `cylinder(a, b, radius + 0.001)` from whatever the barrel would touch."""
    start, axis, length = span(a, b, "hinge")
    radius, count = positive(radius, "hinge: radius"), whole(knuckles, "hinge: knuckles", 2) | 1
    moving = choice(half, "hinge: half", "fixed", "moving") == "moving"
    pitch, pin = length / count, 0.45 * radius
    gap = min(positive(gap, "hinge: gap"), radius / 5, pitch / 5)

    def barrel(index: int, size: float, shorter: float, edge: float = 0, bore: float = 0) -> Solid:
        low, high = index * pitch + shorter * (index > 0), (index + 1) * pitch - shorter * (index < count - 1)
        return cylinder(start + axis * low, start + axis * high, size, edge, bore, chamfer=True)

    result = union(barrel(index, radius, gap / 2, min(radius, pitch) / 8) for index in range(moving, count, 2))
    if leaf is not None:
        reach = point(leaf, "hinge: leaf")
        reach = reach - axis * (reach @ axis)
        if (width := float(np.linalg.norm(reach))) <= radius + gap:
            raise KitError("hinge: leaf is a vector across the axis, longer than radius, such as (0.02, 0, 0)")
        axes = np.array([unit(reach), axis, np.cross(unit(reach), axis)])
        corner = min(width - radius, length) / 4
        outline = rect((0, 0), (width, length), (0, corner, corner, 0))
        plate = prism(region(outline, "hinge"), axes, -radius / 4, radius / 4).move(start)
        result += plate - [barrel(index, radius + gap, -gap / 2) for index in range(not moving, count, 2)]
    if moving:
        bore = (pin + gap) / np.cos(np.pi / circle_steps(pin + gap))  # so that its flats keep the gap
        return result - cylinder(start - axis * gap, start + axis * (length + gap), bore)
    return result + cylinder(start + axis * pitch / 2, start + axis * (length - pitch / 2), pin)


def slide(a: Point, b: Point, half: str, wall: Direction, gap: float = 0.0005) -> Solid:
    """One half of a runner that fills the box and runs along its longest side. Both parts give the same box and
    `wall`, the side on which the "fixed" channel is mounted; the "moving" bar reaches the opposite side."""
    low, high = corners(a, b, "slide")
    across, sign = box_side(wall, "slide: wall")
    along = int((high - low).argmax())
    if along == across:
        raise KitError("slide: wall must be across the box's longest side, along which the slide runs")
    axes = np.array([-sign * np.eye(3)[across], np.eye(3)[3 - across - along], np.eye(3)[along]])
    width, height, length = np.abs(axes @ (high - low)) / 2
    sheet = min(width, height) / 3
    gap = min(positive(gap, "slide: gap"), sheet)
    if choice(half, "slide: half", "fixed", "moving") == "fixed":
        section = region(rect((-width, -height), (width - 2 * gap, height), sheet / 2), "slide")
        section -= region(rect((sheet - width, sheet - height), (2 * width, height - sheet)), "slide")
    else:
        inner = height - sheet - gap
        section = region(rect((sheet + gap - width, -inner), (width, inner), (sheet / 2, 0, 0, sheet / 2)), "slide")
    return prism(section, axes, -length, length).move((low + high) / 2)


def pull(a: Point, b: Point, out: Point, radius: float, style: str = "bow") -> Solid:
    """Handle standing on a surface through a and b; the vector `out` reaches its outermost face. A "bow" has its
    feet on a and b, so is `radius` longer at each end; a "bar" on two posts ends exactly over a and b."""
    start, axis, length = span(a, b, "pull")
    reach, radius = point(out, "pull: out"), positive(radius, "pull: radius")
    reach = reach - axis * (reach @ axis)
    if np.linalg.norm(reach) <= 2 * radius:
        raise KitError("pull: out is a vector away from the surface, longer than 2 * radius, such as (0, -0.03, 0)")
    rise, end = reach - unit(reach) * radius, start + axis * length
    if choice(style, "pull: style", "bow", "bar") == "bow":
        bend = min(3 * radius, 0.9 * float(np.linalg.norm(rise)))
        return pipe([start, start + rise, end + rise, end], radius, bend)
    feet = (start + axis * length * 0.14, end - axis * length * 0.14)
    posts = [cylinder(foot, foot + rise, 0.75 * radius) for foot in feet]
    return cylinder(start + rise, end + rise, radius, radius / 4) + posts


def knob(a: Point, b: Point, radius: float, style: str = "round") -> Solid:
    """Fills cylinder(a, b, radius), base at a: "round" (mushroom), "fluted", or "dial" (skirt and grip bar)."""
    start, axis, length = span(a, b, "knob")
    radius, style = positive(radius, "knob: radius"), choice(style, "knob: style", "round", "fluted", "dial")
    edge, end, axes = min(radius, length) / 8, start + axis * length, axes_across(axis)
    if style == "round":
        shape = smooth([(0.55, 0), (0.36, 0.25), (0.62, 0.5), (1, 0.74), (0.68, 0.95), (0, 1)])
        return lathe(np.array(shape) * (radius, length), start, axis)
    if style == "fluted":
        side = start + axes[0] * radius * 1.05
        flute = cylinder(side + axis * length / 5, side + axis * length * 1.1, radius * 0.12)
        return cylinder(start, end, radius, (0, edge)) - flute.around(18, axis, start)
    skirt = lathe([(radius, 0), (radius, length * 0.2), (radius * 0.86, length * 0.45)], start, axis, edge / 2)
    grip = rect((-0.22 * radius, -0.8 * radius), (0.22 * radius, 0.8 * radius), radius / 6)
    return skirt + prism(region(grip, "knob"), axes, length / 4, length, (0, edge)).move(start)


def screw(a: Point, b: Point, radius: float, style: str = "cross") -> Solid:
    """A head inside cylinder(a, b, radius), seated at a: "cross", "slot", "socket" or "hex"."""
    start, axis, length = span(a, b, "screw")
    radius = positive(radius, "screw: radius")
    style = choice(style, "screw: style", "cross", "slot", "socket", "hex")
    end, size = start + axis * length, min(radius, length)
    if style == "hex":
        return cylinder(start, end, radius, (0, size / 6), sides=6, chamfer=True)
    if style == "socket":
        socket = cylinder(start + axis * length * 0.4, end + axis * length, radius * 0.55, sides=6)
        return cylinder(start, end, radius, (0, size / 5), chamfer=True) - socket
    reach = radius * (0.55 if style == "cross" else 1.1)
    slot = region(rect((-reach, -radius / 8), (reach, radius / 8)), "screw")
    if style == "cross":
        slot += slot.rotate(90)
    recess = prism(slot, axes_across(axis), length * 0.5, length * 2).move(start)
    return cylinder(start, end, radius, (0, size * 0.7)) - recess


def grille(a: Point, b: Point, pitch: float, style: str = "slots", border: float | None = None) -> Solid:
    """A plate that fills the box, pierced through its thinnest side: "slots" (along its longest) or "holes"."""
    low, high = corners(a, b, "grille")
    axes = np.eye(3)[np.argsort(low - high, kind="stable")]
    size, pitch = axes @ (high - low), positive(pitch, "grille: pitch")
    margin = min(pitch / 2 if border is None else number(border, "grille: border"), size[1] / 4)
    field = size[:2] - 2 * margin
    slots = choice(style, "grille: style", "slots", "holes") == "slots"
    # Beyond a few hundred openings the triangles cost more than the look gains.
    pitch = min(max(pitch, field[1] / 100 if slots else (field.prod() / 400) ** 0.5), field[1])
    us, vs = ((np.arange(count) - (count - 1) / 2) * pitch for count in (field / pitch + 1e-6).astype(int))
    if slots:
        holes = [rect((-field[0] / 2, v - pitch / 4), (field[0] / 2, v + pitch / 4), pitch / 4) for v in vs]
    else:
        holes = [circle((u, v), pitch / 3) for u in us for v in vs]
    openings = CrossSection([np.array(hole) for hole in holes])
    return box(low, high) - prism(openings, axes, -size[2], size[2]).move((low + high) / 2)
