from dataclasses import replace

import bpy
import numpy as np
import pytest
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.tools.render.scene_file import scene_data
from opentopos.opentopos_addon.scene.assets import Asset, assets_in
from opentopos.opentopos_addon.scene.disturbance import disturbed_objects, undo_disturbance
from opentopos.opentopos_addon.scene.joints import edits
from opentopos.opentopos_addon.scene.live import sync, sync_steps
from opentopos.opentopos_addon.scene.reshaping import reshaped_parts, shape_of
from opentopos.tests.support.mechanisms import box, cabinet, four_bar, mesh_of, part_meshes, with_joint
from opentopos.tests.support.scenes import distance_from_engine, empty_scene, pose, show, world_vertices

pytestmark = pytest.mark.blender


@pytest.fixture(autouse=True)
def scene():
    return empty_scene()


def with_pull(solid):
    return Assembly.of(cabinet().design, {**part_meshes(cabinet()), "Pull": mesh_of(solid)})


def test_parts_are_wire_boxes_until_built_and_stay_the_same_objects(workspace):
    assembly = cabinet()
    asset = show(workspace, replace(assembly, meshes={}))
    door = bpy.data.objects["Door_1"]
    assert door.display_type == "WIRE"
    assert np.ptp(world_vertices(door), axis=0) == pytest.approx(
        np.ptp(assembly.box_corners("Door_1"), axis=0), abs=1e-6
    )
    show(workspace, assembly, asset)
    assert door.display_type == "TEXTURED"
    assert distance_from_engine(assembly, {}) < 1e-6
    assert [len(mesh.materials) for mesh in bpy.data.meshes if mesh.name == "Door"] == [2]
    assert sorted(mesh.name for mesh in bpy.data.meshes) == sorted(part.name for part in assembly.design.parts)


def test_an_update_does_only_what_changed(workspace):
    asset = show(workspace, cabinet())
    assert not list(sync_steps(asset, workspace, scene_data(workspace, cabinet())))
    changed = with_pull(box((-0.06, -0.25, 0.58), (0.06, -0.22, 0.592)))
    assert len(list(sync_steps(asset, workspace, scene_data(workspace, changed)))) == 2  # its faces, then their shading
    assert distance_from_engine(changed, {}) < 1e-6


def test_an_update_broken_off_after_every_step_comes_to_the_same_scene(workspace, scene):
    asset, data = Asset.create(scene, "new", str(workspace.root)), scene_data(workspace, cabinet())
    assert any(next(sync_steps(asset, workspace, data), "done") == "done" for _ in range(100))
    pose(asset, {"door_hinge_1": 1})
    assert distance_from_engine(cabinet(), {"door_hinge_1": 1}) < 1e-6


def test_a_new_design_leaves_nothing_of_the_old(workspace):
    asset = show(workspace, four_bar())
    show(workspace, cabinet(), asset)
    left = sorted(obj.name for obj in bpy.data.objects), len(bpy.data.meshes), len(bpy.data.materials)
    empty_scene()
    show(workspace, cabinet())
    assert left == (sorted(obj.name for obj in bpy.data.objects), len(bpy.data.meshes), len(bpy.data.materials))


def test_parent_and_child_can_swap(workspace):
    asset = show(workspace, cabinet())
    swapped = with_joint(cabinet(), "drawer_slide", parent="Drawer", child="Carcass")
    pose(show(workspace, swapped, asset), {"drawer_slide": 0.1})
    assert distance_from_engine(swapped, {"drawer_slide": 0.1}) < 1e-6


def test_the_users_names_units_mode_and_selection_are_left_alone(workspace, scene):
    scene.unit_settings.scale_length = 0.01
    bpy.ops.mesh.primitive_cube_add()
    mine = bpy.context.object
    mine.name = mine.data.name = "Drawer"
    bpy.ops.object.mode_set(mode="EDIT")
    asset = show(workspace, cabinet())
    assert (bpy.context.mode, bpy.context.object, bpy.context.selected_objects) == ("EDIT_MESH", mine, [mine])
    assert (mine.name, mine.data.name, scene.unit_settings.scale_length) == ("Drawer", "Drawer", pytest.approx(0.01))
    pose(asset, {"drawer_slide": 0.1})
    assert world_vertices(asset.objects("part")["Drawer"])[:, 1].min() == pytest.approx(-32, abs=1e-3)
    assert not any(edits(empty) for empty in asset.objects("joint").values())


