import math

import numpy as np
import pytest
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.exports import export_mjcf, export_usd
from opentopos.tests.support.machines import gears, small_hinge
from opentopos.tests.support.mechanisms import Z, assemble, box, cabinet, four_bar, joint, with_joint
from opentopos.tests.support.simulators import expected_boxes, load_mujoco, usd_errors
from opentopos.tests.support.systems import skip_without_usd


@pytest.fixture
def stage_of(workspace):
    def open_stage(assembly):
        export = export_usd(workspace, assembly)
        skip_without_usd()
        return pytest.importorskip("pxr.Usd").Stage.Open(str(export.path))

    return open_stage


def awkward():
    shapes = {"world": box((0, 0, 0), (0.1, 0.1, 0.1)), "Materials": box((0, 0, 0.11), (0.1, 0.1, 0.2))}
    return assemble('3 "🤖"', shapes, [joint("Joints", "world", "Materials", "continuous", (0, 0, 0.1), Z)])


@pytest.mark.parametrize("build", [cabinet, four_bar, gears, small_hinge, awkward])
def test_openusd_validators_accept_it(stage_of, workspace, build):
    stage_of(build())
    assert usd_errors(workspace.artifact()) == []


def test_instances_masses_and_joints_are_in_place(stage_of, workspace):
    assembly = cabinet()
    stage, mechanism = stage_of(assembly), Mechanism(assembly)
    from pxr import Gf, UsdGeom, UsdPhysics

    boxes = UsdGeom.BBoxCache(0, ["default"])
    for name, corners in expected_boxes(assembly, mechanism.poses({})).items():
        prim = stage.GetPrimAtPath(f"/cabinet/Bodies/{mechanism.body_of[name]}/{name}")
        found = boxes.ComputeWorldBound(prim).ComputeAlignedRange()
        assert np.array([found.GetMin(), found.GetMax()]) == pytest.approx(corners, abs=1e-5)
        assert any(child.HasAPI(UsdPhysics.CollisionAPI) for child in prim.GetChildren())
    export_mjcf(workspace, assembly)
    masses = [
        UsdPhysics.MassAPI(body).GetMassAttr().Get() for body in stage.GetPrimAtPath("/cabinet/Bodies").GetChildren()
    ]
    assert sum(masses) == pytest.approx(load_mujoco(workspace.artifact(), "mujoco-mjcf")[0].body_mass.sum(), rel=1e-5)
    hinge = UsdPhysics.RevoluteJoint(stage.GetPrimAtPath("/cabinet/Joints/door_hinge_1"))
    assert hinge.GetUpperLimitAttr().Get() == pytest.approx(math.degrees(1.75))
    assert list(hinge.GetLocalPos0Attr().Get()) == pytest.approx([0.25, -0.202, 0.285])
    assert list(hinge.GetLocalPos1Attr().Get()) == [0, 0, 0]
    assert list(hinge.GetLocalRot0Attr().Get().Transform(Gf.Vec3f(1, 0, 0))) == pytest.approx([0, 0, 1], abs=1e-6)


def test_a_loop_is_closed_by_a_joint_outside_the_articulation(stage_of):
    stage = stage_of(four_bar())
    from pxr import Gf, UsdGeom, UsdPhysics

    pin = UsdPhysics.RevoluteJoint(stage.GetPrimAtPath("/four_bar/Loops/loop_0"))
    assert pin.GetExcludeFromArticulationAttr().Get()
    ends = (
        (pin.GetBody0Rel(), pin.GetLocalPos0Attr(), "Coupler"),
        (pin.GetBody1Rel(), pin.GetLocalPos1Attr(), "Rocker"),
    )
    for relation, position, name in ends:
        body = stage.GetPrimAtPath(relation.GetTargets()[0])
        anchor = UsdGeom.XformCache().GetLocalToWorldTransform(body).Transform(Gf.Vec3d(position.Get()))
        assert (body.GetName(), list(anchor)) == (name, pytest.approx([0.2, 0, 0.22], abs=1e-6))


def test_a_mimic_is_geared_to_its_driver(stage_of):
    stage = stage_of(gears())
    prim = stage.GetPrimAtPath("/gears/Joints/point")
    assert prim.GetRelationship("physxMimicJoint:rotX:referenceJoint").GetTargets() == ["/gears/Joints/drive"]
    assert prim.GetAttribute("physxMimicJoint:rotX:gearing").Get() == 1.5


def test_a_face_with_no_area_is_left_out(stage_of):
    corners = [(0, 0, 0), (0.25, 0, 0), (0.5, 0, 0), (0, 0.5, 0.1)]
    stage = stage_of(assemble("sheet", {"Sheet": Mesh.flat_shaded(corners, [(0, 2, 3), (0, 1, 2)])}, []))
    assert len(stage.GetAttributeAtPath("/sheet/Bodies/Sheet/Sheet/visual_0.faceVertexCounts").Get()) == 1


def test_equal_assets_give_equal_bytes(stage_of, workspace):
    stage_of(cabinet())
    first = workspace.artifact("object.usdz").read_bytes()
    workspace.cache("exports", "object.usdz.json").unlink()
    assert export_usd(workspace, cabinet()).path.read_bytes() == first


def test_geared_joints_have_finite_limits_and_only_the_leader_a_drive(stage_of):
    stage = stage_of(gears())
    for name in ("drive", "mesh", "point"):
        prim = stage.GetPrimAtPath(f"/gears/Joints/{name}")
        assert 3600 < prim.GetAttribute("physics:upperLimit").Get() < math.inf
        assert ("PhysicsDriveAPI:angular" in prim.GetAppliedSchemas()) == (name == "drive")


def test_a_spring_and_the_excluded_pairs_are_those_of_the_mjcf(stage_of, workspace):
    assembly = with_joint(cabinet(), "door_hinge", dynamics={"kind": "spring"})
    stage = stage_of(assembly)
    export_mjcf(workspace, assembly)
    model = load_mujoco(workspace.artifact(), "mujoco-mjcf")[0]
    hinge, prim = model.joint("door_hinge_0"), stage.GetPrimAtPath("/cabinet/Joints/door_hinge_0")
    stiffness, damping, target, speed = (
        prim.GetAttribute(f"drive:angular:physics:{name}").Get()
        for name in ("stiffness", "damping", "targetPosition", "targetVelocity")
    )
    assert target == 0 != speed  # within the limits, or Newton would move it
    in_radians = [math.degrees(stiffness), math.degrees(damping), math.radians(target + damping * speed / stiffness)]
    assert list(prim.GetAttribute("mjc:solimpfriction").Get()) == pytest.approx(model.dof_solimp[0])
    assert in_radians == pytest.approx([hinge.stiffness[0], hinge.damping[0], hinge.qpos_spring[0]], rel=1e-5)
    assert (
        "/cabinet/Bodies/Carcass"
        in stage.GetPrimAtPath("/cabinet/Bodies/Drawer").GetRelationship("physics:filteredPairs").GetTargets()
    )
