"""Retake docs/images/blender_*.png by replaying an example in a real Blender window.

Needs a Blender program in $OPENTOPOS_TEST_BLENDER, Xvfb, xdotool and ImageMagick.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from opentopos.tests.support.real_blender import MODULE, Installation, Window
from PIL import Image

IMAGES = Path(__file__).with_name("images")
SCREEN = (1120, 1100)
SCENE_WIDTH = 720
IS_SHOWN = "not addon('opentopos_addon.client.following').is_behind()"

STAGE = """
import math
from mathutils import Euler, Vector

for obj in list(bpy.data.objects):
    bpy.data.objects.remove(obj)
space = viewport().spaces.active
space.show_gizmo = space.show_region_toolbar = space.show_region_tool_header = False
space.overlay.show_text = space.overlay.show_cursor = space.overlay.show_relationship_lines = False
space.overlay.show_axis_x = space.overlay.show_axis_y = False
space.shading.show_cavity, space.shading.color_type = True, "TEXTURE"
space.region_3d.view_rotation = Euler((math.radians(68), 0, math.radians(35))).to_quaternion()
bpy.context.preferences.view.show_tooltips = False

def asset():
    return addon("opentopos_addon.selection").active_asset(bpy.context)

def compose(lift=0.17):
    bpy.ops.opentopos.frame()
    view = space.region_3d
    view.view_distance *= 0.85
    view.view_location += view.view_rotation @ Vector((0.03, -lift, 0)) * view.view_distance
"""

# A replay is quick, so its runner is paused once the first part is built, for as long as the picture takes.
PAUSE_HALFWAY = """
import os, signal

folder, run = next(iter(addon("opentopos_addon.client.runs").running.items()))
paused = threading.Event()

def pause_halfway():
    while not paused.wait(0.02):
        if json.loads((folder / "cache" / "scene.json").read_bytes())["instances"][0]["mesh"]:
            os.kill(run.runner.pid, signal.SIGSTOP)
            paused.set()

threading.Thread(target=pause_halfway, daemon=True).start()
"""

POSE = """
rig = addon("opentopos_addon.scene.rig")
sliders = {name: empty for name, empty in asset().objects("joint").items() if rig.is_posable(empty)}
joints = {name: addon("opentopos_addon.scene.joints").current_joint(empty) for name, empty in sliders.items()}
needed = {one["requires"]["joint"]: sum(one["requires"]["range"]) / 2 for one in joints.values() if one["requires"]}
for name, empty in sliders.items():
    rig.set_value(empty, needed.get(name, 0.6 * max(joints[name]["limit"] or [1], key=abs)))
"""

# The first parameter goes to the top of its range, and each menu to its last option.
MOVE_SLIDERS = """
properties = addon("opentopos_addon.parameter_properties")
group = getattr(bpy.context.window_manager, properties.ATTACHMENT)
for index, name in enumerate(map(properties.property_name, status()["parameters"])):
    kind = group.bl_rna.properties[name]
    if kind.type == "ENUM" or not index:
        setattr(group, name, kind.enum_items[-1].identifier if kind.type == "ENUM" else kind.hard_max)
