"""Clashes that need several joints away from rest."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

import numpy as np

from ..asset.design import Joint
from ..geometry.arrays import Array
from ..geometry.bounds import meet, swept_bounds
from ..motion.joint_tree import Motion
from ..motion.trajectory import SAMPLE_STEP, joint_matrices
from .contacts import SLIDE_MARGIN, TURN_MARGIN, Clash, Pair, first_clash, toward_zero, within_reach
from .crossings import STEPS, crossing_values
from .free_travel import Travel
from .penetration import Penetration, penetration
from .scene import Scene, rounded
from .shapes import boxes_of

HELD_VALUES = 5  # at which one joint is held while the other is swept; 8 around a full turn
CHAIN_POSES = 130  # at most, for one pair of bodies; and at most 7 values a joint


@dataclass(frozen=True)
class ChainClash:
    index: int  # of the pose on the grid
    penetration: Penetration


class Combinations:
    def __init__(self, scene: Scene, travel: Travel) -> None:
        self.scene, self.travel = scene, travel
        self._spans: dict[str, tuple[float, float]] = {}
        for path in travel.paths:
            for name in path.moving:
                low, high = self._spans.get(name, (0.0, 0.0))
                self._spans[name] = min(low, path.values[name].min()), max(high, path.values[name].max())
        self._reaches: dict[tuple[str, int], Array] = {}
        self._pairs = list(self._meeting_pairs())

    def _reach(self, body: str, joints: list[Motion]) -> Array:
        """A box for each instance of a body, around wherever the last joints of its chain can take it."""
        if not joints:
            return boxes_of(self.scene.bodies[body])
        if (body, len(joints)) not in self._reaches:
            low, high = self._spans.get(joints[0].joint.name, (0.0, 0.0))
            high = high if joints[0].slides else min(high, low + math.tau)
            values = np.linspace(low, high, 3 if joints[0].slides else 3 + int((high - low) / SAMPLE_STEP))
            boxes = swept_bounds(self._reach(body, joints[1:]), joint_matrices(joints[0], values))
            self._reaches[body, len(joints)] = boxes
        return self._reaches[body, len(joints)]

    def _meeting_pairs(self) -> Iterator[tuple[Pair, list[Joint]]]:
        mechanism, bodies = self.scene.mechanism, list(self.scene.bodies)
        reaches = [self._reach(body, mechanism.chain(body)) for body in bodies]
        boxes = np.array([[reach[:, 0].min(axis=0), reach[:, 1].max(axis=0)] for reach in reaches])
        for index, body in enumerate(bodies):
            for other in (bodies[n] for n in np.flatnonzero(meet(boxes[index], boxes[:index]))):
                down, up = mechanism.branches(body, other)
                if meet(self._reach(body, down)[:, None], self._reach(other, up)).any():
                    drivers = mechanism.drivers_between(body, other)
                    if len(drivers) > 1 and self.travel.is_clear_at_rest((body, other)):
                        yield (body, other), drivers

    def _in_series(self, one: Joint, other: Joint) -> bool:
        return not all(self.scene.mechanism.branches(one.child, other.child))

    def _grid(self, driver: Joint, count: int) -> list[float]:
        lower, upper = self.travel.ranges[driver.name]
        if self.travel.spins_freely(driver):
            return [upper * step / (count + 3) for step in range(count + 3)]
        return sorted({0.0, *np.linspace(lower, upper, count).round(6).tolist()}, key=abs)

    def _held_values(self, pair: Pair, driver: Joint, held: Joint) -> list[float]:
        (_, swept), (values, holding) = self._course(driver), self._course(held)
        shares = crossing_values(self.scene, pair, swept, holding)
        crossings = [round(float(values[0] + share * (values[-1] - values[0])), 6) for share in shares]
        return list(dict.fromkeys([*self._grid(held, HELD_VALUES), *crossings]))

    def _course(self, driver: Joint) -> tuple[Array, dict[str, Array]]:
        """Even steps through a driver's free range, and every joint's value at them."""
        lower, upper = self.travel.ranges[driver.name]
        values = np.linspace(0 if self.travel.spins_freely(driver) else lower, upper, STEPS)
        solved = [self.scene.mechanism.resolve({driver.name: value}) for value in values.tolist()]
        return values, {name: np.array([pose[name] for pose in solved]) for name in solved[0]}

    def side_by_side(self) -> Iterator[Clash]:
        """Clashes between two joints that don't carry each other. Each narrows one of them until it is gone."""
        for pair, drivers in self._pairs:
            for one, other in combinations(drivers, 2):
                for _ in range(0 if self._in_series(one, other) else 4):  # each may go either way
                    if not (clash := self._cheapest_to_avoid(pair, one, other)):
                        break
                    yield clash

    def _sweeps(self, pair: Pair, driver: Joint, other: Joint, values: list[float]) -> Iterator[Clash]:
        for value, end in product(values, self.travel.ends(driver)):
            path = self.travel.path(driver, end, {other.name: value}) if value else None
            clash = first_clash(self.scene, path, pair) if path and other.name in path.held else None
            if clash and clash.is_measured:
                yield clash

    def _cheapest_to_avoid(self, pair: Pair, one: Joint, other: Joint) -> Clash | None:
        options = []
        for driver, held in ((one, other), (other, one)):
            if clashes := list(self._sweeps(pair, driver, held, self._held_values(pair, driver, held))):
                options.append((min(clashes, key=lambda clash: clash.free / clash.path.end), driver, held))
        if not options:
            return None
        clash, driver, held = max(options, key=lambda option: round(option[0].free / option[0].path.end, 3))
        # The tightest spot may lie between the values held, so the bound is proved by sweeping the other joint.
        margin = SLIDE_MARGIN * self.scene.tolerance if driver.type == "prismatic" else TURN_MARGIN
        free, blocked = 0.0, clash.free
        if any(self._sweeps(pair, held, driver, [blocked])):
            while abs(blocked - free) > margin:
                middle = toward_zero((free + blocked) / 2)
                if middle in (free, blocked):
                    break
                free, blocked = (free, middle) if any(self._sweeps(pair, held, driver, [middle])) else (middle, blocked)
        else:
            free = blocked
        self.travel.narrow(driver.name, clash.path.end, free)
        return clash

    def in_series(self) -> Iterator[tuple[Pair, dict[str, float], Penetration]]:
        """For each pair of bodies, the mildest pose on a grid at which several joints of a chain make them clash."""
        for pair, drivers in self._pairs:
            if not any(self._in_series(*two) for two in combinations(drivers, 2)):
                continue
            down, up = self.scene.mechanism.branches(*pair)
            poses, matrices = self._chain_poses(drivers), []
            for pose in poses:
                values, matrix = self.scene.mechanism.resolve(pose), np.eye(4)
                for motion, sign in [(motion, -1) for motion in reversed(up)] + [(motion, 1) for motion in down]:
                    matrix = matrix @ motion.at(sign * values[motion.joint.name])
                matrices.append(matrix)
            keys = [self.scene.key_of(self.scene.bodies[body]) for body in pair]
            measure = partial(self._first_on_grid, pair, matrices)
            for clash in self.scene.remembered(ChainClash, ("chain", keys, rounded(np.array(matrices))), measure):
                yield pair, poses[clash.index], clash.penetration

    def _chain_poses(self, drivers: list[Joint]) -> list[dict[str, float]]:
        count = int(np.clip(CHAIN_POSES ** (1 / len(drivers)), 3, 7))
        grids = [self._grid(driver, count if driver.limit else max(count - 3, 1)) for driver in drivers]
        if math.prod(map(len, grids)) <= 2 * CHAIN_POSES:
            steps = list(product(*(range(len(grid)) for grid in grids)))
        else:
            seeded = random.Random(0)
            steps = [tuple(int(seeded.random() * len(grid)) for grid in grids) for _ in range(CHAIN_POSES)]
        poses = []
        for indices in sorted(steps, key=sum):
            pose = {driver.name: grid[n] for driver, grid, n in zip(drivers, grids, indices, strict=True) if grid[n]}
            if len(pose) > 1:
                poses.append(self.scene.mechanism.with_requirements(pose))
        return poses

    def _first_on_grid(self, pair: Pair, matrices: list[Array]) -> list[ChainClash]:
        boxes = boxes_of(self.scene.bodies[pair[0]])
        for index, matrix in enumerate(matrices):
            movers, obstacles = within_reach(self.scene, pair, swept_bounds(boxes, matrix[None]))
            if movers and (found := penetration(movers, obstacles, matrix, self.scene.tolerance, deepest=True)):
                return [ChainClash(index, found)]
        return []
