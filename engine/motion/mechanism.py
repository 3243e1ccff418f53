"""Where every instance is for given joint values, with mimics, requirements and closed loops."""

from collections.abc import Mapping

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint, Requirement
from ..geometry.arrays import Array
from ..geometry.transforms import IDENTITY, transformed
from ..substrate.errors import InputError
from .joint_tree import JointTree
from .loops import linkages_of

FIT_SAMPLES = 65


class Mechanism(JointTree):
    """Methods take the drivers' values: a missing one is 0, and a follower's is ignored. Safe to share over threads."""

    def __init__(self, assembly: Assembly) -> None:
        super().__init__(assembly)
        self.drivers = [joint for joint in assembly.joints if joint.moves and not joint.mimic and not joint.passive]
        self.linkages = linkages_of(self)
        self._linkage_of = {name: linkage for linkage in self.linkages for name in linkage.passives}
        self._conditional = [(joint.name, joint.requires) for joint in assembly.joints if joint.requires]

    def resolve(self, values: Mapping[str, float]) -> dict[str, float]:
        """The value of every moving joint. A passive joint that is in no loop stays at 0."""
        if unknown := values.keys() - self.joints.keys():
            raise InputError(f"no joint is named {', '.join(sorted(unknown))}")
        sources = {joint.name: float(values.get(joint.name, 0.0)) for joint in self.drivers}
        for linkage in self.linkages:
            solution, _ = linkage.solve(tuple(sources[name] for name in linkage.drivers))
            sources.update(zip(linkage.passives, solution, strict=True))
        return {name: motion.multiplier * sources.get(motion.source, 0.0) for name, motion in self.motions.items()}

    def poses(self, values: Mapping[str, float]) -> dict[str, Array]:
        """Each instance's 4x4 motion in the world, from rest. The matrices are shared: don't write to them."""
        return self.forward(self.resolve(values))

    def forward(self, resolved: Mapping[str, float]) -> dict[str, Array]:
        """Like `poses`, but every joint takes the value given, whether or not the loops close."""
        bodies = {self.assembly.root: IDENTITY}
        for name, motion in self.motions.items():
            above, own = bodies[self.body_of[motion.joint.parent]], motion.at(resolved.get(name, 0.0))
            bodies[motion.joint.child] = own if above is IDENTITY else above if own is IDENTITY else above @ own
        return {instance: bodies[body] for instance, body in self.body_of.items()}

    def loop_gaps(self, values: Mapping[str, float]) -> list[float]:
        """In metres, for each of the assembly's loops. The passive joints' limits are not considered."""
        gaps = [0.0] * len(self.assembly.loops)
        for linkage in self.linkages:
            _, found = linkage.solve(tuple(float(values.get(name, 0.0)) for name in linkage.drivers))
            for pin, gap in zip(linkage.pins, found, strict=True):
                gaps[pin.index] = gap
        return gaps

    def with_requirements(self, values: Mapping[str, float]) -> dict[str, float]:
        """The values, with each joint that a moved joint `requires` brought to the nearest value in its range."""
        met = dict(values)
        for _ in self._conditional:
            before, resolved = dict(met), self.resolve(met)
            for name, requirement in self._conditional:
                lower, upper = requirement.range
                if abs(resolved[name]) > 1e-9 and not lower - 1e-9 <= resolved[requirement.joint] <= upper + 1e-9:
                    met.update(self._meeting(requirement, met))
            if met == before:
                break
        return met

    def _meeting(self, requirement: Requirement, values: Mapping[str, float]) -> dict[str, float]:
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
        source = self.joints[self.motions[_name(joint)].source]
        if not source.passive:
            return [source]
        linkage = self._linkage_of.get(source.name)
        return [self.joints[name] for name in linkage.drivers] if linkage else []

    def drivers_between(self, a: str, b: str) -> list[Joint]:
        """The drivers that can move two instances against each other."""
        to_a, to_b = self.branches(a, b)
        names = {driver.name for motion in to_a + to_b for driver in self.drivers_of(motion.joint)}
        return [driver for driver in self.drivers if driver.name in names]

    def follow_curve(self, joint: Joint | str, samples: int = FIT_SAMPLES) -> tuple[str, list[float], list[float]]:
        """The driver that moves a joint most, its values over its travel, and the joint's. The name is "" if none."""
        curves = []
        for driver in self.drivers_of(joint):
            inputs = np.linspace(*self.travel(driver), samples).tolist()
            curves.append((driver.name, inputs, [self.resolve({driver.name: x})[_name(joint)] for x in inputs]))
        return max(curves, key=lambda curve: float(np.ptp(curve[2])), default=("", [0.0], [0.0]))

    def nearest_mimic(self, joint: Joint | str) -> tuple[str, float, float]:
        """The driver and multiplier that best stand in for a follower, and the error in metres.

        The error is the furthest that a corner of the child's box gets from its true place, once every joint that
        carries the child has been replaced in this way.
        """
        child = self.joints[_name(joint)].child
        fits = {motion.joint.name: self._linear_fit(motion.joint) for motion in self.chain(child)}
        driver, multiplier = fits[_name(joint)]
        corners, error = self.assembly.box_corners(child), 0.0
        for value in np.linspace(*self.travel(driver), FIT_SAMPLES).tolist() if driver else ():
            linear = {name: slope * value for name, (leader, slope) in fits.items() if leader == driver}
            difference = self.forward(linear)[child] - self.poses({driver: value})[child]
            error = max(error, float(np.linalg.norm(transformed(corners, difference), axis=1).max()))
        return driver, multiplier, error

    def _linear_fit(self, joint: Joint) -> tuple[str, float]:
        driver, inputs, outputs = self.follow_curve(joint)
        return driver, float(np.dot(inputs, outputs) / max(np.dot(inputs, inputs), 1e-30))


def _name(joint: Joint | str) -> str:
    return joint if isinstance(joint, str) else joint.name
