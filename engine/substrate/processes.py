"""Starting and ending other programs, so that none sees a key and none outlives this process."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

# An allow-list, because a secret can be stored under any name.
_HARMLESS_VARIABLES = frozenset(
    {"PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "TEMP", "TMP", "LD_LIBRARY_PATH"}
    | {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}
    | {"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAMDATA", "PROGRAMFILES"}
    | {"USERPROFILE", "APPDATA", "LOCALAPPDATA", "NUMBER_OF_PROCESSORS", "PROCESSOR_ARCHITECTURE"}
)

# Its input ends when we die, however we die; it then kills its whole process group.
_GUARDIAN = 'read -r _; [ -z "$1" ] || rm -rf -- "$1"; kill -9 0'

_companions: "WeakKeyDictionary[subprocess.Popen[Any], threading.Thread]" = WeakKeyDictionary()


def clean_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """What a program needs in order to start, and nothing else of ours."""
    kept = {name: value for name, value in os.environ.items() if name.upper() in _HARMLESS_VARIABLES}
    return kept | dict(extra or {})


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def start_process(
    command: Sequence[str | Path], *, scratch: Path | None = None, contained: bool = False, **options: Any
) -> "subprocess.Popen[Any]":
    """`Popen` for a process whose whole tree dies when it does, or when we do (kill -9 included).

    Ctrl-C doesn't reach it. The environment defaults to `clean_environment()`. On Linux and macOS,
    `scratch` is deleted at either death. On Windows, `contained` starts it in an AppContainer.
    """
    options.setdefault("env", clean_environment())
    options.setdefault("stdin", subprocess.DEVNULL)
    started: Future[subprocess.Popen[Any]] = Future()

    # A wrapper such as bubblewrap may die with the thread that started it, so that thread lives as long as it does.
    def accompany() -> None:
        try:
            process, end_tree = _start_tied([str(word) for word in command], scratch, contained, options)
        except BaseException as error:
            started.set_exception(error)
            return
        _companions[process] = threading.current_thread()
        started.set_result(process)
        process.wait()
        end_tree()

    threading.Thread(target=accompany, name="process-companion", daemon=True).start()
    return started.result()


def wait_for_tree(process: "subprocess.Popen[Any]") -> int:
    """The exit status of one of `start_process`'s, once what it left running has been killed."""
    _companions[process].join()
    return process.wait()


def _start_tied(
    command: list[str], scratch: Path | None, contained: bool, options: dict[str, Any]
) -> "tuple[subprocess.Popen[Any], Callable[[], object]]":
    if sys.platform == "win32":
        import psutil

        from .windows_container import contain
        from .windows_job import CREATE_SUSPENDED, Job

        flags = CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
        # Only a contained process's first thread can load a program, so it gets no console host and no venv launcher.
        flags |= subprocess.DETACHED_PROCESS if contained else subprocess.CREATE_NO_WINDOW
        if contained and command[0] == sys.executable != (python := vars(sys)["_base_executable"]):
            command, options["env"] = [python, *command[1:]], options["env"] | {"__PYVENV_LAUNCHER__": sys.executable}
        job = Job()
        process = subprocess.Popen(command, creationflags=flags, **options)
        try:
            job.add(process.pid)
            if contained:
                contain(process.pid)
            psutil.Process(process.pid).resume()
        except BaseException:
            with process:
                process.kill()
            job.close()
            raise
        return process, job.close
    # The guardian comes first and leads the group, so the process is never unguarded.
    guardian = subprocess.Popen(
        ["/bin/sh", "-c", _GUARDIAN, "opentopos-guardian", str(scratch or "")],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.pathsep.join([os.defpath, os.environ.get("PATH", "")])},
        process_group=0,
    )
    try:
        return subprocess.Popen(command, process_group=guardian.pid, **options), guardian.communicate
    except BaseException:
        guardian.communicate()
        raise


def kill_tree(pid: int) -> None:
    """Kill a process and its descendants. One that has already ended is no error."""
    import psutil

    for process in _tree(pid):
        with suppress(psutil.Error):
            process.kill()


def tree_memory(pid: int) -> int:
    """Resident bytes of a process and its descendants."""
    import psutil

    total = 0
    for process in _tree(pid):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _tree(pid: int) -> list[Any]:
    import psutil

    try:
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []
