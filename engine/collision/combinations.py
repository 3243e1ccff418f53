"""Collisions that need several joints away from rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from ..motion.joint_tree import Range
from ..motion.trajectory import Trajectory
from ..substrate.progress import counting
from .broad_phase import Pair
from .contacts import Collision, Unmeasured, fault_at, short_of
from .free_travel import FreeTravel
from .joint_space import Hit, colliding_pose, free_until
from .penetration import Penetration

MOVED = 1e-6  # a value at which what a joint `requires` is in force


@dataclass(frozen=True)
class ChainCollision:
    pose: dict[str, float]
    penetration: Penetration


class Combinations:
    def __init__(self, travel: FreeTravel) -> None:
        self.scene, self.mechanism, self.travel = travel.scene, travel.scene.mechanism, travel
        drivers = {pair: [joint.name for joint in self.mechanism.drivers_between(*pair)] for pair in travel.pairs}
        self._drivers = {pair: names for pair, names in drivers.items() if len(names) > 1}
        conditional = (joint for joint in self.scene.assembly.joints if joint.requires)
        self._conditional = {driver.name for joint in conditional for driver in self.mechanism.drivers_of(joint)}

    def _in_series(self, names: Sequence[str]) -> bool:
        return not all(self.mechanism.branches(*(self.mechanism.joints[name].child for name in names)))

    def _boxes(self, pair: Pair, names: Sequence[str]) -> Iterator[dict[str, Range]]:
        """Ranges of these drivers that together hold every free pose that meets their `requires`."""
        (down, up), free = self.mechanism.branches(*pair), self.travel.ranges
        ranges = {name: self.mechanism.within_period(name, free[name], down + up) for name in names}
        lows, highs = (
            self.mechanism.with_requirements({name: ends[side] or value for name, ends in ranges.items()})
            for side, value in enumerate((MOVED, -MOVED))
        )
        met = {name: (round(low, 5), round(highs.get(name, low), 5)) for name, low in lows.items()}
        if all(free[name][0] - 1e-5 <= low <= high <= free[name][1] + 1e-5 for name, (low, high) in met.items()):
            yield met
        for name in names if len(names) > 2 else ():
            if name in self._conditional:  # at rest, it asks nothing of the others
                yield from self._boxes(pair, [other for other in names if other != name])

    def side_by_side(self) -> Iterator[Collision | Unmeasured]:
        """Collisions between two joints that don't carry each other. Each narrows one of them until it is gone."""
        for pair, drivers in counting("Moving joints together", self._drivers.items()):
            for names in (two for two in combinations(drivers, 2) if not self._in_series(two)):
                yield from self._together(pair, names)

    def _together(self, pair: Pair, names: Sequence[str]) -> Iterator[Collision | Unmeasured]:
        ranges = next(self._boxes(pair, names), None)
        while ranges and (hit := colliding_pose(self.scene, pair, ranges)):
            self.travel.unproved.add(pair)
            yield (result := self._cheapest_to_avoid(pair, names, ranges, hit))
            if isinstance(result, Unmeasured):
                return
            # That way is now free, which leaves the other: all the way round, for a wheel.
            driver, back = result.trajectory.driver, int(result.trajectory.end < 0)
            end = ranges[driver][back]
            if end and (whole := next(self._boxes(pair, names), None)):
                end = max(end, whole[driver][back], key=abs)
            ranges = {**ranges, driver: (min(end, 0), max(end, 0))} if end else None

    def _cheapest_to_avoid(
        self, pair: Pair, names: Sequence[str], ranges: dict[str, Range], hit: Hit
    ) -> Collision | Unmeasured:
        options = []
        for name in (name for name in names if ranges[name][0] <= 0 <= ranges[name][1]):
            if hit.penetration and (value := hit.pose[name]):
                free = free_until(self.scene, pair, {**ranges, name: (min(value, 0), max(value, 0))}, name)
                held = {other: at for other, at in hit.pose.items() if other != name}
                trajectory = Trajectory(self.mechanism, name, ranges[name][value > 0], held)
                options.append(
                    Collision(
                        trajectory, pair, short_of(self.scene, name, free), value / trajectory.end, hit.penetration
                    )
                )
        if not options:
            return Unmeasured(pair, "joints", hit.pose)
        collision = max(options, key=lambda option: round(option.free / option.trajectory.end, 2))
        self.travel.narrow(collision.trajectory.driver, collision.trajectory.end, collision.free)
        return collision

    def in_series(self) -> Iterator[ChainCollision | Unmeasured]:
        """For each moving part, a pose at which the joints of a chain, or more than two, bring it into a collision."""
        found, unmeasured = set(), []
        for pair, names in counting("Moving chains of joints", self._drivers.items()):
            part = self.scene.part_of(pair[0])
            if not (len(names) > 2 or self._in_series(names)):
                continue
            if part in found:
                self.travel.unproved.add(pair)
                continue
            for hit in filter(None, (colliding_pose(self.scene, pair, ranges) for ranges in self._boxes(pair, names))):
                self.travel.unproved.add(pair)
                if hit.penetration:
                    found.add(part)
                    yield self._mildest(pair, hit.pose, hit.penetration)
                    break
                unmeasured.append(Unmeasured(pair, "joints", hit.pose))
        yield from (search for search in unmeasured if self.scene.part_of(search.pair[0]) not in found)

    def _mildest(self, pair: Pair, pose: dict[str, float], found: Penetration) -> ChainCollision:
        """Without the joints that play no part in it."""
        for name in list(pose):
            trial = self.mechanism.with_requirements({other: at for other, at in pose.items() if other != name})
            pose = trial if fault_at(self.scene, pair, self.mechanism.relative(*pair, trial)) else pose
        deepest = fault_at(self.scene, pair, self.mechanism.relative(*pair, pose), deepest=True)
        return ChainCollision({name: round(value, 5) for name, value in pose.items() if value}, deepest or found)
