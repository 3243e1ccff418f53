"""The bodies of an assembly, and the rigid motions of the joints between them."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint
from ..geometry.arrays import Array
from ..geometry.transforms import IDENTITY

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Motion:
    """One moving joint, ready to be evaluated."""

    joint: Joint
    slides: bool
    axis: Array
    origin: Array
    twist: Array  # 4x4: the derivative of the motion at 0
    twist_squared: Array
    source: str  # the driver or passive joint at the head of its mimic chain; its own name if it is no mimic
    multiplier: float

    @classmethod
    def of(cls, joint: Joint, source: str, multiplier: float) -> "Motion":
        axis, origin = np.array(joint.axis, float), np.array(joint.origin_xyz, float)
        slides = joint.type == "prismatic"
        twist = np.zeros((4, 4))
        if slides:
            twist[:3, 3] = axis
        else:
            x, y, z = axis
            twist[:3, :3] = [[0, -z, y], [z, 0, -x], [-y, x, 0]]
            twist[:3, 3] = -twist[:3, :3] @ origin
        return cls(joint, slides, axis, origin, twist, twist @ twist, source, multiplier)

    def at(self, values: float | Array) -> Array:
        """Its 4x4 motion from rest: one for a value, or a stack for an array of them."""
        values = np.asarray(values)[..., None, None]
        if self.slides:
            return np.asarray(IDENTITY + values * self.twist)
        return np.asarray(IDENTITY + np.sin(values) * self.twist + (1 - np.cos(values)) * self.twist_squared)


class JointTree:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self.joints = {joint.name: joint for joint in assembly.joints}
        self.body_of = {assembly.root: assembly.root}
        self.bodies = {assembly.root: [assembly.root]}  # by root instance, parents first
        self.motions: dict[str, Motion] = {}  # by joint name, parents first
        self._carrier: dict[str, Motion] = {}
        self._geared: dict[str, list[Motion]] = defaultdict(list)  # by source: itself, and the mimics that it moves
        hanging = defaultdict(list)
        for joint in assembly.joints:
            hanging[joint.parent].append(joint)
        reached = [assembly.root]
        for parent in reached:
            for joint in hanging[parent]:
                body = joint.child if joint.moves else self.body_of[parent]
                self.body_of[joint.child] = body
                self.bodies.setdefault(body, []).append(joint.child)
                reached.append(joint.child)
                if joint.moves:
                    motion = Motion.of(joint, *self._mimic_source(joint))
                    self.motions[joint.name] = self._carrier[body] = motion
                    self._geared[motion.source] += [motion] if motion.multiplier else []

    def _mimic_source(self, joint: Joint) -> tuple[str, float]:
        multiplier = 1.0
        while joint.mimic:
            multiplier *= joint.mimic.multiplier
            joint = self.joints[joint.mimic.joint]
        return joint.name, multiplier

    def chain(self, instance: str) -> list[Motion]:
        """The moving joints from the root down to an instance."""
        chain = []
        while motion := self._carrier.get(self.body_of[instance]):
            chain.append(motion)
            instance = motion.joint.parent
        return chain[::-1]

    def branches(self, a: str, b: str) -> tuple[list[Motion], list[Motion]]:
        """The moving joints from the last body that carries both instances down to each."""
        to_a, to_b = self.chain(a), self.chain(b)
        shared = sum(first is second for first, second in zip(to_a, to_b, strict=False))
        return to_a[shared:], to_b[shared:]

    def limit_of(self, joint: Joint) -> Range | None:
        """Its own; or, for a continuous joint such as a vice's screw, what the limits of its mimics leave it."""
        limited = [(motion.joint.limit, motion.multiplier) for motion in self._geared.get(joint.name, ())]
        stops = [_scaled(limit, 1 / multiplier) for limit, multiplier in limited if limit]
        if joint.limit or not stops:
            return joint.limit
        return max(lower for lower, _ in stops), min(upper for _, upper in stops)

    def travel(self, joint: Joint | str) -> Range:
        """The values that a joint takes.

        A driver goes through its limits. Without any, it turns until each wheel that it drives has been round once.
        """
        motion = self.motions[name_of(joint)]
        half = math.pi / min(rates_of(self._geared[motion.source]))
        return _scaled(self.limit_of(self.joints[motion.source]) or (-half, half), motion.multiplier)


def name_of(joint: Joint | str) -> str:
    return joint if isinstance(joint, str) else joint.name


def rates_of(motions: Iterable[Motion]) -> list[float]:
    return [abs(motion.multiplier) for motion in motions]


def _scaled(ends: Range, factor: float) -> Range:
    one, other = ends[0] * factor + 0.0, ends[1] * factor + 0.0
    return min(one, other), max(one, other)
