import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from opentopos.engine.geometry.transforms import transformed
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.substrate.errors import InputError
from opentopos.tests.support import mechanisms
from opentopos.tests.support.mechanisms import X, Y, Z, flat_four_bar, joint, loop, sketch, with_joint

CUBE = ((0, 0, 0), (0.2, 0.2, 0.2))


def chain(*joints, loops=()):
    names = {name for entry in joints for name in (entry["parent"], entry["child"])}
    return Mechanism(sketch(dict.fromkeys(sorted(names), CUBE), joints, loops))


def test_fixed_joints_make_bodies():
    mechanism = Mechanism(mechanisms.cabinet())
    assert mechanism.bodies["Door_1"] == ["Door_1", "Knob_1"]
    assert mechanism.body_of["Leg_3"] == "Carcass"
    assert [driver.name for driver in mechanism.drivers] == ["drawer_slide", "door_hinge_0", "door_hinge_1"]


def test_mirrored_doors_both_open_outwards():
    poses = Mechanism(mechanisms.cabinet()).poses({"door_hinge_0": math.pi / 2, "door_hinge_1": math.pi / 2})
    assert transformed(np.array([0, -0.202, 0]), poses["Knob_0"]) == pytest.approx([-0.25, -0.452, 0])
    assert transformed(np.array([0, -0.202, 0]), poses["Knob_1"]) == pytest.approx([0.25, -0.452, 0])


def test_a_child_moves_in_its_parents_frame_and_mimics_multiply():
    mechanism = chain(
        joint(
            "slide", "B", "C", "prismatic", (0, 0, 0), X, (0, 9), mimic={"joint": "spin", "multiplier": -1 / math.pi}
        ),
        joint("spin", "A", "D", "continuous", (0, 0, 0), Z, mimic={"joint": "turn", "multiplier": -2}),
        joint("turn", "A", "B", "continuous", (1, 0, 0), Z),
    )
    assert mechanism.resolve({"turn": math.pi / 2, "spin": 7}) == pytest.approx(
        {"turn": math.pi / 2, "spin": -math.pi, "slide": 1}
    )
    assert transformed(np.array([2, 0, 0]), mechanism.poses({"turn": math.pi / 2})["C"]) == pytest.approx([1, 2, 0])
    assert [driver.name for driver in mechanism.drivers_of("slide")] == ["turn"]
    assert mechanism.motions["slide"].multiplier == pytest.approx(2 / math.pi)


def test_an_unknown_joint_is_named():
    with pytest.raises(InputError, match="no joint is named lid"):
        Mechanism(mechanisms.cabinet()).poses({"lid": 1})


def test_requirements_are_met_along_a_chain_and_through_a_mimic():
    mechanism = chain(
        joint("drawer", "A", "B", "prismatic", (0, 0, 0), X, (0, 1), requires={"joint": "door", "range": (1.2, 2)}),
        joint("door", "A", "C", "revolute", (0, 0, 0), Z, (0, 2), requires={"joint": "bolt", "range": (-2, -1)}),
        joint("bolt", "A", "D", "revolute", (0, 0, 0), Z, (-2, 0), mimic={"joint": "key", "multiplier": -2}),
        joint("key", "A", "E", "revolute", (0, 0, 0), Z, (0, 1)),
    )
    assert mechanism.with_requirements({"drawer": 0}) == {"drawer": 0}
    assert mechanism.with_requirements({"drawer": 0.1}) == {"drawer": 0.1, "door": 1.2, "key": 0.5}
    assert mechanism.with_requirements({"drawer": 0.1, "door": 1.5})["door"] == 1.5


def test_a_requirement_on_a_passive_joint_moves_its_driver():
    assembly = mechanisms.pedal_lid()
    needs_lid = joint(
        "lift", "Bin", "Liner", "prismatic", (0, 0, 0), Z, (0, 1), requires={"joint": "lid_hinge", "range": (1, 2)}
    )
    boxes = dict.fromkeys([*assembly.instances, "Liner"], CUBE)
    mechanism = Mechanism(sketch(boxes, [*assembly.joints, needs_lid], assembly.loops))
    assert 1 <= mechanism.resolve(mechanism.with_requirements({"lift": 0.1}))["lid_hinge"] < 1.02


