"""`loop_open`: linkages that can't follow their drivers through the whole travel."""

from collections.abc import Iterator, Mapping
from itertools import islice, product

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...asset.finding import Finding, merged
from ...asset.phrases import direction, interval, joint_value, listing, millimetres
from ...geometry.bisection import free_end
from ...geometry.transforms import transformed
from ...motion.loops import Linkage
from ...motion.mechanism import Mechanism, Pose
from ...motion.trajectory import Trajectory

MAX_COMBINATIONS = 27
RIGID_SHARE = 0.1  # of the travel; a linkage that opens sooner than this hardly moves at all


def check_loops(assembly: Assembly) -> list[Finding]:
    mechanism = Mechanism(assembly)
    return merged(
        ((*(assembly.instances[name].part.name for name in found.parts), *np.round(found.free_range or (), 4)), found)
        for linkage in mechanism.linkages
        for found in _check_linkage(mechanism, linkage)
    )


def _check_linkage(mechanism: Mechanism, linkage: Linkage) -> Iterator[Finding]:
    drivers = [mechanism.joints[name] for name in linkage.drivers]
    alone = [finding for driver in drivers if (finding := _sweep(mechanism, linkage, driver, {}))]
    yield from alone
    if alone or len(drivers) < 2:
        return
    for driver in drivers:
        stops = {other.name: sorted({0.0, *mechanism.travel(other)}) for other in drivers if other is not driver}
        for values in islice(product(*stops.values()), MAX_COMBINATIONS):
            if any(values) and (finding := _sweep(mechanism, linkage, driver, dict(zip(stops, values, strict=True)))):
                yield finding
                return


def _sweep(mechanism: Mechanism, linkage: Linkage, driver: Joint, held: Mapping[str, float]) -> Finding | None:
    tolerance = mechanism.assembly.tolerance

    def pose_at(value: float) -> dict[str, float]:
        return mechanism.with_requirements({**held, driver.name: value})

    def is_free(value: float) -> bool:
        return _widest_gap(mechanism, linkage, pose_at(value))[0] <= tolerance

    def free_until(end: float) -> tuple[float, float | None]:
        if not (whole := Trajectory.of(mechanism, driver.name, end, held)):
            return end, None
        trajectory = whole.up_to_repeat(linkage.motions)
        values = trajectory.end * trajectory.times(linkage.motions)
        pose: Pose = {**trajectory.held, driver.name: values}
        suspect = mechanism.solve(linkage, pose)[1].max(axis=0) > tolerance
        for motion, taken in zip(linkage.motions, mechanism.values(linkage.motions, pose), strict=True):
            suspect |= np.clip(taken, *(motion.joint.limit or (-np.inf, np.inf))) != taken
        sound = set(values[~suspect].tolist())
        free, first = free_end(lambda value: value in sound or is_free(value), values)
        return (free, first) if first else (end, None)

    # What turns without limits may go its whole travel either way.
    travel = mechanism.limit_of(driver) or tuple(2 * end for end in mechanism.travel(driver))
    ends = [free_until(end) for end in travel]
    failures = [value for (_, first), end in zip(ends, travel, strict=True) if first for value in (first, end)]
    if not failures:
        return None
    value = max(failures, key=lambda value: _widest_gap(mechanism, linkage, pose_at(value))[0])
    gap, index = _widest_gap(mechanism, linkage, pose_at(value))
    loop, free_range = mechanism.assembly.loops[index], (ends[0][0], ends[1][0])
    others = "".join(f" and {name} at {joint_value(mechanism.joints[name], at)}" for name, at in held.items() if at)
    x, y, z = transformed(np.array(loop.origin_xyz), mechanism.poses(pose_at(value))[loop.a]).tolist()
    return Finding(
        code="loop_open",
        severity="error",
        parts=(loop.a, loop.b),
        joint=driver.name,
        message=f"The loop between {loop.a} and {loop.b} is {millimetres(gap)} open with {driver.name} at "
        f"{joint_value(driver, value)}{others}; it closes only within {interval(*free_range)}. "
        + _cause(mechanism, linkage, driver, [pose_at(first) for _, first in ends if first], free_range),
        free_range=free_range,
        free_ranges={driver.name: free_range},
        depth=gap,
        location=(x, y, z),
        pose=pose_at(value),
        agent="joints",
    )


def _followers(mechanism: Mechanism, linkage: Linkage) -> list[Joint]:
    return [motion.joint for motion in mechanism.motions.values() if motion.source in linkage.passives]


def _widest_gap(mechanism: Mechanism, linkage: Linkage, values: Mapping[str, float]) -> tuple[float, int]:
    """In metres, with each passive joint stopped at its limits; and the loop's index."""
    resolved = mechanism.resolve(values)
    for joint in _followers(mechanism, linkage):
        if joint.limit:
            resolved[joint.name] = min(max(resolved[joint.name], joint.limit[0]), joint.limit[1])
    poses, gaps = mechanism.forward(resolved), []
    for pin in linkage.pins:
        loop = mechanism.assembly.loops[pin.index]
        gaps.append((float(np.linalg.norm((poses[loop.a] - poses[loop.b]) @ pin.ends, axis=0).max()), pin.index))
    return max(gaps)


def _cause(
    mechanism: Mechanism, linkage: Linkage, driver: Joint, poses: list[dict[str, float]], free: tuple[float, float]
) -> str:
    """`poses` lie just beyond the free range."""
    tolerance, (lower, upper) = mechanism.assembly.tolerance, mechanism.travel(driver)

    def could_close(pose: dict[str, float]) -> bool:
        return max(mechanism.loop_gaps(pose)[pin.index] for pin in linkage.pins) <= tolerance

    if any(map(could_close, poses)):
        samples = [*poses, *({**poses[0], driver.name: x} for x in np.linspace(lower, upper, 65).tolist())]
        sweep = [mechanism.resolve(pose) for pose in samples if could_close(pose)]
        needs = []
        for joint in _followers(mechanism, linkage):
            least, most = min(0.0, *(at[joint.name] for at in sweep)), max(0.0, *(at[joint.name] for at in sweep))
            if joint.limit and (least < joint.limit[0] - 1e-4 or most > joint.limit[1] + 1e-4):
                needs.append(f"{joint.name} needs {interval(least, most)} but has limit {interval(*joint.limit)}")
        if needs:
            return f"A passive joint reaches its limit: {'; '.join(needs)}. Widen that limit."
    joints = dict.fromkeys(motion.joint.name for pin in linkage.pins for motion in pin.motions)
    if len(linkage.drivers) > 1 and len(linkage.passives) < 2 * len(linkage.pins):
        return f"{listing(linkage.drivers)} all drive it: keep one, and mark the others `passive: true`."
    for pin in linkage.pins:
        axis = np.array(mechanism.assembly.loops[pin.index].axis)
        for motion in pin.motions:
            if abs(abs(float(motion.axis @ axis)) - (0 if motion.slides else 1)) > 1e-4:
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
