import json
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import bpy
import numpy as np
import pytest
import trimesh
from opentopos.opentopos_addon.client import following
from opentopos.opentopos_addon.client.edits import send_edits
from opentopos.opentopos_addon.client.status import part_status, read_status
from opentopos.opentopos_addon.scene import rig
from opentopos.opentopos_addon.scene.assets import assets_in
from opentopos.opentopos_addon.scene.joints import edits
from opentopos.opentopos_addon.scene.tags import tag_of
from opentopos.opentopos_addon.selection import active_asset
from opentopos.tests.support import artist
from opentopos.tests.support.edited_glb import assert_has_every_edit
from opentopos.tests.support.scenes import empty_scene, pose, world_vertices
from opentopos.tests.support.scripted_model import chest, write_workspace

pytestmark = [pytest.mark.blender, pytest.mark.slow]
ops = bpy.ops.opentopos


def load(folder, design=None):
    ops.load(directory=str(write_workspace(folder, design or chest())))
    return active_asset(bpy.context)


def exported(folder):
    ops.export(formats={"glb"})
    return trimesh.load(folder / "artifacts" / "object.glb")


def top(obj):
    return world_vertices(obj)[:, 2].max()


def raise_lid(lid, by=0.05):
    for vertex in lid.data.vertices:
        vertex.co.z += by * (vertex.co.z > 0.01)


def own_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("src/**/*") if path.suffix in (".npz", ".png")}


def test_every_edit_stays_is_in_each_format_and_comes_back_from_the_sources_alone(tmp_path):
    folder, elsewhere, out = tmp_path / "chest", tmp_path / "elsewhere", tmp_path / "out é"
    load(folder)
    artist.make_every_edit()
    before = artist.scene_contents()
    ops.export(directory=str(out), filename="My Chest.glb")
    assert artist.scene_contents() == before and bpy.data.images["Painted"].is_dirty
    assert not any("offered" in tag_of(obj) for obj in bpy.data.objects)
    assert {path.name.removeprefix("My Chest") for path in out.glob("M*")} == {"", ".glb", ".usdz", ".json", ".blend"}
    import mujoco

    assert mujoco.MjModel.from_xml_path(str(out / "My Chest" / "My Chest.xml")).body("My_Knob")
    assert_has_every_edit(out / "My Chest.glb", before)

    shutil.copytree(folder / "src", elsewhere / "src")
    build = [sys.executable, "-m", "opentopos", "build", elsewhere, "--no-render", "--formats=glb", "--to", out]
    subprocess.run(build, check=False)
    assert (out / "chest.glb").read_bytes() == (out / "My Chest.glb").read_bytes()

    empty_scene()
    ops.load(directory=str(elsewhere))
    assert top(bpy.data.objects["My_Knob"]) == pytest.approx(0.34 * artist.SCALE, abs=1e-5)
    assert bpy.data.objects["Lid"].data.uv_layers.keys() == ["UVMap", "Lightmap"]
    ops.export(formats={"glb"})
    assert own_files(elsewhere) == own_files(folder)
    assert_has_every_edit(elsewhere / "artifacts" / "object.glb", before)

    bpy.ops.wm.open_mainfile(filepath=str(out / "My Chest.blend"))
    assert "Leg_3" not in bpy.data.objects and top(bpy.data.objects["Lid"]) == pytest.approx(0.331 * artist.SCALE)


def test_a_new_version_waits_for_the_users_choice_and_theirs_can_be_restored(tmp_path):
    load(tmp_path)
    lid, script = bpy.data.objects["Lid"], tmp_path / "src" / "parts" / "Lid.py"
    knob = artist.add_knob(lid)
    artist.rework_lid(lid)
    mine, place = artist.contents(lid), world_vertices(knob)
    script.write_text(script.read_text(encoding="utf-8") + "\n# another version\n", encoding="utf-8")
    ops.load(directory=str(tmp_path))
    assert artist.contents(lid) == mine and "offered" in tag_of(lid)
    ops.revert_shape(part="Lid")
    assert top(lid) == pytest.approx(0.321) and "offered" not in tag_of(lid)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    ops.restore_shape(part="Lid")
    lid = bpy.data.objects["Lid"]
    assert artist.contents(lid) == mine
    assert world_vertices(bpy.data.objects["My Knob"]) == pytest.approx(place, abs=1e-6)
    ops.keep_shape(part="Lid")
    assert artist.contents(lid) == mine and part_status(read_status(tmp_path), "Lid")["locked"]
    ops.unlock(part="Lid")
    assert top(lid) == pytest.approx(0.321) and not own_files(tmp_path).get("Lid.npz")
    ops.restore_shape(part="Lid")
    assert artist.contents(lid) == mine