@given(st.floats(-15, 15))
def test_the_slider_is_where_trigonometry_puts_it(angle):
    x, z = 0.05 * math.sin(angle), 0.05 * math.cos(angle)
    expected = x + math.sqrt(0.19**2 + 0.05**2 - z**2) - 0.19
    assert SLIDER_CRANK.resolve({"crank_turn": angle})["slider_slide"] == pytest.approx(expected, abs=1e-7)


SLIDER_CRANK = Mechanism(mechanisms.slider_crank())


@given(st.floats(0.02, 0.07), st.floats(0.1, 0.3), st.floats(0.15, 0.25), st.sampled_from([-1, 1]), st.floats(-7, 7))
def test_a_four_bar_stays_on_its_branch(crank, x, height, side, angle):
    pin, tip, pivot = np.array([0, crank]), np.array([x, side * height]), np.array([0.2, 0])
    coupler, rocker = np.linalg.norm(tip - pin), np.linalg.norm(tip - pivot)
    assume(abs(coupler - rocker) + 0.002 < 0.2 - crank < 0.2 + crank < coupler + rocker - 0.002)
    mechanism = Mechanism(flat_four_bar(pin, tip, pivot))
    start = crank * np.array([math.sin(angle), math.cos(angle)])
    span = np.linalg.norm(pivot - start)
    along, ahead = (pivot - start) / span, (coupler**2 - rocker**2 + span**2) / (2 * span)
    branch = np.sign(np.linalg.det([pivot - pin, tip - pin]))
    expected = start + ahead * along + branch * math.sqrt(coupler**2 - ahead**2) * np.array([-along[1], along[0]])
    found = transformed(np.array([tip[0], 0, tip[1]]), mechanism.poses({"drive": angle})["Rocker"])
    assert found[[0, 2]] == pytest.approx(expected, abs=1e-6)


@given(st.floats(1e-5, 0.01), st.floats(0.3, 0.7), st.sampled_from([-1, 1]), st.floats(1e-4, 1))
def test_a_knee_that_is_nearly_straight_at_rest_bends_its_own_way(bent, share, side, angle):
    pin, pivot = np.array([0, 0.1]), np.array([0.3, 0])
    tip = pin + share * (pivot - pin) + side * bent * np.array([1, 3])
    poses = Mechanism(flat_four_bar(pin, tip, pivot, (0, 1))).poses({"drive": angle})
    pin, tip = (transformed(np.array([x, 0, z]), poses["Coupler"])[[0, 2]] for x, z in (pin, tip))
    assert np.sign(np.linalg.det([pivot - pin, tip - pin])) == side


def test_a_parallelogram_stays_one_through_its_flat_pose():
    mechanism = Mechanism(flat_four_bar((0, 0.1), (0.2, 0.1), (0.2, 0)))
    for angle in (math.pi / 2, 2, 5, -math.pi / 2 - 0.01, -6):
        assert mechanism.resolve({"drive": angle})["rocker"] == pytest.approx(angle, abs=1e-3)


def test_a_scissor_lift_rises_level():
    pose = Mechanism(mechanisms.scissor_lift()).poses({"foot_slide": 0.1})["Platform"]
    assert pose[:3, :3] == pytest.approx(np.eye(3), abs=1e-6)
    assert pose[:3, 3] == pytest.approx([0, 0, 2 * math.sqrt(0.24**2 + 0.12**2 - 0.14**2) - 0.24], abs=1e-6)


