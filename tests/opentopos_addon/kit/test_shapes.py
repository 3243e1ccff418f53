import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.opentopos_addon import kit
from opentopos.opentopos_addon.kit.arguments import unit
from opentopos.opentopos_addon.kit.blender_objects import final_surface
from opentopos.opentopos_addon.kit.segments import short_length

A, B = (0, 0, 0), (0, 0, 0.1)
SQUARE = kit.rect((0, 0), (0.1, 0.1))
ELL = [(0, 0), (0.1, 0), (0.1, 0.03), (0.03, 0.03), (0.03, 0.1), (0, 0.1)]
CUBE = ((0, 0, 0), (0.1, 0.1, 0.1))
DRUM = ((-0.05, -0.05, 0), (0.05, 0.05, 0.1))
DRUM_VOLUME = math.pi * 0.05**2 * 0.1
BOTTLE = [(0.05, 0), (0.05, 0.05), (0.02, 0.07), (0.02, 0.1)]

# name: (how to make it, its box, its volume where that is known)
SHAPES = {
    "box": (lambda: kit.box([0.1, 0, 0.1], (0, 0.1, 0)), CUBE, 1e-3),
    "rounded box": (lambda: kit.box(*CUBE, 0.01), CUBE, 0.08**3 + 0.06 * 0.08**2 + 0.24e-4 * math.pi + 4.19e-6),
    "oversize edge": (lambda: kit.box(*CUBE, 5), CUBE, None),
    "chamfered box": (lambda: kit.box(*CUBE, 0.01, chamfer=True), CUBE, 1e-3 - 12 * 0.5e-4 * 0.09),
    "cylinder": (lambda: kit.cylinder(A, B, 0.05), DRUM, DRUM_VOLUME),
    "cone": (lambda: kit.cylinder(B, A, (0, 0.05)), DRUM, DRUM_VOLUME / 3),
    "tube": (lambda: kit.cylinder(A, B, 0.05, 0.001, bore=0.025), DRUM, DRUM_VOLUME * 0.75),
    "capsule": (lambda: kit.cylinder(A, B, 0.05, 1), DRUM, DRUM_VOLUME * 2 / 3),
    "ellipsoid": (lambda: kit.sphere(A, (0.1, 0.2, 0.3)), ((-0.1, -0.2, -0.3), (0.1, 0.2, 0.3)), 0.008 * math.pi),
    "torus": (lambda: kit.torus(A, 0.1, 0.02, "x"), ((-0.02, -0.12, -0.12), (0.02, 0.12, 0.12)), 7.85e-4),
    "silhouette": (lambda: kit.lathe([(0.05, 0), (0.05, 0.1)], corner=0.001), DRUM, DRUM_VOLUME),
    "ring": (lambda: kit.lathe([(0.025, 0), (0.05, 0), (0.05, 0.1), (0.025, 0.1)]), DRUM, DRUM_VOLUME * 0.75),
    "ring drawn along its inside": (
        lambda: kit.lathe([(0.05, 0), (0.025, 0), (0.025, 0.1), (0.05, 0.1), (0.05, 0)]),
        DRUM,
        DRUM_VOLUME * 0.75,
    ),
    "cup": (
        lambda: kit.lathe([(0, 0), (0.05, 0), (0.05, 0.1), (0.04, 0.1), (0.04, 0.01), (0, 0.01)], corner=0.001),
        DRUM,
        DRUM_VOLUME * (1 - 0.64 * 0.9),
    ),
    "vase": (lambda: kit.lathe(kit.smooth([(0.03, 0), (0.05, 0.03), (0.015, 0.08), (0.02, 0.1)])), DRUM, None),
    "clockwise, closed twice": (lambda: kit.extrude([*ELL[::-1], ELL[-1]], "yz", 0.1, 0), CUBE, 5.1e-4),
    "edge above corner": (lambda: kit.extrude(ELL, "xz", 0, 0.1, corner=0.002, edge=0.008), CUBE, None),
    "edge too large for the web": (
        lambda: kit.extrude(SQUARE, "xy", 0, 0.1, kit.circle((0.05, 0.05), 0.045), edge=0.02),
        CUBE,
        1e-3 - DRUM_VOLUME * 0.81,
    ),
    "link": (
        lambda: kit.extrude(kit.stroke([(0.02, 0.02), (0.08, 0.02), (0.08, 0.08)], 0.04), "xy", 0, 0.1),
        CUBE,
        None,
    ),
    "square to round": (lambda: kit.loft([(0, SQUARE), (0.1, kit.circle((0.05, 0.05), 0.02))]), CUBE, None),
    "smooth loft": (
        lambda: kit.loft(
            [
                (0, kit.circle((0.05, 0.05), 0.03)),
                (0.04, kit.rect((0, 0), (0.1, 0.1), 0.02)),
                (0.1, kit.circle((0.05, 0.05), 0.02)),
            ],
            "yz",
            smooth=True,
        ),
        CUBE,
        None,
    ),
    "pipe": (lambda: kit.pipe([A, B], 0.05, bore=0.025), DRUM, DRUM_VOLUME * 0.75),
    "bent pipe": (lambda: kit.pipe([A, B, (0.1, 0, 0.1)], 0.01), ((-0.01, -0.01, 0), (0.1, 0.01, 0.11)), 5.9e-5),
    "mitred frame": (
        lambda: kit.sweep(kit.rect((-0.01, 0), (0.01, 0.03)), [A, (1, 0, 0), (1, 1, 0), (0, 1, 0), A]),
        ((-0.01, -0.01, 0), (1.01, 1.01, 0.03)),
        4 * 0.02 * 0.03,
    ),
    "hull": (lambda: kit.hull(kit.box(A, (0.1, 0.1, 0.01)), B), CUBE, 4e-4),
    "tray": (lambda: kit.shell(kit.box(*CUBE), 0.01), CUBE, 1e-3 - 0.08 * 0.08 * 0.09),
    "sleeve": (lambda: kit.shell(kit.box(*CUBE, 0.001), 0.01, ["y", "-y"]), CUBE, 3.6e-4),
    "bottle": (lambda: kit.shell(kit.lathe(BOTTLE), 0.003), DRUM, None),
    "broken edges": (
        lambda: (kit.box(*CUBE) - kit.cylinder((0.05, 0.05, -1), (0.05, 0.05, 1), 0.025)).rounded(0.004),
        CUBE,
        7.97e-4,
    ),
    "fitted": (lambda: kit.torus(A, 0.1, 0.03, (1, 2, 3)).fit(*CUBE), CUBE, None),
    "round knob": (lambda: kit.knob(A, B, 0.05), DRUM, None),
    "fluted knob": (lambda: kit.knob(A, B, 0.05, "fluted"), DRUM, None),
    "dial": (lambda: kit.knob(A, B, 0.05, "dial"), DRUM, None),
    "screw": (lambda: kit.screw(A, B, 0.05), DRUM, None),
    "wheel": (lambda: kit.wheel(A, (0, 0, 0.03), 0.05, 0.004, treads=16), (DRUM[0], (0.05, 0.05, 0.03)), None),
    "disc wheel": (lambda: kit.wheel(A, B, 0.05, spokes=0), DRUM, None),
    "gear": (lambda: kit.gear(A, B, 0.1 / 22, 20, 0.01), DRUM, None),
    "spring": (lambda: kit.spring(A, B, 0.05, 0.004, 5), DRUM, None),
    "bow": (lambda: kit.pull(A, B, (0, -0.03, 0), 0.005), ((-0.005, -0.03, -0.005), (0.005, 0, 0.105)), None),
    "bar": (lambda: kit.pull(A, B, (0, -0.03, 0), 0.005, "bar"), ((-0.005, -0.03, 0), (0.005, 0, 0.1)), None),
    "slots": (lambda: kit.grille(A, (0.1, 0.002, 0.05), 0.008), (A, (0.1, 0.002, 0.05)), None),
    "holes": (lambda: kit.grille(A, (0.1, 0.002, 0.05), 0.008, "holes"), (A, (0.1, 0.002, 0.05)), None),
}


