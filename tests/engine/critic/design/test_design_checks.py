import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design, Placement
from opentopos.engine.asset.instances import placement_matrix
from opentopos.engine.critic.design.design_checks import check_design
from opentopos.engine.critic.design.loop_open import check_loops
from opentopos.engine.geometry.bounds import meet, meeting_pairs
from opentopos.engine.geometry.boxes import Box
from opentopos.tests.support import mechanisms
from opentopos.tests.support.mechanisms import (
    X,
    Y,
    Z,
    assemble,
    box,
    cabinet,
    five_bar,
    flat_four_bar,
    four_bar,
    joint,
    loop,
    pedal_lid,
    sketch,
    slider_crank,
    with_joint,
    with_part,
)


def redesigned(assembly, **changes):
    return Assembly.of(Design.model_validate({**assembly.design.model_dump(), **changes}))


@pytest.mark.parametrize("make", [*mechanisms.MECHANISMS, five_bar])
def test_a_sound_design_gets_no_finding(make):
    assert check_design(make()) == []


def joint_fault(name, **changes):
    return lambda: with_joint(cabinet(), name, **changes)


def part_fault(name, **changes):
    return lambda: with_part(cabinet(), name, **changes)


def lone_block(bottom, **fields):
    return lambda: sketch({"Block": ((0, 0, bottom), (0.3, 0.3, bottom + 0.3))}, [], **fields)


def block_of(*extents):
    return lambda: sketch({"Block": ((0, 0, 0), extents)}, [])


