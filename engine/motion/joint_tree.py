"""The bodies of an assembly, and the rigid motions of the joints between them."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint
from ..geometry.arrays import Array
from ..geometry.transforms import IDENTITY

MAX_GEAR_TURNS = 12
MAX_SCREW_TURNS = 100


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

    def at(self, value: float) -> Array:
        if value == 0:
            return IDENTITY
        if self.slides:
            return IDENTITY + value * self.twist
        return IDENTITY + math.sin(value) * self.twist + (1 - math.cos(value)) * self.twist_squared


class JointTree:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self.joints = {joint.name: joint for joint in assembly.joints}
        self.body_of = {assembly.root: assembly.root}
        self.bodies = {assembly.root: [assembly.root]}  # by root instance, parents first
        self.motions: dict[str, Motion] = {}  # by joint name, parents first
        self._carrier: dict[str, Motion] = {}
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
                    self.motions[joint.name] = self._carrier[body] = Motion.of(joint, *self._mimic_source(joint))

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

    def limit_of(self, joint: Joint) -> tuple[float, float] | None:
        """Its own; or, for a continuous joint such as a vice's screw, what the limits of its mimics leave it."""
        if joint.limit:
            return joint.limit
        followers = [motion for motion in self.motions.values() if motion.source == joint.name and motion.multiplier]
        stops = [sorted(end / m.multiplier + 0.0 for end in m.joint.limit) for m in followers if m.joint.limit]
        if not stops:
            return None
        lowers, uppers = zip(*stops, (-MAX_SCREW_TURNS * math.tau, MAX_SCREW_TURNS * math.tau), strict=True)
        return max(lowers), min(uppers)

    def travel(self, joint: Joint | str) -> tuple[float, float]:
        """The joint's limits; one full turn if it has none."""
        return self.limit_of(self.joints[joint] if isinstance(joint, str) else joint) or (-math.pi, math.pi)

    def swept_travel(self, driver: Joint) -> tuple[float, float]:
        """A driver's limits. Without any, enough turns each way for it and each wheel that it drives to turn once."""
        rates = [abs(motion.multiplier) or 1 for motion in self.motions.values() if motion.source == driver.name]
        turn = math.tau * min(1 / min(rates, default=1), MAX_GEAR_TURNS)
        return self.limit_of(driver) or (-turn, turn)
