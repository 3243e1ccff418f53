from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manifold3d import Manifold
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_mjcf, export_urdf
from opentopos.engine.tools.physics.mass import inertial_of
from opentopos.tests.support.mechanisms import assemble, box, mesh_of
from opentopos.tests.support.simulators import load_mujoco

trimesh = pytest.importorskip("trimesh")


def heap(*solids):
    """One mesh of separate shells, each a region."""
    meshes = [mesh_of(solid) for solid in solids]
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    faces = np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)])
    regions = np.repeat(np.arange(len(meshes)), [len(mesh.triangles) for mesh in meshes])
    joined = Mesh.flat_shaded(np.concatenate([mesh.vertices for mesh in meshes]), faces)
    return replace(joined, regions=regions.astype(np.int32), region_names=tuple("abc"[: len(meshes)]))


def test_overlaps_count_once_whichever_way_the_faces_are_wound(workspace):
    mesh = heap(box((0, 0, 0), (0.2, 0.1, 0.05)), box((0.1, 0, 0), (0.3, 0.1, 0.05)))
    inertial = inertial_of(workspace, replace(mesh, triangles=mesh.triangles[:, ::-1].copy()), [1000, 1000])
    assert inertial.mass == pytest.approx(1.5)
    assert inertial.center == pytest.approx([0.15, 0.05, 0.025])
    assert inertial.inertia == pytest.approx(np.diag([0.0125, 0.0925, 0.1]) * 1.5 / 12)


def test_each_region_weighs_what_its_material_does(workspace):
    handle, head = box((0, 0, 0), (0.35, 0.02, 0.02)), box((0.3, -0.02, -0.01), (0.34, 0.04, 0.03))
    inertial = inertial_of(workspace, heap(handle, head), [700, 7800])
    assert inertial.mass == pytest.approx(700 * (handle - head).volume() + 7800 * head.volume())


def test_a_painted_face_adds_next_to_nothing(workspace):
    mesh = mesh_of(box((0, 0, 0), (0.1, 0.1, 0.1)))
    painted = replace(mesh, regions=(mesh.normals[:, 0, 2] > 0.9).astype(np.int32), region_names=("", "steel"))
    assert inertial_of(workspace, painted, [1000, 7800]).mass == pytest.approx(1, rel=0.01)


@given(seed=st.integers(0, 10_000))
def test_it_agrees_with_trimesh(tmp_path_factory, seed):
    random = np.random.default_rng(seed)
    mesh = mesh_of(Manifold.hull_points(random.normal(size=(12, 3)) * random.uniform(0.02, 1, 3) + 50))
    inertial = inertial_of(Workspace(tmp_path_factory.getbasetemp()), mesh, [1000])
    reference = trimesh.Trimesh(mesh.vertices - 50, mesh.triangles)
    assert inertial.mass == pytest.approx(1000 * reference.volume)
    assert inertial.center == pytest.approx(reference.center_mass + 50)
    assert inertial.inertia == pytest.approx(1000 * reference.moment_inertia, abs=1e-6 * inertial.inertia.max())


@pytest.mark.parametrize("engine", ["mujoco-urdf", "mujoco-mjcf"])
def test_mujoco_reads_the_inertia_of_a_turned_and_mirrored_part(workspace, engine):
    import mujoco

    shape = box((0, 0, 0), (0.3, 0.1, 0.05)) + box((0, 0, 0), (0.05, 0.2, 0.2))
    fields = {
        "density": 1234,
        "instances": [{"mirror": "z", "rotation_euler": (0.3, 0.5, 1), "translation": (1, 0, 0)}],
    }
    assembly = assemble("bracket", {"Bracket": shape}, [], part_fields={"Bracket": fields})
    export_urdf(workspace, assembly)
    export_mjcf(workspace, assembly)
    model, data = load_mujoco(workspace.artifact(), engine)
    mujoco.mj_kinematics(model, data)
    placed = assembly.world_mesh("Bracket_0")
    reference, axes = trimesh.Trimesh(placed.vertices, placed.triangles), data.ximat[1].reshape(3, 3)
    assert model.body_mass[1] == pytest.approx(1234 * reference.volume)
    assert data.xipos[1] == pytest.approx(reference.center_mass)
    assert axes @ np.diag(model.body_inertia[1]) @ axes.T == pytest.approx(1234 * reference.moment_inertia, abs=1e-6)
