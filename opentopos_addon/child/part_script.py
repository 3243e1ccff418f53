"""Running a part script, and wording its failures so that their author can fix them."""

import builtins
import gc
import inspect
import linecache
import random
import re
import sys
import traceback
from types import ModuleType
from typing import Any

import bpy
import numpy as np

from ...engine.substrate.sandbox import ERROR_MARK, MESH_MARK, READS_MARK, Policy
from ..kit.segments import set_asset_size
from .guards.imports import guarded_import
from .part_mesh import ContractError, mesh_of
from .part_values import recording

MAX_FRAMES = 8
MAX_ERROR_CHARACTERS = 1500


def run_script(name: str, source: str, asset_size: float, values: dict[str, Any], policy: Policy) -> bytes:
    """The content of the result file."""
    set_asset_size(asset_size)
    gc.set_threshold(100_000)  # lists of coordinates would set off a search for garbage every 700 points
    source = source.removeprefix("\ufeff")
    p, reads = recording(values)
    try:
        mesh = MESH_MARK + mesh_of(_build(name, source, p, policy)).to_bytes()
        return READS_MARK + " ".join(sorted(reads)).encode() + b"\n" + mesh if reads else mesh
    except ContractError as error:
        message = str(error)
    except BaseException as error:
        message = _describe(error, f"{name}.py", source, policy)
    return ERROR_MARK + message.encode(errors="replace")


def _build(name: str, source: str, p: object, policy: Policy) -> bpy.types.Object:
    file = f"{name}.py"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    available = vars(builtins) | ({"__import__": guarded_import} if "imports" in policy.guards else {})
    module = ModuleType("part_script")
    sys.modules[module.__name__] = module  # dataclasses look their module up
    names = vars(module)
    names.update(__builtins__=available, __file__=file)
    random.seed(0)
    np.random.seed(0)
    exec(compile(source, file, "exec", dont_inherit=True), names)

    wanted = "build_" + re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
    matches = [key for key, value in names.items() if callable(value) and _plain(key) == _plain(wanted)]
    if not matches:
        others = ", ".join(f"{key}()" for key in names if key.lower().startswith("build"))
        raise ContractError(
            f"{file} must define {wanted}(), which takes `p` or nothing, and returns the part's object."
            + (f" It defines {others}." if others else "")
        )
    function = names[wanted if wanted in matches else matches[-1]]
    # An argument with a default, such as `width=0.4`, keeps it.
    first = next(iter(inspect.signature(function).parameters.values()), None)
    takes_p = first and first.kind < first.VAR_POSITIONAL and (first.default is first.empty or first.name == "p")
    return _checked_object(function(p) if takes_p else function(), wanted)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _checked_object(value: Any, function: str) -> bpy.types.Object:
    if not isinstance(value, bpy.types.Object):
        advice = "End it with `return obj`."
        if isinstance(value, list | tuple | set | dict):
            advice = "Join the pieces into one object and return that."
        elif type(value).__name__ in ("Mesh", "BMesh"):
            advice = "Put the mesh in an object, `bpy.data.objects.new(name, mesh)`, and return that."
        found = "None" if value is None else f"a {type(value).__name__}"
        raise ContractError(f"{function}() returned {found} instead of one Blender object. {advice}")
    try:
        value.name  # noqa: B018 - raises if the object is gone
    except ReferenceError:
        raise ContractError(
            f"{function}() returned an object that had been removed. After a join, return the one that was active."
        ) from None
    return value


def _describe(error: BaseException, file: str, source: str, policy: Policy) -> str:
    traceback.clear_frames(error.__traceback__)  # frees what a script that ran out of memory held
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    lines = ["Traceback (most recent call last):"] if frames else []
    for frame in frames[-MAX_FRAMES:]:
        lines += [f'  File "{file}", line {frame.lineno}, in {frame.name}', f"    {(frame.line or '')[:300]}"]
    summary = "".join(traceback.format_exception_only(error)).rstrip()[:MAX_ERROR_CHARACTERS]
    lines.append(re.sub(r"0x[0-9a-fA-F]{6,}", "0x...", summary))  # addresses differ from run to run
    if hint := _hint(error, source, policy):
        lines.append(f"Hint: {hint}")
    return "\n".join(lines)


def _hint(error: BaseException, source: str, policy: Policy) -> str | None:
    if isinstance(error, MemoryError):
        return f"The script reached its memory limit of {policy.memory_bytes / 1e6:g} MB. Make less geometry."
    if isinstance(error, SystemExit):
        return "Don't exit: return the part's object."
    if isinstance(error, PermissionError):
        return "A part script only makes geometry. It has no files, network or programs."
    hints = sys.modules.get("kit.hints")
    return hints.hint_for(error, source) if hints else None
