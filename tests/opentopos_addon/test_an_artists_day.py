"""An artist's edits in a real Blender window, where timers, undo and redrawing all run as they do for a user."""

import os
import time

import numpy as np
import pytest
import trimesh
from opentopos.tests.support.edited_glb import assert_has_every_edit
from opentopos.tests.support.real_blender import blender_program, has_window_tools
from opentopos.tests.support.scripted_model import ScriptedModel, write_workspace
from opentopos.tests.support.servers import MessagesServer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (blender_program() and has_window_tools()), reason="needs a Blender, Xvfb and xdotool"),
]
SOAK_STEPS, SOAK_SEED = (int(os.environ.get(f"OPENTOPOS_SOAK_{name}", n)) for name, n in (("STEPS", 40), ("SEED", 1)))


def prepare(window):
    window.draw_plainly()
    window.skip_renders()
    window.keep_priority()
    window.run_file("artist.py")
    window.do("bpy.data.batch_remove(list(bpy.data.objects)); bpy.context.scene.opentopos.review = False")
    window.open_sidebar()


def test_each_edit_survives_export_undo_saving_and_a_move_and_is_in_the_glb(installed, tmp_path):
    first, moved = tmp_path / "project", tmp_path / "moved é"
    write_workspace(first / "chest")
    with installed.window(size=(640, 600)) as window:
        prepare(window)
        window.do(f"bpy.ops.opentopos.load('EXEC_DEFAULT', True, directory={str(first / 'chest')!r})")
        window.wait_for("is_idle()")
        window.do("make_every_edit(); activate(bpy.data.objects['Body']); bpy.ops.ed.undo_push()")
        edited = window.ask("scene_contents()")

        # By keys: Tab, scale the mesh, Tab. Then reselect, Export, wait, and Ctrl+Z through all of that.
        window.xdotool("mousemove", 100, 250)
        window.xdotool("key", "Tab", "a")
        window.enter("s1.1")
        window.xdotool("key", "Tab")
        window.do("activate(bpy.data.objects['Lid']); bpy.ops.ed.undo_push()")
        assert window.ask("scene_contents()") != edited
        window.do("bpy.ops.opentopos.export(formats={'glb'})")
        window.wait_for("is_idle()")
        for _ in range(5):
            if window.ask("bpy.context.mode != 'OBJECT' or scene_contents()") != edited:
                window.xdotool("key", "ctrl+z")
        window.wait_for("is_idle()")
        assert window.ask("scene_contents()") == edited

        window.do(f"bpy.ops.opentopos.export(formats={{'glb'}}, directory={str(first)!r}, filename='first')")
        window.wait_for("is_idle()")
        window.do("bpy.data.images['Painted'].pack()")
        window.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(first / 'scene.blend')!r})")
        first.rename(moved)
        window.do(f"bpy.ops.wm.open_mainfile(filepath={str(moved / 'scene.blend')!r})")
        window.do(f"bpy.ops.opentopos.export(formats={{'glb'}}, directory={str(moved)!r}, filename='second')")
        window.wait_for("is_idle()")
        assert window.ask("scene_contents()") == edited

        # Select All, Ctrl+A, All Transforms; then undo and redo.
        window.do("bpy.ops.object.select_all(action='SELECT'); bpy.ops.object.make_single_user(obdata=True)")
        window.do("activate(bpy.data.objects['Lid'], *bpy.context.selected_objects); bpy.ops.ed.undo_push()")
        corners = window.ask("corners()")
        for keys in (("ctrl+a", "a"), ("ctrl+z",), ("ctrl+shift+z",)):
            for key in keys:
                window.xdotool("key", key)
            window.settle()
            assert window.ask("corners()") == pytest.approx(corners, abs=1e-5)
        assert window.ask("scene_contents()") != edited
        assert not window.tracebacks and not first.exists()
    for name in ("first.glb", "second.glb"):
        assert_has_every_edit(moved / name, edited)


def test_a_soak_of_edits_exports_undo_duplicates_deletions_and_runs_changes_no_users_data(installed, tmp_path):
    with (
        MessagesServer(ScriptedModel(), delay=0.5) as server,
        installed.window(size=(640, 600), **server.environment) as window,
    ):
        prepare(window)
        window.run_file("restless_artist.py")
        window.do(f"bpy.ops.opentopos.load(directory={str(write_workspace(tmp_path / 'chest'))!r})")
        window.wait_for("is_idle()")
        window.do(f"restless = RestlessArtist({SOAK_SEED}, {str(tmp_path)!r})")
        for number in range(1, SOAK_STEPS + 1):
            print(number, window.ask("restless.step()"))
            time.sleep(0.15)  # for the add-on's timer
            if number % 20 == 0:
                window.wait_for("not any(run.command == 'build' for run in restless.runs.running.values())")
        window.do("if bpy.context.mode != 'OBJECT': bpy.ops.object.mode_set(mode='OBJECT')")
        window.wait_for("is_idle()")
        done = window.ask("restless.done")
        print(done)
        assert done.keys() >= {"undo", "redo", "export", "generate"} and done["during a generation"]

        finished = window.ask("[asset.id for asset in restless.finished_assets()]")
        for asset_id in finished:
            window.do(f"asset = next(one for one in assets() if one.id == {asset_id!r}); restless.export(asset, None)")
            shown = window.ask("restless.shown_bounds(asset)")
            window.wait_for("is_idle()")
            glb = trimesh.load(window.ask("str(asset.folder / 'artifacts' / 'object.glb')"))
            assert glb.bounds == pytest.approx(np.array(shown), abs=1e-4)
        window.do("restless.check('the last exports')")
        assert finished and not window.tracebacks
