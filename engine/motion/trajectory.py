"""The poses that a mechanism goes through while one driver moves from rest and the others are held."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..asset.design import Joint
from ..geometry.arrays import Array, cross
from ..geometry.transforms import IDENTITY, transformed
from .joint_tree import Motion
from .mechanism import Mechanism

SAMPLE_STEP = math.radians(6)
LINKAGE_STEP = math.radians(2)  # of a linkage's crank, whose passive joints may go back and forth in between
MIN_SAMPLES = 9
MIN_LINKAGE_SAMPLES = 33
MAX_TURNS = 64  # of two bodies' joints in all: `up_to_repeat` ends there, and the checks say so
HALVINGS = 8  # of a step in which a linkage speeds up, as it does near a toggle
MAX_HELD_AT_LIMITS = 2


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Time runs from 0, where the driver is at rest, to 1, where it is at `end`. Loops are solved at every time."""

    mechanism: Mechanism
    driver: str
    end: float
    held: Mapping[str, float]

    @classmethod
    def of(cls, mechanism: Mechanism, driver: str, end: float, held: Mapping[str, float]) -> "Trajectory | None":
        """With every `requires` met; None if they forbid the driver to go from 0 to `end` with the others held."""
        met = mechanism.with_requirements({**held, driver: end})
        if not end or met.pop(driver) != end or mechanism.with_requirements({**met, driver: 0.0})[driver]:
            return None
        return cls(mechanism, driver, end, {name: value for name, value in met.items() if value})

    def pose(self, time: float) -> dict[str, float]:
        return {**self.held, self.driver: time * self.end}

    def values(self, motions: Sequence[Motion], times: Array) -> Array:
        return self.mechanism.values(motions, {**self.held, self.driver: times * self.end})

    def matrices(self, mover: str, observer: str, times: Array) -> Array:
        return self.mechanism.relative(mover, observer, {**self.held, self.driver: times * self.end})

    def up_to_repeat(self, motions: Sequence[Motion]) -> "Trajectory":
        """Ended where these joints have done all that they do, or have turned as often as is followed."""
        rate = self.turning_rate(motions)
        longest = min(self.mechanism.period(self.driver, motions), MAX_TURNS * math.tau / rate if rate else math.inf)
        return self.until(longest)

    def until(self, distance: float) -> "Trajectory":
        return replace(self, end=math.copysign(min(abs(self.end), distance), self.end))

    def turning_rate(self, motions: Sequence[Motion]) -> float:
        """How many radians these joints, or their linkages' cranks, turn in all for a unit of the driver."""
        return sum(abs(m.multiplier) * m.turn_rate for m in self.mechanism.geared_to(self.driver, motions))

    def times(self, motions: Sequence[Motion], step: float = SAMPLE_STEP) -> Array:
        """From 0 to 1, so close that these joints together turn by no more than `step` between two."""
        turn, rates = self.turning_rate(motions) * abs(self.end), np.array([m.turn_rate for m in motions])
        if not any(self.mechanism.joints[motion.source].passive for motion in motions):
            return np.linspace(0, 1, max(math.ceil(turn / step) + 1, MIN_SAMPLES))
        times = np.linspace(0, 1, max(math.ceil(turn / min(step, LINKAGE_STEP)) + 1, MIN_LINKAGE_SAMPLES))
        for _ in range(HALVINGS):
            wide = rates @ np.abs(np.diff(self.values(motions, times))) > 1.01 * step
            if not wide.any():
                break
            times = np.union1d(times, ((times[:-1] + times[1:]) / 2)[wide])
        return times

    def breaks(self, motions: Sequence[Motion]) -> list[float]:
        """The times at which one of these joints enters or leaves a bend of its track."""
        found: set[float] = set()
        for motion in motions:
            if motion.carriage and motion.source == self.driver and (end := motion.multiplier * self.end):
                found.update((motion.carriage.breaks(min(end, 0), max(end, 0)) / end).round(9).tolist())
        return sorted(found)


def trajectories_of(mechanism: Mechanism, driver: Joint, held: Mapping[str, float] | None = None) -> list[Trajectory]:
    """From rest to each end of its travel."""
    found = (Trajectory.of(mechanism, driver.name, end, held or {}) for end in mechanism.travel(driver))
    return [trajectory for trajectory in found if trajectory]


def paths_between(
    mechanism: Mechanism, observer: str, mover: str, tolerance: float, combined: bool = True
) -> list[Array]:
    """Each is (K, 4, 4), from the mover's part frame to the observer's, along one trajectory.

    Straight lines between poses stay within `tolerance` of the true path. Any other drivers between the two are held
    at rest and, if `combined`, at their limits too. The first path is the rest pose alone.
    """
    instances, paths = mechanism.assembly.instances, [IDENTITY[None]]
    down, up = mechanism.branches(mover, observer)
    drivers, corners = mechanism.drivers_between(observer, mover), instances[mover].box.corners
    for driver in drivers:
        for held in _at_limits(mechanism, [other for other in drivers if combined and other is not driver]):
            for whole in trajectories_of(mechanism, driver, held):
                trajectory = whole.up_to_repeat(down + up)
                points = transformed(corners, trajectory.matrices(mover, observer, np.linspace(0, 1, MIN_SAMPLES)))
                arms = (np.linalg.norm(cross(points - m.origin, m.axis), axis=-1).max() for m in down + up)
                step = min(math.sqrt(8 * tolerance / max(*arms, tolerance)), 1.0)  # a chord's error
                paths.append(trajectory.matrices(mover, observer, trajectory.times(down + up, step)))
    return [np.linalg.inv(instances[observer].matrix) @ path @ instances[mover].matrix for path in paths]


def _at_limits(mechanism: Mechanism, drivers: Sequence[Joint]) -> Iterator[dict[str, float]]:
    held = drivers if len(drivers) <= MAX_HELD_AT_LIMITS else ()
    stops = {driver.name: sorted({0.0, *mechanism.travel(driver)}) for driver in held}
    return (dict(zip(stops, values, strict=True)) for values in product(*stops.values()))


def first_time(times: Array, progress: Array, value: float) -> float:
    """When a quantity that may go back and forth first reaches a value."""
    after = max(int(np.argmax(progress >= min(value, progress.max()))), 1)
    return float(np.interp(value, progress[after - 1 : after + 1], times[after - 1 : after + 1])) if value > 0 else 0.0
