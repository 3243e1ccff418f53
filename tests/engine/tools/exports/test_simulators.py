"""The exports, moved to another folder and unedited, at work in MuJoCo, PyBullet and yourdfpy."""

import math

import numpy as np
import pytest
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.tests.support.machines import MACHINES, chest, cupboard, gears
from opentopos.tests.support.mechanisms import (
    LINKAGES,
    MECHANISMS,
    X,
    Y,
    Z,
    assemble,
    box,
    cabinet,
    cylinder,
    four_bar,
    joint,
    part_meshes,
)
from opentopos.tests.support.simulators import (
    ENGINES,
    LOADERS,
    drifting,
    drive,
    dropped_cube,
    expected_boxes,
    link_boxes,
    rig,
    travel_covered,
    urdf_errors,
)


def tumbled_arms():
    """Chains of joints on instances that are turned every way, one straight up, and mirrored."""
    copies = [
        {"rotation_euler": (0.3, -0.7, 2.1), "translation": (0.1, 0, 0.3)},
        {"rotation_euler": (0.4, math.pi / 2, 0.9), "translation": (0, 0.4, 0.5)},
        {"mirror": "y", "rotation_euler": (1.2, 0.2, -0.5), "translation": (-0.4, 0, 0.2)},
    ]
    shapes = {
        "Hub": box((-0.02, -0.03, 0), (0.02, 0.03, 0.05)),
        "Arm": box((0.1, 0.01, 0), (0.3, 0.03, 0.02)) + box((0.1, 0.01, 0), (0.12, 0.08, 0.05)),
        "Tip": box((0.3, 0.01, 0), (0.34, 0.04, 0.01)),
    }
    joints = [
        joint("shoulder", "Hub", "Arm", "revolute", (0.1, 0.02, 0.01), (0.2, 0.3, 1), (-1, 2)),
        joint("reach", "Arm", "Tip", "prismatic", (0.3, 0.02, 0), (1, 0.2, 0), (0, 0.1)),
    ]
    fields = {"Hub": {"instances": copies[2:]}, "Arm": {"instances": copies}, "Tip": {"instances": copies}}
    joints[0]["parent"] = "Hub_0"
    return assemble("arms", shapes, joints, part_fields=fields)


@pytest.mark.parametrize("engine", [*LOADERS, "yourdfpy"])
@pytest.mark.parametrize("build", [cabinet, tumbled_arms, gears])
def test_every_link_is_where_the_kinematics_put_it(exported, build, engine):
    assembly, random = build(), np.random.default_rng(1)
    mechanism = Mechanism(assembly)
    for _ in range(2):
        values = {driver.name: random.uniform(*mechanism.travel(driver)) for driver in mechanism.drivers}
        found = link_boxes(exported(build), engine, mechanism.resolve(values))
        expected = expected_boxes(assembly, mechanism.poses(values))
        assert found.keys() == expected.keys()
        for name, corners in expected.items():
            assert found[name] == pytest.approx(corners, abs=2e-5), name


@pytest.mark.parametrize("build", [*MECHANISMS, gears, tumbled_arms])
def test_urdfdom_accepts_the_urdf(exported, build):
    assert urdf_errors(exported(build)) == []


@pytest.mark.parametrize("build", [*MACHINES, *MECHANISMS, tumbled_arms])
def test_nothing_drifts_from_rest(exported, build):
    assert drifting(exported(build), "mujoco-mjcf") == {}


@pytest.mark.parametrize("engine", [*ENGINES, "pybullet-self"])
@pytest.mark.parametrize("build", [*MACHINES, *MECHANISMS])
def test_every_joint_covers_its_range(exported, build, engine):
    shares = travel_covered(exported(build), engine)
    assert shares.keys() == {driver.name for driver in Mechanism(build()).drivers}
    assert min(shares.values()) >= 0.95, shares


def block_behind_the_rail():
    return chest(stop=box((-0.03, -0.1, 0.1), (0.03, -0.08, 0.175)))


def sheet_in_the_way():
    return chest(stop=box((-0.03, -0.0808, 0.1), (0.03, -0.08, 0.175)))


def lip_three_millimetres_deep():
    return chest(stop=box((-0.03, -0.1, 0.147), (0.03, -0.08, 0.175)))


@pytest.mark.parametrize("build", [block_behind_the_rail, sheet_in_the_way, lip_three_millimetres_deep])
def test_a_planted_obstruction_jams_its_drawer_where_the_meshes_meet(exported, build):
    shares = travel_covered(exported(build), "mujoco-mjcf")
    assert shares["slide_0"] == pytest.approx(0.242 / 0.28, abs=0.02)


def door_and_post():
    shapes = {
        "Frame": box((-0.02, -0.02, 0), (0, 0.02, 0.3)) + cylinder((0.2, -0.2, 0), (0.2, -0.2, 0.3), 0.002),
        "Door": box((0.001, -0.022, 0), (0.4, -0.02, 0.3)),
    }
    return assemble("door", shapes, [joint("swing", "Frame", "Door", "revolute", (0, -0.02, 0), Z, (-1.5, 0))])


