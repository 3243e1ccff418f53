"""Design checks on the boxes as each joint moves."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from ...asset.finding import Finding
from ...asset.phrases import direction, interval, joint_value, millimetres
from ...geometry.arrays import Array
from ...geometry.bisection import free_end
from ...geometry.transforms import transformed
from ...motion.joint_tree import Motion
from .layout_checks import Layout, design_finding

STEPS = 12
MAX_TURNS = 4  # only a screw or a gear train turns further
MIN_ENGAGEMENT = 0.1  # of a slide's engagement at rest
REVERSED_MARGIN = 0.4  # how much more of the child lies in its parent's boxes than if it swung the other way
_GRID = np.array(list(product((-0.8, -0.4, 0, 0.4, 0.8), repeat=3)))


def check_travel(layout: Layout) -> Iterator[tuple[str, Finding]]:
    for motion in layout.mechanism.motions.values():
        travel = _travel(layout, motion)
        # One cause often shows in several ways: the first is the most telling.
        for check in (_in_degrees, _detached, _leaves_guide, _slides_backwards, _swings_inwards, _sinks):
            if finding := check(layout, motion, travel):
                yield check.__name__, finding
                break


def _travel(layout: Layout, motion: Motion) -> tuple[float, float]:
    """The values that the joint really takes: a follower may use only some of its limit."""
    mechanism, joint = layout.mechanism, motion.joint
    if not (joint.passive or joint.mimic):
        return mechanism.travel(joint)
    driver, inputs, outputs = mechanism.follow_curve(joint, 33)
    closed = [
        output
        for value, output in zip(inputs, outputs, strict=True)
        if driver and max(mechanism.loop_gaps({driver: value}), default=0) <= layout.touching
    ]
    return min([0.0, *closed]), max([0.0, *closed])


def _in_degrees(layout: Layout, motion: Motion, travel: tuple[float, float]) -> Finding | None:
    joint = motion.joint
    drives = any(
        other.joint.mimic and other.joint.mimic.joint == joint.name for other in layout.mechanism.motions.values()
    )
    if joint.type != "revolute" or joint.mimic or drives or max(map(abs, travel)) <= MAX_TURNS * math.tau:
        return None
    message = f"The limit of {joint.name} is over {MAX_TURNS} turns. Give radians, not degrees, or make it continuous."
    return design_finding("design", True, (joint.child,), message, joint)


def _detached(layout: Layout, motion: Motion, travel: tuple[float, float]) -> Finding | None:
    joint = motion.joint
    child, parent = layout.body(joint.child), layout.body(joint.parent)

    def gap_at(value: float) -> float:
        return layout.nearest(child, parent, layout.running, motion.at(value))[0]

    if gap_at(0) > layout.running:
        return None
    (lower, below), (upper, above) = (
        free_end(lambda x: gap_at(x) <= layout.running, np.linspace(0, end, STEPS + 1)) for end in travel
    )
    if below is None and above is None:
        return None
    value = max((value for value in (below, above, *travel) if value), key=gap_at)
    remedy = "lengthen the guide" if motion.slides else "move origin_xyz to where the two parts meet"
    message = (
        f"At {joint_value(joint, value)}, {joint.name} takes {joint.child} at least {millimetres(gap_at(value))} away "
        f"from {joint.parent}; their boxes part outside {interval(lower, upper)}. "
        f"Keep the limit well inside that, or {remedy}."
    )
    ranges = {"free_range": (lower, upper), "free_ranges": {joint.name: (lower, upper)}}
    return design_finding("detached", True, (joint.child, joint.parent), message, joint, **ranges)


def _span(layout: Layout, names: list[str], axis: Array) -> tuple[float, float]:
    heights = np.array([layout.boxes[name].corners for name in names]) @ axis
    return float(heights.min()), float(heights.max())


def _leaves_guide(layout: Layout, motion: Motion, travel: tuple[float, float]) -> Finding | None:
    joint = motion.joint
    if not motion.slides:
        return None
    (low, high), guide = (_span(layout, layout.body(name), motion.axis) for name in (joint.child, joint.parent))
    engaged = {value: min(high + value, guide[1]) - max(low + value, guide[0]) for value in (0.0, *travel)}
    value = min(engaged, key=engaged.__getitem__)
    if engaged[0] <= layout.running or engaged[value] >= MIN_ENGAGEMENT * engaged[0]:
        return None
    message = (
        f"At {joint_value(joint, value)}, {joint.name} leaves only {millimetres(max(engaged[value], 0))} of "
        f"{joint.child} in {joint.parent}, of {millimetres(engaged[0])} at rest. "
        f"Shorten the travel by {millimetres(engaged[0] / 4 - engaged[value])} to keep a quarter of it in its guide."
    )
    return design_finding("detached", engaged[value] <= 0, (joint.child, joint.parent), message, joint)


def _slides_backwards(layout: Layout, motion: Motion, travel: tuple[float, float]) -> Finding | None:
    """A drawer stands proud or flush at the end that it leaves by, and short of the other."""
    joint, value = motion.joint, max(travel, key=abs)
    if not motion.slides or not value or all(travel) or joint.passive:
        return None
    forward = motion.axis * np.sign(value)
    (tail, head), (entry, wall) = (_span(layout, layout.body(name), forward) for name in (joint.child, joint.parent))
    housed = _share_inside(layout, motion, 0.0) > 0.7
    if not (housed and tail <= entry + layout.touching and layout.running < wall - head < abs(value)):
        return None
    message = (
        f"{joint.name} pushes {joint.child} into {joint.parent} and {millimetres(head + abs(value) - wall)} out of its "
        f"far side. If it should pull out instead, the axis is reversed: use {direction(-motion.axis)}."
    )
    return design_finding("design", False, (joint.child, joint.parent), message, joint)


def _swings_inwards(layout: Layout, motion: Motion, travel: tuple[float, float]) -> Finding | None:
    joint, value = motion.joint, float(np.clip(max(travel, key=abs), -np.pi / 2, np.pi / 2))
    if joint.type != "revolute" or joint.passive or min(-travel[0], travel[1]) > abs(value) / 2:
        return None
    share = _share_inside(layout, motion, value)
    if share - _share_inside(layout, motion, -value) < REVERSED_MARGIN:
        return None
    message = (
        f"{joint.name} swings {joint.child} into {joint.parent}: at {joint_value(joint, value)}, {share:.0%} of its "
        f"box is inside. If it should open outwards, the axis is reversed (use {direction(-motion.axis)}), or the "
        "hinge is on the wrong edge. Turns follow the right-hand rule."
    )
    return design_finding("design", False, (joint.child, joint.parent), message, joint)


def _share_inside(layout: Layout, motion: Motion, value: float) -> float:
    """Of the child body's largest box, in any box of the parent body."""
    box = max((layout.boxes[name] for name in layout.body(motion.joint.child)), key=lambda box: box.volume)
    points = transformed(box.points(_GRID), motion.at(value))
    inside = [layout.boxes[name].distances(points) == 0 for name in layout.body(motion.joint.parent)]
    return float(np.any(inside, axis=0).mean())


def _sinks(layout: Layout, motion: Motion, travel: tuple[float, float]) -> Finding | None:
    joint = motion.joint
    if layout.assembly.design.mounting != "floor" or layout.assembly.bounds[0, 2] < -layout.running or joint.passive:
        return None
    # A wheel's box has corners that the wheel lacks, so only the middles of the faces count.
    faces = np.vstack([np.eye(3), -np.eye(3)])
    points = np.concatenate([layout.boxes[name].points(faces) for name in layout.body(joint.child)])
    values = np.linspace(*travel, 2 * STEPS + 1).tolist()
    height, value = min((float(transformed(points, motion.at(value))[:, 2].min()), value) for value in values)
    if height >= -layout.running:
        return None
    message = (
        f"At {joint_value(joint, value)}, {joint.name} takes {joint.child} about {millimetres(-height)} below the "
        "floor. Check the axis's direction, or narrow the limit."
    )
    return design_finding("design", False, (joint.child,), message, joint)
