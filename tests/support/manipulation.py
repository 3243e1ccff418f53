"""What a robotics researcher does with an export in MuJoCo, knowing of it only what object.json says."""

import json
from pathlib import Path

import mujoco
import numpy as np
from opentopos.tests.support.simulators import drive, load_mujoco, rig
from scipy.spatial.transform import Rotation

BOX, SPHERE = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_SPHERE
GRIP = 40.0  # newtons, about a Franka hand's


def described(folder):
    """object.json, with its lists as tables by name."""
    data = json.loads((Path(folder) / "object.json").read_bytes())
    return data | {table: {entry["name"]: entry for entry in data[table]} for table in ("parts", "joints", "sites")}


def joint_of(folder, label):
    """The joint that carries the first part with this word in its label."""
    asset = described(folder)
    bodies = [part["body"] for part in asset["parts"].values() if label in part["label"].lower().split()]
    return next(joint for body in bodies for joint in asset["joints"].values() if joint["child"] == body)


def site_on(folder, joint, kind):
    return next(
        site for site in described(folder)["sites"].values() if (site["joint"], site["kind"]) == (joint["name"], kind)
    )


def opened_by_gripper(folder, joint, share=0.8):
    """How much of that share of its travel a joint makes when two fingers pull its handle. The asset stands free."""
    site = site_on(folder, joint, "handle")
    point, closing, outwards = (np.array(v) for v in (site["grasp"]["xyz"], site["grasp"]["axis"], site["direction"]))
    turn = Rotation.from_matrix(np.column_stack([closing, np.cross(outwards, closing), outwards]))
    gap, start = site["grasp"]["width"] / 2 + 0.012, point + 0.1 * outwards

    def add_gripper(spec):
        pose = {"pos": start, "quat": turn.as_quat(scalar_first=True)}
        spec.worldbody.add_body(name="target", mocap=True, **pose)
        palm = spec.worldbody.add_body(name="palm", gravcomp=1, **pose)
        palm.add_freejoint()
        palm.add_geom(type=BOX, size=(0.04, 0.02, 0.01), pos=(0, 0, 0.06), mass=1)
        spec.add_equality(
            type=mujoco.mjtEq.mjEQ_WELD,
            name1="target",
            name2="palm",
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            data=[0] * 10 + [1, 0],
        )
        for side in (-1, 1):
            finger = palm.add_body(pos=(side * (gap + 0.004), 0, 0.01))
            finger.add_joint(
                name=f"finger{side}", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(-side, 0, 0), range=(0, gap), damping=200
            )
            finger.add_geom(type=BOX, size=(0.004, 0.009, 0.025), mass=0.1)

    model, data = load_mujoco(folder, "mujoco-scene", add_gripper)
    for step in range(500):
        data.mocap_pos[0] = start + (point - start) * min(step / 400, 1)
        mujoco.mj_step(model, data)
    for side in (-1, 1):
        data.joint(f"finger{side}").qfrc_applied[0] = GRIP
    mujoco.mj_step(model, data, 250)
    axis, origin, end = np.array(joint["axis"]), np.array(joint["origin_xyz"]), share * max(joint["limit"], key=abs)
    for value in [*np.linspace(0, end, 1500), *[end] * 100]:
        swing = Rotation.from_rotvec(axis * value * (joint["type"] != "prismatic"))
        data.mocap_pos[0] = origin + swing.apply(point - origin) + axis * value * (joint["type"] == "prismatic")
        data.mocap_quat[0] = (swing * turn).as_quat(scalar_first=True)
        mujoco.mj_step(model, data)
    assert not data.warning.number.any()
    return float(data.joint(joint["name"]).qpos[0]) / end


def pushed_distance(folder, force, seconds=3.0):
    """How far the free base goes along a steady horizontal force on it."""
    model, data = load_mujoco(folder, "mujoco-scene")
    mujoco.mj_step(model, data, 250)
    data.xfrc_applied[1, :3] = force
    mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
    assert not data.warning.number.any() and data.xmat[1, 8] > 0.99
    return float(data.qpos[:3] @ force / np.linalg.norm(force))


def pulled(folder, name, force, seconds=3.0):
    """Where a joint ends under a steady force."""
    model, data = load_mujoco(folder, "mujoco-mjcf")
    data.joint(name).qfrc_applied[0] = force
    mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
    return float(data.joint(name).qpos[0])


def let_go(folder, driver, value, watched=None, seconds=4.0):
    """A joint's value while a driver is held at a value, and after the driver has been let go."""
    with rig(folder, "mujoco-mjcf") as simulator:
        drive(simulator, {driver: value}, driver)
        for _ in range(250):
            simulator.step({driver: value})
        held = simulator.value(watched or driver)
        simulator.wait(seconds)
        return held, simulator.value(watched or driver)


def obstructed_shares(folder):
    """{driver: the share of its stroke that it makes}, with a ball fixed in the way of what it moves furthest.

    Joints that need another opened first are left out, and so are those that only turn in their own space,
    or that get past by pushing another joint aside.
    """
    asset, shares = described(folder), {}
    radius = 0.04 * np.ptp(asset["bounds"], axis=0).max()
    for name, joint in asset["joints"].items():
        if not (joint.get("dynamics", {}).get("kind") and joint.get("limit")) or joint.get("requires"):
            continue
        end = max(joint["limit"], key=abs)
        with rig(folder, "mujoco-mjcf") as simulator:
            model, data = simulator.model, simulator.data
            mujoco.mj_forward(model, data)
            rest = data.geom_xpos.copy()
            drive(simulator, {name: 0.7 * end}, name)
            moves = np.linalg.norm(data.geom_xpos - rest, axis=1) * (model.geom_contype != 0)
            place = data.geom_xpos[moves.argmax()].copy()
            drive(simulator, {name: end}, name)
            free_run = data.qpos.copy()
        with rig(
            folder,
            "mujoco-mjcf",
            lambda spec, at=place: spec.worldbody.add_geom(type=SPHERE, size=[radius] * 3, pos=at),
        ) as simulator:
            mujoco.mj_forward(simulator.model, simulator.data)
            if moves.max() > radius and not simulator.data.ncon:
                drive(simulator, {name: end}, name)
                others = np.delete(simulator.data.qpos - free_run, model.joint(name).qposadr)
                if abs(simulator.value(name) / end) < 0.8 or not (np.abs(others) > 0.02).any():
                    shares[name] = simulator.value(name) / end
    return shares
