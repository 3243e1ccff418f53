import bpy
import pytest
import trimesh
from opentopos.opentopos_addon.client.status import read_status
from opentopos.opentopos_addon.scene.joints import current_joint
from opentopos.opentopos_addon.selection import active_asset, select_only
from opentopos.tests.support.mechanisms import joint
from opentopos.tests.support.scripted_model import ScriptedModel, verdict
from opentopos.tests.support.servers import MessagesServer

pytestmark = [pytest.mark.blender, pytest.mark.slow]
ops = bpy.ops.opentopos


def block(name, size, place):
    bpy.ops.mesh.primitive_cube_add(size=1, location=place)
    obj = bpy.context.object
    obj.name, obj.scale = name, size
    return obj


def test_objects_become_an_asset_in_their_place_and_parts_and_joints_come_and_go(tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    body, lid = block("Body", (40, 30, 20), (100, 0, 15)), block("Lid", (40, 30, 2), (100, 0, 26))
    lid.data.materials.append(red := bpy.data.materials.new("Red"))
    red.diffuse_color = (1, 0, 0, 1)
    select_only(bpy.context, [body, lid])
    ops.make_asset(output_dir=str(tmp_path / "box"))
    asset = active_asset(bpy.context)
    part = asset.objects("part")["Lid"]
    assert max((part.matrix_world @ vertex.co)[:] for vertex in part.data.vertices) == pytest.approx((120, 15, 27))
    assert not lid.visible_get() and lid.parent is None and tuple(lid.scale) == (40, 30, 2)
    with pytest.raises(RuntimeError, match="your own mesh"):
        ops.unlock(part="Lid")

    knob = block("Knob", (4, 2, 2), (100, -10, 28))
    knob.parent, knob.matrix_parent_inverse = part, part.matrix_world.inverted()
    ops.add_part()
    select_only(bpy.context, [part])
    ops.add_joint()
    hinge = current_joint(asset.objects("joint")["Lid_joint"])
    assert (hinge["type"], hinge["axis"]) == ("revolute", [-1, 0, 0])
    assert hinge["origin_xyz"] == pytest.approx([0, 0.15, 0.2]) and asset.objects("part")["Knob"].parent == part
    ops.remove_joint()
    assert current_joint(asset.objects("joint")["Lid_joint"])["type"] == "fixed"
    ops.export(formats={"glb"})
    scene = trimesh.load(tmp_path / "box" / "artifacts" / "object.glb")
    assert len(scene.geometry) == 3 and scene.extents == pytest.approx((0.4, 0.24, 0.3), abs=1e-5)
    assert tuple(scene.geometry[scene.graph["Lid"][1]].visual.material.baseColorFactor) == (255, 0, 0, 255)


def test_the_selection_is_articulated_where_it_stands(tmp_path, monkeypatch, without_renders):
    body, lid = block("Body", (0.4, 0.3, 0.2), (2, 0, 0.1)), block("Lid", (0.4, 0.3, 0.02), (2, 0, 0.21))
    select_only(bpy.context, [body, lid])
    hinge = joint("hinge", "Body", "Lid", "revolute", (0, 0.14, 0.205), (1, 0, 0), (0, 1.5))
    design = {"parts": [{"name": "Body", "pieces": "rest"}, {"name": "Lid", "pieces": [2]}], "joints": [hinge]}
    with MessagesServer(model := ScriptedModel(design, {"judge": [verdict(0.9, rubric="articulation")]})) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        ops.articulate(hint="a lidded box", output_dir=str(tmp_path / "box"))
    asset = active_asset(bpy.context)
    assert read_status(asset.folder)["passed"] and "a lidded box" in model.said_to("design") and not lid.visible_get()
    assert tuple(asset.objects("joint")["hinge"].matrix_world.translation) == pytest.approx((2, 0.15, 0.2))
