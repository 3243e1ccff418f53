import json
import math
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.collision import combinations, sweep
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.critic.design.loop_open import check_loops
from opentopos.engine.motion import trajectory
from opentopos.engine.motion.fitted_limits import fit_limits
from opentopos.tests.support import mechanisms
from opentopos.tests.support.faults import FLOOR, X, Y, Z, asset, box, codes, fixed, hinge, loose, rod, sheet, slide

DEGREE, MILLIMETRE = math.radians(1), 0.001
turns = st.none() | st.tuples(*[st.integers(0, 359)] * 3)
thicknesses = st.sampled_from([0.1, 0.8, 2, 3, 15])


@settings(max_examples=20)
@given(st.floats(20, 300), thicknesses, thicknesses, st.sampled_from([0, 0.3]), st.booleans(), turns)
def test_a_slider_stops_at_the_wall_in_its_way(check, distance, own, other, clearance, blocked, turned):
    shapes = {
        "Base": FLOOR,
        "Wall": box((distance, -100, 0), (distance + other, 100, 90)),
        "Plate": box((-own, -40, clearance), (0, 40, 60)),
    }
    upper = 380 if blocked else distance
    findings = check(asset(shapes, fixed("Wall"), slide("Plate", X, (-50, upper)), turned=turned))
    assert [finding.code for finding in findings] == ["collision"] * blocked
    for finding in findings:
        assert (finding.joint, finding.parts) == ("plate_slide", ("Plate", "Wall"))
        assert finding.free_range == pytest.approx((-0.05, distance / 1000), abs=MILLIMETRE)


@settings(max_examples=20)
@given(st.floats(0.3, 5.9), thicknesses, thicknesses, st.booleans(), turns)
def test_an_arm_stops_either_side_of_a_fin_anywhere_in_its_turn(check, angle, own, other, blocked, turned):
    fin = box((200, 0, 0), (300, other, 50 if blocked else 19.7)).rotate((0, 0, math.degrees(angle)))
    arm = rod((0, 0, 0), (0, 0, 40), 15) + box((0, -own, 20), (260, 0, 40))
    shapes = {"Base": FLOOR, "Fin": fin, "Arm": arm}
    findings = check(asset(shapes, fixed("Fin"), hinge("Arm", (0, 0, 0), Z), turned=turned))
    assert [finding.code for finding in findings] == ["collision"] * blocked
    for finding in findings:
        behind = angle - math.tau + 2 * math.atan((own + other) / 2 / 200)
        assert finding.free_range == pytest.approx((behind, angle), abs=DEGREE)


def test_open_sheets_do_not_slip_through_each_other(check):
    def upright(x, half):
        return sheet((x, -half, 0), (x, half, 0), (x, half, half), (x, -half, half))

    shapes = {"Base": FLOOR, "Wall": upright(123.4, 100), "Plate": upright(0, 40)}
    (finding,) = check(asset(shapes, fixed("Wall"), slide("Plate", X, (0, 300))))
    assert finding.free_range == pytest.approx((0, 0.1234), abs=MILLIMETRE)


@pytest.mark.parametrize(("height", "expected"), [(20.8, []), (21.4, ["collision"])])
def test_grazing_over_a_bump_counts_only_beyond_a_millimetre(check, height, expected):
    slider = box((0, 0, 0), (30, 30, 30)) + box((0, 0, 20), (30, 90, 30))
    shapes = {"Base": FLOOR + box((150, 60, -1), (160, 70, height)), "Slider": slider}
    assert codes(check(asset(shapes, slide("Slider", X, (0, 300))))) == expected


@pytest.mark.parametrize("tight", [-0.3, 0, 0.2])
@pytest.mark.parametrize("segments", [3, 6, 64])
def test_slanted_and_round_guides_are_cleared_without_measuring(workspace, monkeypatch, segments, tight):
    monkeypatch.setattr(sweep, "MAX_MEASUREMENTS", 0)
    base = box((0, -50, -50), (400, 50, 50)) - rod((-1, 0, 0), (401, 0, 0), 30, segments)
    shapes = {"Base": base, "Ram": rod((0, 0, 0), (300, 0, 0), 30 + tight, segments)}
    assert check_assembly(workspace, asset(shapes, slide("Ram", X, (0, 300)))) == []


def test_a_ball_turns_in_its_socket(check):
    socket = box((-120, -120, -60), (120, 120, 0)) - Manifold.sphere(0.0403, 96)
    assert check(asset({"Base": socket, "Ball": Manifold.sphere(0.04, 80)}, hinge("Ball", (0, 0, 0), X))) == []


