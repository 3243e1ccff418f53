"""Closed linkages, solved by continuation from the rest pose.

Solutions are found on a fixed lattice of driver values, each from its neighbour nearer to rest, and any other pose is
solved from the lattice. So a linkage stays on its branch, and no answer depends on what was asked before.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..asset.design import Loop
from ..geometry.arrays import Array
from ..geometry.transforms import IDENTITY
from .joint_tree import JointTree, Motion

STEPS_PER_TRAVEL = 48
MAX_STEP_RADIANS = 0.05
MIN_STEP = 1e-3  # in radians, or as a share of the asset's size
MAX_ITERATIONS = 40
MAX_CORRECTION = 0.2  # per iteration, so that a nearly singular pose can't throw the linkage onto another branch
CLOSED = 1e-8  # as a share of the asset's size
PIN_HALF_LENGTH = 0.03  # likewise; both ends of a pin must meet, which keeps its axis aligned


@dataclass(frozen=True, eq=False)
class Pin:
    index: int  # in Assembly.loops
    ends: Array  # (4, 2): two homogeneous points on its axis
    branches: tuple[list[Motion], list[Motion]]

    @property
    def motions(self) -> list[Motion]:
        return self.branches[0] + self.branches[1]


@dataclass(frozen=True)
class _Knot:
    solution: Array
    slope: Array  # change of the solution per lattice step; it carries a parallelogram through its flat pose


class Linkage:
    """Loops that share passive joints, and so are solved together."""

    def __init__(self, tree: JointTree, pins: Sequence[Pin], size: float) -> None:
        self.pins = sorted(pins, key=lambda pin: pin.index)
        self._size = size
        motions = [motion for pin in self.pins for motion in pin.motions]
        sources = dict.fromkeys(motion.source for motion in motions)
        self.drivers = [name for name in sources if not tree.joints[name].passive]
        self.passives = [name for name in sources if tree.joints[name].passive]
        self._column = {name: column for column, name in enumerate(self.passives + self.drivers)}
        self._units = np.array([size if tree.motions[name].slides else 1.0 for name in self._column])
        self._steps = np.array([_lattice_step(tree, name, motions, size) for name in self.drivers])
        at_rest = _Knot(np.zeros(len(self.passives)), np.zeros((len(self.passives), len(self.drivers))))
        # Threads may race to fill these two caches: they would store the same values.
        self._knots = {(0,) * len(self.drivers): at_rest}
        self.solve = lru_cache(maxsize=8192)(self._solve)

    def _solve(self, inputs: tuple[float, ...]) -> tuple[list[float], list[float]]:
        """The values of `passives` and the gaps at `pins`, for the values of `drivers`."""
        position = np.array(inputs) / self._steps
        index = np.trunc(position)
        knot = self._knot(tuple(int(count) for count in index))
        solution, error = self._close(knot.solution + knot.slope @ (position - index), inputs)
        gaps = np.linalg.norm(error.reshape(-1, 3, 2), axis=1).max(axis=1) * self._size
        return (solution * self._units[: len(solution)]).tolist(), gaps.tolist()

    def _knot(self, index: tuple[int, ...]) -> _Knot:
        missing = []
        while index not in self._knots:
            missing.append(index)
            longest = max(map(abs, index))
            index = tuple(round(count * (longest - 1) / longest) for count in index)
        for following in reversed(missing):
            knot, stride = self._knots[index], np.subtract(following, index)
            guess = knot.solution + knot.slope @ stride
            inputs = (self._steps * following).tolist()
            solution, error = self._close(guess, inputs)
            if np.abs(error).max() > CLOSED and not any(index):
                solution, error = self._leave_dead_centre(inputs, solution, error)
            slope = knot.slope + np.outer(solution - guess, stride) / (stride @ stride)
            self._knots[following] = _Knot(solution, slope * (np.abs(error).max() < 1e4 * CLOSED))
            index = following
        return self._knots[index]

    def _leave_dead_centre(self, inputs: Sequence[float], solution: Array, error: Array) -> tuple[Array, Array]:
        """A rest pose at dead centre gives the solver no side to fall to, so pick one."""
        nudged, nudged_error = self._close(solution + 0.05 / np.arange(1, len(solution) + 1), inputs)
        return (nudged, nudged_error) if np.abs(nudged_error).max() <= CLOSED else (solution, error)

    def _close(self, solution: Array, inputs: Sequence[float]) -> tuple[Array, Array]:
        """Levenberg-Marquardt. A loop that can't close ends as nearly closed as it can be."""
        count, damping = len(solution), 1e-10
        error, jacobian = self._error(solution, inputs)
        for _ in range(MAX_ITERATIONS if count else 0):
            cost = error @ error
            if cost < CLOSED**2:
                break
            free = jacobian[:, :count]
            step = np.linalg.solve(free.T @ free + damping * np.eye(count), -error @ free)
            longest = np.abs(step).max()
            if longest < CLOSED:
                break
            trial = solution + step * min(1.0, MAX_CORRECTION / longest)
            trial_error, trial_jacobian = self._error(trial, inputs)
            gain = 1 - trial_error @ trial_error / cost
            if gain <= 0:
                damping = max(damping * 10, 1e-5)
                continue
            solution, error, jacobian, damping = trial, trial_error, trial_jacobian, max(damping / 5, 1e-10)
            if gain < 1e-5:
                break
        return solution, error

    def _error(self, solution: Array, inputs: Sequence[float]) -> tuple[Array, Array]:
        """How far each pin's ends are apart, and its derivative by passives, then drivers; all free of units."""
        values = [*(solution * self._units[: len(solution)]).tolist(), *inputs]
        error = np.zeros((len(self.pins), 4, 2))
        jacobian = np.zeros((len(values), len(self.pins), 4, 2))
        for row, pin in enumerate(self.pins):
            for sign, branch in zip((1, -1), pin.branches, strict=True):
                matrices = [motion.at(motion.multiplier * values[self._column[motion.source]]) for motion in branch]
                carried = [sign * pin.ends]
                for matrix in reversed(matrices):
                    carried.append(matrix @ carried[-1])
                error[row] += carried[-1]
                above = IDENTITY
                for motion, matrix, ends in zip(branch, matrices, reversed(carried), strict=False):
                    jacobian[self._column[motion.source], row] += motion.multiplier * (above @ (motion.twist @ ends))
                    above = above @ matrix
        flat = jacobian[:, :, :3].reshape(len(values), 6 * len(self.pins)).T
        return error[:, :3].ravel() / self._size, flat * (self._units / self._size)

    def undetermined(self, inputs: tuple[float, ...]) -> list[str]:
        """The passive joints that can still move, to first order, with the drivers held at these values."""
        count = len(self.passives)
        if not count:
            return []
        _, jacobian = self._error(np.array(self.solve(inputs)[0]) / self._units[:count], inputs)
        _, strengths, directions = np.linalg.svd(jacobian[:, :count])
        slack = np.linalg.norm(directions[int((strengths > 1e-6).sum()) :], axis=0)
        return [name for name, amount in zip(self.passives, slack, strict=True) if amount > 1e-3]


