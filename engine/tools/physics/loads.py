"""What a driver has to move: the inertia and the weight of all that follows it, in its own coordinate."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...asset.design import Joint
from ...geometry.arrays import Array
from ...geometry.transforms import IDENTITY, transformed
from ...motion.joint_tree import Motion
from ...motion.mechanism import Mechanism
from .mass import Inertial, combined
from .wheels import wheels_of

GRAVITY = 9.81
SWEEP = 25  # poses over a driver's own travel
MIXED = 64  # and more, with the joints above and below it moved too
NUDGE = 0.02  # of the travel, or of a turn: how far from rest a joint is tried, in case it only balances there


@dataclass(frozen=True, eq=False)
class Load:
    """The arrays have an entry for each pose: rest, a nudge down, a nudge up, the sweep, and the mixed ones."""

    values: Array
    gravity: Array  # the force that the driver needs to stay there
    inertia: float  # a typical one
    mass: float
    ratios: dict[str, float]  # for each joint that it moves: how much faster that goes, at most
    from_floor: float  # the most that it needs at rest to bear the asset, if it moves a foot
    rolled: float  # for a wheel: its share of the asset's weight, times its radius

    @property
    def weight(self) -> float:
        """For a turn, at the radius of gyration."""
        return GRAVITY * math.sqrt(self.mass * self.inertia)

    @property
    def falling(self) -> float:
        """How hard gravity pushes it away from rest, where no limit is in the way."""
        near_rest = np.append(self.gravity[:3], self.gravity[0] + self.from_floor)
        return float(max(near_rest.max() * (self.values[1] < 0), -near_rest.min() * (self.values[2] > 0), 0))


class Loads:
    def __init__(self, inertials: Mapping[str, Inertial], mechanism: Mechanism) -> None:
        self._mechanism, assembly = mechanism, mechanism.assembly
        self.bodies = {body: combined([inertials[name] for name in names]) for body, names in mechanism.bodies.items()}
        self.weight = GRAVITY * sum(body.mass for body in self.bodies.values())
        self.carried = mechanism.carried
        wheels = wheels_of(mechanism).values()
        self._radii = {wheel.joint: wheel.radius for wheel in wheels}
        self._feet: dict[str, list[Array]] = defaultdict(list)
        for name, mesh in assembly.rigid.meshes.items() if assembly.design.mounting == "floor" else ():
            if assembly.instances[name].box.bounds[0, 2] < assembly.floor + 2 * assembly.joint_gap:
                points = transformed(mesh.vertices, assembly.instances[name].matrix)
                if len(low := points[points[:, 2] < assembly.floor + assembly.tolerance]):
                    self._feet[mechanism.body_of[name]].append(low.mean(axis=0))

    def on(self, driver: Joint) -> Load:
        mechanism, name = self._mechanism, driver.name
        moved = mechanism.moved_by([name])
        bodies = list(dict.fromkeys(body for motion in moved for body in self.carried[motion.joint.name]))
        motions = list(dict.fromkeys(motion for body in bodies for motion in mechanism.chain(body)))
        pose = self._poses(driver, motions)
        step = 1e-3 * min(max(float(np.ptp(pose[name])), 1e-4), 1)
        values = mechanism.values(motions, {**pose, name: pose[name] + np.array([[-step / 2], [step / 2]])})
        placed = {mechanism.assembly.root: IDENTITY}
        for motion, own in zip(motions, values, strict=True):
            placed[motion.joint.child] = placed[mechanism.body_of[motion.joint.parent]] @ motion.at(own)
        gravity, inertia, lift = np.zeros(len(pose[name])), np.zeros(len(pose[name])), 0.0
        for body in bodies:
            inertial, (before, after) = self.bodies[body], placed[body]
            change = (after - before) / step
            speeds = transformed(inertial.center, change)
            spins = (before[:, :3, :3].transpose(0, 2, 1) @ change[:, :3, :3])[:, [2, 0, 1], [1, 2, 0]]
            gravity += GRAVITY * inertial.mass * speeds[:, 2]
            inertia += inertial.mass * (speeds**2).sum(axis=1) + (spins @ inertial.inertia * spins).sum(axis=1)
            for foot in () if name in self._radii else self._feet.get(body, ()):
                lift = max(lift, float(transformed(foot, change[0])[2]), key=abs)
        rates = np.abs(values[:, 1] - values[:, 0])[:, : 3 + SWEEP].max(axis=1) / step
        return Load(
            values=pose[name],
            gravity=gravity,
            inertia=float(np.median(inertia[: 3 + SWEEP])),
            mass=sum(self.bodies[body].mass for body in bodies),
            ratios={m.joint.name: float(rate) for m, rate in zip(motions, rates, strict=True) if m in moved},
            from_floor=-self.weight * lift,
            rolled=self.weight * self._radii[name] / len(self._radii) if name in self._radii else 0.0,
        )

    def _poses(self, driver: Joint, motions: list[Motion]) -> dict[str, Array]:
        mechanism = self._mechanism
        lower, upper = mechanism.within_period(driver.name, mechanism.travel(driver), motions)
        nudge = NUDGE * min(upper - lower, math.tau)
        own = np.concatenate([[0, max(-nudge, lower), min(nudge, upper)], np.linspace(lower, upper, SWEEP)])
        # The drivers of one linkage stay at rest, since it may not close for every mix of their values.
        linked = {name for linkage in mechanism.linkages if len(linkage.drivers) > 1 for name in linkage.drivers}
        others = dict.fromkeys(each.name for motion in motions for each in mechanism.drivers_of(motion.joint))
        if not (mixed := [name for name in others if name != driver.name and name not in linked]):
            return {driver.name: own}
        # A third of the values lie at each end.
        shares = np.random.default_rng(0).uniform(-1, 2, (len(mixed) + 1, MIXED)).clip(0, 1)
        pose = {driver.name: np.append(own, lower + shares[-1] * (upper - lower))}
        for name, row in zip(mixed, shares, strict=False):
            pose[name] = np.append(0 * own, np.interp(row, (0, 1), mechanism.travel(name)))
        return pose