def assert_sound(solid):
    surface = final_surface(solid)
    crosses = surface.face_normals()
    areas = np.linalg.norm(crosses, axis=1)
    agreement = (surface.normals * unit(crosses)[:, None]).sum(axis=2).min(axis=1)
    corners = surface.vertices[surface.triangles]
    widths = areas / np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    allowed = np.where(widths < short_length(), 47, 30)  # a tiny rounded edge is one or two strips
    assert areas[agreement < np.cos(np.radians(allowed))].sum() < 0.002 * areas.sum()
    assert len(surface.manifold().decompose()) == 1
    assert len(surface.triangles) < 8000


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_is_one_well_shaded_solid_with_its_stated_extents(name, asset_size):
    asset_size(0.25)
    make, box, volume = SHAPES[name]
    solid = make()
    assert_sound(solid)
    assert np.array(solid.bounds) == pytest.approx(np.array(box), abs=2e-4)
    if volume:
        assert solid.manifold.volume() == pytest.approx(volume, rel=0.025)


def test_flat_faces_stay_flat_beside_rounded_edges_and_after_cuts():
    solid = kit.box(*CUBE, 0.01) - kit.sphere((0.05, 0.05, 0.1), 0.02) + kit.cylinder(A, (0.2, 0.1, 0.05), 0.01)
    surface = final_surface(solid.mirror("x").rotate("z", 90))
    top = (surface.vertices[surface.triangles][:, :, 2] > 0.1 - 1e-9).all(axis=1)
    assert top.sum() > 20
    assert np.abs(surface.normals[top] - (0, 0, 1)).max() < 1e-5


