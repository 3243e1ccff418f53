"""The runner's child Blenders: trusted ones that are kept warm, and sandboxed ones that are used once."""

import json
import re
import shutil
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from .blender_child import Child, ChildEnded, module_folder, python_version
from .errors import InputError, Stopped, TaskError
from .processes import tree_memory, usable_cores
from .sandbox import GUARDS, Policy, ScriptRun
from .sandbox_runs import ScriptRunner

MAX_TRUSTED_CHILDREN = 2  # a render uses every core already, and each child holds hundreds of MB
MAX_IDLE_BYTES = 900_000_000  # a child that has grown past this is replaced
POLL_SECONDS = 0.01

_USES_KIT = re.compile(r"\b(kit|manifold3d)\b")


@dataclass(frozen=True)
class BlenderInfo:
    version: str
    source: str  # the executable's path, or "bpy module"
    guards: tuple[str, ...]  # in force in a part child, by the names that users read
    warnings: tuple[str, ...]  # what this system's sandbox or Blender lacks


class Blender:
    """Safe to share between threads and assets. `executable` None means the bpy wheel."""

    def __init__(self, executable: Path | None = None, jobs: int | None = None, policy: Policy | None = None) -> None:
        self.executable = _find_program(executable) if executable else None
        self.jobs = max(1, jobs or usable_cores())
        self.trusted_jobs = min(self.jobs, MAX_TRUSTED_CHILDREN)
        self.policy = policy or Policy()
        self._lock = threading.RLock()
        self._closed = False
        self._children: list[Child] = []
        self._idle: list[Child] = []
        self._busy = 0
        self._slots = threading.Semaphore(self.trusted_jobs)
        self._scripts = ScriptRunner(partial(self._start_child, self.executable), self.jobs)
        self._wheel_scripts = ScriptRunner(partial(self._start_child, None), self.jobs)
        self._probing = threading.Lock()
        self._reports: dict[ScriptRunner, dict[str, Any]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def identity(self) -> str:
        """Changes when Blender is replaced by another. Needs no child."""
        path = self.executable or Path(module_folder("bpy") or "", "bpy")
        return f"{path} {path.stat().st_mtime_ns if path.exists() else 0}"

    def warm_up(self, parts: bool = True, trusted: bool = True) -> None:
        """Start children without waiting for them. Whoever needs one first is told if it failed."""
        with suppress(InputError, Stopped):
            if parts:
                self._scripts.warm_up()
            with self._lock:
                if trusted and not self._idle and not self._busy:
                    self._idle.append(self._start_child(self.executable, "jobs"))

    def call(self, job: str, arguments: dict[str, Any], timeout: float = 600) -> dict[str, Any]:
        """Run opentopos_addon/child/jobs/<job>.py in a trusted child."""
        with self._stopping_if_closed(), self._slots, self._trusted_child() as child:
            child.wait_until_ready()
            try:
                reply = child.ask({"job": job, "arguments": arguments}, timeout)
            except TimeoutError:
                raise TaskError(f"Blender's {job} job did not finish within {timeout:g} s") from None
            except ChildEnded as error:
                raise TaskError(f"Blender crashed in the {job} job: {error}") from None
            if "error" in reply:
                raise TaskError(f"Blender's {job} job failed:\n{reply['error']}")
        result: dict[str, Any] = reply["result"]
        return result

    def run_script(self, name: str, source: str, asset_size: float = 1.0, values: str = "{}") -> ScriptRun:
        """Run a part script in the sandbox. `values` is what it can read from `p`, as JSON."""
        scripts = self._scripts_with_kit() if self.executable and _USES_KIT.search(source) else self._scripts
        if scripts.contained:
            self._report(scripts)  # so the choice of a sandbox is made before any script can sway it
        request = {"name": name, "source": source, "asset_size": asset_size, "values": values}
        return self._run_confined(scripts, request, self.policy)

    def probe(self) -> BlenderInfo:
        """Ask a real part child, locked down as it would be for a script, what it is and what confines it."""
        report = self._report(self._scripts)
        warnings = list(report["warnings"])
        if sys.platform == "win32" and "container" not in report["guards"]:
            warnings.append("So a part script that reaches native code may read your files and use the network.")
        if (scripts := self._scripts_with_kit()) is not self._scripts:
            warnings.append(
                "This Blender's Python can't load manifold3d, so part scripts that use the kit "
                f"run in the bpy module (Blender {self._report(scripts)['version']})."
            )
        guards = tuple(GUARDS[guard] for guard in report["guards"])
        return BlenderInfo(report["version"], str(self.executable or "bpy module"), guards, tuple(warnings))

    def close(self) -> None:
        """End every child. Callers that are waiting for one get Stopped."""
        with self._lock:
            self._closed = True
        for child in self._children:
            child.stop()

    def _scripts_with_kit(self) -> ScriptRunner:
        """The kit needs manifold3d, and ours is built for our own version of Python, as the bpy wheel is."""
        if self._report(self._scripts)["has_manifold"]:
            return self._scripts
        if self.executable and module_folder("bpy") and self._report(self._wheel_scripts)["has_manifold"]:
            return self._wheel_scripts
        ours, theirs = python_version(), self._report(self._scripts)["python"]
        fault = f"{self.executable or 'The bpy module'} can't load manifold3d, which part scripts need"
        if ours == theirs:
            raise InputError(f"{fault}. Install OpenTopos again.")
        raise InputError(f"{fault}: its Python is {theirs}, not {ours}. Install OpenTopos with Python {theirs}.")

    def _report(self, scripts: ScriptRunner) -> dict[str, Any]:
        with self._probing:
            if scripts not in self._reports:
                self._reports[scripts] = self._try_container(scripts) if scripts.contained else self._probe(scripts)
            return self._reports[scripts]

    def _try_container(self, scripts: ScriptRunner) -> dict[str, Any]:
        """A container in which Blender can't work is given up. One that leaks is kept, but not claimed."""
        try:
            with socket.create_server(("127.0.0.1", 0)) as listener:
                return self._probe(scripts, trial_port=listener.getsockname()[1])
        except (InputError, OSError) as error:
            scripts.stop_containing()
            report = self._probe(scripts)
            cause = str(error).strip().splitlines()[-1].rpartition(": ")[2]
            lack = f"The sandbox has no {GUARDS['container']} on this system: {cause}"
            return report | {"warnings": [lack, *report["warnings"]]}

    def _probe(self, scripts: ScriptRunner, trial_port: int | None = None) -> dict[str, Any]:
        run = self._run_confined(scripts, {"probe": True, "trial_port": trial_port}, Policy())
        if run.ending != "finished":
            raise InputError(f"Blender started, but its sandbox did not: {run.stack.decode(errors='replace')}")
        report: dict[str, Any] = json.loads(run.result)
        return report

    def _run_confined(self, scripts: ScriptRunner, request: dict[str, Any], policy: Policy) -> ScriptRun:
        with self._stopping_if_closed():
            run = scripts.run(request, policy)
            if run.ending != "finished":
                self._stop_if_closed()
            return run

    def _start_child(self, executable: Path | None, role: str, contained: bool = False) -> Child:
        with self._lock:
            self._stop_if_closed()
            child = Child(executable, role, contained)
            self._children = [other for other in self._children if other.alive] + [child]
            return child

    @contextmanager
    def _trusted_child(self) -> Iterator[Child]:
        with self._lock:
            self._idle = [child for child in self._idle if child.alive]
            child = self._idle.pop() if self._idle else self._start_child(self.executable, "jobs")
            self._busy += 1
        reusable = False  # after a failure, nobody knows what state it is in
        try:
            child = self._first_ready(child)
            yield child
            reusable = tree_memory(child.process.pid) < MAX_IDLE_BYTES
        finally:
            if not reusable:
                child.stop()
            with self._lock:
                self._busy -= 1
                self._idle.append(child)

    def _first_ready(self, child: Child) -> Child:
        """A short job ends sooner than a child starts, so one that comes free meanwhile is taken instead."""
        while child.is_starting(POLL_SECONDS):
            with self._lock:
                if ready := next((other for other in self._idle if other.alive and not other.is_starting()), None):
                    self._idle[self._idle.index(ready)] = child
                    return ready
        return child

    @contextmanager
    def _stopping_if_closed(self) -> Iterator[None]:
        """A failure that closing caused is a cancellation, not a fault."""
        self._stop_if_closed()
        try:
            yield
        except (TaskError, InputError):
            self._stop_if_closed()
            raise

    def _stop_if_closed(self) -> None:
        if self._closed:
            raise Stopped("cancel", "Cancelled.")


def _find_program(executable: Path) -> Path:
    """An absolute path, since children start in a folder of their own."""
    path = Path(executable).expanduser()
    if path.suffix == ".app":
        path = path / "Contents" / "MacOS" / "Blender"
    found = path if path.is_file() else shutil.which(path)
    if not found:
        raise InputError(f"{executable}: no such Blender program")
    return Path(found).absolute()