@pytest.mark.parametrize("bent", [None, 7])
def test_one_bent_wire_of_a_guard_stops_a_fan(check, bent):
    wires = [rod((170 if n == bent else 182, 0, 0), (182, 0, 60), 0.6, 8).rotate((0, 0, 10 * n)) for n in range(36)]
    blade = rod((0, 0, 0), (0, 0, 30), 20) + box((0, -30, 20), (178, 30, 20.8))
    findings = check(asset({"Base": loose(FLOOR, *wires), "Blade": blade}, hinge("Blade", (0, 0, 0), Z)))
    expected = [pytest.approx(math.radians(70) - math.asin(30 / 174), abs=DEGREE)] if bent else []
    assert [finding.free_range[1] for finding in findings] == expected


def test_a_sweep_that_gives_up_says_so_and_still_samples(workspace, monkeypatch):
    monkeypatch.setattr(sweep, "MAX_MEASUREMENTS", 3)
    shapes = {"Base": FLOOR + box((200, 0, -1), (220, 50, 50)), "Block": box((0, 0, -0.95), (50, 50, 40))}
    findings = check_assembly(workspace, asset(shapes, slide("Block", X, (-100, 200))))
    assert (codes(findings), codes(findings, "warning")) == (["collision"], ["unmeasured"])


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("drawer_slide", {"axis": Y}, "reversed: with axis [0, -1, 0]"),
        ("door_hinge", {"axis": Z}, "reversed: with axis [0, 0, -1]"),
        ("door_hinge", {"origin_xyz": (-0.19, -0.211, 0.285)}, "wrong edge: with origin_xyz [-0.25, -0.2"),
        ("door_hinge", {"limit": (0, 5.5)}, "too generous"),
    ],
)
def test_the_likely_cause_is_named_once_for_all_instances(check, name, changes, words):
    (finding,) = check(mechanisms.with_joint(mechanisms.cabinet(), name, **changes))
    assert (finding.code, finding.agent) == ("collision", "joints")
    assert words in finding.message
    assert len(finding.free_ranges) == (2 if name == "door_hinge" else 1)
    assert list(finding.pose) == [finding.joint]


def two_doors(**more):
    """Each swings through the same space."""
    shapes = {
        "Base": FLOOR,
        "Left": box((-300, -2, 0), (-100, 0, 100)),
        "Right": box((100, -2, 0), (300, 0, 100)),
    }
    left = hinge("Left", (-100, 0, 0), (0, 0, -1), (0, 2.6))
    return asset(shapes, left, hinge("Right", (100, 0, 0), Z, (0, 2.6), **more))


@pytest.mark.slow
def test_two_doors_that_collide_only_when_both_are_open(check):
    (finding,) = check(two_doors())
    assert (finding.code, set(finding.pose)) == ("collision", {"left_hinge", "right_hinge"})
    # Each hinge is on the other door's circle, so a door is safe up to the chord that ends at the other's open tip.
    assert finding.free_range == pytest.approx((0, math.pi - 2.6 / 2), abs=DEGREE)


def test_mimics_move_together_and_are_narrowed_through_their_driver(check):
    doors = two_doors(mimic={"joint": "left_hinge"})
    (finding,) = check(doors)
    assert finding.joint == "left_hinge"
    assert finding.free_range == pytest.approx((0, 2 * math.pi / 3), abs=DEGREE)
    joints, kept = fit_limits(doors, [finding])
    assert [joint.limit for joint in joints] == [finding.free_range] * 2
    assert kept == {"left_hinge": pytest.approx(2 * math.pi / 3 / 2.6, abs=0.01)}


def drawer_behind_door(requires):
    shapes = {"Base": FLOOR, "Door": box((0, -20, 0), (300, -2, 200)), "Drawer": box((30, 0, 0), (270, 300, 80))}
    needs = {"requires": {"joint": "door_hinge", "range": requires}} if requires else {}
    door = hinge("Door", (0, -20, 0), (0, 0, -1), (0, 2))
    return asset(shapes, door, slide("Drawer", (0, -1, 0), (0, 200), **needs))


@pytest.mark.parametrize(("requires", "expected"), [(None, ["collision"]), ((1.6, 2), []), ((0.7, 2), ["collision"])])
def test_requires_is_honoured(check, requires, expected):
    assert codes(check(drawer_behind_door(requires))) == expected


