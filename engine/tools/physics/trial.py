"""An exported MJCF on a test bench in MuJoCo: set down on a floor, and its joints driven one by one."""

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
from .dynamics import Dynamics

SETTLE_SECONDS = 1.0
STROKE_SECONDS = 1.5
STALL_SECONDS = 0.4
MOTOR_LAG = 0.02  # seconds
GAIN = 25.0  # per second: the speed asked for, for each unit of distance left
ARRIVED = 0.002  # of the travel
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
    """Each driver gets a geared motor with no more than the joint's effort. Parent-child contact is on."""

    def __init__(
        self, mjcf: Path, mechanism: Mechanism, links: Mapping[str, str], dynamics: Mapping[str, Dynamics], free: bool
    ) -> None:
        self.mechanism, self.links = mechanism, links
        spec = mujoco.MjSpec.from_file(str(mjcf))
        if free:
            spec.body(links[mechanism.assembly.root]).add_freejoint()
            height = min(mechanism.assembly.world_mesh(name).bounds[0, 2] for name in mechanism.assembly.meshes)
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, height))
        self.model = model = spec.compile()
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT)
        self.data = mujoco.MjData(model)
        self.drivers = [joint.name for joint in mechanism.drivers]
        self.dofs = np.array([model.joint(name).dofadr[0] for name in self.drivers], int)
        self.slots = np.array([model.joint(name).qposadr[0] for name in self.drivers], int)
        strokes = np.array([np.ptp(mechanism.travel(name)) / STROKE_SECONDS for name in self.drivers])
        self.speeds = np.clip(strokes, 1e-4, [dynamics[name].velocity / 2 for name in self.drivers])
        self.gains = np.array([dynamics[name].effort for name in self.drivers]) / self.speeds
        model.dof_damping[self.dofs] += self.gains
        model.dof_armature[self.dofs] += self.gains * MOTOR_LAG
        mujoco.mj_setConst(model, self.data)
        mujoco.mj_forward(model, self.data)
        self.rest = self.data.xpos.copy()
        self.start = self.data.qpos.copy()
        self.film: list[Pose] = []
        self.loop_gap = 0.0

    @property
    def tilt(self) -> float:
        upright = self.data.body(self.links[self.mechanism.assembly.root]).xmat[8]
        return math.acos(max(-1.0, min(1.0, upright)))

    @property
    def unstable(self) -> bool:
        return bool(self.data.warning.number.any())

    def settle(self) -> list[Pose]:
        """Let it stand. Every drive starts from where it came to rest."""
        size = self.mechanism.assembly.size
        for _ in range(round(SETTLE_SECONDS * math.sqrt(max(size, 1)) / self.model.opt.timestep)):
            self._step({})
        self.start = self.data.qpos.copy()
        return self.film

    def drive(self, joint: Joint) -> Outcome:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:] = self.start
        mujoco.mj_forward(self.model, self.data)
        self.film, self.loop_gap = [], 0.0
        targets: dict[str, float] = {}
        for name, value in reversed(self.mechanism.prerequisites(joint).items()):
            targets[name] = value
            self._move(name, targets)
        lower, upper = self.mechanism.travel(joint)
        seen, obstacle = [0.0], None
        for end in (upper, lower):
            seen.append(self._move(joint.name, {**targets, joint.name: end}))
            if abs(seen[-1] - end) > 10 * ARRIVED * (upper - lower):
                obstacle = obstacle or self._hardest_contact(joint)
        reached = max(min(seen), lower), min(max(seen), upper)
        share = (reached[1] - reached[0]) / (upper - lower) if upper > lower else 1.0
        return Outcome(reached, share, obstacle, self.tilt > TOPPLED, self.unstable, self.loop_gap, self.film)

    def _move(self, name: str, targets: Mapping[str, float]) -> float:
        """Until the joint arrives or stalls."""
        index, span = self.drivers.index(name), max(float(np.ptp(self.mechanism.travel(name))), 1e-4)
        timestep, speed = self.model.opt.timestep, self.speeds[index]
        patience, seen = round(STALL_SECONDS / timestep), []
        for _ in range(round((5 + 4 * span / speed) / timestep)):
            seen.append(float(self.data.qpos[self.slots[index]]))
            stalled = len(seen) > patience and np.ptp(seen[-patience::20]) < 0.01 * STALL_SECONDS * speed
            if stalled or abs(targets[name] - seen[-1]) < ARRIVED * span or self.unstable or self.tilt > 2 * TOPPLED:
                break
            self._step(targets)
        return seen[-1]

    def _step(self, targets: Mapping[str, float]) -> None:
        data = self.data
        left = np.array([targets.get(name, 0.0) for name in self.drivers]) - data.qpos[self.slots]
        data.qfrc_applied[self.dofs] = self.gains * np.clip(GAIN * left, -self.speeds, self.speeds)
        mujoco.mj_step(self.model, data)
        if data.time >= len(self.film) * FRAME_SECONDS:
            pose = self._pose()
            self.film.append(pose)
            for loop in self.mechanism.assembly.loops:
                gap = np.linalg.norm((pose[loop.a] - pose[loop.b]) @ (*loop.origin_xyz, 1))
                self.loop_gap = max(self.loop_gap, float(gap))

    def _pose(self) -> Pose:
        pose = {}
        for instance, link in self.links.items():
            body, matrix = self.data.body(link), np.eye(4)
            matrix[:3, :3] = body.xmat.reshape(3, 3)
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
