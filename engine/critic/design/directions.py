"""`design`: joints that probably move the wrong way. Once the parts are built, the collision checks know better."""

import math

from ...asset.finding import Finding
from ...asset.phrases import direction, joint_value, millimetres
from ...collision.box_layout import BoxLayout
from ...motion.joint_tree import Motion
from .design_finding import design_finding

HOUSED = 0.7
REVERSED_MARGIN = 0.4  # how much more of the child lies in its parent's boxes than if it swung the other way


def slides_backwards(layout: BoxLayout, motion: Motion) -> Finding | None:
    """A drawer stands proud or flush at the end that it leaves by, and short of the other."""
    joint, travel = motion.joint, layout.travel(motion)
    value = max(travel, key=abs)
    if not motion.is_straight or not value or all(travel) or joint.passive or layout.is_built(joint.child):
        return None
    forward = motion.axis * math.copysign(1, value)
    (tail, head), (entry, wall) = (layout.span(name, forward) for name in (joint.child, joint.parent))
    passes_wall = tail <= entry + layout.touching and layout.running < wall - head < abs(value)
    if not passes_wall or layout.share_inside(motion, 0) <= HOUSED:
        return None
    message = (
        f"{joint.name} pushes {joint.child} into {joint.parent} and {millimetres(head + abs(value) - wall)} out of its "
        f"far side. If it should pull out instead, the axis is reversed: use {direction(-motion.axis)}."
    )
    return design_finding(False, (joint.child, joint.parent), message, joint)


def swings_inwards(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint, (lower, upper) = motion.joint, layout.travel(motion)
    value = max(max(lower, -math.pi / 2), min(upper, math.pi / 2), key=abs)
    is_one_way = min(-lower, upper) <= abs(value) / 2
    if joint.type != "revolute" or joint.passive or not is_one_way or layout.is_built(joint.child):
        return None
    share = layout.share_inside(motion, value)
    if share < REVERSED_MARGIN or share - layout.share_inside(motion, -value) < REVERSED_MARGIN:
        return None
    message = (
        f"{joint.name} swings {joint.child} into {joint.parent}: at {joint_value(joint, value)}, {share:.0%} of its "
        f"box is inside. If it should open outwards, the axis is reversed (use {direction(-motion.axis)}), or the "
        "hinge is on the wrong edge. Turns follow the right-hand rule."
    )
    return design_finding(False, (joint.child, joint.parent), message, joint)


def enters_floor(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint = motion.joint
    if layout.assembly.design.mounting != "floor" or layout.assembly.bounds[0, 2] < -layout.running:
        return None
    height, body, value = (0, "", 0) if joint.passive or joint.mimic else layout.lowest(joint)
    if height >= -layout.running:
        return None
    message = (
        f"At {joint_value(joint, value)}, {joint.name} takes {body} about {millimetres(-height)} below the "
        "floor. Check the axis's direction, or narrow the limit."
    )
    return design_finding(False, (body,), message, joint)