def _lattice_step(tree: JointTree, driver: str, motions: Sequence[Motion], size: float) -> float:
    lower, upper = tree.travel(driver)
    turns = [abs(motion.multiplier) for motion in motions if motion.source == driver and not motion.slides]
    step = min((upper - lower) / STEPS_PER_TRAVEL, MAX_STEP_RADIANS / max(turns) if any(turns) else math.inf)
    slides = tree.motions[driver].slides
    return max(min(step, size * MAX_STEP_RADIANS / 2), size * MIN_STEP) if slides else max(step, MIN_STEP)


def _pin(tree: JointTree, index: int, loop: Loop, size: float) -> Pin:
    ends = np.array(loop.origin_xyz)[:, None] + np.outer(loop.axis, [-1, 1]) * PIN_HALF_LENGTH * size
    return Pin(index, np.vstack([ends, np.ones(2)]), tree.branches(loop.a, loop.b))


def linkages_of(tree: JointTree) -> list[Linkage]:
    if not tree.assembly.loops:
        return []
    size = max(tree.assembly.size, 1e-3)
    groups: list[tuple[set[str], list[Pin]]] = []
    for index, loop in enumerate(tree.assembly.loops):
        pins = [_pin(tree, index, loop, size)]
        passives = {motion.source for motion in pins[0].motions if tree.joints[motion.source].passive}
        for group in [group for group in groups if group[0] & passives]:
            groups.remove(group)
            passives |= group[0]
            pins += group[1]
        groups.append((passives, pins))
    return [Linkage(tree, pins, size) for _, pins in groups]
