"""The poses that a mechanism goes through while one driver moves and the others are held."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..geometry.arrays import Array
from .joint_tree import Motion
from .mechanism import Mechanism

LINKAGE_STEP = math.radians(2)  # between solutions of a loop; joint values are interpolated in between
SAMPLE_STEP = math.radians(6)
MIN_SAMPLES = 9
MAX_SAMPLES = 2000


class Path:
    """Time runs from 0, where the driver is at rest, to 1, where it is at `end`."""

    def __init__(self, mechanism: Mechanism, driver: str, end: float, held: Mapping[str, float]) -> None:
        self.mechanism, self.driver, self.end, self.held = mechanism, driver, end, dict(held)
        count = 2
        if any(driver in linkage.drivers for linkage in mechanism.linkages):
            turns = mechanism.joints[driver].type != "prismatic"
            count = min(max(33, math.ceil(abs(end) / LINKAGE_STEP) + 1 if turns else 65), MAX_SAMPLES)
        self._knots = np.linspace(0, 1, count)
        solved = [mechanism.resolve(self.pose(time)) for time in self._knots.tolist()]
        self.values = {name: np.array([values[name] for values in solved]) for name in solved[0]}
        self.moving = {name for name, values in self.values.items() if (values != values[0]).any()}

    def pose(self, time: float) -> dict[str, float]:
        return {**self.held, self.driver: time * self.end}

    def times(self, motions: Sequence[Motion]) -> Array:
        """Even samples, between which these joints together turn by little."""
        rates = [np.abs(np.diff(self.values[motion.joint.name])).max() for motion in motions if not motion.slides]
        count = math.ceil(sum(rates) * (len(self._knots) - 1) / SAMPLE_STEP) + 1
        return np.linspace(0, 1, min(max(count, MIN_SAMPLES, len(self._knots)), MAX_SAMPLES))

    def matrices(self, down: Sequence[Motion], up: Sequence[Motion], times: Array) -> Array:
        """(N, 4, 4): from the body at the end of the joints `down` to the one at the end of `up`."""
        return relative_matrices(down, up, len(times), lambda name: np.interp(times, self._knots, self.values[name]))


def relative_matrices(
    down: Sequence[Motion], up: Sequence[Motion], count: int, values_of: Callable[[str], Array]
) -> Array:
    """(count, 4, 4), given that many values for each joint's name."""
    result = np.tile(np.eye(4), (count, 1, 1))
    for motion, sign in [(motion, -1) for motion in reversed(up)] + [(motion, 1) for motion in down]:
        result = result @ joint_matrices(motion, sign * values_of(motion.joint.name))
    return result


def joint_matrices(motion: Motion, values: Array) -> Array:
    values = values[:, None, None]
    if motion.slides:
        return np.asarray(np.eye(4) + values * motion.twist)
    return np.asarray(np.eye(4) + np.sin(values) * motion.twist + (1 - np.cos(values)) * motion.twist_squared)


def first_time(times: Array, progress: Array, value: float) -> float:
    """When a quantity that may go back and forth first reaches a value."""
    after = max(int(np.argmax(progress >= min(value, progress.max()))), 1)
    return float(np.interp(value, progress[after - 1 : after + 1], times[after - 1 : after + 1])) if value > 0 else 0.0
