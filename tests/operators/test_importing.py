import bpy
import pytest
from opentopos.opentopos_addon.selection import active_asset

pytestmark = [pytest.mark.blender, pytest.mark.slow]


def test_an_fbx_comes_into_the_scene_at_its_size(tmp_path):
    bpy.ops.mesh.primitive_cube_add(size=0.2, location=(0, 0, 0.1))
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0, 0, 0.25))
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "stack.fbx"))
    bpy.data.batch_remove(list(bpy.data.objects))
    bpy.ops.opentopos.import_file(filepath=str(tmp_path / "stack.fbx"), output_dir=str(tmp_path / "stack"))
    parts = active_asset(bpy.context).objects("part")
    heights = {name: max((part.matrix_world @ v.co).z for v in part.data.vertices) for name, part in parts.items()}
    assert heights == pytest.approx({"Cube": 0.2, "Cube_001": 0.3}, abs=1e-5)


def test_a_urdf_comes_in_rigged(tmp_path):
    box = '<visual><geometry><box size="0.1 0.1 0.1"/></geometry></visual>'
    (tmp_path / "r.urdf").write_text(
        f"""<robot name="r"><link name="base"/><link name="lid">{box}</link>
        <joint name="lift" type="prismatic"><parent link="base"/><child link="lid"/><axis xyz="0 0 1"/>
        <limit lower="0.05" upper="0.3"/></joint></robot>"""
    )
    bpy.ops.opentopos.import_file(filepath=str(tmp_path / "r.urdf"), output_dir=str(tmp_path / "r"))
    asset = active_asset(bpy.context)
    assert "lift" in asset.objects("joint")
    assert tuple(asset.objects("part")["lid"].matrix_world.translation) == pytest.approx((0, 0, 0.05))