def crank_and_peg():
    assembly = four_bar()
    shapes = {**part_meshes(assembly), "Peg": box((0.035, 0, 0.01), (0.045, 0.01, 0.105))}
    joints = [*(each.model_dump() for each in assembly.joints), joint("peg_mount", "Base", "Peg")]
    return assemble("jammed", shapes, joints, [each.model_dump() for each in assembly.loops])


@pytest.mark.parametrize(
    ("build", "name", "most"), [(door_and_post, "swing", 0.5), (crank_and_peg, "crank_turn", 0.75)]
)
def test_a_real_collision_jams_a_turning_joint(exported, build, name, most):
    assert travel_covered(exported(build), "mujoco-mjcf")[name] < most


@pytest.mark.parametrize("engine", ["mujoco-mjcf", "pybullet-self"])
def test_a_shut_door_stops_the_drawer_that_requires_it_open(exported, engine):
    with rig(exported(cupboard), engine) as simulator:
        drive(simulator, {"slide": 0.2, "hinge": 0.0}, "slide")
        assert simulator.value("slide") < 0.02 or simulator.value("hinge") > 0.1


def sheet_metal_drawer():
    shell = box((-0.2, -0.2, 0), (0.2, 0.2, 0.17)) - box((-0.1985, -1, 0.0015), (0.1985, 0.1985, 0.1685))
    drawer = box((-0.198, -0.2, 0.0015), (0.198, 0.19, 0.16)) - box((-0.1965, -0.1985, 0.003), (0.1965, 0.1885, 1))
    slide = joint("slide_0", "Shell", "Drawer", "prismatic", (0, -0.2, 0.08), np.negative(Y).tolist(), (0, 0.28))
    return assemble("toolbox", {"Shell": shell, "Drawer": drawer}, [slide])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("build", "name", "floor"),
    [(cabinet, "drawer_slide", 0.509), (chest, "slide_0", 0.034), (sheet_metal_drawer, "slide_0", 0.003)],
)
def test_a_cube_dropped_into_an_open_drawer_stays_in_and_rides_along(exported, build, name, floor, engine):
    landed, shut_in = dropped_cube(exported(build), engine, {name: 0.24}, (0.05, -0.32, floor + 0.12))
    assert landed[:2] == pytest.approx([0.05, -0.32], abs=0.03)
    assert [landed[2], shut_in[2]] == pytest.approx([floor + 0.01] * 2, abs=0.004)
    assert shut_in[1] > -0.19


@pytest.mark.parametrize("engine", ENGINES)
def test_a_cube_that_falls_30_cm_does_not_pass_through_a_thin_floor(exported, engine):
    landed, _ = dropped_cube(exported(sheet_metal_drawer), engine, {"slide_0": 0.24}, (0.05, -0.32, 0.31))
    assert landed[2] == pytest.approx(0.013, abs=0.004)


@pytest.mark.parametrize("build", LINKAGES)
def test_mujoco_keeps_the_loops_of_the_mjcf_closed(exported, build):
    mechanism, errors = Mechanism(build()), []
    driver = mechanism.drivers[0]

    def compare():
        solved = mechanism.resolve({driver.name: simulator.value(driver.name)})
        simulated = mechanism.forward({name: simulator.value(name) for name in solved})
        for name, pose in mechanism.forward(solved).items():
            corners = np.column_stack([mechanism.assembly.box_corners(name), np.ones(8)])
            errors.append(np.abs(corners @ (pose - simulated[name]).T).max())

    with rig(exported(build), "mujoco-mjcf") as simulator:
        for value in np.linspace(0, mechanism.travel(driver)[1], 6)[1:]:
            drive(simulator, {driver.name: value}, driver.name)
            compare()
    assert max(errors) < 0.001


def test_mimics_follow_their_driver_in_mujoco(exported):
    with rig(exported(gears), "mujoco-mjcf") as simulator:
        drive(simulator, {"drive": 2.0}, "drive")
        assert [simulator.value(name) for name in ("mesh", "point")] == pytest.approx([-1, -3], abs=0.06)


def narrow_follower():
    shapes = {name: box((x, 0, 0), (x + 0.05, 0.05, 0.05)) for name, x in (("Base", 0), ("Left", -0.1), ("Right", 0.1))}
    joints = [
        joint("left", "Base", "Left", "prismatic", (0, 0, 0), X, (-0.1, 0)),
        joint(
            "right", "Base", "Right", "prismatic", (0, 0, 0), X, (0, 0.02), mimic={"joint": "left", "multiplier": -1}
        ),
    ]
    return assemble("jaws", shapes, joints)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_followers_limit_does_not_stop_its_driver(exported, engine):
    assert travel_covered(exported(narrow_follower), engine)["left"] > 0.95
