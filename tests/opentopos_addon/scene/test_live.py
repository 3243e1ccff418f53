from dataclasses import replace

import bpy
import numpy as np
import pytest
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.tools.render.scene_file import scene_data
from opentopos.opentopos_addon.scene.assets import Asset, assets_in
from opentopos.opentopos_addon.scene.baseline import no_work
from opentopos.opentopos_addon.scene.joints import edits
from opentopos.opentopos_addon.scene.live import sync, sync_steps
from opentopos.opentopos_addon.scene.placement import settle
from opentopos.opentopos_addon.scene.reading import Reading, object_mode
from opentopos.opentopos_addon.scene.tags import tag_of
from opentopos.tests.support.artist import add_knob
from opentopos.tests.support.mechanisms import box, cabinet, four_bar, mesh_of, part_meshes, with_joint
from opentopos.tests.support.scenes import distance_from_engine, empty_scene, pose, show, world_vertices

pytestmark = pytest.mark.blender


@pytest.fixture(autouse=True)
def scene():
    return empty_scene()


def read(asset):
    with object_mode():
        settle(asset)
        reading = Reading(asset)
        reading.read_parts()
        reading.read_rest()
    return reading


def shape(reading, name):
    return reading.meshes[reading.work["meshes"][name]]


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


def test_a_duplicate_is_passed_over_a_deleted_joint_comes_back_and_a_deleted_part_does_not(workspace, scene):
    asset = show(workspace, cabinet())
    copy = bpy.data.objects["door_hinge_0"].copy()
    scene.collection.objects.link(copy)
    copy.location.x += 1
    for name in ("Drawer", "door_hinge_1"):
        bpy.data.objects.remove(bpy.data.objects[name])
    show(workspace, cabinet(), asset)
    assert not any(edits(empty) for empty in asset.objects("joint").values())
    assert "door_hinge_1" in bpy.data.objects and "Drawer" not in bpy.data.objects
    pull = bpy.data.objects["Pull"]
    assert pull.parent.name == "Carcass"
    assert world_vertices(pull) == pytest.approx(cabinet().world_mesh("Pull").vertices, abs=1e-6)
    assert read(asset).work == no_work() | {"removed": {"Drawer": True}}


def test_a_shape_in_the_making_is_not_replaced_and_reads_back_before_its_instance_matrix(workspace):
    import bmesh  # exists only once bpy has been imported

    asset, original = show(workspace, cabinet()), cabinet().meshes["Door_1"]
    door = bpy.context.view_layer.objects.active = bpy.data.objects["Door_1"]
    bpy.ops.object.mode_set(mode="EDIT")
    for vertex in bmesh.from_edit_mesh(door.data).verts:
        vertex.co.x += 0.01
    other = Assembly.of(cabinet().design, {"Door": mesh_of(box((0, 0, 0), (1, 1, 1)))})
    show(workspace, other, asset)
    found = shape(read(asset), "Door_1")
    assert bpy.context.mode == "EDIT_MESH"
    assert found.vertices == pytest.approx(original.vertices + np.array([0.01, 0, 0]), abs=1e-6)
    assert (found.region_names, np.bincount(found.regions).tolist()) == (
        ("", "glass"),
        np.bincount(original.regions).tolist(),
    )


def in_edit_mode(action):
    def edit(_obj):
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        action()
        bpy.ops.object.mode_set(mode="OBJECT")

    return edit


SMALL_EDITS = {
    "unwrap": in_edit_mode(lambda: bpy.ops.uv.smart_project()),
    "seams": in_edit_mode(lambda: bpy.ops.mesh.mark_seam()),
    "triangles": in_edit_mode(lambda: bpy.ops.mesh.quads_convert_to_tris()),
    "normals": lambda obj: obj.data.normals_split_custom_set([(0, 0, 1)] * len(obj.data.loops)),
    "flat": lambda obj: obj.data.shade_flat(),
    "uv map": lambda obj: obj.data.uv_layers.new(),
    "colours": lambda obj: obj.data.color_attributes.new("Dirt", "BYTE_COLOR", "POINT"),
    "group": lambda obj: obj.vertex_groups.new(),
    "shape key": lambda obj: obj.shape_key_add(),
    "material": lambda obj: obj.data.materials.__setitem__(0, bpy.data.materials.new("Mine")),
    "modifier": lambda obj: obj.modifiers.new("Bevel", "BEVEL"),
    "other mesh": lambda obj: setattr(obj, "data", obj.data.copy()) or obj.data.pop("opentopos"),
}