FAULTS = {
    "loose pull": (part_fault("Pull", world_xyz=(0, -0.238, 0.586)), "floating", "error", "is 3 mm from"),
    "contact in the air": (
        joint_fault("knob_mount", contact_xyz=(-0.025, -0.23, 0.3)),
        "design",
        "error",
        "10 mm outside the box of Door",
    ),
    "drawer falls out": (joint_fault("drawer_slide", limit=(0, 0.5)), "detached", "error", "[0, 0.365]"),
    "drawer at the end of its guide": (
        joint_fault("drawer_slide", limit=(0, 0.362)),
        "detached",
        "error",
        "leaves only 0 mm",
    ),
    "drawer barely held": (joint_fault("drawer_slide", limit=(0, 0.35)), "detached", "warning", "leaves only 10 mm"),
    "drawer reversed": (joint_fault("drawer_slide", axis=Y), "design", "warning", "use -Y"),
    "door reversed": (joint_fault("door_hinge", axis=Z), "design", "warning", "use -Z"),
    "door on the wrong edge": (
        joint_fault("door_hinge", origin_xyz=(-0.002, -0.202, 0.3)),
        "design",
        "warning",
        "wrong edge",
    ),
    "no travel": (joint_fault("drawer_slide", limit=(0, 0)), "design", "error", "no travel"),
    "passive in no loop": (joint_fault("drawer_slide", passive=True), "design", "error", "in no loop"),
    "unreachable requirement": (
        joint_fault("drawer_slide", requires={"joint": "door_hinge_0", "range": (2, 3)}),
        "design",
        "error",
        "never reaches",
    ),
    "mimic past its limit": (
        joint_fault("door_hinge", mimic={"joint": "drawer_slide", "multiplier": 8}),
        "design",
        "warning",
        "[0, 2]",
    ),
    "parent it doesn't touch": (
        lambda: with_part(cabinet(), "Leg", instances=[{}, {"mirror": "x", "parent": "Leg_0"}]),
        "design",
        "warning",
        "280 mm apart",
    ),
    "copies in one place": (part_fault("Leg", instances=[{}, {}]), "design", "error", "same place"),
    "hovering": (lone_block(0.05, mounting="floor"), "design", "error", "50 mm above the floor"),
    "sunk": (lone_block(-0.15, mounting="floor"), "design", "error", "move it by 0.15 in Z"),
    "sunk, with no mounting given": (lone_block(-0.15), "design", "warning", "below the floor"),
    "loop with no driver": (lambda: with_joint(four_bar(), "crank_turn", passive=True), "design", "error", "no driver"),
    "loop in one body": (
        lambda: redesigned(cabinet(), loops=[loop("Pull", "Drawer", (0, -0.22, 0.586), X)]),
        "design",
        "warning",
        "does nothing",
    ),
    "slack loop": (lambda: with_joint(five_bar(), "right", passive=True), "design", "error", "free to flop"),
    "next to no travel": (joint_fault("door_hinge", limit=(0, 0.0007)), "design", "error", "no travel"),
    "mimic that never moves": (
        joint_fault("door_hinge", mimic={"joint": "drawer_slide", "multiplier": 0}),
        "design",
        "error",
        "never moves",
    ),
    "limit in degrees": (joint_fault("door_hinge", limit=(0, 100)), "design", "error", "radians, [0, 1.7453]"),
    "small limit in degrees": (joint_fault("door_hinge", limit=(0, 15)), "design", "warning", "like degrees"),
    "limit in millimetres": (joint_fault("drawer_slide", limit=(0, 250)), "design", "error", "metres: [0, 0.25]"),
    "design in millimetres": (block_of(500, 400, 600), "design", "error", "millimetres"),
    "design in centimetres": (block_of(50, 40, 60), "design", "warning", "centimetres"),
    "rotation in degrees": (
        lambda: with_part(block_of(1, 1, 1)(), "Block", instances=[{"rotation_euler": (0, 0, 90)}]),
        "design",
        "error",
        "radians: [0, 0, 1.5708]",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_gets_one_finding_that_explains_it(fault):
    make, code, severity, words = FAULTS[fault]
    [finding] = check_design(Assembly.of(make().design))
    assert (finding.code, finding.severity) == (code, severity)
    assert words in finding.message


def test_a_knob_may_turn_ten_times():
    boxes = dict.fromkeys(("Base", "Knob"), ((-0.1, -0.1, 0), (0.1, 0.1, 0.3)))
    assert check_design(sketch(boxes, [joint("tune", "Base", "Knob", "revolute", (0, 0, 0), Z, (0, 62.83))])) == []


def test_a_large_structure_is_not_taken_for_a_slip_of_units():
    assert check_design(block_of(50, 50, 2)()) == []
    boxes = {"Tower": ((0, 0, 0), (4, 4, 90)), "Door": ((1, -0.05, 0), (2, 0, 2))}
    assert check_design(sketch(boxes, [joint("mount", "Tower", "Door")])) == []


@pytest.mark.parametrize(("kind", "multiplier", "slips"), [("prismatic", 0.001, 0), ("revolute", -1, 1)])
def test_many_turns_suit_a_screw_but_not_a_pair_of_doors(kind, multiplier, slips):
    boxes = dict.fromkeys(("Base", "Leader", "Follower"), ((-0.1, -0.1, 0), (0.1, 0.1, 0.3)))
    mimic = {"joint": "lead", "multiplier": multiplier}
    joints = [
        joint("lead", "Base", "Leader", "revolute", (0, 0, 0), Z, (0, 90)),
        joint("follow", "Base", "Follower", kind, (0, 0, 0), Z, (-90, 0.09), mimic=mimic),
    ]
    assert ["like degrees" in finding.message for finding in check_design(sketch(boxes, joints))] == [True] * slips


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 6), min_size=1, max_size=30))
def test_the_pairs_of_bounds_that_meet_are_all_found(rows):
    bounds = np.sort(np.array(rows, float).reshape(-1, 2, 3), axis=1)
    assert meeting_pairs(bounds, 1).tolist() == np.argwhere(np.triu(meet(bounds[:, None], bounds, 1), 1)).tolist()


def test_a_fault_in_every_copy_is_one_finding():
    [finding] = check_design(redesigned(with_joint(cabinet(), "door_hinge", axis=Z)))
    assert {"Door_0", "Door_1"} <= set(finding.parts)


def test_an_origin_far_from_its_parts_is_reported_with_what_it_causes():
    findings = check_design(with_joint(cabinet(), "door_hinge", origin_xyz=(-0.25, -0.6, 0.3)))
    assert [(finding.code, finding.severity) for finding in findings] == [("detached", "error"), ("design", "warning")]


def test_a_flap_that_opens_into_the_floor_is_a_warning():
    boxes = {"Body": ((0, 0, 0), (0.3, 0.3, 0.4)), "Flap": ((0, -0.02, 0.05), (0.3, -0.001, 0.4))}
    [finding] = check_design(sketch(boxes, [joint("drop", "Body", "Flap", "revolute", (0, -0.001, 0.05), X, (0, 2.2))]))
    assert (finding.is_error, "below the floor" in finding.message) == (False, True)