def test_what_is_undone_after_an_export_stays_undone_and_is_exported_so(tmp_path):
    load(tmp_path)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    raise_lid(bpy.data.objects["Lid"])
    bpy.data.objects["lid_hinge"].location.y += 0.002
    bpy.data.objects.remove(bpy.data.objects["Leg_0"])
    bpy.ops.ed.undo_push()
    assert exported(tmp_path).bounds[1, 1] == pytest.approx(0.371)
    bpy.ops.ed.undo()
    ops.load(directory=str(tmp_path))
    assert top(bpy.data.objects["Lid"]) == pytest.approx(0.321) and "Leg_0" in bpy.data.objects
    assert edits(bpy.data.objects["lid_hinge"]) == {"origin_xyz": [0, 0.15, 0.301]}
    scene = exported(tmp_path)
    assert scene.bounds[1, 1] == pytest.approx(0.321) and "Leg_0" in scene.graph.nodes
    assert not own_files(tmp_path) and not (tmp_path / "src" / "overrides.json").exists()
    assert bpy.context.preferences.edit.use_global_undo


def test_undo_after_an_update_that_replaced_a_mesh_leaves_no_object_without_one(tmp_path):
    load(tmp_path)
    bpy.data.objects["lid_hinge"].location.y += 0.002
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    bpy.data.objects["Body"].select_set(True)
    bpy.ops.ed.undo_push()
    before = bpy.data.objects["Lid"].data.session_uid
    exported(tmp_path)
    assert bpy.data.objects["Lid"].data.session_uid != before  # its origin has followed the hinge
    bpy.ops.ed.undo()
    assert bpy.data.objects["Lid"].data.session_uid == before


def test_an_update_between_sending_work_and_the_runners_answer_takes_nothing_back(tmp_path):
    asset = load(tmp_path)
    asset.root.scale *= 2
    bpy.data.objects.remove(bpy.data.objects["Leg_0"])
    raise_lid(bpy.data.objects["Lid"])
    before = artist.scene_contents()
    send_edits(asset, offered_too=True)
    following.mark_behind(asset.folder)  # as an undo or Edit Mode does
    following.catch_up(np.inf)
    assert artist.scene_contents() == before and "offered" not in tag_of(bpy.data.objects["Lid"])


@pytest.mark.parametrize("selected", ["everything", "meshes", "root"])
def test_a_duplicate_of_an_asset_is_an_asset_of_its_own(tmp_path, selected):
    original = load(tmp_path / "chest")
    visible = [obj for obj in bpy.data.objects if obj.visible_get()]
    chosen = {"everything": visible, "meshes": [obj for obj in visible if obj.data], "root": [original.root]}
    artist.activate(*chosen[selected])
    bpy.ops.object.duplicate()
    bpy.context.view_layer.update()
    _, copy = assets_in(bpy.context.scene)
    assert copy.folder == tmp_path / "chest-2" and not original.copies()
    lids = [asset.objects("part")["Lid"] for asset in (original, copy)]
    for posed, other in ((original, 1), (copy, 0)):
        pose(posed, {"lid_hinge": 1})
        assert top(lids[other]) == pytest.approx(0.321) and top(lids[1 - other]) > 0.5
        pose(posed, {"lid_hinge": 0})
    assert lids[0].material_slots[0].material != lids[1].material_slots[0].material
    if selected == "everything":
        raise_lid(lids[1])
        for lid, asset, height in zip(lids, (original, copy), (0.321, 0.371), strict=True):
            artist.activate(lid)
            assert exported(asset.folder).bounds[1, 1] == pytest.approx(height)
        assert list(own_files(copy.folder)) == ["Lid.npz"] and not own_files(original.folder)


def test_a_duplicate_of_one_part_is_the_users_own_object_and_a_deleted_part_can_be_brought_back(tmp_path):
    load(tmp_path).root.location.z = 1
    artist.activate(bpy.data.objects["Body"])
    bpy.ops.object.delete()
    assert top(bpy.data.objects["Lid"]) == pytest.approx(1.321)
    artist.activate(bpy.data.objects["Leg_0"])
    bpy.ops.object.duplicate()
    bpy.context.object.location.x -= 0.17
    assert {"Leg_0", "Lid"} <= (nodes := set(exported(tmp_path).graph.nodes)) and "Body" not in nodes
    assert "Leg_0_001" in nodes
    ops.bring_back(part="Body")
    assert top(bpy.data.objects["Body"]) == pytest.approx(1.3)


def test_a_file_finds_the_workspace_that_moved_with_it_and_a_lost_one_is_located(tmp_path):
    load(tmp_path / "project" / "assets" / "chest")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "project" / "scene.blend"))
    shutil.copytree(tmp_path / "project", tmp_path / "checkout")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "checkout" / "scene.blend"))
    assert active_asset(bpy.context).folder == tmp_path / "checkout" / "assets" / "chest"
    other = write_workspace(tmp_path / "other", {**chest(), "robot_name": "crate"})
    for name, find in (("moved", ops.locate), ("moved again", ops.load)):
        active_asset(bpy.context).folder.rename(tmp_path / name)
        with pytest.raises(RuntimeError, match="holds crate, not chest"):
            ops.locate(directory=str(other))
        find(directory=str(tmp_path / name))
        assert [asset.folder for asset in assets_in(bpy.context.scene)] == [tmp_path / name]


