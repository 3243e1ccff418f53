import numpy as np
import pytest
from opentopos.opentopos_addon import kit
from opentopos.opentopos_addon.kit.arguments import unit
from opentopos.opentopos_addon.kit.blender_objects import final_surface

A, B = (0.1, 0.2, 0.3), (0.13, 0.24, 0.3)


def is_well_shaded(solid):
    surface = final_surface(solid)
    faces = surface.face_normals()
    large = np.linalg.norm(faces, axis=1) > 1e-9
    return (surface.normals[large] * unit(faces[large])[:, None]).sum(axis=2).min() > 0.4


def test_a_sheet_has_its_thickness_whether_flat_closed_or_pointed():
    flat = kit.sheet([[(0, 0, 0), (1, 0, 0)], [(0, 1, 0), (0.2, 1, 0), (1, 1, 0)]], 0.002)
    assert np.array(flat.bounds) == pytest.approx(np.array([(0, 0, -0.001), (1, 1, 0.001)]))
    tent = kit.sheet([[(0, 0, 1), (x, y, 0)] for x, y in [(1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1)]], 0.002)
    assert tent.manifold.volume() == pytest.approx(4 * 2**0.5 * 0.002, rel=0.2) and tent.manifold.genus() == 0
    ring = [[(x, y, 0), (x, y, 0.1)] for x, y in kit.circle((0, 0), 0.1, 8)]
    tube = kit.sheet([*ring, ring[0]], 0.001, smooth=True)
    assert np.linalg.norm(final_surface(tube).vertices[:, :2], axis=1) == pytest.approx(0.1, abs=0.002)
    assert tube.manifold.genus() == 1 and all(map(is_well_shaded, (flat, tent, tube)))


def test_a_thread_fills_its_cylinder_and_screws_into_a_tapped_hole():
    rod = kit.thread((0, 0, 0), (0, 0, 0.05), 0.008, 0.003)
    assert np.array(rod.bounds) == pytest.approx(np.array([(-0.008, -0.008, 0), (0.008, 0.008, 0.05)]))
    assert len(rod.manifold.decompose()) == 1 and is_well_shaded(rod)
    rod, axis = kit.thread(A, B, 0.008, 0.003), np.array((0.6, 0.8, 0))
    nut = kit.cylinder(A + axis * 0.02, A + axis * 0.03, 0.015) - kit.thread(B, A + axis * 0.0101, 0.0084, 0.003)
    turned = rod.rotate(axis, 130, A)
    assert (turned.move(axis * 0.003 * 130 / 360) & nut).manifold.is_empty()
    assert not (turned.move(-axis * 0.003 * 130 / 360) & nut).manifold.is_empty()


@pytest.mark.blender
def test_lettering_follows_a_curved_face():
    ball = kit.sphere((0, 0, 0), 0.1).tag("brass")
    letters = kit.text("OK", (-0.04, -0.11, -0.02), (0.04, -0.05, 0.02), on=ball)
    assert np.linalg.norm(final_surface(letters).vertices, axis=1) == pytest.approx(0.1, abs=0.0013)
    assert len((ball + letters).manifold.decompose()) == 1 and [name for name, _ in letters.layers] == [""]
    assert (ball - letters).manifold.volume() < ball.manifold.volume() < (ball + letters).manifold.volume()

    wrapped = kit.text("A LONG WAY ROUND", (0.039, -0.1, 0), (0.041, 0.1, 0.03), "x").wrap()
    x, y, _ = final_surface(wrapped).vertices.T
    assert np.hypot(x, y) == pytest.approx(0.04, abs=0.00101) and is_well_shaded(wrapped)
    assert np.ptp(np.arctan2(y, x)) == pytest.approx(0.2 / 0.04)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: kit.sheet([[A, B]], 0.001), "two or more rows"),
        (lambda: kit.sheet([[A, B], [A, B]], 0.001), "no area"),
        (lambda: kit.thread(A, B, 0.005, 0.00001), "pitch is in metres"),
        (lambda: kit.box((-1, -1, -1), (1, 1, 1)).wrap(), "one side of the axis"),
    ],
)
def test_a_call_that_cannot_work_says_why(call, advice):
    with pytest.raises(kit.KitError, match=advice):
        call()