def test_a_drawer_behind_a_door_is_told_to_require_it_and_that_fixes_it(check):
    (finding,) = check(drawer_behind_door(None))
    advised = finding.message.partition("`requires` with joint door_hinge and range ")[2].rstrip(".")
    assert finding.agent == "joints" and check(drawer_behind_door(json.loads(advised))) == []


def test_a_joint_whose_requirement_is_narrowed_away_cannot_move(check):
    (finding,) = check(drawer_behind_door(None))
    blocked = finding.model_copy(update={"joint": "door_hinge", "free_range": (0, 1), "free_ranges": {}})
    assert fit_limits(drawer_behind_door((1.6, 2)), [blocked])[1] == {"door_hinge": 0.5, "drawer_slide": 0}


@pytest.mark.parametrize("ratio", [4, 40, 720])
def test_a_slow_follower_is_taken_through_its_whole_turn(check, ratio):
    shapes = {
        "Base": FLOOR + box((-110, -5, -1), (-90, 5, 30)),
        "Knob": rod((300, 300, 0), (300, 300, 20), 20),
        "Hand": box((-10, -5, 0), (120, 5, 10)),
    }
    hand = hinge("Hand", (0, 0, 0), Z, mimic={"joint": "knob_hinge", "multiplier": 1 / ratio})
    (finding,) = check(asset(shapes, hinge("Knob", (300, 300, 0), Z), hand))
    assert finding.free_range[1] / ratio == pytest.approx(math.pi - 2 * math.atan(5 / 90), abs=DEGREE)


def geared_discs(multiplier, notched):
    """A finger that passes through the notch of a disc, if the two keep in step."""
    disc = rod((0, 0, 0), (0, 0, 10), 100) - box((60, -40, -1), (101, 40, 11))
    finger = rod((190, 0, 0), (190, 0, 10), 20) + box((95 if notched else 105, -3, 0), (190, 3, 10))
    follower = hinge("Disc", (0, 0, 0), Z, mimic={"joint": "finger_hinge", "multiplier": multiplier})
    return asset({"Base": FLOOR, "Disc": disc, "Finger": finger}, hinge("Finger", (190, 0, 0), Z), follower)


def test_gears_that_fall_out_of_step_only_after_some_turns_collide(check):
    assert check(geared_discs(-1, notched=True)) == []
    (finding,) = check(geared_discs(-1.02, notched=True))
    assert finding.code == "collision" and finding.free_range[1] > 1.9 * math.pi


def test_gears_whose_motion_never_repeats_are_cleared_at_any_phase_or_reported(check, monkeypatch):
    monkeypatch.setattr(trajectory, "MAX_TURNS", 6)
    assert check(geared_discs(-1.0031, notched=False)) == []
    (finding,) = check(geared_discs(-1.0031, notched=True))
    assert finding.code == "unmeasured" and "has not yet repeated" in finding.message


@pytest.mark.parametrize(("long_tooth", "expected"), [(None, []), (8, ["collision"])])
def test_a_pin_is_followed_past_every_tooth_that_differs(workspace, monkeypatch, long_tooth, expected):
    monkeypatch.setattr(trajectory, "MAX_TURNS", 64 if long_tooth else 2)
    teeth = (box((0, -2, 0), (130 if n == long_tooth else 100, 2, 10)).rotate((0, 0, 30 * n + 15)) for n in range(12))
    pin = rod((140, 0, 0), (140, 0, 10), 20) + box((95, -2, 0), (140, 2, 10))
    wheel = hinge("Wheel", (0, 0, 0), Z, mimic={"joint": "pin_hinge", "multiplier": -1 / 12})
    drive = asset({"Base": FLOOR, "Wheel": loose(*teeth), "Pin": pin}, hinge("Pin", (140, 0, 0), Z), wheel)
    assert [finding.code for finding in check_assembly(workspace, drive)] == expected


def test_a_search_of_several_joints_that_runs_out_says_so(workspace, monkeypatch):
    monkeypatch.setattr(combinations, "colliding_pose", partial(combinations.colliding_pose, budget=1))
    near_miss = mechanisms.with_joint(two_doors(), "left_hinge", limit=(0, 1.8))
    assert codes(check_assembly(workspace, near_miss), "warning") == ["unmeasured"]


