"""`export` for simulators, and `view`, from the outside."""

import ast
import json
import shutil
import socket
import threading
from xml.etree import ElementTree

import numpy as np
import opentopos
import pytest
import trimesh
import yaml
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_glb, export_mjcf, export_urdf, export_usd
from opentopos.engine.tools.exports.targets import TARGETS, Shipment
from opentopos.engine.workflows.host import Host
from opentopos.engine.workflows.view import view
from opentopos.tests.support.manipulation import described
from opentopos.tests.support.mechanisms import Z, assemble, box, cabinet, joint, with_part
from opentopos.tests.support.scripted_model import row_of_drawers, write_workspace
from opentopos.tests.support.simulators import load_mujoco, rig, urdf_errors, usd_errors
from opentopos.tests.support.systems import skip_without_usd

LABEL = 'a "knob" <&>\x07\\ é'


def with_sites():
    grip = {"name": "grip", "kind": "handle", "xyz": (-0.025, -0.24, 0.3), "direction": (0, -1, 0)}
    inside = {"name": "inside", "kind": "cavity", "xyz": (0, 0, 0.58)}
    return with_part(with_part(cabinet(), "Knob", sites=[grip], label=LABEL), "Drawer", sites=[inside])


def shipped(workspace, target, folder, blender=None, triangles=None):
    return TARGETS[target](Shipment(workspace, with_sites(), blender, folder, triangles))


def test_sites_and_labels_keep_their_names_and_places_in_every_format(workspace):
    import mujoco

    for export in (export_glb, export_urdf, export_mjcf, export_usd):
        export(workspace, with_sites())
    folder, label, place = workspace.artifact(), 'a "knob" <&> \\ é', [0.025, -0.24, 0.3]
    asset = described(folder)
    assert (asset["parts"]["Knob_1"]["label"], asset["parts"]["Carcass"]["label"]) == (label, "carcass")
    grip = asset["sites"]["grip_1"]
    assert (grip["xyz"], grip["joint"], grip["grasp"]["width"]) == (
        place,
        "door_hinge_1",
        pytest.approx(0.024, abs=3e-4),
    )
    assert np.ravel(asset["sites"]["inside"]["bounds"]) == pytest.approx([-0.218, -0.202, 0.509, 0.218, 0.148, 0.68])
    for engine, kind in (("mujoco-mjcf", "site"), ("mujoco-urdf", "body")):
        model, data = load_mujoco(folder, engine)
        mujoco.mj_kinematics(model, data)
        found = getattr(data, kind)("grip_1")
        assert [*found.xpos, *found.xmat[2::3]] == pytest.approx([*place, 0, -1, 0], abs=1e-6)
    assert ElementTree.parse(folder / "object.xml").find("custom/text[@name='Knob_1.label']").get("data") == label
    assert ElementTree.parse(folder / "object.urdf").find("link[@name='Knob_1']/opentopos").get("label") == label
    graph = trimesh.load(folder / "object.glb").graph
    assert graph["grip_1"][0][:3, 3] == pytest.approx([0.025, 0.3, 0.24])
    assert json.dumps({"label": label}, separators=(",", ":")).encode() in (folder / "object.glb").read_bytes()
    skip_without_usd()
    usd, geometry = pytest.importorskip("pxr.Usd"), pytest.importorskip("pxr.UsdGeom")
    stage = usd.Stage.Open(str(folder / "object.usdz"))
    prim = stage.GetPrimAtPath("/cabinet/Bodies/Door_1/Knob_1/grip_1")
    assert list(geometry.XformCache().GetLocalToWorldTransform(prim).ExtractTranslation()) == pytest.approx(place)
    assert list(prim.GetParent().GetAttribute("semantics:labels:class").Get()) == [label]
    assert usd_errors(folder) + urdf_errors(folder) == []


def test_the_ros_package_finds_its_meshes_and_textures(workspace, tmp_path):
    import yourdfpy

    folder = tmp_path / "ros"
    urdf = shipped(workspace, "ros2", folder).path
    assert ElementTree.parse(folder / "package.xml").findtext("name") == "cabinet_description"
    assert all(
        mesh.get("filename").startswith("package://cabinet_description/meshes/")
        for mesh in ElementTree.parse(urdf).iter("mesh")
    )
    robot = yourdfpy.URDF.load(str(urdf), filename_handler=lambda fname: str(folder / fname.split("/", 3)[3]))
    assert robot.scene.bounds[1] == pytest.approx([0.25, 0.2, 0.68])
    textures = [
        line.split()[1]
        for path in folder.glob("meshes/*.mtl")
        for line in path.read_text("utf-8").splitlines()
        if line.startswith("map_Kd")
    ]
    assert textures and all((folder / "meshes" / name).is_file() for name in textures)
    ast.parse((folder / "launch" / "display.launch.py").read_bytes())
    assert (
        yaml.safe_load((folder / "rviz" / "display.rviz").read_bytes())["Visualization Manager"]["Global Options"][
            "Fixed Frame"
        ]
        == "Carcass"
    )


