"""Running a script in a child that is used once: forked from a template on Linux, a ready spare elsewhere."""

import errno
import json
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .blender_child import Child, ChildEnded
from .errors import TaskError
from .processes import tree_memory
from .sandbox import REQUEST_FILE, RESULT_FILE, STACK_FILE, Ending, Policy, ScriptRun

CAN_FORK = sys.platform == "linux"  # macOS's system libraries don't survive a fork
CAN_CONTAIN = sys.platform == "win32"
MAX_SPARES = 3  # each is a whole Blender, where a fork shares its memory
MAX_STACK_BYTES = 20_000
MIN_FREE_BYTES = 1_000_000
POLL_SECONDS = 0.05


class ScriptRunner:
    def __init__(self, start_child: Callable[[str, bool], Child], jobs: int) -> None:
        self.contained = CAN_CONTAIN
        self._start_child = start_child
        self._forks = CAN_FORK
        self._wanted = 1 if self._forks else min(jobs, MAX_SPARES)
        self._slots = threading.Semaphore(jobs if self._forks else self._wanted)
        self._lock = threading.Lock()
        self._waiting: list[Child] = []

    def warm_up(self) -> None:
        with self._lock:
            self._top_up()

    def stop_containing(self) -> None:
        with self._lock:
            self.contained = False
            for child in self._waiting:
                child.stop()

    def run(self, request: dict[str, Any], policy: Policy) -> ScriptRun:
        with self._slots, tempfile.TemporaryDirectory(prefix="opentopos-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / REQUEST_FILE).write_text(json.dumps(request), encoding="utf-8")
            for file in (RESULT_FILE, STACK_FILE):
                (folder / file).touch()
            if not self.contained:
                policy = replace(policy, guards=tuple(guard for guard in policy.guards if guard != "container"))
            child = self._take()
            child.wait_until_ready()
            ending = (self._run_fork if self._forks else self._run_spare)(child, folder, policy)
            if (folder / RESULT_FILE).stat().st_size >= policy.result_bytes:
                ending = "output"
            if ending == "crashed" and shutil.disk_usage(folder).free < MIN_FREE_BYTES:  # no fault of the script's
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), name)
            with (folder / STACK_FILE).open("rb") as stack:
                result = (folder / RESULT_FILE).read_bytes() if ending == "finished" else b""
                return ScriptRun(ending, result, stack.read(MAX_STACK_BYTES))

    def _top_up(self) -> None:
        self._waiting = [child for child in self._waiting if child.alive]
        while len(self._waiting) < self._wanted:
            self._waiting.append(self._start_child("template" if self._forks else "spare", self.contained))

    def _take(self) -> Child:
        with self._lock:
            self._top_up()
            return self._waiting[0] if self._forks else self._waiting.pop(0)

    def _run_fork(self, template: Child, folder: Path, policy: Policy) -> Ending:
        try:
            reply = template.ask({"folder": folder, "policy": asdict(policy)}, policy.wall_seconds + 60)
        except (ChildEnded, TimeoutError):
            template.stop()
            return "killed"
        if "error" in reply:
            raise TaskError(f"Blender could not start the script: {reply['error']}")
        ending: Ending = reply["ending"]
        return ending

    def _run_spare(self, spare: Child, folder: Path, policy: Policy) -> Ending:
        try:
            memory_limit = tree_memory(spare.process.pid) + policy.memory_bytes
            deadline = time.monotonic() + min(policy.wall_seconds, 2 * policy.cpu_seconds)
            spare.send({"folder": folder, "policy": asdict(policy)})
            while not spare.ended.wait(POLL_SECONDS):
                if time.monotonic() > deadline:
                    return "stalled"
                if tree_memory(spare.process.pid) > memory_limit:
                    return "memory"
                if sum(file.stat().st_size for file in folder.iterdir()) > policy.result_bytes:
                    return "output"
            endings: dict[int, Ending] = {0: "finished"}
            if sys.platform != "win32":
                endings |= {-signal.SIGXCPU: "time", -signal.SIGKILL: "killed", -signal.SIGTERM: "killed"}
            return endings.get(spare.process.returncode, "crashed")
        finally:
            spare.stop()
            self.warm_up()
