"""Each driver swept through its travel, alone."""

import math
from collections.abc import Collection, Iterator, Sequence

from ..asset.design import Joint
from ..asset.finding import Finding, narrowest
from ..motion.joint_tree import Motion, Range
from ..motion.mechanism import MAX_REPEAT
from ..motion.trajectory import Trajectory
from ..substrate.progress import counting
from .broad_phase import Pair, pairs_that_can_meet
from .contacts import Collision, Unmeasured, first_collision
from .gears import sufficient_part
from .scene import Scene
from .screws import screwed_freely
from .shapes import boxes_of


class FreeTravel:
    """How far each driver is free to go. The ranges shrink as collisions are found."""

    def __init__(self, scene: Scene, overlapping: Collection[Pair], open_loops: Sequence[Finding]) -> None:
        self.scene, mechanism = scene, scene.mechanism
        # Where a loop is open, the poses mean nothing.
        designed = {driver.name: self._designed(driver) for driver in mechanism.drivers}
        self.ranges = narrowest([designed, *(finding.free_ranges for finding in open_loops)])
        boxes = {body: boxes_of(shapes) for body, shapes in scene.bodies.items()}
        self.pairs = [pair for pair in pairs_that_can_meet(mechanism, boxes) if pair not in overlapping]
        found = [
            result
            for pair in counting("Sweeping the joints", self.pairs)
            for driver in mechanism.drivers_between(*pair)
            for result in self._sweep(driver, pair)
        ]
        self.collisions = [result for result in found if isinstance(result, Collision)]
        self.unmeasured = [result for result in found if isinstance(result, Unmeasured)]
        # Searches of several joints add to these.
        self.unproved = {*overlapping, *(result.pair for result in found)}
        for collision in self.collisions:
            self.narrow(collision.trajectory.driver, collision.trajectory.end, collision.free)

    def _designed(self, driver: Joint) -> Range:
        """A driver without limits may turn for longer than any two of its wheels take to repeat their motion."""
        lower, upper = self.scene.mechanism.travel(driver)
        return self.scene.mechanism.limit_of(driver) or (4 * MAX_REPEAT * lower, 4 * MAX_REPEAT * upper)

    def _sweep(self, driver: Joint, pair: Pair) -> Iterator[Collision | Unmeasured]:
        mechanism = self.scene.mechanism
        down, up = mechanism.branches(*pair)
        period = mechanism.period(driver.name, down + up)
        if not any(driver in mechanism.drivers_of(motion.joint) for motion in down):
            pair = pair[1], pair[0]
        for end in reversed(self.ranges[driver.name]):
            if not (whole := Trajectory.of(mechanism, driver.name, end, {})):
                continue
            result, free = None, screwed_freely(self.scene, whole, pair)
            if free < 1 and (needed := sufficient_part(self.scene, whole, pair)):
                trajectory = needed.up_to_repeat(down + up)
                result = first_collision(self.scene, trajectory, pair, free * end / trajectory.end)
                if not result and trajectory.end != needed.end:
                    result = Unmeasured(pair, "turns", trajectory.pose(1))
            if result:
                yield result
            elif abs(end) >= period:
                return  # the other way goes through the same poses

    def of(self, motion: Motion) -> Range:
        """The part of a joint's travel that its driver is free to take it through; all of it, for a passive one."""
        lower, upper = self.scene.mechanism.travel(motion.joint)
        one, other = (end * motion.multiplier for end in self.ranges.get(motion.source, (-math.inf, math.inf)))
        return max(lower, min(one, other)), min(upper, max(one, other))

    def narrow(self, driver: str, end: float, free: float) -> None:
        lower, upper = self.ranges[driver]
        self.ranges[driver] = (lower, min(upper, free)) if end > 0 else (max(lower, free), upper)
