"""Two plain objects become a box with a lid, by mouse, in a real Blender window."""

from pathlib import Path

import mujoco
import pytest
from opentopos.tests.support.real_blender import blender_program, has_window_tools

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (blender_program() and has_window_tools()), reason="needs a Blender, Xvfb and xdotool"),
]
TWO_OBJECTS = """
bpy.data.batch_remove(list(bpy.data.objects))
for name, height, level in (("Box", 0.2, 0.1), ("Lid", 0.02, 0.21)):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, level))
    bpy.context.object.name, bpy.context.object.scale = name, (0.4, 0.3, height)
bpy.ops.object.select_all(action="SELECT")
selection = addon("opentopos_addon.selection")
"""


def test_two_objects_are_rigged_as_a_box_with_a_lid_that_opens_in_mujoco(installed, tmp_path):
    with installed.window(size=(640, 900)) as window:
        window.draw_plainly()
        window.keep_priority()
        window.do(TWO_OBJECTS)
        window.open_sidebar()
        window.click("make_asset", across=0.25)  # where it is depends on whether a model is set up
        window.wait_for("status() and is_idle()")
        window.do("asset = selection.active_asset(bpy.context)")
        window.do("selection.select_only(bpy.context, [asset.objects('part')['Lid']])")
        x, y = window.find("add_joint", below=300)
        window.click_at(x, y)
        window.click_at(x, y + 88)  # the dialog's own button
        window.wait_for("is_idle()")
        assert window.ask("list(asset.objects('pivot'))") == ["Lid_joint"]
        window.do("bpy.ops.opentopos.fit_joint()")
        window.wait_for("is_idle()")
        window.do("bpy.ops.opentopos.export(formats={'urdf'})")
        window.wait_for("is_idle()")
        assert window.ask("status()['passed'] and not bpy.data.objects['Lid'].visible_get()") and not window.tracebacks
        folder = Path(window.ask("str(asset.folder)")) / "artifacts"
    model = mujoco.MjModel.from_xml_path(str(folder / "object.urdf"))
    data = mujoco.MjData(model)
    data.joint("Lid_joint").qfrc_applied = 20
    mujoco.mj_step(model, data, round(3 / model.opt.timestep))
    assert data.joint("Lid_joint").qpos == pytest.approx(3.14, abs=0.1)
    assert data.body("Lid").xipos == pytest.approx((0, 0.3, 0.19), abs=0.02)
