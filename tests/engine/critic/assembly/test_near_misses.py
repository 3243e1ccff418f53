"""Faults that last only a moment, or that lie close to something sound."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.tests.support.faults import FLOOR, X, Z, asset, box, codes, hinge, rod, slide

DEGREE, MILLIMETRE = math.radians(1), 0.001
radii = st.sampled_from([0.1, 0.25, 0.4, 0.95])


def hull(*points):
    return Manifold.hull_points(np.divide(points, 1000))


@settings(max_examples=10)
@given(radii, radii, st.sampled_from([0, 40, -70]), st.sampled_from([4, 32]), st.sampled_from([None, (20, 50, 110)]))
def test_a_wire_cannot_pass_sideways_through_another(check, own, other, rise, sides, turned):
    shapes = {
        "Base": FLOOR + rod((112, 0, -1), (112, 0, 150), other, sides),
        "Whisker": box((-9, 100, 0), (9, 120, 200)) + rod((0, 110, 100), (0, -60, 100 + rise), own, sides),
    }
    (finding,) = check(asset(shapes, slide("Whisker", X, (0, 300)), turned=turned))
    assert finding.free_range == pytest.approx((0, (112 - own - other) / 1000), abs=MILLIMETRE)


@pytest.mark.parametrize(("length", "expected"), [(150.3, []), (200, ["collision"])])
def test_a_turning_wire_may_flick_another_with_its_tip(check, length, expected):
    shapes = {
        "Base": FLOOR + rod((0, 150, -1), (0, 150, 150), 0.4),
        "Hand": rod((0, 0, 0), (0, 0, 120), 9) + rod((0, 0, 100), (length, 0, 100), 0.4),
    }
    assert codes(check(asset(shapes, hinge("Hand", (0, 0, 0), Z, (0, 3))))) == expected


@pytest.mark.parametrize(("depth", "sunk"), [(0.93, 0), (1.05, 0), (1.1, 0.7)])
def test_a_point_that_brushes_a_ridge_for_a_moment_counts_beyond_a_millimetre(check, depth, sunk):
    ridge = hull(*[(150.2 + x, y, z) for y in (40, 80) for x, z in ((0, 20), (-21, -1), (21, -1))])
    point = hull((0, 60, 20 - depth * math.sqrt(2)), *[(x, 60 + y, 31) for x in (-4, 4) for y in (-4, 4)])
    slider = box((-15, 0, -sunk), (15, 30, 40)) + box((-15, 0, 30), (15, 80, 40)) + point
    findings = check(asset({"Base": FLOOR + ridge, "Slider": slider}, slide("Slider", X, (0, 300))))
    assert codes(findings) == ["collision"] * (depth > 1)


@pytest.mark.parametrize(("degrees", "thickness", "spin"), [(15, 2.2, 30), (10, 10, 45)])
def test_the_free_range_of_a_glancing_hit_ends_where_it_is_a_millimetre_deep(check, degrees, thickness, spin):
    block, slant = box((-20, -20, 0), (20, 20, 10)).rotate((0, 0, spin)), math.radians(degrees)
    face = block.bounding_box()[4] * 1000 + 3
    shapes = {"Base": FLOOR + box((-100, face, -1), (200, face + thickness, 20)), "Block": block}
    (finding,) = check(asset(shapes, slide("Block", (math.cos(slant), math.sin(slant), 0), (0, 100))))
    assert finding.free_range == pytest.approx((0, 0.004 / math.sin(slant)), abs=MILLIMETRE)


SHELF = box((-110, -400, 0), (110, 200, 10))
RUNNERS = box((-110, 0, 0), (110, 200, 40)) - box((-100, -1, 10), (100, 201, 41))
DRAWER = box((-99, 0, 10), (99, 180, 80))
RAIL = box((-5, -400, 9), (5, 200, 20))


@pytest.mark.parametrize(("upper", "expected"), [(179, []), (183, ["detached"]), (300, ["detached"])])
def test_a_drawer_that_leaves_its_runners_is_detached_even_on_a_shelf(check, upper, expected):
    findings = check(asset({"Base": SHELF + RUNNERS, "Drawer": DRAWER}, slide("Drawer", (0, -1, 0), (0, upper))))
    assert codes(findings) == expected
    assert [f.free_range for f in findings] == [pytest.approx((0, 0.18), abs=MILLIMETRE)] * len(expected)


@pytest.mark.parametrize(
    ("base", "slider"),
    [
        (SHELF, DRAWER),
        (SHELF + RUNNERS + RAIL, DRAWER - box((-6, -1, 0), (6, 181, 21))),
        (SHELF + (RUNNERS ^ box((-200, 170, 0), (200, 200, 50))), DRAWER),
    ],
    ids=["never had runners", "a rail goes on", "only a jamb"],
)
def test_a_slider_on_a_long_bed_is_not_detached(check, base, slider):
    assert check(asset({"Base": base, "Slider": slider}, slide("Slider", (0, -1, 0), (0, 300)))) == []


@settings(max_examples=4)
@given(st.integers(100, 300), st.integers(100, 300), st.sampled_from([2, 40]))
def test_two_blocks_clash_wherever_their_paths_cross(check, x, y, width):
    shapes = {
        "Base": FLOOR,
        "One": box((-x, 0, 0), (width - x, width, 30)),
        "Other": box((0, -y, 0), (width, width - y, 30)),
    }
    both = asset(shapes, slide("One", X, (0, 380)), slide("Other", (0, 1, 0), (0, 380)))
    (finding,) = check(both)
    assert (finding.code, set(finding.parts)) == ("collision", {"One", "Other"})


@pytest.mark.slow
@pytest.mark.parametrize(("apart", "expected"), [(390, ["collision"]), (405, [])])
@pytest.mark.parametrize("upper", [1.6, 2.5, 2.9])
def test_two_doors_whose_edges_meet_only_part_way_open(check, apart, upper, expected):
    left, right = -apart / 2, apart / 2
    shapes = {"Base": FLOOR, "Left": box((left - 5, 0, 0), (left + 5, 200, 99))}
    shapes["Right"] = box((right - 5, 0, 0), (right + 5, 200, 99))
    doors = hinge("Left", (left, 0, 0), (0, 0, -1), (0, upper)), hinge("Right", (right, 0, 0), Z, (0, upper))
    assert codes(check(asset(shapes, *doors))) == expected


@pytest.mark.parametrize(("upper", "expected"), [(45, []), (200, ["detached"])])
def test_an_upright_bar_that_leaves_its_sleeve_is_detached_even_beside_a_plate(check, upper, expected):
    sleeve = box((0, -20, 0), (40, 20, 50)) - box((10, -10.5, -1), (31, 10.5, 51))
    shapes = {"Base": sleeve + box((0, -20, 0), (10, 20, 400)), "Bar": box((10.5, -10, 0), (30.5, 10, 100))}
    assert codes(check(asset(shapes, slide("Bar", Z, (0, upper))))) == expected


def test_the_advice_for_a_slider_that_runs_off_both_ends_names_both(check):
    shapes = {"Base": box((-200, -50, -10), (200, 50, 0)), "Car": box((-50, -20, 0), (50, 20, 30))}
    (finding,) = check(asset(shapes, slide("Car", X, (-400, 400))))
    assert "well within [-0.2495, 0.2495]" in finding.message
