import bpy
import numpy as np
import pytest
from opentopos.opentopos_addon.client import upkeep
from opentopos.opentopos_addon.scene.joints import edits
from opentopos.opentopos_addon.scene.placement import settle
from opentopos.opentopos_addon.scene.reading import Reading
from opentopos.tests.support.artist import activate, add_knob
from opentopos.tests.support.mechanisms import cabinet
from opentopos.tests.support.scenes import empty_scene, pose, show, world_vertices

pytestmark = pytest.mark.blender


@pytest.fixture(autouse=True)
def handlers():
    empty_scene()
    upkeep.register()
    yield
    upkeep.unregister()


def shown():
    return np.vstack([world_vertices(obj) for obj in bpy.data.objects if obj.type == "MESH"])


@pytest.mark.parametrize("posed", [0, 0.1])
@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("types", [{"MESH", "EMPTY"}, {"EMPTY"}], ids=["all", "empties"])
def test_apply_on_a_whole_asset_changes_neither_its_look_its_motion_nor_its_export(workspace, types, everything, posed):
    asset = show(workspace, cabinet())
    add_knob(bpy.data.objects["Drawer"])
    asset.root.location.x, asset.root.rotation_euler.z, asset.root.scale = 3, 0.7, (1.5, 1.5, 1.5)
    before = {}
    for value in (0.2, posed):
        pose(asset, {"drawer_slide": value})
        before[value] = shown()
    activate(asset.root, *(obj for obj in bpy.data.objects if obj.visible_get() and obj.type in types))
    bpy.ops.object.make_single_user(obdata=True)
    bpy.ops.object.transform_apply(location=everything, rotation=everything)
    for value in (posed, 0.2):
        pose(asset, {"drawer_slide": value})
        assert shown() == pytest.approx(before[value], abs=1e-5)
    settle(asset)
    reading = Reading(asset)
    reading.read_parts()
    reading.read_rest()
    assert reading.work["scale"] == [1.5] * 3 and not any(map(edits, asset.objects("joint").values()))
    for name in reading.work["meshes"].keys() - {"My_Knob"}:
        exported, built = reading.meshes[reading.work["meshes"][name]], cabinet().meshes[name]
        assert exported.bounds == pytest.approx(built.bounds, abs=1e-5)
