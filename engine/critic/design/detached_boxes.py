"""`detached`: a joint that takes its child's boxes away from its parent's."""

import numpy as np

from ...asset.finding import Finding
from ...asset.phrases import interval, joint_value, millimetres, vector
from ...collision.box_layout import BoxLayout
from ...geometry.bisection import free_end
from ...motion.joint_tree import Motion
from .design_finding import design_finding

MIN_ENGAGEMENT = 0.1  # of a slide's engagement at rest


def leaves_parent(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint, (values, matrices) = motion.joint, layout.sweep(motion)
    child, parent = layout.body(joint.child), layout.body(joint.parent)
    held = layout.is_held(child, parent, matrices)
    if held.all() or not held[0, 0]:
        return None
    (lower, below), (upper, above) = (
        free_end(lambda value: bool(layout.is_held(child, parent, motion.at(value)[None])[0]), way) for way in values
    )
    tried = filter(None, (below, above, *layout.travel(motion)))
    gap, value = max((layout.nearest(child, parent, motion.at(value))[0], value) for value in tried)
    remedy = "lengthen the guide" if motion.slides else "move origin_xyz to where the two parts meet"
    message = (
        f"At {joint_value(joint, value)}, {joint.name} takes {joint.child} at least {millimetres(gap)} away from "
        f"{joint.parent}; their boxes part outside {interval(lower, upper)}. "
        f"Keep the limit well inside that, or {remedy}."
    )
    ranges = {"free_range": (lower, upper), "free_ranges": {joint.name: (lower, upper)}}
    return design_finding(True, (joint.child, joint.parent), message, joint, code="detached", **ranges)


def leaves_guide(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint = motion.joint
    if not motion.is_straight:
        return None
    (low, high), guide = (layout.span(name, motion.axis) for name in (joint.child, joint.parent))
    values = np.array([0, *layout.travel(motion)])
    engaged = np.minimum(high + values, guide[1]) - np.maximum(low + values, guide[0])
    at_rest, least = engaged[0], engaged.min()
    if at_rest <= layout.running or least >= MIN_ENGAGEMENT * at_rest:
        return None
    message = (
        f"At {joint_value(joint, values[engaged.argmin()])}, {joint.name} leaves only {millimetres(max(least, 0))} of "
        f"{joint.child} in {joint.parent}, of {millimetres(at_rest)} at rest. "
        f"Shorten the travel by {millimetres(at_rest / 4 - least)} to keep a quarter of it in its guide."
    )
    return design_finding(least <= 0, (joint.child, joint.parent), message, joint, code="detached")


def leaves_track(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint, carriage = motion.joint, motion.carriage
    if not carriage:
        return None
    for field in ("origin_xyz", "trail_xyz"):
        if (point := getattr(joint, field)) and (off := carriage.track.locate(point)[1]) > layout.touching:
            message = (
                f"{joint.name}: {field} {vector(point)} is {millimetres(off)} off its path, whose corners are rounded. "
                "Put it on the path; a copy gets there with `along`."
            )
            return design_finding(True, (joint.child,), message, joint, agent="build")
    (lower, upper), (first, last) = layout.travel(motion), carriage.room
    if (beyond := max(first - lower, upper - last)) <= layout.touching:
        return None
    message = (
        f"{joint.name} takes {joint.child} {millimetres(beyond)} past the end of its path. "
        f"Lengthen the path, or keep the limit within {interval(first, last)}."
    )
    return design_finding(True, (joint.child, joint.parent), message, joint, code="detached")
