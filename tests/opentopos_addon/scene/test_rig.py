import math

import bpy
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mathutils import Matrix, Vector
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.opentopos_addon.scene import rig
from opentopos.opentopos_addon.scene.joints import current_joint, edits, set_limit, set_type, take_changes
from opentopos.tests.support.mechanisms import MECHANISMS, assemble, box, cabinet, four_bar, joint, with_joint
from opentopos.tests.support.scenes import distance_from_engine, empty_scene, pose, show, world_vertices
from opentopos.tests.support.tracks import cart, sectional_door, tambour

pytestmark = pytest.mark.blender


@pytest.fixture(autouse=True)
def scene():
    return empty_scene()


def chain(*joints):
    shapes = {name: box((index, 0, 0), (index + 0.5, 0.2, 0.1)) for index, name in enumerate("ABC"[: len(joints) + 1])}
    return assemble("chain", shapes, list(joints))


@pytest.mark.parametrize("mechanism", [*MECHANISMS, cart, tambour, sectional_door])
def test_sliders_put_every_part_where_the_engine_does(workspace, mechanism):
    assembly = mechanism()
    asset, kinematics = show(workspace, assembly), Mechanism(assembly)
    for share in (0, 0.37, 1):
        values = {
            driver.name: float(np.interp(share, (0, 1), kinematics.travel(driver))) for driver in kinematics.drivers
        }
        pose(asset, values)
        assert distance_from_engine(assembly, values) < 5e-4


@pytest.mark.parametrize("turn", [-7.0, -1.0, 9.5])
def test_a_linkage_stays_closed_over_several_turns_of_its_crank(workspace, turn):
    pose(show(workspace, four_bar()), {"crank_turn": turn})
    assert distance_from_engine(four_bar(), {"crank_turn": turn % math.tau}) < 5e-4


def test_a_slider_set_beyond_its_limit_stops_there_and_so_does_its_mimic(workspace):
    assembly = chain(
        joint(
            "follower",
            "A",
            "B",
            "prismatic",
            (1, 0, 0),
            (0, 1, 0),
            (-1, 1),
            mimic={"joint": "leader", "multiplier": -0.25},
        ),
        joint("leader", "B", "C", "revolute", (2, 0, 0), (0, 0.6, 0.8), (0, 1)),
    )
    pose(show(workspace, assembly), {"leader": 3})
    assert distance_from_engine(assembly, {"leader": 1}) < 1e-5


def test_a_slider_can_be_keyframed_and_keeps_its_keys_through_an_update(workspace, scene):
    asset = show(workspace, cabinet())
    hinge = bpy.data.objects["door_hinge_0"]
    for frame, value in ((1, 0.0), (11, 1.0)):
        rig.set_value(hinge, value)
        hinge.keyframe_insert(rig.VALUE_PATH, frame=frame)
    changed = with_joint(cabinet(), "door_hinge", limit=(0, 1.5))
    show(workspace, changed, asset)
    scene.frame_set(6)
    assert distance_from_engine(changed, {"door_hinge_0": 0.5}) < 1e-5


def test_moving_and_turning_an_empty_changes_the_joint_and_drags_nothing(workspace):
    assembly = chain(joint("hinge", "A", "B", "revolute", (1, 0, 0), (0, 0, 1), (0, 1)), joint("mount", "B", "C"))
    asset, hinge = show(workspace, assembly), bpy.data.objects["hinge"]
    hinge.location.y += 0.2
    hinge.rotation_euler = (0, math.pi / 2, 0)
    assert distance_from_engine(assembly, {}) < 1e-5
    assert edits(hinge) == {"origin_xyz": [1, 0.2, 0], "axis": [1, 0, 0]}
    pose(asset, {"hinge": 0.8})
    assert distance_from_engine(with_joint(assembly, "hinge", **edits(hinge)), {"hinge": 0.8}) < 1e-5


def test_an_empty_placed_in_the_world_is_read_in_the_moved_and_posed_asset_at_rest(workspace):
    assembly = chain(
        joint("first", "A", "B", "revolute", (1, 0, 0), (0, 0, 1), (0, 2)),
        joint("second", "B", "C", "revolute", (2, 0, 0), (0, 0, 1), (0, 2)),
    )
    asset, second = show(workspace, assembly), bpy.data.objects["second"]
    asset.root.location = (5, 6, 7)
    pose(asset, {"first": math.pi / 2})
    bpy.context.view_layer.update()
    second.matrix_world = Matrix.Translation((0, 0.1, 0)) @ second.matrix_world
    assert current_joint(second)["origin_xyz"] == pytest.approx([2.1, 0, 0], abs=2e-6)