def test_what_boxes_only_suggest_is_settled_by_the_meshes():
    shapes = {"Body": box((0, 0, 0), (0.3, 0.3, 0.02)), "Lid": box((0, 0.29, 0.021), (0.3, 0.3, 0.3))}
    shapes["Lid"] += box((0, 0.2, 0.29), (0.3, 0.3, 0.3)) + box((0, 0.3, 0.021), (0.3, 0.5, 0.03))
    lid = joint("close", "Body", "Lid", "revolute", (0, 0.295, 0.021), X, (0, 1.2))
    built = assemble("lid", shapes, [lid])
    assert ["below the floor" in finding.message for finding in check_design(Assembly.of(built.design))] == [True]
    assert check_design(built) == []


@pytest.mark.parametrize(("offset", "codes"), [(0, []), (0.01, ["floating"])])
def test_twin_wheels_may_each_ride_on_their_parent(offset, codes):
    boxes = {
        "Fork": ((0, -0.01, 0.02), (0.3, 0.01, 0.3)),
        "Left": ((0, 0.012, 0), (0.1, 0.03, 0.1)),
        "Right": ((0, -0.03 - offset, 0), (0.1, -0.012 - offset, 0.1)),
    }
    joints = [joint("roll", "Fork", "Left", "continuous", (0.05, 0, 0.05), Y), joint("twin", "Left", "Right")]
    assert [finding.code for finding in check_design(sketch(boxes, joints))] == codes


@given(
    st.tuples(*[st.floats(-3, 3)] * 3), st.tuples(*[st.floats(-0.5, 0.5)] * 3), st.tuples(*[st.floats(0.01, 0.2)] * 3)
)
def test_a_gap_between_turned_boxes_is_never_overstated(angles, offset, half):
    still = Box(np.zeros(3), np.eye(3), np.array([0.1, 0.05, 0.2]))
    matrix = placement_matrix(Placement(rotation_euler=angles, translation=offset))
    turned = Box(np.zeros(3), np.eye(3), np.array(half)).transformed(matrix)
    true = Manifold.hull_points(still.corners).min_gap(Manifold.hull_points(turned.corners), 2)
    assert true / 2 - 1e-9 <= max(still.gap(turned), 0) <= true + 1e-9


@pytest.mark.parametrize("height", [0.01, 0.045, 0.07, 0.13])
def test_loop_open_gives_the_range_that_the_links_allow(height):
    [finding] = check_loops(flat_four_bar((0.1, 0), (0.15, height), (0.2, 0)))
    reach = 2 * math.hypot(0.05, height) + 0.001
    end = math.acos((0.1**2 + 0.2**2 - reach**2) / (2 * 0.1 * 0.2))
    assert (finding.code, finding.joint, finding.agent) == ("loop_open", "drive", "joints")
    assert finding.free_range == pytest.approx((-end, end), abs=0.002)
    assert "turn fully" in finding.message


def test_a_passive_joints_limit_stops_its_driver():
    [finding] = check_loops(with_joint(mechanisms.scissor_lift(), "shoe_slide", limit=(0, 0.06)))
    assert finding.free_range == pytest.approx((0, 0.061), abs=1e-4)
    assert "shoe_slide needs [0, 0.1] but has limit [0, 0.06]" in finding.message


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: with_joint(pedal_lid(), "lid_hinge", axis=X), "lid_hinge needs [-1.14"),
        (lambda: with_joint(pedal_lid(), "pedal_press", limit=(0, 0.3)), "lid_hinge needs"),
        (lambda: with_joint(slider_crank(), "rod_pin", type="fixed", passive=False), "It is rigid"),
        (lambda: with_joint(slider_crank(), "rod_pin", axis=Z), "rod_pin's axis +Z doesn't suit"),
        (lambda: with_joint(four_bar(), "rocker_pivot", passive=False), "all drive it"),
        (lambda: flat_four_bar((0.1, 0), (0.15, 0.05), (0.2, 0), (0, 2)), "dead point"),
    ],
)
def test_loop_open_names_the_likely_cause(make, words):
    assert words in check_loops(make())[0].message


def test_a_loop_that_opens_only_with_two_drivers_moved_is_found():
    [finding] = check_loops(five_bar(0.7))
    assert finding.pose == {"left": -0.7, "right": 0.7}
