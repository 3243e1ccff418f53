import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from opentopos.engine.geometry.mesh import joined
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.tools.imports.imported import Piece
from opentopos.engine.tools.imports.static_design import static_design
from opentopos.engine.workflows.build import open_workspace
from opentopos.engine.workflows.host import Host
from opentopos.engine.workflows.importing import write_sources
from opentopos.engine.workflows.jointing import JointOrder, set_joint
from opentopos.tests.support.mechanisms import box, cylinder, mesh_of
from opentopos.tests.support.scripted_model import write_workspace


@pytest.fixture
def order(workspace, blender):
    return lambda *part, **fields: set_joint(workspace.root, JointOrder(*part, **fields), {}, Host(blender=blender))


def static(workspace, **solids):
    """Each has a UV map that repeats its X and Y."""
    meshes = {name: mesh_of(solid) for name, solid in solids.items()}
    pieces = [
        Piece(name, joined([replace(mesh, uv_maps={"UVMap": mesh.vertices[mesh.triangles][..., :2].astype("f4")})]))
        for name, mesh in meshes.items()
    ]
    write_sources(workspace, static_design("thing", pieces), {}, "thing")


def assemblies(workspace, blender):
    """As exported, and as Blender shows it."""
    with open_workspace(workspace.root, {}, Host(blender=blender)) as session:
        return session.run.inspector.assemble().assembly, session.run.inspector.preview()


def test_a_bore_is_cut_only_by_leave_and_only_in_the_exports(workspace, blender, order):
    knob = cylinder((0, 0, 0.02), (0, 0, 0.052), 0.004) + cylinder((0, 0, 0.051), (0, 0, 0.07), 0.02)
    static(workspace, Case=box((-0.1, -0.1, 0), (0.1, 0.1, 0.05)), Knob=knob)
    before = workspace.edited_mesh("Case").read_bytes()
    report = order("Knob").report
    assert "spins freely" in report["message"] and [one["code"] for one in report["findings"]] == ["overlap"]
    assert [one["code"] for one in order("Knob", bores=True).report["findings"]] == ["bore_cut"]
    cut, shown = (assembly.meshes["Case"] for assembly in assemblies(workspace, blender))
    assert len(shown.triangles) == 12 < len(cut.triangles) and workspace.edited_mesh("Case").read_bytes() == before
    corners = cut.vertices[cut.triangles]
    top = np.isclose(corners[..., 2], 0.05).all(axis=1)
    assert top.sum() > 8 and cut.uv_maps["UVMap"][top] == pytest.approx(corners[top][..., :2], abs=1e-6)
    assert order("Knob", bores=False).exit_status == 1


def test_the_largest_part_can_be_the_one_that_moves(workspace, blender, order):
    foot, tray = box((-0.05, -0.05, 0), (0.05, 0.05, 0.01)), box((-0.2, -0.15, 0.01), (0.2, 0.15, 0.05))
    static(workspace, Foot=foot, Tray=tray, Lid=box((-0.22, -0.17, 0.05), (0.22, 0.15, 0.06)))
    assert assemblies(workspace, blender)[0].root == "Lid"
    order("Lid")
    order("Tray", parent="Foot", type="fixed")
    assert "from 0 to 180 degrees" in order("Lid", keep_axis=True).report["message"]
    joints = assemblies(workspace, blender)[0].joints
    assert {(one.parent, one.child, one.type) for one in joints} == {
        ("Foot", "Tray", "fixed"),
        ("Tray", "Lid", "revolute"),
    }


@pytest.mark.parametrize(
    ("part", "fields", "message"),
    [
        ("Door", {}, "no part named Door. It has: Box and Lid"),
        ("Lid", {"parent": "Lid"}, "its own parent"),
        ("Lid", {"keep_axis": True}, "no limits of its own"),
        ("Box", {"bores": True}, "Box has no joint"),
    ],
)
def test_a_refused_order_changes_nothing(workspace, order, part, fields, message):
    static(workspace, Box=box((0, 0, 0), (0.4, 0.3, 0.2)), Lid=box((0, 0, 0.2), (0.4, 0.3, 0.22)))
    before = {path: path.read_bytes() for path in workspace.path("src").rglob("*.*")}
    with pytest.raises(InputError, match=message):
        order(part, **fields)
    assert before == {path: path.read_bytes() for path in workspace.path("src").rglob("*.*")}


@pytest.mark.blender
def test_a_mesh_file_becomes_a_moving_part_of_a_generated_asset(workspace, blender, order, tmp_path):
    write_workspace(workspace.root)
    trimesh.creation.cylinder(0.02, segment=[(0, 0, 0.321), (0, 0, 0.341)]).export(tmp_path / "leg.stl")
    assert order(mesh=tmp_path / "leg.stl").exit_status == 0
    added = assemblies(workspace, blender)[0].joints[-1]
    assert (added.parent, added.type) == ("Lid", "continuous")
    assert added.child == json.loads(workspace.design_file.read_bytes())["parts"][-1]["name"] not in ("leg", "Leg")
