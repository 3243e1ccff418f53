from dataclasses import replace

import bpy
import numpy as np
import pytest
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.flexible.skins import posed_vertices
from opentopos.opentopos_addon.scene.changes import is_changed
from opentopos.opentopos_addon.scene.copies import separate_copies
from opentopos.opentopos_addon.scene.reading import Reading
from opentopos.tests.support.flexibles import RAISED, boom
from opentopos.tests.support.scenes import empty_scene, pose, show, shown_vertices

pytestmark = pytest.mark.blender


@pytest.fixture
def asset(workspace):
    empty_scene()
    shown = show(workspace, boom())
    pose(shown, RAISED)
    return shown


def distance(workspace, asset, values=RAISED):
    wanted, parts = posed_vertices(workspace, boom(), Mechanism(boom()).poses(values)), asset.objects("part")
    found = {name: shown_vertices(parts[name]) for name in boom().flexible}
    root = np.array(asset.root.matrix_world)
    return max(np.abs(found[name] - wanted[name] @ root[:3, :3].T - root[:3, 3]).max() for name in found)


def read(asset):
    reading = Reading(asset)
    reading.read_parts()
    reading.read_rest()
    return reading


def select(obj):
    for other in bpy.context.scene.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj


def test_it_bends_as_in_the_engine_wherever_the_asset_is_and_that_is_no_edit(workspace, asset):
    assert distance(workspace, asset) < 1e-4
    reading = read(asset)
    assert (reading.meshes, reading.work["added"], reading.notes) == ({}, {}, [])
    asset.root.location, asset.root.rotation_euler, asset.root.scale = (1, 2, 3), (0.3, 0, 1), (2, 2, 2)
    assert distance(workspace, asset) < 2e-4
    before = {obj.session_uid for obj in bpy.data.objects}
    show(workspace, boom(), asset)
    assert {obj.session_uid for obj in bpy.data.objects} == before and len(bpy.data.scenes) == 1


def test_an_edit_is_read_at_rest_and_painted_weights_are_kept(workspace, asset):
    cable, spring = (asset.objects("part")[name] for name in ("Cable", "Spring_0"))
    cable.data.vertices[0].co.x += 0.001
    (mesh,) = read(asset).meshes.values()
    assert np.abs(mesh.vertices - boom().meshes["Cable"].vertices).max() == pytest.approx(0.001, abs=1e-5)
    assert distance(workspace, asset) < 0.0011
    assert not is_changed(asset, spring)
    spring.vertex_groups[0].add([0], 0.5, "REPLACE")
    assert is_changed(asset, spring)


def test_a_mesh_with_no_groups_is_weighted_and_the_users_mode_is_left_alone(workspace):
    empty_scene()
    asset = show(workspace, replace(boom(), meshes={name: boom().meshes[name] for name in ("Base", "Cable")}))
    asset.objects("part")["Cable"].data.vertices[0].co.x += 1e-5
    select(base := asset.objects("part")["Base"])
    bpy.ops.object.mode_set(mode="EDIT")
    pose(show(workspace, boom(), asset), RAISED)
    assert bpy.context.object == base and base.mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert distance(workspace, asset) < 1e-4


def test_a_ties_new_origin_moves_nothing(workspace, asset):
    pose(asset, dict.fromkeys(RAISED, 0))
    for name in ("Lower", "Base", "Cable"):
        select(asset.objects("part")[name])
        bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
        assert distance(workspace, asset, {}) < 1e-4
        show(workspace, boom(), asset)
    pose(asset, RAISED)
    assert distance(workspace, asset) < 1e-4


def test_a_copy_of_the_asset_bends_by_itself_and_a_deleted_part_takes_its_bones_along(workspace, asset):
    select(asset.root)
    bpy.ops.object.duplicate()
    ((copy, _),) = separate_copies(asset)
    pose(copy, {"shoulder": 0.5, "elbow": 0})
    assert max(distance(workspace, copy, {"shoulder": 0.5}), distance(workspace, asset)) < 1e-4
    bpy.data.objects.remove(asset.objects("part")["Cable"])
    assert not [name for name in show(workspace, boom(), asset).objects("skin") if "Cable" in name]