def test_two_assets_with_the_same_names_share_a_scene(workspace, scene):
    first, second = show(workspace, cabinet()), show(workspace, cabinet())
    pose(second, {"drawer_slide": 0.2})
    fronts = [world_vertices(asset.objects("part")["Drawer"])[:, 1].min() for asset in (first, second)]
    assert fronts == pytest.approx([-0.22, -0.42])
    assert assets_in(scene) == [first, second]


def test_a_duplicate_is_the_users_own_and_a_deleted_part_comes_back(workspace, scene):
    asset = show(workspace, cabinet())
    copy = bpy.data.objects["door_hinge_0"].copy()
    scene.collection.objects.link(copy)
    copy.location.x += 1
    for name in ("Carcass", "drawer_slide"):
        bpy.data.objects.remove(bpy.data.objects[name])
    show(workspace, cabinet(), asset)
    assert not any(edits(empty) for empty in asset.objects("joint").values())
    values = {"drawer_slide": 0.1, "door_hinge_0": 1}
    pose(asset, values)
    assert distance_from_engine(cabinet(), values) < 1e-6


def test_a_shape_in_the_making_is_not_replaced_and_reads_back_before_its_instance_matrix(workspace):
    import bmesh  # exists only once bpy has been imported

    asset, original = show(workspace, cabinet()), cabinet().meshes["Door_1"]
    door = bpy.context.view_layer.objects.active = bpy.data.objects["Door_1"]
    bpy.ops.object.mode_set(mode="EDIT")
    for vertex in bmesh.from_edit_mesh(door.data).verts:
        vertex.co.x += 0.01
    assert list(reshaped_parts(asset)) == ["Door"]
    bpy.ops.object.mode_set(mode="OBJECT")
    show(workspace, Assembly.of(cabinet().design, {"Door": mesh_of(box((0, 0, 0), (1, 1, 1)))}), asset)
    shape = shape_of(door)
    assert shape.vertices == pytest.approx(original.vertices + np.array([0.01, 0, 0]), abs=1e-6)
    assert (shape.region_names, shape.regions.tolist()) == (("", "glass"), original.regions.tolist())
    assert shape.normals == pytest.approx(original.normals, abs=1e-3)


def test_a_mesh_path_that_leaves_the_workspace_is_refused(workspace, scene):
    data = scene_data(workspace, cabinet())
    data["instances"][0]["mesh"] = "../elsewhere.npz"
    with pytest.raises(InputError, match="outside the workspace"):
        sync(Asset.create(scene, "new", str(workspace.root)), workspace, data)


def test_a_damaged_mesh_file_is_refused_before_blender_sees_it(workspace, scene):
    data = scene_data(workspace, cabinet())
    path = workspace.path(data["instances"][0]["mesh"])
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {"triangles": arrays["triangles"] + 10_000})
    with pytest.raises(InputError, match="out of range"):
        sync(Asset.create(scene, "new", str(workspace.root)), workspace, data)


@pytest.mark.parametrize("name", ["Carcass", "Drawer", "Pull"])
def test_set_origin_is_not_taken_for_an_edit_and_can_be_put_back(workspace, name):
    asset = show(workspace, cabinet())
    asset.root.location.x = 3
    bpy.data.objects["Carcass"].location.y += 1
    assert not disturbed_objects(asset)
    bpy.data.objects[name].select_set(True)
    bpy.ops.object.origin_set(type="ORIGIN_CURSOR")
    assert disturbed_objects(asset)[0].name == name
    undo_disturbance(asset)
    show(workspace, cabinet(), asset)
    asset.root.location.x = 0
    assert distance_from_engine(cabinet(), {}) < 1e-5
    assert not (disturbed_objects(asset) or reshaped_parts(asset) or any(map(edits, asset.objects("joint").values())))
