"""`design`: joints and loops whose settings leave them still, unchecked or at odds with each other."""

from collections.abc import Iterator

from ...asset.finding import Finding
from ...asset.phrases import interval, listing
from ...collision.box_layout import BoxLayout
from ...motion.joint_tree import Motion
from .design_finding import design_finding

LEAST_TURN = 0.005
LEAST_SLIDE = 0.05  # in tolerances


def undriven(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint = motion.joint
    if joint.passive and all(joint.name not in linkage.passives for linkage in layout.mechanism.linkages):
        message = (
            f"{joint.name} is passive, but is in no loop, so nothing would ever move it or check it. "
            "Remove `passive`, or close the linkage in `loops`."
        )
    elif joint.mimic and joint.mimic.multiplier == 0:
        message = f"{joint.name} never moves: its mimic multiplier is 0. Give the ratio, or make it fixed."
    else:
        return None
    return design_finding(True, (joint.child,), message, joint)


def no_travel(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint = motion.joint
    if not joint.limit and (joint.mimic or joint.passive):
        return None
    lower, upper = joint.limit or layout.travel(motion)
    least = 1e-6 if joint.mimic else LEAST_SLIDE * layout.touching if motion.slides else LEAST_TURN
    if upper - lower >= least:
        return None
    message = (
        f"{joint.name} has no travel: its limit is {interval(lower, upper)}. A limit is [lower, upper] in "
        f"{'metres' if motion.slides else 'radians'} from the rest pose; widen it, or make the joint fixed."
    )
    return design_finding(True, (joint.child,), message, joint)


def mimic_past_limit(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint = motion.joint
    if not (joint.mimic and joint.limit):
        return None
    least, most = layout.travel(motion)
    if max(joint.limit[0] - least, most - joint.limit[1]) <= 0.01 * (most - least):
        return None
    message = (
        f"{joint.name} follows {motion.source} through {interval(least, most)}, beyond its own limit "
        f"{interval(*joint.limit)}. Widen the limit, or change the multiplier."
    )
    return design_finding(False, (joint.child,), message, joint)


def unreachable_requirement(layout: BoxLayout, motion: Motion) -> Finding | None:
    joint, wanted = motion.joint, motion.joint.requires
    if not wanted or not (limit := layout.mechanism.joints[wanted.joint].limit):
        return None
    if wanted.range[0] <= limit[1] and wanted.range[1] >= limit[0]:
        return None
    message = (
        f"{joint.name} requires {wanted.joint} within {interval(*wanted.range)}, which its limit "
        f"{interval(*limit)} never reaches. Choose a range inside that limit."
    )
    return design_finding(True, (joint.child,), message, joint)


def linkages(layout: BoxLayout) -> Iterator[Finding]:
    mechanism = layout.mechanism
    for linkage in mechanism.linkages:
        loop = layout.assembly.loops[linkage.pins[0].index]
        subject, ends = f"The loop between {loop.a} and {loop.b}", (loop.a, loop.b)
        if not linkage.drivers and not linkage.passives:
            yield design_finding(False, ends, f"{subject} does nothing: fixed joints already hold them. Remove it.")
        elif not linkage.drivers:
            message = (
                f"{subject} has no driver: {listing(linkage.passives)} are all passive. "
                "Remove `passive` from the joint that a person or a motor moves."
            )
            yield design_finding(True, ends, message, mechanism.joints[linkage.passives[0]])
        else:
            # Twice, and away from rest, since a sound linkage may stand at a dead centre.
            far = [max(mechanism.travel(name), key=abs) for name in linkage.drivers]
            loose, again = (linkage.undetermined(tuple(share * end for end in far)) for share in (0.37, 0.11))
            if loose:
                message = (
                    f"{subject} leaves {listing(loose)} free to flop while its driver stands still, so nothing checks "
                    "that motion. Add a loop, or make one of them a driver or a mimic."
                )
                yield design_finding(bool(again), ends, message, mechanism.joints[loose[0]])