@pytest.mark.parametrize("edit", SMALL_EDITS)
def test_no_edit_is_replaced_by_a_rebuilt_mesh_and_only_a_new_script_is_offered(workspace, edit):
    asset = show(workspace, cabinet(), scripts={"Pull": "first"})
    pull = bpy.context.view_layer.objects.active = bpy.data.objects["Pull"]
    SMALL_EDITS[edit](pull)
    mine, other = pull.data, with_pull(box((-0.06, -0.25, 0.58), (0.06, -0.22, 0.592)))
    for script, is_offered in (("first", False), ("second", True)):
        show(workspace, other, asset, scripts={"Pull": script})
        assert (pull.data, "offered" in tag_of(pull)) == (mine, is_offered)
    assert list(read(asset).work["meshes"]) == ["Pull"]


def test_a_visit_to_edit_mode_a_pose_and_a_move_of_the_asset_are_no_work(workspace):
    asset = show(workspace, cabinet())
    for obj in asset.objects("part").values():
        bpy.context.view_layer.objects.active = obj
        in_edit_mode(lambda: None)(obj)
    asset.root.location, asset.root.rotation_euler = (30, 2, 1), (1, 2, 3)
    bpy.data.objects["Carcass"].location.x += 1
    pose(asset, {"drawer_slide": 0.1})
    assert read(asset).work == no_work()


def test_a_changed_part_that_the_design_drops_stays_as_the_users_object(workspace):
    asset = show(workspace, cabinet())
    pull = bpy.data.objects["Pull"]
    pull.data.vertices[0].co.z += 0.01
    show(workspace, four_bar(), asset)
    assert not tag_of(pull) and pull.name in bpy.context.scene.objects


def test_an_object_in_a_hidden_collection_is_left_out_and_named(workspace, scene):
    asset = show(workspace, cabinet())
    knob, spares = add_knob(asset.objects("part")["Pull"]), bpy.data.collections.new("Spares")
    scene.collection.children.link(spares)
    spares.objects.link(knob)
    scene.collection.objects.unlink(knob)
    assert list(read(asset).work["added"]) == ["My_Knob"]
    bpy.context.view_layer.layer_collection.children["Spares"].hide_viewport = True
    assert not read(asset).work["added"] and read(asset).notes == ["My Knob is hidden, and left out."]


def test_origins_are_on_joints_and_boxes_arrive_as_quads(workspace):
    asset = show(workspace, cabinet())
    for joint in cabinet().joints:
        part, empty = asset.objects("part")[joint.child], asset.objects("joint")[joint.name]
        assert part.location[:] == pytest.approx(empty.location[:], abs=1e-6)
    show(workspace, with_pull(box((-0.06, -0.25, 0.58), (0.06, -0.22, 0.592))), asset)
    assert [len(face.vertices) for face in bpy.data.objects["Pull"].data.polygons] == [4] * 6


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


HABITS = {
    "origin": lambda: bpy.ops.object.origin_set(type="ORIGIN_CURSOR"),
    "apply": lambda: bpy.ops.object.transform_apply(),
    "unparent": lambda: bpy.ops.object.parent_clear(type="CLEAR_KEEP_TRANSFORM"),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", ["Carcass", "Drawer", "Pull"])
def test_set_origin_apply_and_clear_parent_change_neither_shapes_nor_joints(workspace, name, habit):
    asset = show(workspace, cabinet())
    asset.root.location.x = 3
    bpy.context.view_layer.objects.active = bpy.data.objects[name]
    bpy.data.objects[name].select_set(True)
    HABITS[habit]()
    reading = read(asset)
    assert set(reading.work["meshes"]) <= {name} and reading.work["scale"] == [1, 1, 1]
    for found in reading.meshes.values():
        assert found.vertices == pytest.approx(cabinet().meshes[name].vertices, abs=1e-5)
    show(workspace, cabinet(), asset)
    asset.root.location.x = 0
    pose(asset, {"drawer_slide": 0.1})
    assert distance_from_engine(cabinet(), {"drawer_slide": 0.1}) < 1e-5
    assert not any(map(edits, asset.objects("joint").values()))


def test_a_part_moved_in_object_mode_takes_what_hangs_on_it_along(workspace):
    asset = show(workspace, cabinet())
    bpy.data.objects["Drawer"].location.z += 0.01
    reading = read(asset)
    for name in ("Drawer", "Pull"):
        assert shape(reading, name).vertices == pytest.approx(
            cabinet().meshes[name].vertices + np.array([0, 0, 0.01]), abs=1e-5
        )
