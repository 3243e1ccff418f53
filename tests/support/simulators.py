"""Acceptance in outside programs. Every helper takes an artifacts folder, and uses none of the product's code."""

import json
import math
import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from opentopos.tests.support.systems import skip_without_usd

ENGINES = ("mujoco-mjcf", "pybullet")  # that the exports move in
LOADERS = ("mujoco-urdf", *ENGINES)
MUJOCO_FILES = {"mujoco-urdf": "object.urdf", "mujoco-mjcf": "object.xml", "mujoco-scene": "scene.xml"}
STROKE_SECONDS = 1.0
GAIN = 25.0  # per second: the speed asked for, for each unit of distance left


@dataclass
class UrdfJoint:
    name: str
    travel: tuple
    effort: float
    velocity: float
    mimic: tuple | None


def moved_copy(folder, target):
    """The folder's exports, somewhere else."""
    return Path(shutil.copytree(folder, target, ignore=shutil.ignore_patterns("view_*", "*.gif", "*.blend")))


def urdf_joints(folder):
    joints = {}
    for element in ElementTree.parse(folder / "object.urdf").findall("joint"):
        if element.get("type") != "fixed":
            limit, mimic = element.find("limit").attrib, element.find("mimic")
            joints[element.get("name")] = UrdfJoint(
                element.get("name"),
                (float(limit.get("lower", -math.pi)), float(limit.get("upper", math.pi))),
                float(limit["effort"]),
                float(limit["velocity"]),
                None if mimic is None else (mimic.get("joint"), float(mimic.get("multiplier"))),
            )
    return joints


def _prerequisites(folder, joints, driver):
    """Where other drivers must be first, from the MJCF's record of `requires`."""
    values = {}
    for element in ElementTree.parse(folder / "object.xml").iter("numeric"):
        name, _, other = element.get("name").split(".")
        if (joints[name].mimic or (name,))[0] == driver:
            leader, multiplier = joints[other].mimic or (other, 1)
            if leader != driver:
                ends = sorted(float(end) / multiplier for end in element.get("data").split())
                values |= _prerequisites(folder, joints, leader) | {leader: float(np.clip(0, *ends))}
    return values


def load_mujoco(folder, engine, edit=None):
    """The unedited file. `edit` may add things around it to its MjSpec."""
    import mujoco

    spec = mujoco.MjSpec.from_file(str(Path(folder) / MUJOCO_FILES[engine]))
    if edit:
        edit(spec)
    model = spec.compile()
    return model, mujoco.MjData(model)


def _top_speed(joint):
    return max(min(joint.velocity, np.ptp(joint.travel) / STROKE_SECONDS), 1e-4)


class MujocoRig:
    """Drives the joints that have a target with the file's own motors. The others get no control."""

    def __init__(self, folder, engine, edit=None):
        import mujoco

        self.joints = urdf_joints(folder)
        self.model, self.data = load_mujoco(folder, engine, edit)
        self.timestep = self.model.opt.timestep
        for joint in self.joints.values():
            if mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_JOINT, f"{joint.name}.turn") >= 0:
                # A track, for which the URDF may have a turn.
                travel = tuple(self.model.joint(joint.name).range)
                joint.travel, joint.velocity = travel, joint.velocity * np.ptp(travel) / np.ptp(joint.travel)

    def reset(self, _values):
        import mujoco

        mujoco.mj_resetData(self.model, self.data)

    def value(self, name):
        return float(self.data.joint(name).qpos[0])

    def step(self, targets):
        import mujoco

        self.data.ctrl[:] = 0
        for name, target in targets.items():
            joint, state, motor = self.joints[name], self.data.joint(name), self.model.actuator(name)
            pull = (target - state.qpos[0]) / (0.01 * (joint.travel[1] - joint.travel[0]))
            self.data.ctrl[motor.id] = motor.ctrlrange[1] * (max(-1, min(1, pull)) - state.qvel[0] / joint.velocity)
        mujoco.mj_step(self.model, self.data)
        assert not self.data.warning.number.any(), "MuJoCo became unstable, or ran out of room for contacts"

    def wait(self, seconds):
        import mujoco

        self.data.ctrl[:] = 0
        mujoco.mj_step(self.model, self.data, round(seconds / self.timestep))
        assert not self.data.warning.number.any()


