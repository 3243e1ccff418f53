import json
import math
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.tools.exports.glb import export_glb
from opentopos.engine.tools.exports.mjcf import export_mjcf
from opentopos.engine.tools.exports.urdf import export_urdf
from opentopos.engine.tools.exports.usd import export_usd
from opentopos.engine.workflows.build import open_workspace
from opentopos.engine.workflows.host import Host
from opentopos.engine.workflows.importing import import_file
from opentopos.tests.support.round_trips import frame_error, inertial_of, marks, random_poses, read, shape_error
from opentopos.tests.support.systems import skip_without_usd
from PIL import Image

BOX = '<visual><geometry><box size="0.1 0.1 0.1"/></geometry></visual>'
ARM = """<robot name="odd arm">
<material name="red"><color rgba="0.8 0.1 0.1 1"/></material>
<link name="world"/>
<link name="base-link">
  <inertial><origin xyz="0.01 0 0.02" rpy="0.3 0.2 0.1"/><mass value="4"/>
    <inertia ixx="0.02" ixy="0.001" ixz="0" iyy="0.03" iyz="0" izz="0.04"/></inertial>
  <visual><origin xyz="0 0 0.05"/><geometry><box size="0.2 0.2 0.1"/></geometry><material name="red"/></visual></link>
<link name="arm/1">
  <inertial><origin xyz="0.1 0 0"/><mass value="1"/>
    <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.01"/></inertial>
  <visual><origin xyz="0.15 0 0" rpy="0.4 0 0"/><geometry><box size="0.3 0.03 0.02"/></geometry></visual></link>
<link name="Finger"><visual><geometry><box size="0.02 0.02 0.05"/></geometry></visual></link>
<link name="finger"><collision><geometry><cylinder radius="0.01" length="0.05"/></geometry></collision></link>
<link name="tool #0"/>
<joint name="mount" type="fixed"><parent link="world"/><child link="base-link"/><origin rpy="0 0 0.5"/></joint>
<joint name="arm/1" type="revolute"><parent link="base-link"/><child link="arm/1"/>
  <origin xyz="0 0 0.12" rpy="1.5708 0 0.3"/><axis xyz="0 0 1"/>
  <limit lower="0.3" upper="1.2" effort="30" velocity="2"/><dynamics damping="0.7" friction="5"/></joint>
<joint name="2nd slide" type="prismatic"><parent link="arm/1"/><child link="Finger"/>
  <origin xyz="0.33 0 0" rpy="0 -1.5707963267949 0"/>
  <limit lower="-0.04" upper="-0.01" effort="9" velocity="1"/></joint>
<joint name="twist" type="revolute"><parent link="Finger"/><child link="finger"/><origin xyz="0.06 0 0"/>
  <axis xyz="0 0.6 0.8"/><limit lower="-3" upper="3" effort="1" velocity="1"/>
  <mimic joint="arm/1" multiplier="-2" offset="0.25"/></joint>
<joint name="tool" type="fixed"><parent link="Finger"/><child link="tool #0"/>
  <origin xyz="0 0 0.1" rpy="1 2 3"/></joint>
<gazebo><sensor:camera/></gazebo>
</robot>"""


def exported(file, blender, *exports, **options):
    host = Host(blender=blender)
    result = import_file(file, file.parent / "out", {}, host, **options)
    with open_workspace(result.directory, {}, host) as session:
        assembled = session.run.inspector.assemble()
        assert not assembled.missing_parts and not assembled.errors
        return [export(session.run.workspace, assembled.assembly).path for export in exports]


def written(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "robot.urdf").write_text(text, encoding="utf-8")
    return folder / "robot.urdf"


@pytest.fixture(scope="module")
def arm(tmp_path_factory, blender):
    folder = tmp_path_factory.mktemp("arm")
    source = read(written(folder / "clean", ARM.replace("<sensor:camera/>", "")))
    file = written(folder, "\ufeff\r\n" + ARM.replace("\n", "\r\n"))
    return source, *exported(file, blender, export_urdf, export_mjcf, export_usd, export_glb)


