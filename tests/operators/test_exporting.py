import json
from xml.etree import ElementTree

import bpy
import pytest
import trimesh
import yaml
from opentopos.opentopos_addon.client.status import part_status, read_status
from opentopos.opentopos_addon.scene.joints import edits
from opentopos.opentopos_addon.selection import active_asset
from opentopos.tests.support.scenes import pose, world_vertices
from opentopos.tests.support.scripted_model import chest, write_workspace

pytestmark = pytest.mark.blender
ops = bpy.ops.opentopos


def load(folder, design=None):
    ops.load(directory=str(write_workspace(folder, design or chest())))
    return active_asset(bpy.context)


def stored_joints(folder):
    return {joint["name"]: joint for joint in yaml.safe_load((folder / "src/joints.yaml").read_bytes())["joints"]}


def urdf_numbers(folder, element, attribute):
    found = ElementTree.parse(folder / "artifacts/object.urdf").find(f"joint[@name='lid_hinge']/{element}")
    return [float(number) for number in found.get(attribute).split()]


def test_load_then_export_leaves_the_joints_as_they_are_at_30_m_moved_and_posed(tmp_path):
    design = chest()
    design["joints"][1].update(origin_xyz=[29.87654321, 0.15, 0.301], axis=[-1, 1e-4, 0], limit=[0, 1.23456789])
    asset = load(tmp_path, design)
    asset.root.location, asset.root.rotation_euler = (31.3, -7, 2), (0.3, 0.2, 1)
    pose(asset, {"lid_hinge": 1})
    ops.export()
    stored = stored_joints(tmp_path)["lid_hinge"]
    for field in ("origin_xyz", "axis", "limit"):
        assert stored[field] == pytest.approx(design["joints"][1][field], abs=1e-8)
    assert urdf_numbers(tmp_path, "origin", "xyz") == pytest.approx([29.87654321, 0.15, 0.301], abs=1e-6)
    assert bpy.data.objects["lid_hinge"]["value"] == 1


@pytest.mark.slow
def test_edits_go_to_the_active_assets_workspace_and_hand_edits_come_back(tmp_path):
    first, second = load(tmp_path / "first"), load(tmp_path / "second")
    assert second.folder == tmp_path / "second"
    hinge = first.objects("joint")["lid_hinge"]
    bpy.context.view_layer.objects.active = hinge
    hinge.location = (-0.2, 0, 0.301)
    ops.aim_axis(axis=(0, -1, 0))
    hinge.opentopos_joint.upper_angle = 1.25
    ops.export()
    stored = stored_joints(first.folder)["lid_hinge"]
    assert (stored["origin_xyz"], stored["axis"], stored["limit"]) == ([-0.2, 0, 0.301], [0, -1, 0], [0, 1.25])
    assert urdf_numbers(first.folder, "axis", "xyz") == pytest.approx([0, -1, 0])
    assert not edits(hinge)
    assert not (second.folder / "artifacts").exists()

    file = first.folder / "src/joints.yaml"
    file.write_text(file.read_text(encoding="utf-8").replace("1.25", "0.75"), encoding="utf-8")
    count = len(bpy.data.objects)
    ops.load(directory=str(first.folder))
    assert (hinge.opentopos_joint.upper_angle, len(bpy.data.objects)) == (0.75, count)


@pytest.mark.slow
def test_a_finding_poses_the_asset_and_fit_limits_clears_it(tmp_path):
    design = chest()
    design["joints"][1]["limit"] = [-0.3, 1.5]
    load(tmp_path, design)
    index, finding = next(
        pair for pair in enumerate(read_status(tmp_path)["findings"]) if pair[1]["code"] == "collision"
    )
    ops.show_finding(index=index)
    hinge = bpy.data.objects["lid_hinge"]
    assert {obj.name for obj in bpy.context.selected_objects} == {"Body", "Lid"}
    assert hinge["value"] == pytest.approx(finding["pose"]["lid_hinge"])
    assert world_vertices(bpy.data.objects["Lid"])[:, 2].min() < 0.3
    ops.fit_limits()
    assert -0.02 < hinge.opentopos_joint.lower_angle == pytest.approx(stored_joints(tmp_path)["lid_hinge"]["limit"][0])
    assert "collision" not in [finding["code"] for finding in read_status(tmp_path)["findings"]]