class BulletRig:
    """PyBullet ignores <mimic>, so followers get motors of their own, which track their leader.

    The folder's own URDF is loaded as PyBullet does by default, and the one in `pybullet/` with self-collision.
    """

    timestep = 1 / 240

    def __init__(self, folder, client, self_collision):
        import pybullet

        self.client, self.joints = client, urdf_joints(folder)
        flags = pybullet.URDF_USE_SELF_COLLISION | pybullet.URDF_USE_SELF_COLLISION_INCLUDE_PARENT
        flags = flags * self_collision | pybullet.URDF_USE_INERTIA_FROM_FILE
        folder = folder / "pybullet" if self_collision else folder
        client.setPhysicsEngineParameter(enableFileCaching=0)
        self.body = client.loadURDF(str(folder / "object.urdf"), useFixedBase=True, flags=flags)
        infos = [client.getJointInfo(self.body, index) for index in range(client.getNumJoints(self.body))]
        self.index = {info[1].decode(): info[0] for info in infos}
        self.links = {info[12].decode(): info[0] for info in infos}
        client.setGravity(0, 0, -9.81)

    def reset(self, values):
        for name, joint in self.joints.items():
            leader, multiplier = joint.mimic or (name, 1)
            self.client.resetJointState(self.body, self.index[name], values.get(leader, 0.0) * multiplier, 0)

    def value(self, name):
        return self.client.getJointState(self.body, self.index[name])[0]

    def step(self, targets):
        import pybullet

        values = {name: self.value(name) for name in self.joints}
        speeds = {}
        for name, joint in self.joints.items():
            if not joint.mimic:
                # A driver waits for its followers, as it would if they were geared.
                lagging = any(
                    abs(values[name] * other.mimic[1] - values[other.name]) > 0.02 * np.ptp(other.travel) + 1e-4
                    for other in self.joints.values()
                    if other.mimic and other.mimic[0] == name
                )
                top = 0 if lagging else _top_speed(joint)
                speeds[name] = max(-top, min(top, GAIN * (targets.get(name, 0.0) - values[name])))
        for name, joint in self.joints.items():
            if joint.mimic:
                leader, multiplier = joint.mimic
                speeds[name] = multiplier * speeds[leader] + 100 * (multiplier * values[leader] - values[name])
        self.client.setJointMotorControlArray(
            self.body,
            [self.index[name] for name in speeds],
            pybullet.VELOCITY_CONTROL,
            targetVelocities=list(speeds.values()),
            forces=[self.joints[name].effort for name in speeds],
        )
        self.client.stepSimulation()


@contextmanager
def rig(folder, engine, edit=None):
    if engine.startswith("mujoco"):
        yield MujocoRig(Path(folder), engine, edit)
        return
    pybullet = pytest.importorskip("pybullet", reason="PyBullet has wheels only for Python 3.11 on Linux")
    from pybullet_utils.bullet_client import BulletClient

    client = BulletClient(pybullet.DIRECT)
    try:
        yield BulletRig(Path(folder), client, engine == "pybullet-self")
    finally:
        client.disconnect()


def drive(simulator, targets, name, watch=None):
    """Step until the joint has arrived or has stalled for a while; returns the values that it went through."""
    joint, seen = simulator.joints[name], [simulator.value(name)]
    span, patience = max(np.ptp(joint.travel), 1e-6), round(0.4 / simulator.timestep)
    for _ in range(round((5 + 4 * span / _top_speed(joint)) / simulator.timestep)):
        stalled = len(seen) > patience and np.ptp(seen[-patience::20]) < 0.004 * _top_speed(joint)
        if stalled or abs(seen[-1] - targets.get(name, 0.0)) < 0.004 * span:
            break
        simulator.step(targets)
        seen.append(simulator.value(name))
        if watch:
            watch()
    return seen


def travel_covered(folder, engine):
    """{driver: the share of its range that it covers}, under gravity.

    Followers go with their driver, so one that jams stops it.
    """
    folder, shares = Path(folder), {}
    with rig(folder, engine) as simulator:
        for name, joint in simulator.joints.items():
            lower, upper = joint.travel
            if joint.mimic or lower == upper:
                continue
            simulator.reset({})
            targets, seen = {}, []
            for other, value in _prerequisites(folder, simulator.joints, name).items():
                targets[other] = value
                drive(simulator, targets, other)
            for end in (upper, lower) if lower else (upper,):
                seen += drive(simulator, {**targets, name: end}, name)
            shares[name] = (min(max(seen), upper) - max(min(seen), lower)) / (upper - lower)
    return shares


def dropped_cube(folder, engine, values, above, side=0.02):
    """Open the joints to `values`, drop a cube from the point `above`, and close them again.

    Returns where the cube came to rest, and where it is at the end.
    """

    def add_cube(spec):
        import mujoco

        body = spec.worldbody.add_body(name="dropped.cube", pos=[0, 0, 1000])
        body.add_freejoint(name="dropped.cube")
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[side / 2] * 3)

    with rig(folder, engine, add_cube) as simulator:
        for name in values:
            drive(simulator, values, name)
        if engine == "pybullet":
            client = simulator.client
            shape = client.createCollisionShape(client.GEOM_BOX, halfExtents=[side / 2] * 3)
            cube = client.createMultiBody(500 * side**3, shape, basePosition=above)

            def place():
                return np.array(client.getBasePositionAndOrientation(cube)[0])
        else:
            free = simulator.data.joint("dropped.cube")
            free.qpos[:3], free.qvel[:] = above, 0

            def place():
                return free.qpos[:3].copy()

        for _ in range(round(0.7 / simulator.timestep)):
            simulator.step(values)
        landed, targets = place(), dict(values)
        for name in reversed(values):
            targets[name] = 0.0
            drive(simulator, targets, name)
        return landed, place()


