"""Where every instance is for given joint values, with mimics, requirements and closed loops."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint, Mimic, Prerequisite
from ..geometry.arrays import Array
from ..geometry.transforms import IDENTITY, transformed
from ..substrate.errors import InputError
from .joint_tree import JointTree, Motion, Range, name_of, rates_of
from .loops import Linkage, linkages_of

FIT_SAMPLES = 65
LINKAGE_SAMPLES = 181  # over a linkage's drivers, to find how far its passive joints go
MAX_REPEAT = 100  # turns of the slowest wheel within which a gear train's motion is looked at for a repeat
PHASE_SLIP = 0.002  # in turns: wheels that come back this nearly to where they were have repeated

Pose = Mapping[str, float | Array]  # by driver: a value, or arrays of them that broadcast together


class Mechanism(JointTree):
    """Methods take the drivers' values: a missing one is 0, and a follower's is ignored. Safe to share over threads."""

    def __init__(self, assembly: Assembly) -> None:
        super().__init__(assembly)
        self.drivers = [joint for joint in assembly.joints if joint.moves and not joint.mimic and not joint.passive]
        self.linkages = linkages_of(self)
        self._order = {driver.name: index for index, driver in enumerate(self.drivers)}
        self._linkage_of = {name: linkage for linkage in self.linkages for name in linkage.passives}
        self._conditional = [(joint.name, joint.requires) for joint in assembly.joints if joint.requires]

    def values(self, motions: Sequence[Motion], pose: Pose) -> Array:
        """(len(motions), ...): the values of these joints. A passive joint that is in no loop stays at 0."""
        sources = {name: value for name, value in pose.items() if name in self._order}
        values = np.zeros((len(motions), *_shape_of(pose)))
        for linkage in self._linkages_behind(motions):
            sources.update(zip(linkage.passives, self.solve(linkage, pose)[0], strict=True))
        for row, motion in enumerate(motions):
            values[row] = motion.multiplier * sources.get(motion.source, 0.0)
        return values

    def _linkages_behind(self, motions: Sequence[Motion]) -> list[Linkage]:
        return list(dict.fromkeys(filter(None, (self._linkage_of.get(motion.source) for motion in motions))))

    def solve(self, linkage: Linkage, pose: Pose) -> tuple[Array, Array]:
        """Its passive joints' values and its pins' gaps, a row each."""
        shape = _shape_of(pose)
        inputs = np.zeros((*shape, len(linkage.drivers)))
        for column, name in enumerate(linkage.drivers):
            inputs[..., column] = pose.get(name, 0.0)
        values, gaps = linkage.solve(inputs.reshape(math.prod(shape), len(linkage.drivers)))
        return values.T.reshape(len(linkage.passives), *shape), gaps.T.reshape(len(linkage.pins), *shape)

    def resolve(self, values: Mapping[str, float]) -> dict[str, float]:
        """The value of every moving joint."""
        if unknown := values.keys() - self.joints.keys():
            raise InputError(f"no joint is named {', '.join(sorted(unknown))}")
        return dict(zip(self.motions, self.values(list(self.motions.values()), values).tolist(), strict=True))

    def relative(self, mover: str, observer: str, pose: Pose) -> Array:
        """(..., 4, 4): from one instance's place at rest to where the other, seen at rest, finds it."""
        down, up = self.branches(mover, observer)
        motions, result = up[::-1] + down, np.tile(IDENTITY, (*_shape_of(pose), 1, 1))
        for index, (motion, values) in enumerate(zip(motions, self.values(motions, pose), strict=True)):
            result = result @ (motion.undone(values) if index < len(up) else motion.at(values))
        return result

    def poses(self, values: Mapping[str, float]) -> dict[str, Array]:
        """Each instance's 4x4 motion in the world, from rest. The matrices are shared: don't write to them."""
        return self.forward(self.resolve(values))

    def forward(self, resolved: Mapping[str, float]) -> dict[str, Array]:
        """Like `poses`, but every joint takes the value given, whether or not the loops close."""
        bodies = {self.assembly.root: IDENTITY}
        for name, motion in self.motions.items():
            above, value = bodies[self.body_of[motion.joint.parent]], resolved.get(name)
            bodies[motion.joint.child] = above @ motion.at(value) if value else above
        return {instance: bodies[body] for instance, body in self.body_of.items()}

    def loop_gaps(self, values: Mapping[str, float]) -> list[float]:
        """In metres, for each of the assembly's loops. The passive joints' limits are not considered."""
        gaps = [0.0] * len(self.assembly.loops)
        for linkage in self.linkages:
            for pin, gap in zip(linkage.pins, self.solve(linkage, values)[1].tolist(), strict=True):
                gaps[pin.index] = gap
        return gaps

    def travel(self, joint: Joint | str) -> Range:
        """As a tree's. A passive joint takes the values at which its linkage closes."""
        motion = self.motions[name_of(joint)]
        if not self.joints[motion.source].passive:
            return super().travel(joint)
        if not (drivers := self.drivers_of(motion.joint)):
            return 0.0, 0.0
        count = max(int(LINKAGE_SAMPLES ** (1 / len(drivers))), 2)
        spans = [np.linspace(*self.within_period(d.name, self.travel(d), [motion]), count) for d in drivers]
        grid = {driver.name: values for driver, values in zip(drivers, np.meshgrid(*spans), strict=True)}
        closed = self.solve(self._linkage_of[motion.source], grid)[1].max(axis=0) <= self.assembly.tolerance
        values = self.values([motion], grid)[0][closed]
        return float(values.min(initial=0)), float(values.max(initial=0))

    def geared_to(self, driver: str, motions: Sequence[Motion]) -> list[Motion]:
        """The driver and its mimics, as far as they are among these joints or drive their linkages."""
        inputs = [motion for linkage in self._linkages_behind(motions) for motion in linkage.motions]
        return [
            motion for motion in dict.fromkeys([*motions, *inputs]) if motion.source == driver and motion.multiplier
        ]

    def period(self, driver: str, motions: Sequence[Motion]) -> float:
        """How far a driver turns until these joints are all back where they were; infinite if they never are."""
        geared = self.geared_to(driver, motions)
        if not geared or any(motion.slides for motion in geared):
            return math.inf if geared else 0.0
        rates = np.array(rates_of(geared))
        turns = np.arange(1, MAX_REPEAT + 1)[:, None] * rates / rates.min()
        repeats = np.flatnonzero(np.abs(turns - turns.round()).max(axis=1) <= PHASE_SLIP)
        return float((repeats[0] + 1) * math.tau / rates.min()) if len(repeats) else math.inf

    def within_period(self, driver: str, ends: Range, motions: Sequence[Motion]) -> Range:
        """The part of a driver's range, nearest to rest, that shows all that these joints do in it."""
        period = self.period(driver, motions)
        if ends[1] - ends[0] <= period:
            return ends
        lower = min(max(-period / 2, ends[0]), ends[1] - period)
        return lower, lower + period

    def with_requirements(self, values: Mapping[str, float]) -> dict[str, float]:
        """The values, with each joint that a moved joint `requires` brought to the nearest value in its range."""
        met = dict(values)
        for _ in self._conditional:
            before = dict(met)
            for name, requirement in self._conditional:
                own, other = self.values([self.motions[name], self.motions[requirement.joint]], met)
                if abs(own) > 1e-9 and not requirement.range[0] - 1e-9 <= other <= requirement.range[1] + 1e-9:
                    met.update(self._meeting(requirement, met))
            if met == before:
                break
        return met

    def prerequisites(self, driver: Joint, near: Mapping[str, float] | None = None) -> dict[str, float]:
        """Where the other drivers must be for this one to move: as close as may be to `near`, or to rest."""
        values = self.with_requirements({**(near or {}), driver.name: max(self.travel(driver), key=abs)})
        return {name: value for name, value in values.items() if name != driver.name and value}

    def _meeting(self, requirement: Prerequisite, values: Mapping[str, float]) -> dict[str, float]:
        motion = self.motions[requirement.joint]
        if not self.drivers_of(motion.joint) or motion.multiplier == 0:
            return {}
        if not self.joints[motion.source].passive:
            lower, upper = sorted(end / motion.multiplier for end in requirement.range)
            nearest = min(max(values.get(motion.source, 0.0), lower), upper)
            lower, upper = self.joints[motion.source].limit or (nearest, nearest)
            return {motion.source: min(max(nearest, lower), upper)}
        driver, inputs, outputs = self.follow_curve(motion.joint, 4 * FIT_SAMPLES)
        misses = np.abs(np.clip(outputs, *requirement.range) - outputs)
        best = np.lexsort((np.abs(np.subtract(inputs, values.get(driver, 0.0))), misses))[0]
        return {driver: inputs[best]}

    def drivers_of(self, joint: Joint | str) -> list[Joint]:
        """The drivers that a joint's value depends on: itself for a driver, none for a passive joint nothing moves."""
        source = self.joints[self.motions[name_of(joint)].source]
        if not source.passive:
            return [source]
        linkage = self._linkage_of.get(source.name)
        return [self.joints[name] for name in linkage.drivers] if linkage else []

    def moved_by(self, drivers: Iterable[str]) -> list[Motion]:
        """These drivers, and every joint that follows one of them."""
        sources = list(drivers)
        sources += [
            name for linkage in self.linkages if set(sources) & set(linkage.drivers) for name in linkage.passives
        ]
        return [motion for source in sources for motion in self._geared[source]]

    def drivers_between(self, a: str, b: str) -> list[Joint]:
        """The drivers that can move two instances against each other."""
        to_a, to_b = self.branches(a, b)
        names = {driver.name for motion in to_a + to_b for driver in self.drivers_of(motion.joint)}
        return [self.joints[name] for name in sorted(names, key=self._order.__getitem__)]

    def follow_curve(self, joint: Joint | str, samples: int = FIT_SAMPLES) -> tuple[str, list[float], list[float]]:
        """The driver that moves a joint most, its values over its travel, and the joint's. The name is "" if none."""
        curves, motions = [], [self.motions[name_of(joint)]]
        for driver in self.drivers_of(joint):
            inputs = np.linspace(*self.within_period(driver.name, self.travel(driver), motions), samples)
            curves.append((driver.name, inputs.tolist(), self.values(motions, {driver.name: inputs})[0].tolist()))
        return max(curves, key=lambda curve: float(np.ptp(curve[2])), default=("", [0.0], [0.0]))

    def without_loops(self) -> "Mechanism":
        """For formats that can't close a loop: each passive joint mimics its driver, as nearly as a mimic can.

        Such a mimic never comes round again, so a crank that leads one is given a full turn either way.
        """
        joints, cranks = dict(self.joints), set()
        for name in self._linkage_of:
            driver, inputs, outputs = self.follow_curve(name)
            if driver:
                slope = float(np.dot(inputs, outputs) / max(np.dot(inputs, inputs), 1e-30))
                mimic = Mimic.model_construct(joint=driver, multiplier=slope)
                joints[name] = joints[name].model_copy(update={"passive": False, "mimic": mimic})
                cranks.add(driver)
        for name in cranks:
            lower, upper = self.travel(name)
            limit = self.limit_of(joints[name]) or (2 * lower, 2 * upper)
            joints[name] = joints[name].model_copy(update={"limit": limit})
        return Mechanism(replace(self.assembly, joints=tuple(joints.values()), loops=())) if cranks else self

    def deviation(self, other: "Mechanism", driver: str, instance: str) -> float:
        """How far a corner of the instance's box gets from where another mechanism has it, over a driver's travel."""
        pose, root = {driver: np.linspace(*self.travel(driver), FIT_SAMPLES)}, self.assembly.root
        difference = other.relative(instance, root, pose) - self.relative(instance, root, pose)
        return float(np.linalg.norm(transformed(self.assembly.box_corners(instance), difference), axis=-1).max())


def _shape_of(pose: Pose) -> tuple[int, ...]:
    return np.broadcast_shapes(*{np.shape(value) for value in pose.values()})