@pytest.mark.slow
def test_a_reshaped_part_is_exported_as_it_is_and_a_reverted_one_is_not(tmp_path, without_renders):
    load(tmp_path)
    lid, body = bpy.data.objects["Lid"], bpy.data.objects["Body"]
    for obj in (lid, body):
        top = max(vertex.co.z for vertex in obj.data.vertices)
        for vertex in obj.data.vertices:
            vertex.co.z += 0.05 * (vertex.co.z > top - 0.001)
    ops.revert_shape(part="Body")
    ops.keep_shape(part="Lid")
    ops.export()
    assert [world_vertices(obj)[:, 2].max() for obj in (lid, body)] == pytest.approx([0.371, 0.3], abs=1e-5)
    assert trimesh.load(tmp_path / "artifacts/object.glb").bounds[1, 1] == pytest.approx(0.371, abs=1e-5)
    assert [part_status(read_status(tmp_path), name)["edited"] for name in ("Lid", "Body")] == [True, False]
    assert json.loads((tmp_path / "run_report.json").read_bytes())["model_calls"] == 0


def test_an_edit_that_the_workspace_refuses_raises_and_stays_in_the_scene(tmp_path):
    design = chest()
    spin = {"type": "continuous", "origin_xyz": [0.17, 0.12, 0.1], "axis": [0, 0, 1], "mimic": {"joint": "lid_hinge"}}
    design["joints"][0].update(spin)
    load(tmp_path, design)
    hinge = bpy.data.objects["lid_hinge"]
    hinge.opentopos_joint.type = "fixed"
    with pytest.raises(RuntimeError, match="no moving joint is named lid_hinge"):
        ops.export()
    assert edits(hinge) == {"type": "fixed"}
    assert not (tmp_path / "artifacts").exists()


@pytest.mark.slow
def test_an_export_keeps_what_was_changed_by_hand_in_the_same_joint(tmp_path):
    hinge = load(tmp_path).objects("joint")["lid_hinge"]
    ops.export()
    file = tmp_path / "src/joints.yaml"
    file.write_bytes(file.read_bytes().replace(b"1.5]", b"0.5]").replace(b"lid_hinge", b"top_hinge"))
    hinge.delta_location.y = 0.002
    hinge.keyframe_insert('["value"]')
    for _ in range(2):
        ops.export()
        stored = stored_joints(tmp_path)["top_hinge"]
        assert (stored["limit"], stored["origin_xyz"]) == ([0, 0.5], pytest.approx([0, 0.152, 0.301]))
    assert hinge.name == "top_hinge" and hinge.animation_data.action


def test_a_click_on_the_object_that_was_active_before_chooses_its_asset_again(tmp_path):
    lid = load(tmp_path / "first").objects("part")["Lid"]
    bpy.context.view_layer.objects.active = lid
    assert load(tmp_path / "second").folder == tmp_path / "second"
    bpy.context.view_layer.objects.active = lid
    assert active_asset(bpy.context).folder == tmp_path / "first"


@pytest.mark.slow
def test_the_game_export_meets_its_budget_and_a_refusal_leaves_the_verdict(tmp_path):
    load(tmp_path / "chest")
    given = {"directory": str(tmp_path / "game"), "filename": "Prop", "formats": {"game"}}
    with pytest.raises(RuntimeError, match="The least that can be had"):
        ops.export(**given, triangles=2)
    assert read_status(tmp_path / "chest")["passed"]
    assert not (tmp_path / "game").exists()
    ops.export(**given, triangles=100)
    assert (tmp_path / "game/Prop.fbx").is_file()
    triangles = json.loads((tmp_path / "game/Prop.json").read_bytes())["lods"][0]["triangles"]
    assert 0 < triangles <= min(100, read_status(tmp_path / "chest")["rendering"]["triangles"])
    assert f"{triangles} triangles, 2 draw calls" in read_status(tmp_path / "chest")["message"]
