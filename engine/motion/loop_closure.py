"""Where a linkage stops closing as its drivers move."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from ..asset.design import Joint, Loop
from ..geometry.bisection import free_end
from ..substrate.progress import checkpoint
from .joint_tree import Range
from .loops import Linkage
from .mechanism import Mechanism, Pose
from .trajectory import Trajectory

MAX_COMBINATIONS = 27


@dataclass(frozen=True)
class Opening:
    driver: Joint
    free_range: Range
    gap: float  # the widest, which is at this loop and pose
    loop: Loop
    pose: dict[str, float]
    first_poses: list[dict[str, float]]  # just beyond the free range


def openings(mechanism: Mechanism, linkage: Linkage) -> Iterator[Opening]:
    """For each driver alone; failing that, the first with the others at their limits."""
    drivers = [mechanism.joints[name] for name in linkage.drivers]
    alone = [found for driver in drivers if (found := _sweep(mechanism, linkage, driver, {}))]
    yield from alone
    if alone or len(drivers) < 2:
        return
    for driver in drivers:
        stops = {other.name: sorted({0.0, *mechanism.travel(other)}) for other in drivers if other is not driver}
        for values in islice(product(*stops.values()), MAX_COMBINATIONS):
            if any(values) and (found := _sweep(mechanism, linkage, driver, dict(zip(stops, values, strict=True)))):
                yield found
                return


def _sweep(mechanism: Mechanism, linkage: Linkage, driver: Joint, held: Mapping[str, float]) -> Opening | None:
    checkpoint()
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
    first_poses = [pose_at(first) for _, first in ends if first]
    return Opening(driver, (ends[0][0], ends[1][0]), gap, mechanism.assembly.loops[index], pose_at(value), first_poses)


def passive_travels(mechanism: Mechanism, linkage: Linkage, opening: Opening) -> dict[str, Range]:
    """How far its passive joints would go without their limits; nothing if the links themselves are what stops it."""

    def closes(pose: dict[str, float]) -> bool:
        return bool(mechanism.solve(linkage, pose)[1].max() <= mechanism.assembly.tolerance)

    first, driver = opening.first_poses, opening.driver
    if not any(map(closes, first)):
        return {}
    poses = [*first, *({**first[0], driver.name: x} for x in np.linspace(*mechanism.travel(driver), 65).tolist())]
    solved = [mechanism.resolve(pose) for pose in poses if closes(pose)]
    taken = {joint.name: [0.0, *(values[joint.name] for values in solved)] for joint in _followers(mechanism, linkage)}
    return {name: (min(values), max(values)) for name, values in taken.items()}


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
