import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.opentopos_addon import kit
from opentopos.opentopos_addon.kit.arguments import unit
from opentopos.opentopos_addon.kit.blender_objects import final_surface
from opentopos.opentopos_addon.kit.segments import chord_error

A = (0, 0, 0)


@pytest.mark.parametrize("size", [1 / 64, 0.25, 1, 64])
@pytest.mark.parametrize("share", [0.002, 0.01, 0.1, 0.5])
def test_a_pin_of_any_size_turns_in_a_bore_with_a_running_clearance(asset_size, size, share):
    asset_size(size)
    radius, clearance = size * share, min(0.0005, size / 400)
    pin = kit.cylinder(A, (0, 0, radius), radius)
    housing = kit.cylinder(A, (0, 0, radius), 2 * radius + clearance) - kit.cylinder(
        (0, 0, -radius), (0, 0, 2 * radius), radius + clearance
    )
    sides = len(kit.circle((0, 0), radius))
    assert (pin.rotate("z", 180 / sides) & housing).manifold.is_empty()
    assert sides <= 12 or radius * (1 - math.cos(math.pi / (sides - 4))) > chord_error()


def test_the_same_shape_has_fewer_triangles_in_a_larger_asset(asset_size):
    counts = []
    for size in (1 / 32, 1 / 8, 1 / 2):
        asset_size(size)
        counts.append(kit.torus(A, 0.012, 0.003).manifold.num_tri())
    assert counts[0] > 2 * counts[1] > 4 * counts[2]


@given(st.integers(1, 5), st.integers(1, 9), st.integers(60, 400))
def test_a_profile_drawn_point_by_point_is_thinned_within_the_error(waves, millimetres, count):
    heights = np.linspace(0, 0.3, count)
    radii = 0.03 + millimetres / 1000 * np.sin(heights / 0.3 * waves * math.pi)
    vase = kit.lathe(np.c_[radii, heights])
    points = final_surface(vase).vertices
    profile = points[(np.abs(points[:, 1]) < 1e-9) & (points[:, 0] > 0)]
    profile = profile[np.argsort(profile[:, 2])]
    assert len(profile) <= 45
    assert np.abs(np.interp(heights, profile[:, 2], profile[:, 0]) - radii).max() < 1.15 * chord_error()
    assert vase.bounds[1] == pytest.approx((radii.max(), radii.max(), 0.3))


def test_a_tiny_rounded_edge_is_one_strip_shaded_from_face_to_face():
    surface = final_surface(kit.box(A, (0.1, 0.1, 0.1), 0.0006))
    assert len(surface.triangles) < 70
    assert np.abs(surface.normals).max(axis=2).min() > 0.999


def test_a_thin_wire_has_eight_sides_and_is_shaded_round():
    surface = final_surface(kit.pipe([A, (0, 0, 0.1)], 0.001))
    corners = surface.vertices[surface.triangles]
    wall = np.ptp(corners[:, :, 2], axis=1) > 0
    assert wall.sum() == 16
    assert np.abs(surface.normals[wall] - unit(corners[wall] * (1, 1, 0))).max() < 1e-3


def test_the_sides_that_a_script_asks_for_are_kept():
    assert len(final_surface(kit.cylinder(A, (0, 0, 0.01), 0.002, sides=40)).vertices) == 80


def test_the_two_sides_of_a_thin_curved_sheet_do_not_cross():
    sheet = kit.extrude(kit.arc((0, 0), 0.02, 0, 170) + kit.arc((0, 0), 0.0198, 163, 4), "xy", 0, 0.01)
    section = sheet.manifold.slice(0.005)
    assert len(section.decompose()) == 1
    assert section.area() == pytest.approx(0.0002 * 0.02 * math.radians(165), rel=0.1)
