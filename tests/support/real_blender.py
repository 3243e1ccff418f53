"""The add-on's zip in a real Blender: installed in a profile of its own, and driven headless or by mouse."""

import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODULE = "bl_ext.user_default.opentopos"
PATIENCE = 600
ROW = 16  # a little under a button's height

# Without its remote repository, Blender has nothing to contact when online access is on.
SET_UP_PROFILE = """
bpy.context.preferences.view.show_splash = False
for repository in bpy.context.preferences.extensions.repos:
    repository.enabled = not repository.use_remote_url
bpy.ops.wm.save_userpref()
"""


def blender_program():
    return os.environ.get("OPENTOPOS_TEST_BLENDER")


def has_window_tools():
    return bool(shutil.which("Xvfb") and shutil.which("xdotool"))


def build_zip(folder, *options):
    build = [sys.executable, "-X", "utf8", ROOT / "build_addon.py", "--out", folder, *options]
    return subprocess.run(build, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout.strip()


def _without_network():
    """A command prefix, where the system lets a user make a network namespace."""
    prefix = ["unshare", "--map-current-user", "--net"]
    return prefix if shutil.which("unshare") and not subprocess.run([*prefix, "true"], check=False).returncode else []


@dataclass(frozen=True)
class Installation:
    home: Path

    @classmethod
    def build(cls, home):
        archive, installation = build_zip(home), cls(home)
        for command in (["validate"], ["install-file", "-r", "user_default", "-e"]):
            extension = [blender_program(), "--offline-mode", "--command", "extension", *command, archive]
            subprocess.run([*_without_network(), *extension], env=installation.environment(), check=True)
        installation.headless(SET_UP_PROFILE)
        return installation

    def environment(self, **more):
        profile = {"HOME": str(self.home), "BLENDER_USER_RESOURCES": str(self.home / "profile")}
        return {"PATH": os.defpath, "LANG": "C.UTF-8", **profile, **more}

    def headless(self, code, *options, **environment):
        command = [blender_program(), "-b", *options, "--python-exit-code", "1", "--python-expr", f"import bpy\n{code}"]
        return subprocess.run(
            command,
            env=self.environment(**environment),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
        )

    @contextmanager
    def window(self, size=(1000, 900), **environment):
        screen = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", f"{size[0]}x{size[1]}x24"]
        with subprocess.Popen(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                display = f":{int(server.stdout.readline())}"
                window = Window(self.environment(DISPLAY=display, **environment), size)
                try:
                    yield window
                finally:
                    window.close()
            finally:
                server.terminate()


class Window:
    """Clicks and keys go through the X server. `ask` and `do` run Python in window_agent.py."""

    def __init__(self, environment, size):
        self.environment, self.log, self._answers = environment, [], queue.SimpleQueue()
        agent = Path(__file__).with_name("window_agent.py")
        geometry = ["--window-geometry", "0", "0", *map(str, size)]
        self.process = subprocess.Popen(
            [blender_program(), "--online-mode", "-noaudio", *geometry, "--python", str(agent)],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            if line.startswith("ANSWER "):
                self._answers.put(json.loads(line.removeprefix("ANSWER ")))
            elif line.strip():
                self.log.append(line)
        self._answers.put({"error": "Blender has gone"})

    def send(self, code, mode="exec"):
        print(json.dumps([mode, code]), file=self.process.stdin, flush=True)

    def do(self, code, mode="exec"):
        self.send(code, mode)
        answer = self._answers.get(timeout=PATIENCE)
        assert "error" not in answer, answer["error"] + "".join(self.log)
        return answer["value"]

    def ask(self, expression):
        return self.do(expression, "eval")

    def wait_for(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not self.ask(f"bool({expression})"):
            assert time.monotonic() < deadline, f"{expression}\n{self.ask('status()')}\n{''.join(self.log)}"
            time.sleep(0.1)

    def xdotool(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self.environment, check=True)
        self.settle()

    def settle(self):
        """Each answer takes a turn of Blender's loop: the first takes the events in, the next follows their redraw."""
        self.ask("None")
        self.ask("None")

    def click_at(self, x, y):
        self.xdotool("mousemove", x, y)
        self.xdotool("click", 1)

    def draw_plainly(self):
        """Without a GPU, drawing the viewport is most of a test's time."""
        self.do("bpy.context.preferences.system.viewport_aa = 'OFF'; overlay = viewport().spaces.active.overlay")
        self.do("overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = False")

    def skip_renders(self):
        """Have the add-on's own launch.py end in unrendered.py."""
        self.do(f"skip_renders({str(Path(__file__).with_name('unrendered.py'))!r})")

    def keep_priority(self):
        """On a busy machine, a runner that gives way to everything hardly moves."""
        self.do("addon('opentopos_addon.client.runner').NICENESS = 0")

    def open_sidebar(self):
        self.do("viewport().spaces.active.show_region_ui = True")
        # The sidebar slides in, so its tabs may not be in place on the first pass.
        for down in [*range(130, 300, 30)] * 5:
            left, top, width, _ = self.ask("rectangle(region('UI'))")
            self.click_at(left + width - 10, top + down)
            if self.ask("region('UI').active_panel_category") == "OpenTopos":
                return
        raise AssertionError("there is no OpenTopos tab")

    def find(self, text, across=0.5, below=0):
        """Run the pointer down the sidebar until it is on the button whose call or property contains `text`."""
        left, top, width, height = self.ask("rectangle(region('UI'))")
        x, seen = left + int(width * across), {}
        for y in range(max(top + 40, below), top + height, ROW):
            self.xdotool("mousemove", x, y)
            if text in (button := self.ask("hovered()")):
                return x, y
            seen[button] = y
        raise AssertionError(f"no {text} among {seen}\n{''.join(self.log)}")

    def click(self, text, across=0.5, below=0):
        """Returns the button's height on the screen."""
        _, y = self.find(text, across, below)
        self.xdotool("click", 1)
        return y

    def enter(self, text=""):
        self.xdotool("type", "--delay", 20, text)
        self.xdotool("key", "Return")

    def confirm_file_browser(self):
        self.wait_for("any(area.type == 'FILE_BROWSER' for area in window().screen.areas)")
        self.xdotool("mousemove", 380, 400)
        self.xdotool("key", "Return")
        self.wait_for("viewport()")

    def run_file(self, name):
        """One of this folder's, in the agent's globals."""
        self.do(Path(__file__).with_name(name).read_text(encoding="utf-8"))

    def screenshot(self, path, rectangle=None):
        self.settle()
        crop = ["-crop", "{2}x{3}+{0}+{1}".format(*rectangle), "+repage"] if rectangle else []
        subprocess.run(["import", "-window", "root", *crop, "-strip", str(path)], env=self.environment, check=True)

    @property
    def tracebacks(self):
        log = "".join(self.log)
        return log[log.index("Traceback") :] if "Traceback" in log else ""

    def close(self):
        if self.process.poll() is None:
            self.send("bpy.context.preferences.use_preferences_save = False; bpy.ops.wm.quit_blender()")
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()
