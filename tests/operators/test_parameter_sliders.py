import time

import bpy
import pytest
from opentopos.opentopos_addon import parameter_properties
from opentopos.opentopos_addon.client import following, sliders
from opentopos.opentopos_addon.client.status import read_status
from opentopos.opentopos_addon.selection import active_asset
from opentopos.tests.support.batches import read_results
from opentopos.tests.support.family_fixtures import stored_design, write_chest

pytestmark = [pytest.mark.blender, pytest.mark.slow]


def settle():
    """What Blender's timers do in a window."""
    shown, deadline = sliders.current(), time.monotonic() + 300
    while shown.is_unsent or shown.is_busy or following.is_behind():
        assert time.monotonic() < deadline and (shown.runner or not shown.fault), shown.fault
        shown.seen = time.monotonic()
        parameter_properties.tick()
        following.catch_up(deadline)
        time.sleep(0.02)
    bpy.context.view_layer.update()


def test_sliders_move_the_parts_and_spare_a_reshaped_one(tmp_path):
    root = write_chest(tmp_path / "chest")
    bpy.ops.opentopos.load(directory=str(root))
    asset = active_asset(bpy.context)
    assert not parameter_properties.show(asset, read_status(root))
    parameter_properties.tick()
    group, parts = bpy.context.window_manager.opentopos_parameters, asset.objects("part")
    assert (group.p_width, group.p_blocks, group.p_knob, group.p_finish) == (pytest.approx(0.4), 2, False, "oak")
    block = parts["Block_0"].data
    parts["Lid"].data.vertices[0].co.z += 0.01

    group.p_width, group.p_blocks, group.p_knob = 5, 3, True
    settle()
    parts = asset.objects("part")
    assert sorted(parts) == ["Block_0", "Block_1", "Block_2", "Body", "Knob", "Lid"]
    assert (parts["Body"].dimensions.x, parts["Lid"].dimensions.x) == pytest.approx((0.9, 0.4))
    assert parts["Block_2"].data == block and read_status(root)["passed"]

    group.p_width = 0.3
    settle()
    assert "constraint width / blocks" in sliders.current().fault and group.p_width == pytest.approx(0.3)
    assert stored_design(root)["parameters"]["width"]["value"] == 0.9 and not list((root / "inbox").iterdir())
    group.p_blocks = 1
    settle()
    assert not sliders.current().fault and asset.objects("part")["Body"].dimensions.x == pytest.approx(0.3)

    bpy.ops.opentopos.reset_parameters()
    settle()
    assert (group.p_width, group.p_blocks, len(asset.objects("part"))) == (pytest.approx(0.4), 2, 4)


def test_a_script_sets_a_parameter_and_makes_variants(tmp_path):
    bpy.ops.opentopos.load(directory=str(write_chest(tmp_path / "chest")))
    bpy.ops.opentopos.set_parameter(name="width", value="0.7")
    assert active_asset(bpy.context).objects("part")["Body"].dimensions.x == pytest.approx(0.7)
    with pytest.raises(RuntimeError, match="outside the range"):
        bpy.ops.opentopos.set_parameter(name="width", value="7")
    bpy.ops.opentopos.variants(count=2, render=False, output_dir=str(tmp_path / "out"))
    assert [row["passed"] for row in read_results(tmp_path / "out")] == [True, True]
