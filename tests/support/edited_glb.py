"""The edits of artist.py, looked for in a GLB by trimesh and by Blender's own importer."""

import bpy
import numpy as np
import pytest
import trimesh
from opentopos.tests.support import artist
from opentopos.tests.support.scenes import empty_scene, world_vertices


def assert_has_every_edit(path, edited):
    """`edited` is what artist.scene_contents gave. Empties this process's scene."""
    materials = {mesh.visual.material.name: mesh.visual.material for mesh in trimesh.load(path).geometry.values()}
    assert set(materials) == {"My Paint", "Knob Blue", "paint", "oak"}
    assert materials["My Paint"].baseColorTexture.getpixel((1, 1))[:3] == pytest.approx((255, 128, 0), abs=1)
    for name, color in (("paint", artist.RED), ("Knob Blue", artist.BLUE)):
        assert materials[name].baseColorFactor / 255 == pytest.approx(color, abs=0.005)

    empty_scene()
    bpy.ops.import_scene.gltf(filepath=str(path))
    bpy.context.scene.frame_set(0)
    parts = {obj.name: obj for obj in bpy.data.objects if obj.type == "MESH"}
    assert set(parts) == {"Body", "Lid", "Leg_0", "Leg_1", "Leg_2", "My_Knob"}
    assert parts["My_Knob"] in parts["Lid"].children_recursive
    assert len(parts["Leg_0"].data.polygons) >= 4 * len(parts["Leg_1"].data.polygons)
    tops = [world_vertices(parts[name])[:, 2].max() / artist.SCALE for name in ("Body", "Lid", "My_Knob")]
    assert tops == pytest.approx([0.3, 0.331, 0.34], abs=1e-5)
    assert parts["Lid"].matrix_world.translation[:] == pytest.approx(
        np.array([0, 0.15, 0.301]) * artist.SCALE, abs=1e-5
    )
    lid = parts["Lid"].data
    unwrapped, lightmap = (np.array([uv.vector for uv in layer.uv]) for layer in lid.uv_layers)
    apart = np.abs(unwrapped[:, None] - edited["Lid"][0]["uvs"]["UVMap"]).max(axis=2)
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 1e-5
    assert np.allclose(lightmap, (0.25, 0.625))
    assert any(all(item.color[:] == artist.GREEN for item in layer.data) for layer in lid.color_attributes)
