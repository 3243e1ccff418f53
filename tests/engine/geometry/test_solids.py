import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.engine.geometry import solids
from opentopos.engine.geometry.graph import components
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.geometry.shells import welded
from opentopos.engine.geometry.solids import SHEET_THICKNESS, arrays_of, solid_of


def cube(at=(0, 0, 0), side=1.0):
    return arrays_of(Manifold.cube((side,) * 3).translate(at))


def joined(*shells):
    offsets = np.cumsum([0] + [len(vertices) for vertices, _ in shells])
    triangles = [faces + offset for (_, faces), offset in zip(shells, offsets, strict=False)]
    return np.concatenate([vertices for vertices, _ in shells]), np.concatenate(triangles)


def solid(vertices, triangles):
    return solid_of(Mesh.flat_shaded(vertices, triangles))


@given(st.lists(st.booleans(), min_size=24, max_size=24), st.booleans())
def test_overlapping_pieces_count_once_however_their_faces_are_wound_or_split(flips, unwelded):
    vertices, triangles = joined(cube(), cube((0.5, 0.5, 0.5)))
    triangles = np.where(np.array(flips)[:, None], triangles[:, ::-1], triangles)
    if unwelded:
        vertices, triangles = vertices[triangles].reshape(-1, 3), np.arange(72).reshape(-1, 3)
    result = solid(vertices, triangles)
    assert (len(result.pieces), result.problems) == (2, ())
    assert result.manifold.volume() == pytest.approx(2 - 0.125)


@pytest.mark.parametrize("step", [(1, 0, 0), (1, 1, 0), (1, 1, 1)])
def test_boxes_welded_at_a_face_an_edge_or_a_corner_stay_solid(step):
    vertices, triangles = joined(*(cube(np.multiply(step, n)) for n in range(3)))
    assert solid(vertices, welded(vertices, triangles, 1e-6)).manifold.volume() == pytest.approx(3, rel=1e-3)


@pytest.mark.parametrize("order", [1, -1])
def test_a_cavity_stays_empty_even_in_a_mesh_turned_inside_out(order):
    inner_vertices, inner = cube((0.25, 0.25, 0.25), 0.5)
    vertices, triangles = joined(cube(), (inner_vertices, inner[:, ::-1]))
    assert solid(vertices, triangles[:, ::order]).manifold.volume() == pytest.approx(0.875)


def test_an_open_box_is_a_thin_skin_and_not_a_block():
    vertices, triangles = cube()
    result = solid(vertices, triangles[vertices[triangles][:, :, 2].min(axis=1) < 1])
    assert result.sheet_area == pytest.approx(5)
    assert result.manifold.volume() == pytest.approx(5 * SHEET_THICKNESS, rel=0.5)


def test_a_wire_without_caps_is_solid():
    wire = Manifold.cylinder(0.3, 0.002, 0.002, 12)
    vertices, triangles = arrays_of(wire)
    sides = triangles[np.ptp(vertices[triangles][:, :, 2], axis=1) > 0]
    assert solid(vertices, sides).manifold.volume() == pytest.approx(wire.volume())


def test_a_two_sided_sheet_has_a_volume():
    result = solid([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2], [2, 1, 0]])
    assert result.manifold.volume() == pytest.approx(SHEET_THICKNESS / 2)


@pytest.mark.parametrize("face", [[0, 1, 2], [0, 0, 1]])
def test_faces_without_area_are_a_problem(face):
    result = solid([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [face])
    assert result.problems
    assert result.manifold.is_empty()


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=25))
def test_components_agree_with_merging_sets(links):
    expected = list(range(20))
    for one, other in links:
        low, high = sorted((expected[one], expected[other]))
        expected = [low if label == high else label for label in expected]
    assert components(20, np.array(links)).tolist() == expected


def test_a_solid_lasts_as_long_as_its_mesh_and_then_until_others_take_its_room(monkeypatch):
    monkeypatch.setattr(solids, "REMEMBERED_TRIANGLES", 30)
    mesh = Mesh.flat_shaded(*cube(side=0.1))
    in_use, gone = weakref.ref(solid_of(mesh)), weakref.ref(solid(*cube(side=0.2)))
    assert solid(*cube(side=0.2)) is gone()
    for side in (0.3, 0.4):
        solid(*cube(side=side))
    assert gone() is None and solid_of(mesh) is in_use()
