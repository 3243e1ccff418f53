"""An exported MJCF on a test bench in MuJoCo: left alone, driven joint by joint with its own motors, and let go."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from ...asset.design import Joint
from ...geometry.arrays import Array
from ...motion.mechanism import Mechanism
from ...substrate.progress import checkpoint
from .dynamics import Behaviour

REST_SECONDS = 10.0
LET_GO_SECONDS = 2.0
RETURN_SECONDS = 6.0
STROKE_SECONDS = 1.5
STALL_SECONDS = 0.4
# The controller: a speed for each unit of distance left, and a force from the error in speed and its integral.
GAIN = 10.0
LAG = 0.02
INTEGRAL_TIME = 0.1
ARRIVED = 0.002  # of the travel
STILL_SLIDE, STILL_TURN = 0.001, math.radians(1)
TOPPLED = math.radians(20)
FRAME_SECONDS = 0.05

Pose = dict[str, Array]


@dataclass(frozen=True)
class Outcome:
    reached: tuple[float, float]
    share: float
    obstacle: tuple[str, str] | None  # what pressed hardest where it stalled
    toppled: bool
    unstable: bool
    loop_gap: float
    film: list[Pose]


class Bench:
    """The file as it is, except that contact between a parent and its child is on wherever it isn't excluded."""

    def __init__(
        self, mjcf: Path, mechanism: Mechanism, links: Mapping[str, str], behaviours: Mapping[str, Behaviour]
    ) -> None:
        self.mechanism, self.links, self.behaviours = mechanism, links, behaviours
        self.model = model = mujoco.MjModel.from_xml_path(str(mjcf))
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT)
        self.data = mujoco.MjData(model)
        self.drivers = [joint.name for joint in mechanism.drivers]  # in the order of the motors
        self._joints = {name: model.joint(mechanism.assembly.design.alias(name)) for name in mechanism.motions}
        self.dofs = np.array([self._joints[name].dofadr[0] for name in self.drivers], int)
        self.slots = np.array([self._joints[name].qposadr[0] for name in self.drivers], int)
        self._rest_values = model.qpos0[self.slots]
        own = [behaviours[name] for name in self.drivers]
        self.spans = np.array([max(np.ptp(mechanism.travel(name)), 1e-4) for name in self.drivers])
        velocities = np.array([each.velocity for each in own])
        self.speeds = np.clip(self.spans / STROKE_SECONDS, velocities / 8, velocities / 2)
        self._coasting = [n for n, joint in enumerate(mechanism.drivers) if own[n].kind == "free" and not joint.limit]
        self.efforts = np.array([each.effort for each in own])
        self.gains = np.array([each.inertia for each in own]) / LAG
        self.integral_gains = np.minimum(self.efforts / self.speeds / INTEGRAL_TIME, self.gains / LAG)
        mujoco.mj_forward(model, self.data)
        self.rest, self.start = self.data.xpos.copy(), self.data.qpos.copy()
        self._rest_axes = self.data.xmat.reshape(-1, 3, 3).copy()
        self._reset()

    @property
    def tilt(self) -> float:
        upright = self.data.body(self.links[self.mechanism.assembly.root]).xmat[8]
        return math.acos(max(-1.0, min(1.0, upright)))

    @property
    def unstable(self) -> bool:
        return bool(self.data.warning.number.any())

    def value(self, name: str) -> float:
        return float(self.data.qpos[self._joints[name].qposadr[0]] - self._joints[name].qpos0[0])

    def still(self, name: str) -> float:
        """How far a joint may move and still count as staying."""
        return STILL_SLIDE if self.mechanism.motions[name].slides else STILL_TURN

    def leave_alone(self) -> dict[str, float]:
        """The drivers that drift from rest, and by how much. Every drive starts from where it has settled."""
        for _ in range(round(REST_SECONDS / FRAME_SECONDS)):
            checkpoint()
            mujoco.mj_step(self.model, self.data, round(FRAME_SECONDS / self.model.opt.timestep))
            if self.tilt > TOPPLED / 10 and self.data.time < LET_GO_SECONDS:
                self.film.append(self._pose())
        drifted = {name: self.value(name) for name in self.drivers if abs(self.value(name)) > self.still(name)}
        if not drifted:
            self.start = self.data.qpos.copy()
        return drifted

    def drive(self, joint: Joint) -> Outcome:
        targets = self._prepare(joint)
        lower, upper = self.mechanism.travel(joint)
        seen, obstacle = [0.0], None
        for end in (upper, lower):
            seen.append(self._move(joint.name, {**targets, joint.name: end}))
            if abs(seen[-1] - end) > 10 * ARRIVED * (upper - lower):
                obstacle = obstacle or self._hardest_contact(joint)
        reached = max(min(seen), lower), min(max(seen), upper)
        share = (reached[1] - reached[0]) / (upper - lower) if upper > lower else 1.0
        return Outcome(reached, share, obstacle, self.tilt > TOPPLED, self.unstable, self.loop_gap, self.film)

    def fails_its_kind(self, joint: Joint) -> tuple[float, float] | None:
        """Where it was let go, or pushed, and where it then went, if that is not what its kind promises."""
        name, own, targets = joint.name, self.behaviours[joint.name], self._prepare(joint)
        lower, upper = self.mechanism.travel(joint)
        still, far = self.still(name), max(lower, upper, key=abs)
        if own.kind == "latch":
            moved = self._let_go(name, targets, math.copysign(own.light_push, far), LET_GO_SECONDS)
            return (0.0, moved) if abs(moved) > still else None
        for share in (0.5,) if own.kind == "free" else (0.15, 0.5, 0.85):
            held = {**targets, name: lower + share * (upper - lower)}
            self._move(name, held)
            self._settle(name, held)
            start = self.value(name)
            if own.kind == "free":
                ends = [self._let_go(name, targets, way * own.light_push, LET_GO_SECONDS / 2) for way in (1, -1)]
                failed = max(abs(end - start) for end in ends) < min(still, (upper - lower) / 4)
            else:
                end = self._let_go(name, targets, 0, RETURN_SECONDS if own.kind == "spring" else LET_GO_SECONDS)
                failed = abs(end - (0 if own.kind == "spring" else start)) > still
            if failed:
                return start, self.value(name)
        return None

    def _reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:] = self.start
        mujoco.mj_forward(self.model, self.data)
        self.film: list[Pose] = []
        self.loop_gap, self._integrals = 0.0, np.zeros(len(self.drivers))

    def _prepare(self, joint: Joint) -> dict[str, float]:
        """From rest, open what the joint requires."""
        self._reset()
        targets: dict[str, float] = {}
        for name, value in reversed(self.mechanism.prerequisites(joint).items()):
            targets[name] = value
            self._move(name, targets)
        return targets

    def _move(self, name: str, targets: Mapping[str, float]) -> float:
        """Until the joint arrives or stalls."""
        checkpoint()
        index, timestep = self.drivers.index(name), self.model.opt.timestep
        span, speed, patience, seen = self.spans[index], self.speeds[index], round(STALL_SECONDS / timestep), []
        for _ in range(round((5 + 4 * span / speed) / timestep)):
            seen.append(float(self.data.qpos[self.slots[index]] - self._rest_values[index]))
            strained = len(seen) > patience and abs(self.data.ctrl[index]) > 0.99 * self.efforts[index]
            stalled = strained and np.ptp(seen[-patience::20]) < 0.01 * STALL_SECONDS * speed
            if stalled or abs(targets[name] - seen[-1]) < ARRIVED * span or self.unstable or self.tilt > 2 * TOPPLED:
                break
            self._step(targets)
            if self.data.time >= len(self.film) * FRAME_SECONDS:
                self._record()
        return seen[-1]

    def _settle(self, name: str, targets: Mapping[str, float]) -> None:
        """Something heavy swings past its target for a while, and would coast on if it were let go then."""
        for _ in range(round(RETURN_SECONDS / STALL_SECONDS)):
            seen = []
            for _ in range(round(STALL_SECONDS / self.model.opt.timestep)):
                self._step(targets)
                seen.append(self.value(name))
            if np.ptp(seen) < self.still(name) / 4:
                break

    def _let_go(self, name: str, targets: Mapping[str, float], push: float, seconds: float) -> float:
        """The other motors go on holding their joints."""
        index = self.drivers.index(name)
        for _ in range(round(seconds / self.model.opt.timestep / 25)):
            for _ in range(25):
                self._step(targets, (index, push))
            if not push and abs(self.data.qvel[self.dofs[index]]) < self.still(name) / 100:
                break
        self._integrals[index] = 0
        return self.value(name)

    def _step(self, targets: Mapping[str, float], pushed: tuple[int, float] | None = None) -> None:
        data, left = self.data, self._rest_values - self.data.qpos[self.slots]
        for name, target in targets.items():
            left[self.drivers.index(name)] += target
        errors = (GAIN * left).clip(-self.speeds, self.speeds) - data.qvel[self.dofs]
        self._integrals += self.integral_gains * errors * self.model.opt.timestep
        self._integrals = self._integrals.clip(-self.efforts, self.efforts)
        data.ctrl[:] = self.gains * errors + self._integrals
        data.ctrl[[index for index in self._coasting if self.drivers[index] not in targets]] = 0
        if pushed:
            data.ctrl[pushed[0]] = pushed[1]
        mujoco.mj_step(self.model, data)

    def _record(self) -> None:
        self.film.append(pose := self._pose())
        for loop in self.mechanism.assembly.loops:
            gap = np.linalg.norm((pose[loop.a] - pose[loop.b]) @ (*loop.origin_xyz, 1))
            self.loop_gap = max(self.loop_gap, float(gap))

    def _pose(self) -> Pose:
        pose = {}
        for instance, link in self.links.items():
            body, matrix = self.data.body(link), np.eye(4)
            matrix[:3, :3] = body.xmat.reshape(3, 3) @ self._rest_axes[body.id].T
            matrix[:3, 3] = body.xpos - matrix[:3, :3] @ self.rest[body.id]
            pose[instance] = matrix
        return pose

    def _hardest_contact(self, driver: Joint) -> tuple[str, str] | None:
        names = {self.model.body(link).id: instance for instance, link in self.links.items()}
        root, force = self.mechanism.assembly.root, np.zeros(6)
        pressed: dict[tuple[str, str], float] = defaultdict(float)
        for index, geoms in enumerate(self.data.contact.geom):
            a, b = (names.get(int(body)) for body in self.model.geom_bodyid[geoms])
            if driver in self.mechanism.drivers_between(a or root, b or root):
                mujoco.mj_contactForce(self.model, self.data, index, force)
                pressed[a or "the floor", b or "the floor"] += float(force[0])
        return max(pressed, key=pressed.__getitem__, default=None)
