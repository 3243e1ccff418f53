import shutil

import bpy
import pytest
from opentopos.engine.tools.exports.blend_file import export_blend
from opentopos.opentopos_addon.scene.assets import assets_in
from opentopos.tests.support.mechanisms import cabinet, pedal_lid, with_joint
from opentopos.tests.support.scenes import distance_from_engine

pytestmark = pytest.mark.blender


@pytest.mark.parametrize(("mechanism", "name"), [(cabinet, "drawer_slide"), (pedal_lid, "pedal_press")])
def test_the_file_is_posable_alone_with_scripts_disabled(blender, workspace, tmp_path, mechanism, name):
    alone = shutil.copy(export_blend(blender, workspace, mechanism()), tmp_path)
    shutil.rmtree(workspace.root)
    bpy.ops.wm.open_mainfile(filepath=str(alone), use_scripts=False)
    bpy.data.objects[name]["value"] = 0.13
    bpy.data.objects[name].update_tag()
    assert distance_from_engine(mechanism(), {name: 0.13}) < 5e-4
    drivers = [curve.driver for obj in bpy.data.objects if obj.animation_data for curve in obj.animation_data.drivers]
    assert drivers
    assert all(driver.is_simple_expression for driver in drivers)
    assert all(image.packed_file and image.size[0] for image in bpy.data.images)
    assert bpy.data.images or mechanism is pedal_lid


def test_the_file_finds_its_workspace_after_a_move(blender, workspace, tmp_path):
    export_blend(blender, workspace, pedal_lid())
    moved = workspace.root.rename(tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "artifacts" / "object.blend"))
    assert [asset.folder for asset in assets_in(bpy.context.scene)] == [moved.resolve()]


def test_a_current_file_costs_no_blender_job(blender, workspace):
    before = export_blend(blender, workspace, pedal_lid()).read_bytes()
    path = export_blend(None, workspace, pedal_lid())
    export_blend(blender, workspace, with_joint(pedal_lid(), "pedal_press", limit=(0, 0.1)))
    assert path.read_bytes() != before
    assert [file.name for file in path.parent.iterdir()] == ["object.blend"]