def test_the_urdf_keeps_names_frames_values_masses_and_dynamics(arm):
    source, ours = arm[0], read(arm[1])
    assert (set(ours.link_map), set(ours.joint_map)) == (set(source.link_map), set(source.joint_map))
    assert frame_error(source, ours) < 1e-7 and shape_error(source, ours) < 1e-5
    joint = ours.joint_map["arm/1"]
    assert (joint.limit.lower, joint.limit.upper, joint.limit.effort, joint.limit.velocity) == (0.3, 1.2, 30, 2)
    assert (float(joint.dynamics.damping), float(joint.dynamics.friction)) == (0.7, 5)
    assert ours.joint_map["twist"].mimic.offset == pytest.approx(0.25)
    assert ours.link_map["base-link"].visuals[0].material.color.rgba == pytest.approx((0.8, 0.1, 0.1, 1), abs=1e-4)
    assert not ours.link_map["tool #0"].visuals
    for name in ("base-link", "arm/1"):
        assert inertial_of(ours.link_map[name]) == pytest.approx(inertial_of(source.link_map[name]), abs=1e-9)


@pytest.mark.parametrize("export", [1, 2], ids=["urdf", "mjcf"])
def test_mujoco_puts_each_link_where_the_source_has_it(arm, export):
    source, model = arm[0], mujoco.MjModel.from_xml_path(str(arm[export]))
    data = mujoco.MjData(model)
    assert model.joint("arm/1").range == pytest.approx((0.3, 1.2))
    for pose in random_poses(source, 3):
        source.update_cfg(pose)
        for name, value in (pose | {"twist": 0.25 - 2 * pose["arm/1"]}).items():
            data.joint(name).qpos = value
        mujoco.mj_forward(model, data)
        assert np.abs(data.efc_pos[data.efc_type == 0]).max(initial=0) < 1e-8
        for name in source.link_map:
            matrix = np.column_stack([data.body(name).xmat.reshape(3, 3), data.body(name).xpos])
            assert marks(matrix) == pytest.approx(marks(source.get_transform(name)), abs=1e-7)


def test_the_usd_joint_is_at_zero_where_the_source_is(arm):
    skip_without_usd()
    from pxr import Gf, Usd, UsdGeom, UsdPhysics

    stage = Usd.Stage.Open(str(arm[3]))
    (joint,) = (
        UsdPhysics.RevoluteJoint(prim)
        for prim in stage.Traverse()
        if prim.IsA(UsdPhysics.Joint) and prim.GetMetadata("displayName") == "arm/1"
    )

    def side(number):
        body = stage.GetPrimAtPath(joint.GetPrim().GetRelationship(f"physics:body{number}").GetTargets()[0])
        turn, shift = (joint.GetPrim().GetAttribute(f"physics:local{kind}{number}").Get() for kind in ("Rot", "Pos"))
        local = Gf.Matrix4d().SetRotate(Gf.Quatd(turn)).SetTranslateOnly(Gf.Vec3d(shift))
        return np.array(local * UsdGeom.Xformable(body).ComputeLocalToWorldTransform(0)).T

    assert np.linalg.inv(side(0)) @ side(1) == pytest.approx(trimesh.transformations.euler_matrix(0.3, 0, 0), abs=1e-5)
    assert math.radians(joint.GetLowerLimitAttr().Get()) == pytest.approx(0.3)


def test_the_glb_and_the_description_keep_names_and_values(arm):
    content = arm[4].read_bytes()
    gltf = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    assert {node["name"] for node in gltf["nodes"]} == {*arm[0].link_map, *arm[0].joint_map}
    assert {clip["name"] for clip in gltf["animations"]} == {"arm/1", "2nd slide"}
    (extras,) = (node["extras"] for node in gltf["nodes"] if node["name"] == "2nd slide")
    assert [*extras["joint_limit"], extras["joint_rest"]] == pytest.approx([-0.04, -0.01, -0.01])
    joints = {joint["name"]: joint for joint in json.loads(arm[1].with_name("object.json").read_text())["joints"]}
    assert joints["twist"]["mimic"] == {"joint": "arm/1", "multiplier": -2, "offset": pytest.approx(0.25)}


def test_checks_and_simulation_take_empty_links_and_a_rest_that_is_not_zero(arm, blender):
    from opentopos.engine.tools.exports.model import model_of
    from opentopos.engine.tools.physics.bench import Bench

    with open_workspace(arm[1].parents[1], {}, Host(blender=blender)) as session:
        inspection = session.run.inspector.inspect()
        model = model_of(session.run.workspace, inspection.assembly)
    named = {name for finding in inspection.findings for name in finding.parts}
    assert "Finger" in named and not named & {"world_1", "tool_0"}  # the finger does float
    bench = Bench(arm[2], model.mechanism, {name: link.name for name, link in model.links.items()}, model.behaviours)
    assert bench.drive(model.mechanism.drivers[0]).reached == pytest.approx((0, 0.9), abs=0.04)