def test_a_linkage_leaves_a_rest_pose_at_dead_centre():
    mechanism = chain(
        joint("push", "A", "B", "prismatic", (0.3, 0, 0), X, (-0.1, 0)),
        joint("rod", "B", "C", "continuous", (0.3, 0, 0), Y, passive=True),
        joint("crank", "A", "D", "continuous", (0, 0, 0), Y, passive=True),
        loops=[loop("C", "D", (0.1, 0, 0), Y)],
    )
    assert abs(mechanism.resolve({"push": -0.1})["crank"]) == pytest.approx(math.acos(0.25), abs=1e-6)


def test_a_five_bar_follows_both_drivers():
    mechanism = Mechanism(mechanisms.five_bar())
    assert [driver.name for driver in mechanism.drivers_of("left_elbow")] == ["left", "right"]
    assert mechanism.loop_gaps({"left": 0.3, "right": -0.2}) == [pytest.approx(0, abs=1e-7)]


def test_the_gap_of_a_loop_that_cannot_close_is_the_least_possible():
    lift = Mechanism(flat_four_bar((0.1, 0), (0.15, 0.05), (0.2, 0)))
    assert lift.loop_gaps({"drive": math.pi}) == [pytest.approx(0.3 - 2 * math.hypot(0.05, 0.05), abs=1e-4)]


@pytest.mark.parametrize("make", [*mechanisms.LINKAGES, mechanisms.five_bar])
def test_answers_do_not_depend_on_call_order_or_threads(make):
    generator, first, second = random.Random(1), Mechanism(make()), Mechanism(make())
    poses = [{joint.name: generator.uniform(*first.travel(joint)) for joint in first.drivers} for _ in range(30)]
    with ThreadPoolExecutor(4) as pool:
        backwards = list(pool.map(second.resolve, poses[::-1]))
    assert [first.resolve(pose) for pose in poses] == backwards[::-1]


def test_the_nearest_mimic_is_exact_only_for_a_linear_linkage():
    parallel = Mechanism(flat_four_bar((0, 0.1), (0.2, 0.1), (0.2, 0), (-1, 1)))
    assert parallel.without_loops().motions["coupler"].multiplier == pytest.approx(-1)
    assert parallel.deviation(parallel.without_loops(), "drive", "Coupler") == pytest.approx(0, abs=1e-6)
    linear = SLIDER_CRANK.without_loops()
    _, angles, strokes = SLIDER_CRANK.follow_curve("slider_slide", 301)
    assert linear.motions["slider_slide"].source == "crank_turn"
    error = np.abs(linear.motions["slider_slide"].multiplier * np.array(angles) - strokes).max()
    assert SLIDER_CRANK.deviation(linear, "crank_turn", "Slider") == pytest.approx(error, rel=0.02)


def gears(*multipliers):
    wheels = (
        joint(f"wheel{n}", "A", f"W{n}", "continuous", (0, 0, 0), Z, mimic={"joint": "crank", "multiplier": multiplier})
        for n, multiplier in enumerate(multipliers)
    )
    return chain(joint("crank", "A", "B", "continuous", (0, 0, 0), Z), *wheels)


def test_a_crank_travels_until_its_slowest_wheel_has_been_round():
    clock = gears(-1 / 720, 3)
    assert clock.travel("crank") == pytest.approx((-720 * math.pi, 720 * math.pi))
    assert clock.travel("wheel0") == pytest.approx((-math.pi, math.pi))
    assert clock.period("crank", [clock.motions["wheel1"]]) == pytest.approx(math.tau / 3)


@given(st.integers(1, 60), st.integers(1, 60))
def test_two_gears_repeat_when_their_teeth_do(teeth, other_teeth):
    pair = gears(-teeth / other_teeth)
    turns = other_teeth // math.gcd(teeth, other_teeth)
    assert pair.period("crank", list(pair.motions.values())) == pytest.approx(turns * math.tau)


def test_a_passive_joint_in_no_loop_stays_at_rest():
    mechanism = Mechanism(with_joint(mechanisms.cabinet(), "drawer_slide", passive=True))
    assert mechanism.resolve({"drawer_slide": 0.1})["drawer_slide"] == 0
    assert mechanism.travel("drawer_slide") == (0, 0)