def test_what_was_exported_and_then_reverted_stays_gone(tmp_path):
    folder, file = tmp_path / "chest", str(tmp_path / "scene.blend")
    hinge = load(folder).objects("joint")["lid_hinge"]
    bpy.ops.wm.save_as_mainfile(filepath=file)
    saved, height = artist.scene_contents(), top(bpy.data.objects["Lid"])
    raise_lid(bpy.data.objects["Lid"])
    hinge.opentopos_joint.upper_angle = 1
    bpy.data.materials["paint"].node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (1, 0, 1, 1)
    assert exported(folder).bounds[1, 1] == pytest.approx(height + 0.05, abs=1e-4)
    bpy.ops.wm.open_mainfile(filepath=file)
    assert exported(folder).bounds[1, 1] == pytest.approx(height, abs=1e-4)
    assert artist.scene_contents() == saved and not (folder / "src" / "overrides.json").exists()
    assert "1.5]" in (folder / "src" / "joints.yaml").read_text(encoding="utf-8")


def test_a_keyframed_slider_and_its_mimic_are_in_blenders_own_gltf(tmp_path):
    design = chest()
    design["joints"][0].update(
        type="continuous", origin_xyz=[0.17, 0.12, 0.1], axis=[0, 0, 1], mimic={"joint": "lid_hinge"}
    )
    hinge = load(tmp_path, design).objects("joint")["lid_hinge"]
    for frame, value in ((1, 0.0), (11, 1.0)):
        rig.set_value(hinge, value)
        hinge.keyframe_insert(rig.VALUE_PATH, frame=frame)
    bpy.context.scene.frame_set(11)
    posed = world_vertices(bpy.data.objects["Lid"]).max(axis=0)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "own.glb"))
    empty_scene()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "own.glb"))
    bpy.context.scene.frame_set(1)
    assert top(bpy.data.objects["Lid"]) == pytest.approx(0.321)
    bpy.context.scene.frame_set(11)
    assert world_vertices(bpy.data.objects["Lid"]).max(axis=0) == pytest.approx(posed, abs=1e-5)
    assert bpy.data.objects["Leg_1"].animation_data.action


def test_a_colour_and_a_finish_are_changed_in_place_with_no_model(tmp_path):
    load(tmp_path)
    paint = bpy.data.materials["paint"]
    ops.change_material(material="paint", color=(1, 0, 0), finish="matte")
    assert bpy.data.objects["Body"].data.materials[0] == paint
    assert paint.diffuse_color[:] == (1, 0, 0, 1) and paint.roughness > 0.6
    assert json.loads((tmp_path / "src" / "design.json").read_bytes())["materials"]["paint"]["finish"] == "matte"


def test_a_mass_given_in_the_panel_reaches_the_report_and_the_exports(tmp_path):
    import mujoco

    load(tmp_path)
    design = tmp_path / "src" / "design.json"
    data = json.loads(design.read_bytes()) | {"mass": 8}
    next(part for part in data["parts"] if part["name"] == "Lid")["mass"] = 2
    design.write_text(json.dumps(data), encoding="utf-8")
    ops.change_mass(mass=12)
    assert read_status(tmp_path)["mass_kg"] == 12
    ops.export(directory=str(tmp_path / "out"), filename="chest", formats={"mjcf"})
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "out" / "chest" / "chest.xml"))
    assert (model.body_mass.sum(), model.body("Lid").mass[0]) == pytest.approx((12, 3))
    assert "12 kg" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["a/b", "con", "what?"])
def test_a_name_that_no_file_can_have_is_refused_before_any_work(tmp_path, name):
    from opentopos.engine.substrate.errors import InputError
    from opentopos.engine.tools.exports.destination import Destination

    with pytest.raises(InputError, match="can't be a file's name"):
        Destination(tmp_path, name)


def test_a_file_that_the_first_release_saved_opens_poses_and_exports_with_its_edits(tmp_path):
    """Its lid was unwrapped and its paint made red, with no export since."""
    with ZipFile(Path(__file__).with_name("saved_by_0.1.0.zip")) as archive:
        archive.extractall(tmp_path)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    asset, lid = active_asset(bpy.context), bpy.data.objects["Lid"]
    before = artist.contents(lid)
    for _ in range(2):
        pose(asset, {"lid_hinge": np.pi / 3})
        assert top(lid) == pytest.approx(0.301 + 0.3 * np.sin(np.pi / 3) + 0.01, abs=0.002)
        scene = exported(tmp_path / "chest")
    assert scene.bounds == pytest.approx(np.array([[-0.2, 0, -0.15], [0.2, 0.321, 0.15]]), abs=1e-5)
    assert artist.contents(lid) == before and list(own_files(asset.folder)) == ["Lid.npz"]
    paint = scene.geometry["Body-mesh"].visual.material
    assert paint.baseColorFactor / 255 == pytest.approx(artist.RED, abs=0.005)
    assert list(json.loads((asset.folder / "src" / "overrides.json").read_bytes())["looks"]) == ["paint"]
