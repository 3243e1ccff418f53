"""Pairs of instances whose only freedom is to turn about one axis, slide along it, or both."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array
from ...geometry.bounds import meeting_pairs, transformed_bounds
from ...geometry.transforms import frame_along
from ...motion.mechanism import Mechanism

PARALLEL = 1e-4


@dataclass(frozen=True, eq=False)
class CoaxialPair:
    names: tuple[str, str]  # the one nearer the root first
    joint: str | None  # None for a loop's pin
    frame: Array  # its Z is the axis
    turns: bool
    travel: tuple[float, float]  # of the second instance along the axis, relative to the first
    direct: bool  # one joint or pin joins the two bodies


def coaxial_pairs(mechanism: Mechanism) -> Iterator[CoaxialPair]:
    """Those whose meshes' bounds meet."""
    assembly, body_of = mechanism.assembly, mechanism.body_of
    names = [name for name in body_of if name in assembly.meshes]
    bounds = [transformed_bounds(assembly.meshes[name].bounds, assembly.instances[name].matrix) for name in names]
    for first, second in np.array(names)[meeting_pairs(np.array(bounds))].tolist() if names else ():
        if body_of[first] != body_of[second]:
            if pair := _through_joints(mechanism, first, second):
                yield pair
            for loop in assembly.loops:
                if {body_of[loop.a], body_of[loop.b]} == {body_of[first], body_of[second]}:
                    frame = frame_along(np.array(loop.axis), np.array(loop.origin_xyz))
                    yield CoaxialPair((first, second), None, frame, True, (0, 0), True)


def _through_joints(mechanism: Mechanism, first: str, second: str) -> CoaxialPair | None:
    """Several joints count if they share an axis, as a vice's screw does with its jaw."""
    to_first, to_second = mechanism.branches(first, second)
    motions = to_first + to_second
    main = next((motion for motion in reversed(motions) if not motion.slides), motions[-1])
    travel, off_axis = np.zeros(2), 1e-4 * mechanism.assembly.tolerance_scale
    for motion in motions:
        if motion.carriage or np.linalg.norm(np.cross(motion.axis, main.axis)) > PARALLEL:
            return None
        if motion.slides:
            sign = (-1 if motion in to_first else 1) * float(motion.axis @ main.axis)
            travel += np.sort(sign * np.array(mechanism.travel(motion.joint)))
        elif np.linalg.norm(np.cross(motion.origin - main.origin, main.axis)) > off_axis:
            return None
    frame = frame_along(main.axis, main.origin)
    return CoaxialPair(
        (first, second), main.joint.name, frame, not main.slides, (travel[0], travel[1]), len(motions) == 1
    )