@pytest.mark.parametrize(("gap", "expected"), [(0, []), (15, ["floating"])])
def test_a_drawer_front_that_only_leans_on_the_carcass_floats(check, gap, expected):
    base = box((0, 0, 0), (300, 300, 100)) - box((10, -1, 10), (290, 290, 90))
    drawer = loose(box((10.3, gap - 2, 10), (289.7, 280, 80)), box((0, -20, 0), (300, -2, 100)))
    assert codes(check(asset({"Base": base, "Drawer": drawer}, slide("Drawer", (0, -1, 0), (0, 200))))) == expected


def test_a_carriage_that_crosses_a_short_break_in_its_rail_is_detached(check):
    rail = FLOOR + box((-400, -10, -1), (100, 10, 50)) + box((135, -10, -1), (400, 10, 50))
    shapes = {"Base": rail, "Carriage": box((-390, -10, 50), (-380, 10, 60))}
    (finding,) = check(asset(shapes, slide("Carriage", X, (0, 780))))
    assert finding.code == "detached" and finding.free_range == pytest.approx((0, 0.495), abs=MILLIMETRE)


def test_a_passive_link_collides_through_its_driver(check):
    linkage = mechanisms.four_bar()
    names = {joint.child: joint for joint in linkage.joints}
    shapes = mechanisms.part_meshes(linkage) | {"Stop": box((100, -60, 0), (104, 60, 160))}
    joints = [joint.model_dump() for joint in names.values()] + [fixed("Stop", linkage.root)]
    (finding,) = (f for f in check(asset(shapes, *joints, loops=linkage.design.loops)) if f.is_error)
    assert (finding.code, finding.parts[1]) == ("collision", "Stop")
    assert not next(joint for joint in linkage.joints if joint.name == finding.joint).passive


def test_a_collision_that_needs_two_joints_of_a_chain_is_a_warning(check):
    shapes = {
        "Base": FLOOR + box((-20, 0, -1), (20, 20, 320)),
        "Boom": box((-10, -20, 290), (200, 0, 310)),
        "Stick": box((190, -40, 290), (400, -20, 310)),
    }
    boom, stick = hinge("Boom", (0, 0, 300), Y, (0, 0.7)), hinge("Stick", (200, 0, 300), Y, (0, 1), "Boom")
    (finding,) = check(asset(shapes, boom, stick))
    assert (finding.code, finding.severity, finding.parts) == ("collision", "warning", ("Stick", "Base"))


@pytest.mark.parametrize(("upper", "expected"), [(240, []), (253, ["detached"]), (400, ["detached"])])
def test_a_drawer_must_stay_in_its_guide(check, upper, expected):
    base = box((0, 0, 0), (300, 300, 100)) - box((10, -1, 10), (290, 290, 90))
    shapes = {"Base": base, "Drawer": box((10.3, -10, 10), (289.7, 250, 80))}
    findings = check(asset(shapes, slide("Drawer", (0, -1, 0), (0, upper))))
    assert codes(findings) == expected
    assert [f.free_range for f in findings] == [pytest.approx((0, 0.25), abs=MILLIMETRE)] * len(expected)


def test_a_lid_hinged_in_thin_air_comes_away(check):
    shapes = {"Base": box((0, 0, 0), (300, 200, 100)), "Lid": box((0, 0, 100), (300, 200, 110))}
    (finding,) = check(asset(shapes, hinge("Lid", (0, 250, 100), (-1, 0, 0), (0, 1.5))))
    assert (finding.code, finding.agent) == ("detached", "joints")
    assert finding.free_range == pytest.approx((0, math.asin(5 / 50)), abs=DEGREE)


def test_a_change_rechecks_only_what_it_touches_and_a_damaged_cache_is_ignored(workspace, monkeypatch):
    cabinet = mechanisms.with_joint(mechanisms.cabinet(), "door_hinge", axis=Z)
    first, swept = check_assembly(workspace, cabinet), set()
    original = sweep.Sweep.first_contact

    def watched(self, *arguments):
        swept.update(shape.name for shape in self.movers)
        return original(self, *arguments)

    monkeypatch.setattr(sweep.Sweep, "first_contact", watched)
    assert (check_assembly(workspace, cabinet), swept) == (first, set())
    assert check_assembly(workspace, mechanisms.with_joint(cabinet, "drawer_slide", limit=(0, 0.2))) == first
    assert swept == {"Drawer"}
    for path in workspace.cache("checks").iterdir():
        path.write_bytes(b"{")
    assert check_assembly(workspace, cabinet) == first


