"""How long enabling the add-on takes, and the longest that it holds Blender's UI thread during a 30-part run.

Needs a Blender program in $OPENTOPOS_TEST_BLENDER, Xvfb and xdotool. The model is a scripted loopback server, and
the renders, which the UI thread has no part in, are left out.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from opentopos.tests.support.real_blender import MODULE, Installation, blender_program, has_window_tools
from opentopos.tests.support.scripted_model import ScriptedModel, box_script, fenced, row_of_drawers
from opentopos.tests.support.servers import MessagesServer

ENABLE_TARGET_MS, STALL_TARGET_MS = 100, 50
ENABLINGS = 5
BEVEL_SEGMENTS = 23  # 6,912 triangles a part, so some 200,000 in all

TIME_ENABLING = f"""
import addon_utils, time
started = time.perf_counter()
assert addon_utils.enable({MODULE!r}, default_set=True)
print("SECONDS", time.perf_counter() - started)
"""

# Wraps every way in which Blender's loop calls the add-on: its timer, its panels and its overlay.
TIME_CALLBACKS = """
import time
spans = []

def timed(kind, function):
    def call(*arguments):
        wall, cpu = time.perf_counter(), time.thread_time()
        try:
            return function(*arguments)
        finally:
            spans.append((kind, time.perf_counter() - wall, time.thread_time() - cpu))
    return call

runs, overlay = addon("opentopos_addon.client.runs"), addon("opentopos_addon.overlay")
runs.tick = bpy.app.handlers.persistent(timed("timer", runs.tick))
overlay.unregister()
overlay._draw = timed("overlay", overlay._draw)
overlay.register()
for cls in addon("opentopos_addon.registration").CLASSES:
    if issubclass(cls, bpy.types.Panel):
        cls.draw = (lambda draw: lambda self, context: draw(self, context))(timed("panel", cls.draw))
"""


def enabling_seconds(installation: Installation) -> float:
    """In a fresh Blender each time, so that the imports count."""
    outputs = [installation.headless(TIME_ENABLING, "--factory-startup").stdout for _ in range(ENABLINGS)]
    return statistics.median(float(output.split("SECONDS")[1].split()[0]) for output in outputs)


def callback_spans(installation: Installation, parts: int, folder: Path) -> list[tuple[str, float, float]]:
    design = row_of_drawers(parts)
    rounded = f'    made.modifiers["bevel"].segments = {BEVEL_SEGMENTS}\n    return made'
    scripts = {part["name"]: box_script(part).replace("    return made", rounded) for part in design["parts"]}
    model = ScriptedModel(design, {f"part:{name}": [fenced(script)] for name, script in scripts.items()})
    with (
        MessagesServer(model, delay=0.5) as server,
        installation.window(**server.environment) as window,
    ):
        window.draw_plainly()
        window.skip_renders()
        window.open_sidebar()
        window.do(TIME_CALLBACKS)
        window.do("bpy.context.scene.opentopos.review = False")
        window.do(f"timed('operator', lambda: bpy.ops.opentopos.generate(prompt='x', output_dir={str(folder)!r}))()")
        window.wait_for("is_idle()")
        if window.tracebacks or not window.ask("status()['passed']"):
            sys.exit(f"The run failed: {window.tracebacks or window.ask('status()')}")
        return window.ask("spans")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=30)
    parts = parser.parse_args().parts
    if not (blender_program() and has_window_tools()):
        sys.exit("Set OPENTOPOS_TEST_BLENDER to a Blender program, and install Xvfb and xdotool.")
    with tempfile.TemporaryDirectory() as scratch:
        installation = Installation.build(Path(scratch))
        print(f"Enabling the add-on: {enabling_seconds(installation) * 1000:.0f} ms (target {ENABLE_TARGET_MS} ms)")
        spans = callback_spans(installation, parts, Path(scratch, "asset"))
    print(f"Longest hold on the UI thread in a {parts}-part run (target {STALL_TARGET_MS} ms):")
    for kind in ("operator", "timer", "panel", "overlay"):
        wall, cpu = zip(*((wall, cpu) for name, wall, cpu in spans if name == kind), strict=True)
        print(f"  {kind:<9}{max(wall) * 1000:5.0f} ms, {max(cpu) * 1000:3.0f} ms of CPU, over {len(wall)} calls")


if __name__ == "__main__":
    main()
