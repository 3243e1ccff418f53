import numpy as np
import pytest
import trimesh
from opentopos.engine.geometry.hulls import area_vectors
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.geometry.quads import quads_of


def smooth(shape):
    mesh = Mesh.flat_shaded(shape.vertices, shape.faces)
    return Mesh(mesh.vertices, mesh.triangles, shape.vertex_normals[shape.faces].astype(np.float32), mesh.regions)


def test_a_torus_becomes_a_grid_of_quads_with_the_same_triangles():
    mesh = smooth(trimesh.creation.torus(1, 0.3, 48, 16))
    quads = mesh.triangles.ravel()[quads_of(mesh, [])]
    assert set(np.bincount(quads.ravel())) == {4} and 2 * len(quads) == len(mesh.triangles)
    halves = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
    before, after = (np.sort(area_vectors(mesh.vertices[faces]).round(9), axis=0) for faces in (mesh.triangles, halves))
    assert after == pytest.approx(before)


def test_no_quad_spans_two_regions_or_a_seam():
    cube = trimesh.creation.box()
    mesh = Mesh.flat_shaded(cube.vertices, cube.faces)
    assert len(quads_of(mesh, [])) == 6
    uvs = np.zeros((12, 3, 2))
    uvs[0] = 1
    assert len(quads_of(mesh, [uvs])) == 5
    mesh.regions[0] = 1
    assert len(quads_of(mesh, [])) == 5
