import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.engine.geometry.harmonic import cotangent_springs, harmonic
from opentopos.engine.geometry.shells import area_vectors, half_edges, rim, signed_volume
from opentopos.engine.geometry.solids import arrays_of
from opentopos.engine.geometry.subdivision import subdivided


@given(st.integers(0, 10_000), st.floats(0.15, 3))
def test_a_subdivided_solid_is_closed_and_the_same_with_short_edges(seed, length):
    random = np.random.default_rng(seed)
    old = arrays_of(Manifold.hull_points(random.uniform(-1, 1, (9, 3)) * random.uniform(0.01, 1, 3)))
    vertices, triangles, sources, _ = subdivided(*old, length)
    assert not len(rim(triangles)) and len(np.unique(triangles)) == len(vertices)
    assert signed_volume(vertices, triangles) == pytest.approx(signed_volume(*old))
    assert ((area_vectors(vertices, triangles) * area_vectors(*old)[sources]).sum(axis=1) > 0).all()
    assert np.linalg.norm(np.diff(vertices[half_edges(triangles)], axis=1), axis=2).max() <= 2.5 * length


def test_a_wire_gets_only_rings():
    vertices, triangles = arrays_of(Manifold.cylinder(1, 0.002, 0.002, 8))
    assert len(subdivided(vertices, triangles, 0.101).triangles) <= 20 * len(triangles)


@given(st.integers(0, 10_000))
def test_harmonic_interpolation_gives_back_a_linear_field_on_a_plane(seed):
    corners = np.random.default_rng(seed).uniform(-0.3, 0.3, (4, 3)) + np.array(
        [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    )
    vertices, triangles, *_ = subdivided(corners * (1, 1, 0), np.array([[0, 1, 2], [0, 2, 3]]), 0.06)
    given = np.isin(np.arange(len(vertices)), rim(triangles))
    solved = harmonic(*cotangent_springs(vertices, triangles), given, vertices * given[:, None])
    assert np.abs(solved - vertices).max() < 2e-3
