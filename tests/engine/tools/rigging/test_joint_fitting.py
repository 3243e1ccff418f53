from dataclasses import replace

import numpy as np
import pytest
from opentopos.engine.collision.scene import Scene
from opentopos.engine.geometry.transforms import euler_rotation
from opentopos.engine.tools.rigging.free_ranges import free_ranges
from opentopos.engine.tools.rigging.joint_fitting import JointFitter
from opentopos.tests.support import machines
from opentopos.tests.support.mechanisms import X, assemble, box, cabinet, cylinder, joint, part_meshes, with_joint


def lidded():
    shapes = {"Box": box((-0.2, -0.15, 0), (0.2, 0.15, 0.2)), "Lid": box((-0.2, -0.15, 0.2), (0.2, 0.15, 0.22))}
    return assemble("box", shapes, [joint("hinge", "Box", "Lid", "revolute", (0, 0.15, 0.2), (-1, 0, 0), (0, 1.9))])


def oven():
    """Its handle is along the top, so the door drops."""
    door = box((-0.3, -0.33, 0.1), (0.3, -0.3, 0.6)) + cylinder((-0.2, -0.335, 0.55), (0.2, -0.335, 0.55), 0.01)
    shapes = {"Body": box((-0.3, -0.3, 0), (0.3, 0.3, 0.7)), "Door": door}
    return assemble("oven", shapes, [joint("hinge", "Body", "Door", "revolute", (0, -0.3, 0.1), X, (0, 1.5))])


def under_a_drawer_front():
    """The front is still fixed, and so would seem to hold a hinge on the door's outer face."""
    front = box((-0.3, -0.221, 0.592), (0.3, -0.2, 0.8))
    door = box((-0.3, -0.221, 0), (0.3, -0.201, 0.588)) + cylinder((0.25, -0.22, 0.3), (0.25, -0.25, 0.3), 0.01)
    shapes = {"Body": box((-0.3, -0.2, 0), (0.3, 0.2, 0.8)), "Front": front, "Door": door}
    hinge = joint("hinge", "Body", "Door", "revolute", (-0.3, -0.201, 0), (0, 0, -1), (0, 1.5))
    return assemble("cupboard", shapes, [joint("front", "Body", "Front"), hinge])


def turned(assembly, angles):
    matrix = np.eye(4)
    matrix[:3, :3] = turn = euler_rotation(angles)
    joints = [
        one.model_dump() | {"axis": tuple(turn @ one.axis), "origin_xyz": tuple(turn @ one.origin_xyz)}
        for one in assembly.design.joints
    ]
    return assemble("turned", {n: mesh.transformed(matrix) for n, mesh in part_meshes(assembly).items()}, joints)


def assert_alike(found, true, distance):
    assert found.type == true.type
    cosine = np.dot(found.axis, true.axis)
    assert (abs(cosine) if true.type == "continuous" else cosine) > 0.9999
    if true.type != "prismatic":
        assert np.linalg.norm(np.cross(np.subtract(found.origin_xyz, true.origin_xyz), true.axis)) < distance


CASES = {
    "lid": (lidded, "hinge", 1e-4),
    "oven": (oven, "hinge", 1e-4),
    "overlay door": (under_a_drawer_front, "hinge", 1e-4),
    "door": (cabinet, "door_hinge_1", 1e-4),
    "drawer": (machines.chest, "slide_1", 0),
    "knuckle": (machines.small_hinge, "swing", 1e-5),
    "wheel": (machines.caster, "roll", 1e-5),
    "swivel": (machines.caster, "swivel", 1e-5),
    "turned wheel": (lambda: turned(machines.caster(), (0.3, 0.5, 0.7)), "roll", 1e-5),
    "turned lid": (lambda: turned(lidded(), (0, 0, 0.4)), "hinge", 1e-4),
}


def with_wrong(assembly, true, **fields):
    joints = tuple(one.model_copy(update=fields) if one is true else one for one in assembly.joints)
    return replace(assembly, joints=joints)


@pytest.mark.parametrize("case", CASES)
def test_a_joint_is_guessed_from_nothing(workspace, case):
    make, name, distance = CASES[case]
    assembly = make()
    true = next(one for one in assembly.joints if one.name == name)
    blank = with_wrong(assembly, true, type="continuous", axis=(0, 0, 1), origin_xyz=(9, 9, 9), limit=None)
    found, _ = JointFitter(Scene(workspace, blank), name).guess("continuous" if case == "swivel" else None)
    assert_alike(found, true, distance)


@pytest.mark.parametrize("case", CASES)
def test_a_rough_axis_that_points_the_wrong_way_is_fitted(workspace, case):
    make, name, distance = CASES[case]
    assembly, rng = make(), np.random.default_rng(1)
    true = next(one for one in assembly.joints if one.name == name)
    way = 1 if case == "knuckle" else -1  # that one is free both ways
    axis = way * euler_rotation(rng.uniform(-0.1, 0.1, 3)) @ true.axis
    origin = true.origin_xyz + rng.uniform(-0.01, 0.01, 3) * assembly.size
    rough = with_wrong(assembly, true, axis=tuple(axis), origin_xyz=tuple(origin))
    assert_alike(JointFitter(Scene(workspace, rough), name).fit()[0], true, distance)


def test_ranges_end_at_a_collision_or_short_of_the_end_of_a_guide(workspace):
    wide = with_joint(machines.chest(1), "slide", limit=(-1, 1))
    assert free_ranges(workspace, wide, {"slide_0"}, False) == {"slide_0": pytest.approx((0, 0.8 * 0.37), abs=0.005)}
    wide = with_joint(lidded(), "hinge", limit=(-1, 6))
    assert free_ranges(workspace, wide, {"hinge"}, False) == {"hinge": pytest.approx((0, np.pi), abs=0.06)}