def drifting(folder, engine, seconds=10):
    """{joint: its value}, for those that leave rest by over 1 degree or 1 mm with no control; a free base too."""
    import mujoco

    model, data = load_mujoco(folder, engine)
    worst = np.zeros(model.nq)
    for _ in range(round(seconds * 10)):
        mujoco.mj_step(model, data, round(0.1 / model.opt.timestep))
        worst = np.maximum(worst, np.abs(data.qpos - model.qpos0))
    assert not data.warning.number.any()
    degree = math.radians(1)
    allowed = {0: [0.001] * 3 + [degree / 2] * 4, 2: [0.001], 3: [degree]}  # by type: free, slide and hinge
    moved = {
        joint: worst[joint.qposadr[0] :][: len(allowed[joint.type[0]])] for joint in map(model.joint, range(model.njnt))
    }
    return {joint.name: values.tolist() for joint, values in moved.items() if (values > allowed[joint.type[0]]).any()}


def link_boxes(folder, engine, values):
    """{link: (2, 3) box around its visual meshes}, with every moving joint at `values`. Also for "yourdfpy"."""
    folder = Path(folder)
    if engine.startswith("mujoco"):
        points = _mujoco_points(folder, engine, values)
    else:
        points = (_bullet_points if engine == "pybullet" else _yourdfpy_points)(folder, values)
    boxes = {}
    for link, cloud in points:
        cloud = np.concatenate([cloud, boxes.get(link, cloud[:1])])
        boxes[link] = np.array([cloud.min(axis=0), cloud.max(axis=0)])
    return boxes


def _mujoco_points(folder, engine, values):
    import mujoco

    model, data = load_mujoco(folder, engine)
    for name, value in values.items():
        data.joint(name).qpos[0] = value
    mujoco.mj_kinematics(model, data)
    for geom in np.flatnonzero(model.geom_contype == 0):
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        placed = vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        yield model.body(model.geom_bodyid[geom]).name, placed


def _obj_vertices(path):
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)


def _bullet_points(folder, values):
    with rig(folder, "pybullet") as simulator:
        client, body = simulator.client, simulator.body
        for name, value in values.items():
            client.resetJointState(body, simulator.index[name], value)
        names = {index: name for name, index in simulator.links.items()} | {-1: client.getBodyInfo(body)[0].decode()}
        for _, link, _, _, file, position, orientation, *_ in client.getVisualShapeData(body):
            if link < 0:
                inertial = client.invertTransform(*client.getDynamicsInfo(body, -1)[3:5])
                frame = client.multiplyTransforms(*client.getBasePositionAndOrientation(body), *inertial)
            else:
                frame = client.getLinkState(body, link, computeForwardKinematics=True)[4:6]
            position, orientation = client.multiplyTransforms(*frame, position, orientation)
            rotation = np.reshape(client.getMatrixFromQuaternion(orientation), (3, 3))
            yield names[link], _obj_vertices(os.fsdecode(file)) @ rotation.T + position


def _yourdfpy_points(folder, values):
    import yourdfpy

    robot = yourdfpy.URDF.load(str(folder / "object.urdf"))
    assert robot.validate(), robot.errors
    robot.update_cfg({name: value for name, value in values.items() if name in robot.actuated_joint_names})
    for node in robot.scene.graph.nodes_geometry:
        matrix, geometry = robot.scene.graph[node]
        vertices = robot.scene.geometry[geometry].vertices
        yield robot.scene.graph.transforms.parents[node], vertices @ matrix[:3, :3].T + matrix[:3, 3]


def urdf_errors(folder):
    """What urdfdom's check_urdf complains of."""
    if not shutil.which("check_urdf"):
        pytest.skip("check_urdf is not on PATH")
    done = subprocess.run(["check_urdf", Path(folder) / "object.urdf"], capture_output=True, encoding="utf-8")
    return done.stderr.splitlines() or ([] if done.returncode == 0 else [f"status {done.returncode}"])


def gltf_errors(folder, name="object.glb"):
    """The errors and warnings of Khronos' validator."""
    modules = os.environ.get("OPENTOPOS_TEST_NODE_MODULES")
    if not modules or not shutil.which("node"):
        pytest.skip("needs node, and gltf-validator in $OPENTOPOS_TEST_NODE_MODULES")
    script = """require(process.argv[1]).validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[2])))
        .then(report => console.log(JSON.stringify(report.issues.messages.filter(m => m.severity < 2))))"""
    command = ["node", "-e", script, Path(modules).resolve() / "gltf-validator", Path(folder) / name]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def usd_errors(folder):
    """The errors and warnings of every validator that OpenUSD registers, UsdPhysics' among them."""
    skip_without_usd()
    from pxr import Usd, UsdValidation

    registry = UsdValidation.ValidationRegistry()
    validators = registry.GetOrLoadAllValidators()
    assert any("physics" in validator.GetMetadata().name.lower() for validator in validators)
    stage = Usd.Stage.Open(str(Path(folder) / "object.usdz"))
    return [error.GetErrorAsString() for error in UsdValidation.ValidationContext(validators).Validate(stage)]


def expected_boxes(assembly, poses):
    """What `link_boxes` should give, for each built instance's motion from rest."""
    return {name: assembly.world_mesh(name).transformed(poses[name]).bounds for name in assembly.meshes}