"""


def save(window: Window, name: str, rectangle: list[int]) -> None:
    path = IMAGES / f"blender_{name}.png"
    window.xdotool("mousemove", 5, SCREEN[1] - 5)
    time.sleep(1)
    window.screenshot(path, rectangle)
    with Image.open(path) as picture:
        small = picture.convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def save_viewport(window: Window, name: str, height: int) -> None:
    left, top, width, _ = window.ask("rectangle(region('UI'))")
    save(window, name, [left + width - SCENE_WIDTH, top, SCENE_WIDTH, height])


def toggle_panel(window: Window, y: int) -> None:
    window.click_at(window.ask("region('UI').x") + 80, y)


def take_run(window: Window, example: str, folder: Path) -> None:
    window.do(STAGE)
    window.keep_priority()
    window.open_sidebar()
    left, top, width, _ = window.ask("rectangle(region('UI'))")
    save(window, "first_use", [left, top, width, 232])

    window.do(f"bpy.context.preferences.addons['{MODULE}'].preferences.backend = 'claude-cli'")
    window.do(f"bpy.context.scene.opentopos.prompt = addon('opentopos_addon.client.status').examples()[{example!r}]")
    window.do(f"bpy.ops.opentopos.generate(example={example!r}, output_dir={str(folder)!r})")
    window.wait_for(f"status().get('proposal') and asset().objects('joint') and {IS_SHOWN}")
    window.do(POSE)
    window.do("compose()")
    save_viewport(window, "design", 530)

    window.do("bpy.ops.opentopos.rest_pose(); bpy.ops.opentopos.approve_design()")
    window.do(PAUSE_HALFWAY)
    window.wait_for(f"paused.is_set() and {IS_SHOWN}")
    window.do("compose()")
    save_viewport(window, "live", 626)

    window.do("os.kill(run.runner.pid, signal.SIGCONT)")
    toggle_panel(window, top + 14)
    window.wait_for("set(states().values()) == {'review'} and all(part['score'] for part in status()['parts'])")
    window.do("for part in list(states())[:3]: bpy.ops.opentopos.accept(part=part)")
    window.do("bpy.context.window_manager.opentopos.part_index = 3")
    window.wait_for("'accepted' in states().values()")
    window.do("compose(0.25)")
    save_viewport(window, "review", 452)


def finish(window: Window, finished: Path | None, folder: Path) -> None:
    if finished:
        shutil.copytree(finished, folder)
        window.do("bpy.data.batch_remove([*bpy.data.objects, asset().collection])")
        window.wait_for("is_idle()")
        window.do(f"bpy.ops.opentopos.load(directory={str(folder)!r})")
    else:
        window.do("bpy.ops.opentopos.accept_all()")
    window.wait_for("is_idle()")
    window.do("compose()")


def take_results(window: Window) -> None:
    window.do(POSE)
    window.do("bpy.ops.opentopos.select_joint(joint=max(sliders, key=lambda name: sliders[name].empty_display_size))")
    x, below = window.find("opentopos.export(")
    while window.ask("hovered()"):
        window.xdotool("mousemove", x, below := below + 4)
    parameters, parts, joints = (below + 20 + 26 * row for row in range(3))
    toggle_panel(window, parameters)
    toggle_panel(window, parts)
    save_viewport(window, "joints", 534)

    toggle_panel(window, joints)
    window.do("bpy.ops.opentopos.rest_pose(); bpy.ops.object.select_all(action='DESELECT')")
    window.do("bpy.context.scene.opentopos.show_ranges = False; compose(0.08)")
    save_viewport(window, "result", 752)

    toggle_panel(window, parameters)
    window.do(MOVE_SLIDERS)
    window.wait_for(f"not addon('opentopos_addon.client.sliders').current().is_busy and {IS_SHOWN}")
    window.do("compose(0.25)")
    save_viewport(window, "parameters", 428)

    window.do(f"bpy.context.preferences.addons['{MODULE}'].preferences.backend = 'anthropic'")
    window.do("preferences = viewport(); bpy.context.preferences.active_section = 'ADDONS'")
    window.do("bpy.context.window_manager.addon_search = 'OpenTopos'")
    window.do(f"import addon_utils; addon_utils.modules(); bpy.ops.preferences.addon_expand(module='{MODULE}')")
    left, _, width, _ = window.ask("rectangle(viewport())")
    window.do("preferences.type = 'PREFERENCES'; viewport = lambda: preferences")
    save(window, "preferences", [left + 176, 280, width - 186, 376])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", help="a name from `opentopos demo --list`")
    parser.add_argument("--finished", type=Path, metavar="DIR", help="a workspace of that example, to save its renders")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Installation.build(Path(scratch)).window(SCREEN) as window:
        if options.finished:
            window.skip_renders()
        take_run(window, options.example, Path(scratch, options.example))
        finish(window, options.finished, Path(scratch, "finished"))
        take_results(window)
        assert not window.tracebacks, window.tracebacks


if __name__ == "__main__":
    main()
