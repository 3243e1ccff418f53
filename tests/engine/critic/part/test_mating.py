import numpy as np
import pytest
from manifold3d import Manifold
from opentopos.engine.critic.part.bbox import check_box
from opentopos.engine.critic.part.mating import check_mating
from opentopos.tests.support import mechanisms
from opentopos.tests.support.mechanisms import Z, box, cabinet, cylinder, joint, mesh_of, part_meshes, sketch


@pytest.mark.parametrize("make", mechanisms.MECHANISMS)
def test_sound_parts_meet_their_boxes_and_neighbours(make):
    assembly = make()
    for name, mesh in part_meshes(assembly).items():
        assert check_box(assembly.design.part(name), mesh, assembly.tolerance_scale) is None
        assert check_mating(assembly, name, mesh) == []


@pytest.mark.parametrize(
    ("low", "high", "scale", "words"),
    [
        ((0.005, 0, 0), (0.305, 0.2, 0.1), 1, None),
        ((0.006, 0, 0), (0.306, 0.2, 0.1), 1, "move it by (-0.006, 0, 0)"),
        ((0.003, 0, 0), (0.303, 0.2, 0.1), 0.5, "more than 2.5 mm"),
        ((0, 0, -0.003), (0.3, 0.2, 0.103), 1, "should span z 0..0.1"),
        ((0, 0, 0), (0.2, 0.3, 0.1), 1, "it is turned"),
        ((0, 0, 0), (0.6, 0.4, 0.2), 1, "2 times its size"),
    ],
)
def test_a_box_is_held_to_five_millimetres(low, high, scale, words):
    part = sketch({"Slab": ((0, 0, 0), (0.3, 0.2, 0.1))}, []).design.part("Slab")
    finding = check_box(part, mesh_of(box(low, high)), scale)
    assert finding is None if words is None else (finding.code == "bbox" and words in finding.message)


@pytest.mark.parametrize(("top", "faults"), [(0.083, 0), (0.0796, 0), (0.0794, 1)])
def test_a_face_must_be_reached_to_half_a_millimetre(top, faults):
    found = check_mating(cabinet(), "Leg", mesh_of(cylinder((0.16, 0.16, 0), (0.16, 0.16, top), 0.02)))
    assert len(found) == faults
    assert all("0.6 mm short of Carcass: extend it to z = 0.08" in fault for fault in found)


def test_a_face_must_be_reached_where_each_copy_of_the_neighbour_is():
    assembly = cabinet()
    notched = mesh_of(box((-0.25, -0.2, 0.08), (0.25, 0.2, 0.68)) - box((-0.3, -0.3, 0), (0, 0, 0.095)))
    [fault] = check_mating(assembly, "Carcass", notched)
    assert "15 mm short of Leg" in fault
    assert "x -0.18..-0.14, y -0.18..-0.14" in fault


@pytest.mark.parametrize(("back", "faults"), [(-0.215, 0), (-0.2204, 0), (-0.222, 1)])
def test_a_contact_point_may_be_on_or_in_the_part(back, faults):
    found = check_mating(cabinet(), "Knob", mesh_of(cylinder((-0.025, back, 0.3), (-0.025, -0.245, 0.3), 0.012)))
    assert len(found) == faults
    assert all("2 mm from (-0.025, -0.22, 0.3)" in fault for fault in found)


def rod(x, radius, bottom=0.0, top=0.02):
    return cylinder((x, 0, bottom), (x, 0, top), radius)


ARM = box((-0.02, -0.02, 0), (0.3, 0.02, 0.01))
ROUNDED_SQUARE = Manifold.batch_hull(
    [rod(0.002, 0.002).translate((x, y, 0)) for x in (-0.01, 0.01) for y in (-0.01, 0.01)]
)


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        (ARM, None),
        (ARM - rod(0.0004, 0.005), None),
        (ARM - rod(0.002, 0.005), "2 mm off the axis"),
        (ARM + rod(-0.001, 0.005), "move it by (0.001, 0, 0)"),
        (rod(0.004, 0.02) - rod(0, 0.005), None),
        (ARM - rod(0.015, 0.003), None),
        (ROUNDED_SQUARE, None),
    ],
    ids=["no bore", "near enough", "bore off", "pin off", "cam", "screw hole", "not round"],
)
def test_only_a_pin_or_bore_that_narrowly_misses_its_axis_is_a_fault(shape, words):
    boxes = {"Base": ((-0.2, -0.2, -0.1), (0.2, 0.2, -0.001)), "Arm": np.reshape(shape.bounding_box(), (2, 3))}
    assembly = sketch(boxes, [joint("turn", "Base", "Arm", "continuous", (0, 0, 0), Z)])
    faults = check_mating(assembly, "Arm", mesh_of(shape))
    assert [words in fault for fault in faults] == [True] if words else faults == []


def test_boxes_that_overlap_demand_nothing():
    boxes = {"Frame": ((0, 0, 0), (0.5, 0.5, 0.5)), "Shelf": ((0.01, 0.01, 0.2), (0.49, 0.49, 0.22))}
    assembly = sketch(boxes, [joint("mount", "Frame", "Shelf")])
    assert check_mating(assembly, "Frame", mesh_of(box((0, 0, 0), (0.01, 0.5, 0.5)))) == []
