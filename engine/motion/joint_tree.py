"""The bodies of an assembly, and the rigid motions of the joints between them."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint
from ..geometry.arrays import Array
from ..geometry.tracks import Carriage
from ..geometry.transforms import IDENTITY

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Motion:
    """One moving joint, ready to be evaluated."""

    joint: Joint
    slides: bool  # its value is a distance: along its axis, or along a track
    axis: Array
    origin: Array
    twist: Array  # 4x4: the derivative of the motion at 0, but for a carriage
    twist_squared: Array
    source: str  # the driver or passive joint at the head of its mimic chain; its own name if it is no mimic
    multiplier: float
    carriage: Carriage | None

    @classmethod
    def of(cls, joint: Joint, source: str, multiplier: float) -> "Motion":
        axis, origin = np.array(joint.axis, float), np.array(joint.origin_xyz, float)
        twist = np.zeros((4, 4))
        if joint.slides:
            twist[:3, 3] = axis
        else:
            x, y, z = axis
            twist[:3, :3] = [[0, -z, y], [z, 0, -x], [-y, x, 0]]
            twist[:3, 3] = -twist[:3, :3] @ origin
        return cls(joint, joint.slides, axis, origin, twist, twist @ twist, source, multiplier, joint.carriage)

    @property
    def is_straight(self) -> bool:
        return self.slides and not self.carriage

    @property
    def turn_rate(self) -> float:
        """The most radians that it turns for a unit of its value."""
        return self.carriage.rate if self.carriage else float(not self.slides)

    def at(self, values: float | Array) -> Array:
        """Its 4x4 motion from rest: one for a value, or a stack for an array of them."""
        if self.carriage:
            return self.carriage.at(np.asarray(values))
        values = np.asarray(values)[..., None, None]
        if self.slides:
            return np.asarray(IDENTITY + values * self.twist)
        return np.asarray(IDENTITY + np.sin(values) * self.twist + (1 - np.cos(values)) * self.twist_squared)

    def undone(self, values: float | Array) -> Array:
        """The inverse of `at`."""
        return np.linalg.inv(self.at(values)) if self.carriage else self.at(-values)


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
        reached, moving = [assembly.root], []
        for parent in reached:
            for joint in hanging[parent]:
                body = joint.child if joint.moves else self.body_of[parent]
                self.body_of[joint.child] = body
                self.bodies.setdefault(body, []).append(joint.child)
                reached.append(joint.child)
                moving += [Motion.of(joint, *self._mimic_source(joint))] if joint.moves else []
        for motion in _in_trains(moving):
            self.motions[motion.joint.name] = self._carrier[motion.joint.child] = motion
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

    @cached_property
    def carried(self) -> dict[str, list[str]]:
        """The bodies that each moving joint carries, parents first."""
        bodies = defaultdict(list)
        for body in self.bodies:
            for motion in self.chain(body):
                bodies[motion.joint.name].append(body)
        return dict(bodies)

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


def _in_trains(motions: list[Motion]) -> list[Motion]:
    """Carriages that move as one along the same track are coupled to their driver, or else to the first of them."""
    trains: dict[object, dict[Motion, Carriage]] = defaultdict(dict)
    for motion in motions:
        if carriage := motion.carriage:
            trains[motion.joint.path, motion.joint.bend, motion.source, motion.multiplier][motion] = carriage
    coupled = {}
    for train in trains.values():
        leader = min(train, key=lambda motion: motion.source != motion.joint.name)
        for motion in train.keys() - {leader}:
            coupled[motion] = replace(motion, carriage=train[motion].behind(train[leader], list(train.values())))
    return [coupled.get(motion, motion) for motion in motions]


def name_of(joint: Joint | str) -> str:
    return joint if isinstance(joint, str) else joint.name


def rates_of(motions: Iterable[Motion]) -> list[float]:
    return [abs(motion.multiplier) for motion in motions]


def _scaled(ends: Range, factor: float) -> Range:
    one, other = ends[0] * factor + 0.0, ends[1] * factor + 0.0
    return min(one, other), max(one, other)
