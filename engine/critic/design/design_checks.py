"""What boxes and joints show before any part is written. Boxes are not solids: only the certain is an error."""

from collections.abc import Iterator

import numpy as np

from ...asset.assembly import Assembly
from ...asset.finding import Finding
from ...asset.phrases import interval, listing
from ...motion.mechanism import Mechanism
from .layout_checks import Layout, check_layout, design_finding
from .loop_open import check_loops, with_repeat
from .travel_checks import check_travel

__all__ = ["check_design", "check_loops", "check_settings"]


def check_design(assembly: Assembly) -> list[Finding]:
    """Errors first. What repeats over the copies of a part is reported once."""
    mechanism = Mechanism(assembly)
    layout = Layout(mechanism)
    merged: dict[object, Finding] = {}
    for topic, finding in (*check_layout(layout), *check_settings(mechanism), *check_travel(layout)):
        key = (topic, finding.severity, frozenset(assembly.instances[name].part.name for name in finding.parts))
        merged[key] = with_repeat(merged.get(key, finding), finding)
    return sorted([*merged.values(), *check_loops(assembly)], key=lambda finding: not finding.is_error)


def check_settings(mechanism: Mechanism) -> Iterator[tuple[str, Finding]]:
    looped = {name for linkage in mechanism.linkages for name in linkage.passives}
    for motion in mechanism.motions.values():
        joint, (lower, upper) = motion.joint, mechanism.travel(motion.joint)
        errors, warnings = {}, {}
        if upper - lower < 1e-6:
            errors["travel"] = f"{joint.name} has no travel: give it a limit wider than [0, 0], or make it fixed."
        if joint.passive and joint.name not in looped:
            errors["passive"] = (
                f"{joint.name} is passive, but is in no loop, so nothing would ever move it. "
                "Remove `passive`, or close the linkage in `loops`."
            )
        if joint.requires and (limit := mechanism.joints[joint.requires.joint].limit):
            wanted = joint.requires.range
            if wanted[0] > limit[1] or wanted[1] < limit[0]:
                errors["requires"] = (
                    f"{joint.name} requires {joint.requires.joint} within {interval(*wanted)}, which its limit "
                    f"{interval(*limit)} never reaches. Choose a range inside that limit."
                )
        if joint.mimic and motion.multiplier == 0:
            warnings["mimic"] = f"{joint.name} never moves: its mimic multiplier is 0."
        elif joint.mimic and joint.limit:
            least, most = sorted(motion.multiplier * end for end in mechanism.travel(motion.source))
            if max(lower - least, most - upper) > 0.01 * (most - least):
                warnings["mimic"] = (
                    f"{joint.name} follows {motion.source} through {interval(least, most)}, beyond its own limit "
                    f"{interval(lower, upper)}. Widen the limit, or change the multiplier."
                )
        for topic, message in (errors | warnings).items():
            yield topic, design_finding("design", topic in errors, (joint.child,), message, joint)
    yield from _check_linkages(mechanism)


def _check_linkages(mechanism: Mechanism) -> Iterator[tuple[str, Finding]]:
    for linkage in mechanism.linkages:
        loop = mechanism.assembly.loops[linkage.pins[0].index]
        subject, ends = f"The loop between {loop.a} and {loop.b}", (loop.a, loop.b)
        if not linkage.drivers and not linkage.passives:
            message = f"{subject} does nothing: fixed joints already hold them together. Remove it."
            yield "loop", design_finding("design", False, ends, message)
        elif not linkage.drivers:
            first = mechanism.joints[linkage.passives[0]]
            message = (
                f"{subject} has no driver: {listing(linkage.passives)} are all passive. "
                "Remove `passive` from the joint that a person or a motor moves."
            )
            yield "loop", design_finding("design", True, ends, message, first)
        else:
            # Looked at away from rest, where a sound linkage may stand at a dead centre.
            inputs = tuple(0.37 * max(mechanism.travel(name), key=np.abs) for name in linkage.drivers)
            if loose := linkage.undetermined(inputs):
                message = (
                    f"{subject} leaves {listing(loose)} free to flop while its driver stands still. "
                    "Add a loop, or make one of them a driver or a mimic."
                )
                yield "loop", design_finding("design", False, ends, message, mechanism.joints[loose[0]])
