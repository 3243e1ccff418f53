"""`design`: degrees where radians belong, and millimetres where metres do."""

import math
from collections.abc import Iterator

from ...asset.finding import Finding
from ...asset.phrases import interval, literal, number
from ...collision.box_layout import BoxLayout
from ...motion.joint_tree import Motion
from .design_finding import design_finding

MAX_TURNS = 4  # only a screw or a gear train turns further
LONG, TALL, TOO_LONG = 60, 20, 150
THIN = 0.5  # a real structure of that size has some part thinner than this; a design in millimetres has none


def size_in_millimetres(layout: BoxLayout) -> Iterator[Finding]:
    assembly = layout.assembly
    size, height = assembly.size, assembly.bounds[1, 2] - assembly.bounds[0, 2]
    is_massive = min(min(part.world_extents) for part in assembly.design.parts) >= THIN
    if size > TOO_LONG or (is_massive and (size > LONG or height > TALL)):
        message = (
            f"The asset is {number(size)} m across. Lengths are in metres: if these are millimetres, divide them all "
            f"by 1000, which makes it {number(size / 1000)} m (by 100 for centimetres)."
        )
        yield design_finding(is_massive and size > TOO_LONG, (assembly.root,), message)


def rotations_in_degrees(layout: BoxLayout) -> Iterator[Finding]:
    for part in layout.assembly.design.parts:
        for name, copy in zip(part.instance_names, part.instances, strict=False):
            if any(abs(angle) >= 15 and angle % 1 == 0 for angle in copy.rotation_euler):
                message = (
                    f"{name} has rotation_euler {literal(copy.rotation_euler)}, which looks like degrees. "
                    f"Give radians: {literal(map(math.radians, copy.rotation_euler))}."
                )
                yield design_finding(True, (name,), message)


def limit_in_degrees(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint = motion.joint
    if motion.slides or joint.mimic or joint.passive or not joint.limit:
        return None
    turns = max(map(abs, joint.limit)) / math.tau
    is_whole = all(end % 1 == 0 for end in joint.limit)
    counts_turns = not is_whole and all(abs(math.sin(end)) < 0.03 for end in joint.limit)
    if counts_turns or turns <= (1.2 if is_whole else MAX_TURNS):
        return None
    followers = [other for other in layout.mechanism.motions.values() if other.source == joint.name]
    if any(other.slides or abs(other.multiplier) < 0.5 for other in followers) or (followers[1:] and not is_whole):
        return None
    message = (
        f"The limit {interval(*joint.limit)} of {joint.name} is {turns:.1f} turns, and looks like degrees. "
        f"Give radians, {interval(*map(math.radians, joint.limit))}, or make it continuous."
    )
    return design_finding(turns > MAX_TURNS, (joint.child,), message, joint)


def limit_in_millimetres(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint, size = motion.joint, layout.assembly.size
    lower, upper = layout.travel(motion)
    if not motion.slides or joint.mimic or max(-lower, upper) < max(1, 3 * size):
        return None
    message = (
        f"The limit {interval(lower, upper)} of {joint.name} is far longer than the asset's {number(size)} m, and "
        f"looks like millimetres. Give metres: {interval(lower / 1000, upper / 1000)}."
    )
    return design_finding(True, (joint.child,), message, joint)
