"""Closed linkages, solved by continuation from the rest pose.

Solutions are found on a fixed lattice of driver values, each from its neighbour nearer to rest, and any other pose is
solved from the lattice. So a linkage stays on its branch, and no answer depends on what was asked before.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..asset.design import Loop
from ..geometry.arrays import Array
from ..geometry.transforms import IDENTITY
from ..substrate.progress import checkpoint
from .joint_tree import JointTree, Motion

STEPS_PER_TRAVEL = 48
MAX_STEP_RADIANS = 0.05
MIN_STEP_RADIANS = 1e-3
SURPRISE = 0.02  # a solution this far from its guess may be on another branch, as happens just off a toggle
SUBSTEPS = 4.0 ** np.arange(-7, 1)  # shares of a step, in which it is then taken again
REMEMBERED_POSES = 50_000
MAX_ITERATIONS = 40
MAX_CORRECTION = 0.2  # per iteration, so that a nearly singular pose can't throw the linkage onto another branch
NUDGE = 1e-6  # metres along a track, over which its direction is measured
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
    closed: bool = True


class Linkage:
    """Loops that share passive joints, and so are solved together."""

    def __init__(self, tree: JointTree, pins: Sequence[Pin], size: float) -> None:
        self.pins = sorted(pins, key=lambda pin: pin.index)
        self._size = size
        sources = dict.fromkeys(motion.source for pin in self.pins for motion in pin.motions)
        self.drivers = [name for name in sources if not tree.joints[name].passive]
        self.passives = [name for name in sources if tree.joints[name].passive]
        self.motions = sorted(
            dict.fromkeys(motion for pin in self.pins for motion in pin.motions),
            key=lambda motion: len(tree.chain(motion.joint.child)),
        )
        self._units = np.array([size if tree.motions[name].slides else 1.0 for name in self.passives])
        self._steps = np.array([_lattice_step(tree, name, self.motions, size) for name in self.drivers])
        self._set_up_kinematics(tree)
        at_rest = _Knot(np.zeros(len(self.passives)), np.zeros((len(self.passives), len(self.drivers))))
        # Threads may race to fill these two caches: they would store the same values.
        self._knots = {(0,) * len(self.drivers): at_rest}
        self._solved: dict[bytes, Array] = {}

    def _set_up_kinematics(self, tree: JointTree) -> None:
        """Arrays by motion and by side of a pin. Frame 0 is at rest, and frame n + 1 is carried by motion n."""
        motions, loops = self.motions, [tree.assembly.loops[pin.index] for pin in self.pins]
        rows = {motion: row for row, motion in enumerate(motions)}

        def carriers(instance: str) -> list[int]:
            return [rows[motion] for motion in tree.chain(instance) if motion in rows]

        sides = [carriers(instance) for loop in loops for instance in (loop.a, loop.b)]
        self._above = [max(carriers(motion.joint.parent), default=-1) + 1 for motion in motions]
        self._side_frames = [max(side, default=-1) + 1 for side in sides]
        self._carries = np.array([[row in side for row in rows.values()] for side in sides], float)
        self._ends = np.repeat([pin.ends for pin in self.pins], 2, axis=0)
        self._slides = np.array([motion.slides for motion in motions], bool)
        self._twists = np.reshape([motion.twist for motion in motions], (-1, 4, 4))
        columns = self.passives + self.drivers
        gearing = [[motion.multiplier * (motion.source == name) for motion in motions] for name in columns]
        self._gearing = np.reshape(gearing, (len(columns), len(motions)))

    def solve(self, inputs: Array) -> tuple[Array, Array]:
        """The values of `passives` and the gaps at `pins`, for each row of the values of `drivers`."""
        solved = self._solved = self._solved if len(self._solved) < REMEMBERED_POSES else {}
        keys = [row.tobytes() for row in inputs]
        if missing := [row for row, key in enumerate(keys) if key not in solved]:
            guesses = [self._guess(position) for position in inputs[missing] / self._steps]
            solutions, errors = self._close(np.array(guesses), inputs[missing])
            gaps = np.linalg.norm(errors.reshape(len(missing), -1, 3, 2), axis=2).max(axis=2) * self._size
            solved.update(zip((keys[row] for row in missing), np.hstack([solutions * self._units, gaps]), strict=True))
        rows = np.array([solved[key] for key in keys])
        return rows[:, : len(self.passives)], rows[:, len(self.passives) :]

    def _guess(self, position: Array) -> Array:
        """Back from the next knot outwards, whose slope leads to the one before; or on from that, at a dead point."""
        for index in (np.sign(position) * np.ceil(np.abs(position)), np.trunc(position)):
            if (knot := self._knot(tuple(index.astype(int).tolist()))).closed:
                break
        return np.asarray(knot.solution + knot.slope @ (position - index))

    def _knot(self, index: tuple[int, ...]) -> _Knot:
        missing = []
        while index not in self._knots:
            missing.append(index)
            longest = max(map(abs, index))
            index = tuple(round(count * (longest - 1) / longest) for count in index)
        for following in reversed(missing):
            checkpoint()
            self._knots[following] = self._step(self._knots[index], np.array(index), np.subtract(following, index))
            index = following
        return self._knots[index]

    def _step(self, knot: _Knot, index: Array, stride: Array) -> _Knot:
        guess, inputs = knot.solution + knot.slope @ stride, self._steps * (index + stride)[None]
        (solution,), error = self._close(guess[None], inputs)
        if knot.closed and np.abs(solution - guess).max(initial=0) > SURPRISE:
            solution, rate, done = knot.solution, knot.slope @ stride, 0.0
            for share in SUBSTEPS.tolist():
                ahead, between = solution + rate * (share - done), self._steps * (index + share * stride)
                (reached,), error = self._close(ahead[None], between[None])
                solution, rate, done = reached, (reached - solution) / (share - done), share
        if np.abs(error).max() > CLOSED and not index.any():
            # A rest pose at dead centre gives the solver no side to fall to, so pick one.
            (nudged,), left = self._close(solution[None] + 0.05 / np.arange(1, len(solution) + 1), inputs)
            solution, error = (nudged, left) if np.abs(left).max() <= CLOSED else (solution, error)
        closed = bool(np.abs(error).max() < 1e4 * CLOSED)
        return _Knot(solution, closed * (knot.slope + np.outer(solution - guess, stride) / (stride @ stride)), closed)

    def _close(self, guesses: Array, inputs: Array) -> tuple[Array, Array]:
        """Levenberg-Marquardt, on each row by itself. A loop that can't close ends as nearly closed as it can be."""
        solutions, damping = guesses.copy(), np.full(len(guesses), 1e-10)
        errors, jacobians = self._errors(solutions, inputs)
        costs = (errors**2).sum(axis=1)
        rows = np.flatnonzero(costs >= CLOSED**2)
        for _ in range(MAX_ITERATIONS if self.passives else 0):
            if not len(rows):
                break
            slopes = jacobians[rows]
            normal = slopes @ slopes.swapaxes(1, 2) + damping[rows, None, None] * np.eye(len(self.passives))
            steps = -np.linalg.solve(normal, slopes @ errors[rows, :, None])[..., 0]
            longest = np.abs(steps).max(axis=1)
            trials = solutions[rows] + steps * (MAX_CORRECTION / np.maximum(longest, MAX_CORRECTION))[:, None]
            trial_errors, trial_jacobians = self._errors(trials, inputs[rows])
            trial_costs = (trial_errors**2).sum(axis=1)
            gains = 1 - trial_costs / costs[rows]
            better = gains > 0
            for old, new in ((solutions, trials), (errors, trial_errors), (jacobians, trial_jacobians)):
                old[rows[better]] = new[better]
            costs[rows[better]] = trial_costs[better]
            eased, stiffened = np.maximum(damping[rows] / 5, 1e-10), np.maximum(damping[rows] * 10, 1e-5)
            damping[rows] = np.where(better, eased, stiffened)
            rows = rows[(costs[rows] >= CLOSED**2) & (longest >= CLOSED) & ~(better & (gains < 1e-5))]
        return solutions, errors

    def _errors(self, solutions: Array, inputs: Array) -> tuple[Array, Array]:
        """How far each pin's ends are apart, (N, E), and its derivative by each passive, (N, P, E); free of units."""
        count, twists = len(inputs), self._twists
        values = (np.hstack([solutions * self._units, inputs])[:, None] @ self._gearing)[:, 0, :, None, None]
        along = np.where(self._slides[:, None, None], values, np.sin(values))
        own = IDENTITY + along * twists + (1 - np.cos(values)) * (twists @ twists)
        twists = np.tile(twists, (count, 1, 1, 1))
        for row, motion in enumerate(self.motions):
            if motion.carriage:
                before, own[:, row], after = motion.at(values[:, row, 0, 0] + np.array([[-NUDGE], [0], [NUDGE]]))
                twists[:, row] = np.linalg.inv(own[:, row]) @ (after - before) / (2 * NUDGE)
        frames = np.tile(IDENTITY, (count, len(self.motions) + 1, 1, 1))
        for row, above in enumerate(self._above):
            frames[:, row + 1] = frames[:, above] @ own[:, row]
        ends = frames[:, self._side_frames] @ self._ends
        in_world = frames[:, 1:] @ twists @ np.linalg.inv(frames[:, 1:])
        speeds = in_world[:, :, None, :3] @ ends[:, None] * self._carries.T[..., None, None]
        by_motion = (speeds[:, :, ::2] - speeds[:, :, 1::2]).reshape(count, len(self.motions), 6 * len(self.pins))
        jacobians = (self._gearing[: len(self.passives)] * self._units[:, None]) @ by_motion
        return (ends[:, ::2, :3] - ends[:, 1::2, :3]).reshape(count, -1) / self._size, jacobians / self._size

    def undetermined(self, inputs: Sequence[float]) -> list[str]:
        """The passive joints that can still move, to first order, with the drivers held at these values."""
        if not self.passives:
            return []
        row = np.array([inputs], float)
        _, strengths, directions = np.linalg.svd(self._errors(self.solve(row)[0] / self._units, row)[1][0].T)
        slack = np.linalg.norm(directions[int((strengths > 1e-6).sum()) :], axis=0)
        return [name for name, amount in zip(self.passives, slack, strict=True) if amount > 1e-3]


def _lattice_step(tree: JointTree, driver: str, motions: Sequence[Motion], size: float) -> float:
    lower, upper = tree.travel(driver)
    # How fast the driver moves the linkage, in radians: a slide by half of the asset's size counts as one.
    rate = max(abs(m.multiplier) * max(2 / size * m.slides, m.turn_rate) for m in motions if m.source == driver) or 1
    return min(max((upper - lower) / STEPS_PER_TRAVEL, MIN_STEP_RADIANS / rate), MAX_STEP_RADIANS / rate)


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
