"""`loop_open`: linkages that can't follow their drivers through the whole travel."""

import numpy as np

from ...asset.assembly import Assembly
from ...asset.finding import Caused, Finding, merged
from ...asset.phrases import direction, interval, listing, millimetres, pose_text
from ...geometry.arrays import point_of
from ...geometry.transforms import transformed
from ...motion.loop_closure import Opening, openings, passive_travels
from ...motion.loops import Linkage
from ...motion.mechanism import Mechanism
from .design_finding import design_finding

RIGID_SHARE = 0.1  # of the travel; a linkage that opens sooner than this hardly moves at all


def check_loops(assembly: Assembly) -> list[Finding]:
    mechanism = Mechanism(assembly)
    return merged(
        _finding(mechanism, linkage, found) for linkage in mechanism.linkages for found in openings(mechanism, linkage)
    )


def _finding(mechanism: Mechanism, linkage: Linkage, opening: Opening) -> Caused:
    loop, driver, free = opening.loop, opening.driver, opening.free_range
    moved = {name: value for name, value in opening.pose.items() if value}
    message = (
        f"The loop between {loop.a} and {loop.b} is {millimetres(opening.gap)} open with "
        f"{pose_text(mechanism.joints, moved)}; it closes only with {driver.name} within {interval(*free)}. "
        + _cause(mechanism, linkage, opening)
    )
    place = point_of(transformed(np.array(loop.origin_xyz), mechanism.poses(opening.pose)[loop.a]))
    fields = {"free_range": free, "free_ranges": {driver.name: free}, "depth": opening.gap, "pose": opening.pose}
    parts = (mechanism.assembly.instances[name].part.name for name in (loop.a, loop.b))
    finding = design_finding(True, (loop.a, loop.b), message, driver, code="loop_open", location=place, **fields)
    return (*parts, *np.round(free, 4)), finding


def _cause(mechanism: Mechanism, linkage: Linkage, opening: Opening) -> str:
    driver, free, (lower, upper) = opening.driver, opening.free_range, mechanism.travel(opening.driver)
    if needs := [
        f"{name} needs {interval(least, most)} but has limit {interval(*limit)}"
        for name, (least, most) in passive_travels(mechanism, linkage, opening).items()
        if (limit := mechanism.joints[name].limit) and max(limit[0] - least, most - limit[1]) > 1e-4
    ]:
        return f"A passive joint reaches its limit: {'; '.join(needs)}. Widen that limit."
    joints = dict.fromkeys(motion.joint.name for pin in linkage.pins for motion in pin.motions)
    if len(linkage.drivers) > 1 and len(linkage.passives) < 2 * len(linkage.pins):
        return f"{listing(linkage.drivers)} all drive it: keep one, and mark the others `passive: true`."
    for pin in linkage.pins:
        axis = np.array(mechanism.assembly.loops[pin.index].axis)
        for motion in pin.motions:
            if abs(abs(float(motion.axis @ axis)) - (0 if motion.is_straight else 1)) > 1e-4:
                return (
                    f"{motion.joint.name}'s axis {direction(motion.axis)} doesn't suit the loop's {direction(axis)}: "
                    "in a flat linkage all pins are parallel, and slides run square to them."
                )
    if len(linkage.passives) < 2 * len(linkage.pins) and free[1] - free[0] < RIGID_SHARE * (upper - lower):
        return (
            f"It is rigid: it has {len(linkage.passives)} passive joint(s) among {listing(joints, 8)}, and a flat "
            "linkage needs two for each loop. Add a link or a slide, with `passive: true`."
        )
    if driver.type == "continuous":
        return "The links don't let it turn fully: shorten the crank, or make it revolute within that range."
    return "The links reach a dead point there: narrow the limit to that range, or move the pins."