@pytest.mark.blender
def test_meshes_of_each_format_are_found_scaled_and_placed(tmp_path, blender):
    package = tmp_path / "bot-main"
    (package / "meshes").mkdir(parents=True)
    wedge = trimesh.convex.convex_hull([(0, 0, 0), (100, 0, 0), (0, 60, 0), (0, 0, 30)])
    links, clean = "", ""
    for number, kind in enumerate(("stl", "obj", "dae", "glb")):
        wedge.export(package / "meshes" / f"wedge.{kind}")
        link = f"""<link name="{kind}"><visual><origin xyz="0 0.1 0" rpy="0.1 0.2 0.3"/><geometry>
          <mesh filename="FILE" scale="0.001 -0.002 0.001"/></geometry></visual></link>
          <joint name="to_{kind}" type="continuous"><parent link="base"/><child link="{kind}"/><axis xyz="0 0 1"/>
          <origin xyz="{number} 0 0"/></joint>"""
        links += link.replace("FILE", f"package://bot/meshes\\Wedge.{kind.upper()}")
        clean += link.replace("FILE", f"meshes/wedge.{kind}")
    robot = '<robot name="bot"><link name="base"/>{}</robot>'
    source = read(written(package, robot.format(clean)))
    ours = read(*exported(written(package / "urdf", robot.format(links)), blender, export_urdf))
    assert frame_error(source, ours) < 1e-7 and shape_error(source, ours) < 1e-5


def test_a_texture_comes_along_unless_it_lies_elsewhere(tmp_path, blender):
    for name in ("bot/textures/skin.bmp", "photos/private.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.new("RGB", (4, 4), "green").save(tmp_path / name)
    visuals = "".join(
        BOX.replace("</geometry>", f'</geometry><material name="m"><texture filename="{name}"/></material>')
        for name in ("../textures/skin.bmp", "../../photos/private.png")
    )
    file = written(tmp_path / "bot" / "urdf", f'<robot name="r"><link name="a">{visuals}</link></robot>')
    result = import_file(file, tmp_path / "out", {}, Host(blender=blender))
    (stored,) = (result.directory / "src" / "textures").iterdir()
    assert Image.open(stored).getpixel((0, 0))[:3] == (0, 128, 0) and "private.png" in result.notes[0]


def two_links(joint, kind="revolute", shape=BOX):
    ends = '<parent link="a"/><child link="b"/>'
    links = f'<link name="a">{BOX}</link><link name="b">{shape}</link>'
    return f'<robot name="r">{links}<joint name="j" type="{kind}">{ends}{joint}</joint></robot>'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<robot><xacro:include filename="x"/></robot>', "xacro:include.*xacro file"),
        (two_links('<origin xyz="${x} 0 0"/>'), "xacro file"),
        (two_links("", "planar"), "joint j: a planar joint is not supported"),
        (two_links("", "prismatic"), "joint j: a prismatic joint needs"),
        (two_links('<origin xyz="0 nan 0"/>'), "joint j: .* must be 3 numbers"),
        (two_links('<axis xyz="0 0 0"/>'), "joint j: its axis is zero"),
        (two_links('<mimic joint="j"/>'), "cycle"),
        (two_links('<mimic joint="k"/>'), "mimics k"),
        (
            two_links("", shape=BOX.replace('box size="0.1 0.1 0.1"', 'mesh filename="package://p/gone.stl"')),
            "gone.stl",
        ),
        (two_links("", shape=BOX.replace("box", "cone")), "link b: <cone> is not supported"),
        (two_links("").replace('child link="b"', 'child link="c"'), "c, is no link"),
        ('<!DOCTYPE r [<!ENTITY a "b">]><robot/>', "entities"),
        ("<robot>" + "".join(f'<link name="n{n}"/>' for n in range(501)) + "</robot>", "501 links"),
        ("<robot>", "not valid XML"),
        ("<mujoco/>", "not a URDF"),
    ],
    ids=lambda text: text[-20:],
)
def test_what_cannot_be_imported_is_named_and_leaves_nothing(tmp_path, blender, text, message):
    file = written(tmp_path, text)
    with pytest.raises(InputError, match=message):
        import_file(file, tmp_path / "out", {}, Host(blender=blender))
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("name", ["cartpole", "pendulum5", "TwoJointRobot_w_fixedJoints"])
def test_public_urdfs_come_out_as_they_went_in(tmp_path, blender, name):
    path = Path(pytest.importorskip("pybullet_data").getDataPath(), f"{name}.urdf")
    ours = read(*exported(written(tmp_path, path.read_text()), blender, export_urdf))
    assert frame_error(read(path), ours) < 1e-7