coordinates = st.tuples(*[st.floats(-30, 30)] * 3)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(origin=coordinates, axis=coordinates.filter(lambda axis: math.hypot(*axis) > 1e-3), place=coordinates)
def test_an_untouched_joint_has_no_edits_wherever_it_and_the_asset_are(workspace, origin, axis, place):
    assembly = chain(joint("hinge", "A", "B", "revolute", origin, axis, (-0.123456789, 1.23456789)))
    asset = show(workspace, assembly)
    asset.root.location = asset.root.rotation_euler = place
    pose(asset, {"hinge": 1})
    hinge = asset.objects("joint")["hinge"]
    assert take_changes(hinge) == {}
    assert (hinge.matrix_basis.col[2].xyz - Vector(axis).normalized()).length < 1e-6
    hinge.location.x += 0.001
    edited = take_changes(hinge)
    assert edited["origin_xyz"][0] == pytest.approx(origin[0] + 0.001, abs=5e-6)
    assert list(edited) == ["origin_xyz"] and edited["origin_xyz"][1:] == list(origin[1:])


def test_a_fixed_joint_can_be_made_to_slide_and_fixed_again(workspace):
    assembly = chain(joint("mount", "A", "B"))
    asset, mount = show(workspace, assembly), bpy.data.objects["mount"]
    set_type(mount, "prismatic")
    set_limit(mount, 1, 0.3)
    set_limit(mount, 0, 0.1)
    list(rig.wire(asset))
    assert edits(mount) == {"type": "prismatic", "limit": [0, 0.3], "origin_xyz": [1.25, 0.1, 0.05], "axis": [0, 0, 1]}
    pose(asset, {"mount": 0.25})
    assert world_vertices(bpy.data.objects["B"])[:, 2].min() == pytest.approx(0.25)
    set_type(mount, "fixed")
    list(rig.wire(asset))
    assert not edits(mount)
    assert distance_from_engine(assembly, {}) < 1e-6


def test_an_edit_survives_an_agents_change_until_the_workspace_has_answered_it(workspace):
    assembly = chain(joint("hinge", "A", "B", "revolute", (1, 0, 0), (0, 0, 1), (0, 1)))
    asset, hinge = show(workspace, assembly), bpy.data.objects["hinge"]
    set_limit(hinge, 1, 2.0)
    moved = with_joint(assembly, "hinge", origin_xyz=(1, 0.1, 0))
    show(workspace, moved, asset, settled=True)
    assert (current_joint(hinge)["origin_xyz"], edits(hinge)) == ([1, 0.1, 0], {"limit": [0, 2]})
    take_changes(hinge)
    show(workspace, moved, asset)
    assert edits(hinge) == {"limit": [0, 2]}
    show(workspace, moved, asset, settled=True)
    assert current_joint(hinge)["limit"] == [0, 1]


def test_a_joint_and_its_mimic_stay_at_rest_until_what_it_requires_is_open(workspace):
    shapes = {name: box((index, 0, 0), (index + 0.5, 0.2, 0.1)) for index, name in enumerate("ABCD")}
    joints = [
        joint(
            "door", "A", "B", "revolute", (1, 0, 0), (0, 0, 1), (0, 1), requires={"joint": "latch", "range": (0.3, 0.4)}
        ),
        joint("latch", "B", "C", "revolute", (2, 0, 0), (0, 1, 0), (0, 0.4)),
        joint("stay", "A", "D", "prismatic", (3, 0, 0), (0, 1, 0), (0, 1), mimic={"joint": "door"}),
    ]
    assembly = assemble("latched", shapes, joints)
    asset = show(workspace, assembly)
    empties = asset.objects("joint")
    for latch, door in ((0.1, 0), (0.3, 0.8), (0.4, 0.8)):
        pose(asset, {"door": 0.8, "latch": latch})
        assert distance_from_engine(assembly, {"door": door, "latch": latch}) < 1e-5
        assert rig.is_blocked(empties["door"], empties) == (not door)