@pytest.mark.parametrize("multiplier", [0.002, -0.002, -0.02])
@pytest.mark.parametrize(("reach", "collides"), [(30, False), (100, True)])
def test_a_screw_without_limits_is_turned_through_the_limits_of_its_jaw(check, multiplier, reach, collides):
    shapes = {
        "Base": FLOOR + box((60, -20, -1), (80, 20, 30)),
        "Screw": rod((300, 300, 0), (300, 300, 20), 20),
        "Jaw": box((0, -10, 0), (20, 10, 20)),
    }
    jaw = slide("Jaw", X, (0, reach), mimic={"joint": "screw_hinge", "multiplier": multiplier})
    vice = asset(shapes, hinge("Screw", (300, 300, 0), Z), jaw)
    findings = check(vice)
    assert codes(findings) == ["collision"] * collides
    if collides:
        assert sorted(end * multiplier for end in findings[0].free_range) == pytest.approx([0, 0.04], abs=0.001)
        assert fit_limits(vice, findings)[1]["screw_hinge"] == pytest.approx(0.4, abs=0.01)


def test_a_loop_that_opens_is_found_behind_a_reduction_gear(check):
    direct = mechanisms.with_joint(mechanisms.slider_crank(), "slider_slide", limit=(-0.01, 0.06))
    crank = direct.joints[0]
    knob = {
        "name": "knob",
        "parent": crank.parent,
        "child": "Knob",
        "type": "continuous",
        "origin_xyz": (0, 0, 0),
        "axis": Z,
    }
    design = direct.design.model_dump()
    design["parts"] += ({"name": "Knob", "world_xyz": (0, 0, 0), "world_extents": (0.01,) * 3},)
    design["joints"] = [knob, *(joint.model_dump() for joint in direct.joints)]
    design["joints"][1]["mimic"] = {"joint": "knob", "multiplier": 0.05}
    (plain,), (geared,) = check_loops(direct), check_loops(Assembly.of(Design.model_validate(design)))
    assert min(geared.free_range, key=abs) * 0.05 == pytest.approx(min(plain.free_range, key=abs), abs=DEGREE)


def test_a_collision_with_a_plain_axle_goes_to_the_part_that_can_make_room(workspace):
    shapes = {
        "Base": box((-200, -100, -10), (200, 100, 0)),
        "Axle": box((60, 30, 0), (66, 36, 60)),
        "Plate": box((-10, -10, 1), (150, 10, 30)),
    }
    assembly = asset(shapes, fixed("Axle"), hinge("Plate", (0, 0, 0), Z))
    (finding,) = [one for one in check_assembly(workspace, assembly) if one.code == "collision"]
    assert finding.mend[0] == "Plate" and "would sever" in finding.message


@pytest.mark.parametrize(("travel", "expected"), [(40, []), (56, ["detached"])])
def test_a_slider_that_leaves_its_upper_and_lower_rails_is_detached_though_a_wall_is_near(workspace, travel, expected):
    rails = box((110, 16, 75), (220, 35, 84.5)) + box((110, 16, 115.5), (220, 35, 125))
    shapes = {"Base": box((0, 30, 0), (320, 40, 180)) + rails, "Slider": box((170, 16, 85), (210, 29.5, 115))}
    assert codes(check_assembly(workspace, asset(shapes, slide("Slider", X, (0, travel))))) == expected


@pytest.mark.parametrize(("pin", "expected"), [(True, []), (False, ["floating"])])
def test_a_loop_needs_a_pin_between_its_bodies(workspace, pin, expected):
    far = box((95, -5, 16), (105, 55, 21)) + (box((98, 48, 11.5), (102, 52, 17)) if pin else Manifold())
    shapes = {
        "Base": box((-20, -20, -10), (120, 10, 0)) + box((95, -15, 0), (105, -6, 21)),
        "Crank": box((-5, -5, 0.5), (5, 55, 5)),
        "Rod": box((-5, 45, 5.5), (105, 55, 10.5)),
        "Rocker": far,
    }
    joints = [hinge("Crank", (0, 0, 0), Z, (0, 0.05)), hinge("Rocker", (100, 0, 0), Z, passive=True)]
    joints.append(hinge("Rod", (0, 50, 0), Z, parent="Crank", passive=True))
    assembly = asset(shapes, *joints, loops=[mechanisms.loop("Rod", "Rocker", (0.1, 0.05, 0), Z)])
    assert codes(check_assembly(workspace, assembly)) == expected