def test_the_robosuite_object_has_its_layout_and_needs_no_exclusions(workspace, tmp_path):
    import mujoco

    world = ElementTree.parse(shipped(workspace, "robosuite", tmp_path).path).find("worldbody")
    assert world.find("body/body[@name='object']") is not None
    assert [site.get("name") for site in world.findall("body/site")] == [
        "bottom_site",
        "top_site",
        "horizontal_radius_site",
    ]
    model, data = load_mujoco(tmp_path, "mujoco-mjcf")
    data.joint("door_hinge_0").qpos[0] = -0.5
    mujoco.mj_forward(model, data)
    assert (set(model.geom_group), model.nexclude, data.ncon) == ({0, 1}, 0, 0)


@pytest.mark.blender
def test_a_budget_reduces_only_the_visible_meshes(blender, workspace, tmp_path):
    models = []
    for name, budget in (("whole", None), ("reduced", 700)):
        shipped(workspace, "robosuite", tmp_path / name, blender, budget)
        models.append(load_mujoco(tmp_path / name, "mujoco-mjcf")[0])
    whole, reduced = (model.mesh_facenum[model.geom_dataid[model.geom_group == 1]].sum() for model in models)
    assert 300 < reduced <= 700 < whole
    assert models[0].body_mass == pytest.approx(models[1].body_mass)


def test_pybullet_takes_an_asset_of_more_parts_than_it_takes_links(workspace):
    pytest.importorskip("pybullet")
    shapes = {
        "Base": box((0, 0, 0), (1.4, 0.1, 0.01)),
        "Stud": box((0, 0, 0.01), (0.005, 0.005, 0.02)),
        "Lever": box((0, 0.05, 0.011), (0.1, 0.06, 0.02)),
    }
    studs = {"Stud": {"instances": [{"translation": (0.01 * n, 0, 0)} for n in range(130)]}}
    joints = [joint("on", "Base", "Stud"), joint("turn", "Base", "Lever", "revolute", (0, 0.055, 0.01), Z, (0, 1))]
    assert "share a link" in export_urdf(workspace, assemble("studs", shapes, joints, (), studs)).notes[0]
    with rig(workspace.artifact(), "pybullet") as simulator:
        simulator.client.getBasePositionAndOrientation(simulator.body)
        assert len(simulator.client.getCollisionShapeData(simulator.body, -1)) == 131


@pytest.fixture
def drawers(tmp_path):
    write_workspace(tmp_path / "drawers", row_of_drawers(2))
    return tmp_path / "drawers"


@pytest.mark.blender
def test_the_api_writes_only_the_folder_and_names_what_is_wrong(drawers, tmp_path):
    result = opentopos.export(drawers, " PyBullet", tmp_path / "out")
    assert result.exit_status == 0 and result.files[0] == Workspace(tmp_path / "out").path("object.urdf")
    assert all(file.is_file() for file in result.files) and not (drawers / "artifacts").exists()
    assert json.loads((tmp_path / "out" / "object.json").read_bytes())["total_mass"] > 0
    for target, folder, words in (
        ("unity", tmp_path / "x", "game, ros2, robosuite, pybullet"),
        ("ros2", result.files[0], "a folder is needed"),
        ("ros2", drawers / "src", "keeps its own files"),
    ):
        with pytest.raises(opentopos.InputError, match=words):
            opentopos.export(drawers, target, folder)


@pytest.mark.slow
@pytest.mark.blender
def test_view_serves_a_slider_for_each_joint_to_this_computer_alone(drawers):
    pytest.importorskip("viser")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    host, seen = Host(cancel=threading.Event()), []

    def visit(address):
        with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
            page = browser.new_page(viewport={"width": 800, "height": 300})
            page.goto(address)
            page.get_by_role("slider").first.wait_for(timeout=120_000)
            seen.extend([address, page.get_by_role("slider").count(), page.get_by_role("checkbox").count()])
        host.cancel.set()

    view(drawers, port, {}, host, visit)
    moving = sum(entry["type"] != "fixed" for entry in row_of_drawers(2)["joints"])
    assert seen == [f"http://127.0.0.1:{port}", moving, 3]
