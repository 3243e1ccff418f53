import math

import pytest
from opentopos.engine.critic.part.mating import check_mating
from opentopos.engine.tools.modelling.briefing import part_briefing
from opentopos.tests.support.mechanisms import Y, Z, box, cabinet, joint, mesh_of, pedal_lid, sketch, with_part
from opentopos.tests.support.tracks import tambour


def test_copies_that_meet_alike_are_briefed_once_in_the_parts_own_frame():
    assert part_briefing(cabinet(), "Leg").splitlines() == [
        "Box: min (0.14, 0.14, 0), max (0.18, 0.18, 0.08).",
        "Build it once, in this box; the engine places the copies. All coordinates here are for this box.",
        "",
        "Where it meets its neighbours (measured to 0.5 mm):",
        "- Carcass: reach the plane z = 0.08 within x 0.14..0.18, y 0.14..0.18.",
    ]


def test_a_parent_is_told_of_every_copy_of_a_mirrored_child():
    assert "along Z through (-0.25, -0.202, 0.285); and (0.25, -0.202, 0.285)" in part_briefing(cabinet(), "Carcass")
    door = part_briefing(cabinet(), "Door")
    assert "turns 0..100 degrees about -Z" in door
    assert "(0.25," not in door
    assert door.count("Knob: have material within 0.5 mm of (-0.025, -0.22, 0.3)") == 1


def test_a_passive_joint_is_briefed_with_the_travel_that_it_really_has():
    assert "turns 0..66 degrees about -X" in part_briefing(pedal_lid(), "Lid")


HOUSING = ((-0.3, -0.3, 0), (0.3, 0.3, 0.5))


def test_the_larger_part_is_told_what_the_smaller_sweeps():
    boxes = {"Case": HOUSING, "Tray": ((-0.1, 0, 0.1), (0.1, 0.2, 0.15))}
    assembly = sketch(boxes, [joint("pull", "Case", "Tray", "prismatic", (0, 0, 0), Y, (-0.35, 0.05))])
    case, tray = (part_briefing(assembly, name) for name in boxes)
    assert "Tray stays within x -0.1..0.1, y -0.3..0.25, z 0.1..0.15." in case
    assert "worked out from boxes" in case
    assert "lip" not in case
    assert "Case must make room for it" in tray
    assert "its box sweeps x -0.1..0.1, y -0.35..0.25, z 0.1..0.15" in tray
    assert "engine cuts its path" in part_briefing(with_part(assembly, "Case", clear_of=["Tray"]), "Case")


def test_a_box_as_wide_as_its_housing_is_not_taken_for_the_opening():
    assert "may take in a lip" in part_briefing(cabinet(), "Carcass")


def test_a_swing_is_bounded_by_its_arc_and_reaches_parts_it_is_not_joined_to():
    boxes = {"Post": ((-0.01, -0.01, 0), (0.01, 0.01, 0.1)), "Arm": ((0, -0.001, 0.101), (0.4, 0.001, 0.11))}
    boxes["Wall"] = ((-1, 0.2, 0), (1, 1, 1))
    joints = [joint("swing", "Post", "Arm", "revolute", (0, 0, 0), Z, (0, math.pi)), joint("stand", "Post", "Wall")]
    line = next(line for line in part_briefing(sketch(boxes, joints), "Wall").splitlines() if "Arm stays" in line)
    spans = [float(end) for span in line.split("within ")[1].split(". ")[0].split(", ") for end in span[2:].split("..")]
    assert spans == pytest.approx([-math.sqrt(0.12), math.sqrt(0.12), 0.2, 0.4, 0.101, 0.11], abs=0.001)


def test_many_copies_keep_a_briefing_short_and_only_what_it_states_is_measured():
    boxes = {"Board": ((0, 0, 0), (1, 0.1, 0.01)), "Peg": ((0, 0, 0.01), (0.005, 0.005, 0.05))}
    copies = {"Peg": {"instances": [{"translation": (0.01 * index, 0, 0)} for index in range(100)]}}
    assembly = sketch(boxes, [joint("mount", "Board", "Peg")], part_fields=copies)
    briefing = part_briefing(assembly, "Board")
    assert len(briefing) < 600
    assert "More copies of Peg" in briefing
    assert check_mating(assembly, "Board", mesh_of(box((0, 0, 0), (0.08, 0.1, 0.01)))) == []


def test_a_wheel_needs_no_room_for_the_corners_of_its_box():
    boxes = {"Body": HOUSING, "Wheel": ((-0.1, 0.2, 0.1), (0.1, 0.25, 0.3))}
    assembly = sketch(boxes, [joint("roll", "Body", "Wheel", "continuous", (0, 0, 0.2), Y)])
    assert "Wheel stays within x -0.1..0.1, y 0.2..0.25, z 0.1..0.3." in part_briefing(assembly, "Body")


def test_no_room_is_asked_for_a_clash_that_takes_two_joints():
    boxes = {
        f"Link{n}": ((-0.02, 0.05 * (n % 2), 0.2 * n), (0.02, 0.05 + 0.05 * (n % 2), 0.24 + 0.2 * n)) for n in range(3)
    }
    joints = [
        joint(f"bend{n}", f"Link{n - 1}", f"Link{n}", "revolute", (0, 0, 0.02 + 0.2 * n), Y, (0, 2.3)) for n in (1, 2)
    ]
    assert "stays within" not in part_briefing(sketch(boxes, joints), "Link0")


def test_a_base_is_not_told_to_clear_what_covers_most_of_its_own_box():
    boxes = {"Base": ((-0.1, -0.03, 0), (0.1, 0.03, 0.08)), "Arm": ((-0.02, -0.025, 0.03), (0.02, 0.025, 0.3))}
    base = part_briefing(
        sketch(boxes, [joint("lean", "Base", "Arm", "revolute", (0, 0, 0.04), Y, (-2.5, 2.5))]), "Base"
    )
    assert "go by the descriptions" in base and "stays within" not in base


def test_a_slat_gets_no_pin_on_an_axis_far_outside_it():
    boxes = {"Case": HOUSING, "Slat": ((-0.2, -0.25, 0.4), (0.2, -0.24, 0.42))}
    assembly = sketch(boxes, [joint("roll", "Case", "Slat", "revolute", (0, 0.1, 0.3), (1, 0, 0), (-1, 0))])
    assert "centre any pin" not in part_briefing(assembly, "Slat")


def test_both_sides_of_a_track_are_told_of_it_once():
    frame, slat = (part_briefing(tambour(), name) for name in ("Frame", "Slat"))
    assert frame.count("Slat runs along (0, -0.1, 0.02), (0, -0.1, 0.25), (0, 0, 0.25), (0, 0, 0.45), bend 0.04") == 1
    assert slat.count("along X through (0, -0.1, 0.0285)") == 1
