"""One child Blender process, and the JSON lines that go to it and come back."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from .errors import InputError
from .processes import clean_environment, kill_tree, start_process, wait_for_tree
from .sandbox import REPLY_MARK

CHILD_FOLDER = Path(__file__).resolve().parents[2] / "opentopos_addon" / "child"
BLENDER_PYTHONS = {"3.11": "4.2 to 5.0", "3.13": "5.1 or newer"}  # in blender.org's builds
START_SECONDS = 180
LOG_TAIL_BYTES = 1500
LINUX_LIBRARIES = "libgl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1"

_GRAPHICS_VARIABLES = (
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_CACHE_HOME"),
    *("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ONEAPI_DEVICE_SELECTOR"),
)
_INSTALLATION_VARIABLES = ("BLENDER_SYSTEM_RESOURCES", "BLENDER_SYSTEM_DATAFILES", "BLENDER_SYSTEM_PYTHON")


class ChildEnded(Exception):
    """The process ended before it answered."""


class Child:
    """`role` is "jobs" (trusted), or "template" or "spare" (for part scripts). Starting doesn't block."""

    def __init__(self, executable: Path | None, role: str, contained: bool = False) -> None:
        command = _command(executable, role)
        self._name = str(executable or "the bpy module")
        self._scratch = Path(tempfile.mkdtemp(prefix="opentopos-"))
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed when the child has ended
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._hello: Future[dict[str, Any]] = Future()
        self._start_deadline = time.monotonic() + START_SECONDS
        self._awaited = {0: self._hello}
        self._last_words = ""
        self.ended = threading.Event()
        try:
            self.process = start_process(
                command,
                scratch=self._scratch,
                contained=contained,
                env=_environment(role, self._scratch),
                cwd=self._scratch,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
            )
        except OSError as error:
            self._clean_up()
            raise InputError(f"Blender could not be started from {self._name}: {error.strerror or error}") from None
        threading.Thread(target=self._read_replies, name=f"blender-{role}", daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self.ended.is_set()

    def is_starting(self, patience: float = 0) -> bool:
        return not wait([self._hello], patience).done and time.monotonic() < self._start_deadline

    def wait_until_ready(self) -> None:
        try:
            self._hello.result(max(self._start_deadline - time.monotonic(), 0))
        except (ChildEnded, TimeoutError) as error:
            self.stop()
            reason = str(error) or "no answer"
            if "cannot open shared object file" in reason:
                reason += f"\nBlender needs some system libraries. On Debian or Ubuntu: apt install {LINUX_LIBRARIES}"
            raise InputError(f"Blender could not be started from {self._name}: {reason}") from None

    def send(self, message: dict[str, Any]) -> Future[dict[str, Any]]:
        reply: Future[dict[str, Any]] = Future()
        number = next(self._numbers)
        line = json.dumps(message | {"number": number}, default=os.fspath).encode() + b"\n"
        with self._lock:
            if not self.alive:
                reply.set_exception(ChildEnded(self._last_words))
                return reply
            self._awaited[number] = reply
            assert self.process.stdin
            with suppress(OSError):  # the reader reports a child that has died
                self.process.stdin.write(line)
                self.process.stdin.flush()
        return reply

    def ask(self, message: dict[str, Any], timeout: float) -> dict[str, Any]:
        return self.send(message).result(timeout)

    def stop(self) -> None:
        if self.process.returncode is None:
            kill_tree(self.process.pid)
        self.ended.wait(10)

    def _read_replies(self) -> None:
        assert self.process.stdin and self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                if line.startswith(REPLY_MARK) and line.endswith(b"\n"):
                    reply = json.loads(line.removeprefix(REPLY_MARK))
                    self._awaited.pop(reply["number"]).set_result(reply)
        status = wait_for_tree(self.process)
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
        log = self._log.read(LOG_TAIL_BYTES).decode(errors="replace")
        self._last_words = f"it ended with status {status}\n{log}".strip()
        self._clean_up()
        with self._lock:
            self.ended.set()
            with suppress(OSError):
                self.process.stdin.close()
        for awaited in self._awaited.values():
            awaited.set_exception(ChildEnded(self._last_words))

    def _clean_up(self) -> None:
        self._log.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def module_folder(name: str) -> str | None:
    """The entry of sys.path that provides a module, found without importing it."""
    spec = PathFinder.find_spec(name)
    if spec is None or spec.origin is None:
        return None
    return str(Path(spec.origin).parents[1 if spec.submodule_search_locations else 0])


def _command(executable: Path | None, role: str) -> list[str | Path]:
    script = CHILD_FOLDER / "main.py"
    settings: dict[str, Any] = {"role": role, "sites": [], "manifold": module_folder("manifold3d")}
    if executable is None:
        if not module_folder("bpy"):
            raise InputError(_explain_missing_bpy())
        settings["sites"] = list(filter(None, map(module_folder, ("bpy", "numpy"))))
        return [sys.executable, "-P", script, json.dumps(settings)]
    return [
        executable,
        *("--background", "--factory-startup", "-noaudio", "--disable-autoexec", "--python-use-system-env"),
        *(() if role == "jobs" else ("--threads", "1")),
        *("--python-exit-code", "1", "--python", script, "--", json.dumps(settings)),
    ]


def python_version() -> str:
    return "{}.{}".format(*sys.version_info)


def _explain_missing_bpy() -> str:
    python = python_version()
    if python in BLENDER_PYTHONS:
        return (
            "There is no Blender: install the bpy package in this Python, "
            f"or pass --blender PATH to a Blender that has Python {python} too ({BLENDER_PYTHONS[python]})."
        )
    return (
        f"There is no Blender for Python {python}. Install OpenTopos with Python {' or '.join(BLENDER_PYTHONS)}, "
        "which brings one, or use `python dev.py run` in its folder, which fetches all that it needs."
    )


def _environment(role: str, scratch: Path) -> dict[str, str]:
    passed_on = _INSTALLATION_VARIABLES + (_GRAPHICS_VARIABLES if role == "jobs" else ())
    extra = {name: os.environ[name] for name in passed_on if name in os.environ}
    # An empty profile keeps the user's add-ons and start-up scripts out.
    extra |= dict.fromkeys(("BLENDER_USER_RESOURCES", "TMPDIR", "TEMP", "TMP"), str(scratch))
    extra |= {"PYTHONHASHSEED": "0", "PYTHONNOUSERSITE": "1", "PYTHONUTF8": "1", "OPENBLAS_NUM_THREADS": "1"}
    if role != "jobs":
        extra |= {"OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    return clean_environment(extra)
