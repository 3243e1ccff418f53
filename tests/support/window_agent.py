"""Runs inside a Blender window: executes each line of stdin on the UI thread, and prints the answer."""

import json
import queue
import sys
import threading
import traceback

import bpy

requests = queue.SimpleQueue()


def window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return next((area for area in window().screen.areas if area.type == "VIEW_3D"), None)


def region(kind):
    return viewport() and next(region for region in viewport().regions if region.type == kind)


def rectangle(part):
    """Left, top, width and height of an area or region, in screen coordinates."""
    return [part.x, window().height - part.y - part.height, part.width, part.height]


def hovered():
    """The operator call or the property behind the sidebar's button under the pointer."""
    with bpy.context.temp_override(window=window(), area=viewport(), region=region("UI")):
        if bpy.ops.ui.copy_python_command_button.poll():
            bpy.ops.ui.copy_python_command_button()
            return bpy.context.window_manager.clipboard
        return bpy.context.property[1] if bpy.context.property else ""


def addon(module):
    return sys.modules[f"bl_ext.user_default.opentopos.{module}"]


def status():
    asset = addon("opentopos_addon.selection").active_asset(bpy.context)
    return addon("opentopos_addon.client.status").read_status(asset.folder) if asset else {}


def states():
    return {part["name"]: part["state"] for part in status().get("parts", ())}


def is_idle():
    return (
        not addon("opentopos_addon.client.runs").running and not addon("opentopos_addon.client.following").is_behind()
    )


def skip_renders(unrendered):
    runs = addon("opentopos_addon.client.runs")
    real_command = runs.runner_command

    def command(arguments):
        python, isolation, launcher, *rest = real_command(arguments)
        ending = f"runpy.run_module = lambda _, **named: runpy.run_path({unrendered!r}, **named)"
        launch = f"runpy.run_path({launcher!r}, run_name='__main__')"
        return [python, isolation, "-c", f"import runpy; {ending}; {launch}", *rest]

    runs.runner_command = command


def serve():
    """One request a turn: on a busy machine the next can arrive before this returns, with no events handled between."""
    if not requests.empty():
        mode, code = json.loads(requests.get())
        try:
            with bpy.context.temp_override(window=window(), area=viewport(), region=region("WINDOW")):
                answer = json.dumps({"value": (eval if mode == "eval" else exec)(code, globals())})
        except Exception:
            answer = json.dumps({"error": traceback.format_exc()})
        print(f"\nANSWER {answer}", flush=True)
    return 0.02


def listen():
    with open(0, "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            requests.put(line)


threading.Thread(target=listen, daemon=True).start()
bpy.app.timers.register(serve, persistent=True)