def test_a_cut_sphere_keeps_smooth_inward_normals():
    surface = final_surface(kit.box((-1, -1, -1), (1, 1, 0)) - kit.sphere(A, 0.5))
    corners = surface.vertices[surface.triangles]
    bowl = (np.linalg.norm(corners, axis=2) < 0.51).all(axis=1) & (corners[:, :, 2].mean(axis=1) < -1e-6)
    assert np.abs(surface.normals[bowl] + unit(corners[bowl])).max() < 0.01


def test_a_shallow_kink_between_two_flats_stays_sharp():
    surface = final_surface(kit.extrude([(0, 0), (1, 0), (1, 0.2), (0.5, 0.3), (0, 0.2)], "xy", 0, 1))
    assert np.abs(surface.normals - unit(surface.face_normals())[:, None]).max() < 1e-5


def test_a_flush_cut_leaves_no_film():
    solid = kit.box(A, (1, 1, 0.1 + 0.2)) - kit.box((0.2, 0.2, 0), (0.8, 0.8, 0.3))
    assert solid.manifold.genus() == 1


def test_arrays_and_mirrors_put_copies_where_stated():
    peg = kit.box((1, -0.1, 0), (1.2, 0.1, 1))
    assert peg.around(4).bounds == ((-1.2, -1.2, 0), (1.2, 1.2, 1))
    assert peg.around(2, step=90).bounds == ((-0.1, -0.1, 0), (1.2, 1.2, 1))
    assert peg.mirror("x", 2).bounds == ((2.8, -0.1, 0), (3, 0.1, 1))
    assert peg.move(0, 0, 1).repeat(3, (0, 1, 0)).pair("x").bounds == ((-1.2, -0.1, 1), (1.2, 2.1, 2))
    assert sum([peg, peg.mirror("x")]).manifold.volume() == pytest.approx(0.08)


@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9), st.integers(-9, 9)), min_size=2, max_size=7),
    st.booleans(),
)
def test_a_smooth_curve_has_the_box_of_its_points(points, closed):
    curve = np.array(kit.smooth(points, closed))
    assert curve.min(axis=0) == pytest.approx(np.min(points, axis=0))
    assert curve.max(axis=0) == pytest.approx(np.max(points, axis=0))


@given(st.lists(st.integers(2, 20), min_size=3, max_size=9), st.integers(0, 40), st.integers(0, 40))
def test_any_rounding_of_any_star_gives_a_sound_solid(radii, corner, edge):
    angles = np.arange(len(radii)) * math.tau / len(radii)
    outline = np.c_[np.cos(angles), np.sin(angles)] * np.array(radii)[:, None] / 100
    solid = kit.extrude(outline, "xy", 0, 0.05, corner=corner / 1000, edge=edge / 1000)
    assert solid.manifold.genus() == 0
    assert (solid.bounds[0][2], solid.bounds[1][2]) == (0, 0.05)
    assert (
        0
        < solid.manifold.volume()
        <= kit.extrude(outline, "xy", 0, 0.05, corner=corner / 1000).manifold.volume() * 1.000001
    )


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: kit.box(A, (1, 0, 1)), "share y"),
        (lambda: kit.box(A, (1, math.nan, 1)), r"corner b must be \(x, y, z\)"),
        (lambda: kit.cylinder(A, A, 1), "must differ"),
        (lambda: kit.cylinder(A, B, 1, bore=2), "above bore"),
        (lambda: kit.extrude([A, B, (1, 1, 1)], "xy", 0, 1), r"\(u, v\) points"),
        (lambda: kit.extrude(SQUARE, "z", 0, 1), '"xy", "xz" or "yz"'),
        (lambda: kit.extrude([(0, 0), (1, 1), (2, 2)], "xy", 0, 1), "kit.stroke"),
        (lambda: kit.loft([SQUARE, SQUARE]), r"\(coordinate, outline\)"),
        (lambda: kit.pipe([A, B, A], 0.01), "doubles back"),
        (lambda: kit.shell(kit.box(*CUBE), 0.06), "thinner"),
        (lambda: kit.box(*CUBE) + SQUARE, "until it is extruded"),
        (lambda: kit.box(*CUBE).rotate(90, "z"), "axis must be"),
        (lambda: kit.hinge(A, B, 0.004, "left"), "'fixed' or 'moving'"),
        (lambda: final_surface(kit.box(*CUBE) - kit.box(*CUBE)), "nothing is left"),
    ],
)
def test_a_bad_call_says_how_to_mend_it(call, advice):
    with pytest.raises(kit.KitError, match=advice):
        call()


@given(st.tuples(*[st.integers(-60, 60)] * 3), st.integers(1, 4))
def test_rounding_a_casting_leaves_one_piece_inside_the_original(lean, millimetres):
    boss = kit.cylinder((0.05, 0.05, 0.05), np.array(lean) / 1000 + (0.05, 0.05, 0.17), 0.03, sides=6)
    casting = kit.box(*CUBE) + boss
    result = final_surface(casting.rounded(millimetres / 1000)).manifold()
    assert len(result.decompose()) == 1
    assert 0.98 < result.volume() / casting.manifold.volume() < 0.9999
