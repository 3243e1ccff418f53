"""The life of a part child: open its two files, lock itself in, run the script, end."""

import faulthandler
import io
import json
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import bpy

from ...engine.substrate.sandbox import ERROR_MARK, REQUEST_FILE, RESULT_FILE, STACK_FILE, Policy
from .guards import lock_down
from .guards.trial import Trial
from .part_script import run_script
from .part_setup import exercise_blender, readable_paths


class PrintCounter(io.TextIOBase):
    """Drops what a script prints, and ends one that floods."""

    def __init__(self, limit: int, result: io.BufferedWriter) -> None:
        self._limit, self._count, self._result = limit, 0, result

    def write(self, text: str) -> int:
        self._count += len(text)
        if self._count > self._limit:
            message = f"The script was stopped at its output limit of {self._limit:,} printed characters. Don't print."
            _finish(self._result, ERROR_MARK + message.encode())
        return len(text)


def run_confined(message: dict[str, Any], inherited: Sequence[int]) -> NoReturn:
    """`inherited` are the open files that the script must not have: the pipes to the runner above all."""
    try:
        folder, policy = Path(message["folder"]), Policy(**message["policy"])
        request = json.loads((folder / REQUEST_FILE).read_bytes())
        _drop_inherited_files(inherited)
        result, stack = (folder / RESULT_FILE).open("wb"), (folder / STACK_FILE).open("w", encoding="utf-8")
        sys.stderr = stack
        _write_stack_when_dying(stack.fileno())
        trial = Trial(folder / REQUEST_FILE, request["trial_port"]) if "probe" in request else None
        guards, warnings = lock_down(policy, readable_paths(), trial)
        if "probe" in request:
            exercise_blender()  # a sandbox in which it can't model is no use
            report = {"version": bpy.app.version_string, "python": "{}.{}".format(*sys.version_info)}
            found = {"guards": guards, "warnings": warnings, "has_manifold": "manifold3d" in sys.modules}
            _finish(result, json.dumps(report | found).encode())
        sys.stdout = sys.stderr = PrintCounter(policy.printed_characters, result)
        values = json.loads(request["values"])
        _finish(result, run_script(request["name"], request["source"], request["asset_size"], values, policy))
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(1)  # a fork must never return into the template's loop


def _finish(result: io.BufferedWriter, content: bytes) -> NoReturn:
    result.write(content)
    result.flush()
    os._exit(0)


def _drop_inherited_files(numbers: Sequence[int]) -> None:
    """They become the null device, so that their numbers aren't reused."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in {0, 1, 2, *numbers} - {nothing}:
        os.dup2(nothing, number)


def _write_stack_when_dying(file: int) -> None:
    for fatal in (signal.SIGSEGV, signal.SIGABRT):
        signal.signal(fatal, signal.SIG_DFL)  # in place of Blender's crash reporter
    faulthandler.enable(file, all_threads=False)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGXCPU, file, all_threads=False, chain=True)
