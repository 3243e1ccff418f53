"""Pairs of instances whose only freedom is to turn about one axis, slide along it, or both."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array
from ...geometry.bounds import bounds_gaps
from ...geometry.transforms import frame_along
from ...motion.mechanism import Mechanism

PARALLEL = 1e-4


@dataclass(frozen=True, eq=False)
class Coupling:
    joint: str | None  # None for a loop's pin
    frame: Array  # from a frame whose Z is the axis to the world
    turns: bool
    travel: tuple[float, float]  # of the second instance along the axis, relative to the first
    direct: bool  # one joint or pin joins the two bodies


def coupled_pairs(mechanism: Mechanism, bounds: dict[str, Array]) -> Iterator[tuple[str, str, Coupling]]:
    """Those whose world bounds meet; the one nearer the root comes first."""
    body_of = mechanism.body_of
    names = [name for name in body_of if name in bounds]
    stacked = np.array([bounds[name] for name in names])
    for index, first in enumerate(names):
        for other in np.flatnonzero(bounds_gaps(stacked[index], stacked[index + 1 :]) == 0).tolist():
            second = names[index + 1 + other]
            if body_of[first] == body_of[second]:
                continue
            if coupling := _through_joints(mechanism, first, second):
                yield first, second, coupling
            for loop in mechanism.assembly.loops:
                if {body_of[loop.a], body_of[loop.b]} == {body_of[first], body_of[second]}:
                    frame = frame_along(np.array(loop.axis), np.array(loop.origin_xyz))
                    yield first, second, Coupling(None, frame, True, (0, 0), True)


def _through_joints(mechanism: Mechanism, first: str, second: str) -> Coupling | None:
    """Several joints count if they share an axis, as a vice's screw does with its jaw."""
    to_first, to_second = mechanism.branches(first, second)
    motions = to_first + to_second
    main = next((motion for motion in reversed(motions) if not motion.slides), motions[-1])
    travel, off_axis = np.zeros(2), 1e-4 * mechanism.assembly.tolerance_scale
    for motion in motions:
        if np.linalg.norm(np.cross(motion.axis, main.axis)) > PARALLEL:
            return None
        if motion.slides:
            sign = (-1 if motion in to_first else 1) * float(motion.axis @ main.axis)
            travel += np.sort(sign * np.array(mechanism.travel(motion.joint)))
        elif np.linalg.norm(np.cross(motion.origin - main.origin, main.axis)) > off_axis:
            return None
    frame = frame_along(main.axis, main.origin)
    return Coupling(main.joint.name, frame, not main.slides, (travel[0], travel[1]), len(motions) == 1)
