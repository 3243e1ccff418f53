"""From a part script to its mesh, through the sandbox."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...asset.assembly import Assembly
from ...asset.design import Design, Part
from ...asset.instances import expand_instances
from ...geometry.mesh import Mesh
from ...substrate.blender import Blender
from ...substrate.cache import Cache
from ...substrate.errors import InputError, TaskError
from ...substrate.files import write_file
from ...substrate.sandbox import ERROR_MARK, MESH_MARK, READS_MARK, Policy, ScriptRun
from ...substrate.workspace import Workspace

MAX_SOURCE_CHARACTERS = 1_000_000
MAX_MESSAGE_BYTES = 6000
MAX_READS_BYTES = 100_000


class PartError(TaskError):
    """A script gave no mesh. The text says where it went wrong and how to fix it."""


def rough_size(design: Design) -> float:
    """The asset's size as the kit is told it: a power of two, so that a small change of design rebuilds nothing."""
    return 2.0 ** round(math.log2(max(Assembly(design, expand_instances(design), (), (), {}).size, 0.001)))


def script_values(design: Design, part: Part) -> dict[str, Any]:
    """What the part's script can read from `p`."""
    return {"box": (part.box.bounds.round(9) + 0.0).tolist(), **design.parameters, **design.dimensions}


def build_part(blender: Blender, workspace: Workspace, name: str, source: str, asset_size: float = 1.0) -> Mesh:
    return build_with_values(blender, workspace, name, source, asset_size, {})[0]


def build_with_values(
    blender: Blender, workspace: Workspace, name: str, source: str, asset_size: float, values: Mapping[str, Any]
) -> tuple[Mesh, list[str]]:
    """Also the names that the script read. Its mesh is cached under their values alone, so no other rebuilds it."""
    if len(source) > MAX_SOURCE_CHARACTERS:
        raise PartError(f"{name}.py is longer than the limit of {MAX_SOURCE_CHARACTERS:,} characters.")
    cache, key = Cache(workspace, "parts"), (name, source, asset_size)

    def mesh_key(reads: list[str]) -> tuple[Any, ...]:
        return *key, {read: values.get(read) for read in reads}

    # A line for each set of names that the script has read, since its branches can differ in that.
    reads_file, known = cache.path(key, ".reads"), [""]
    with suppress(OSError):
        known += reads_file.read_text("utf-8", "replace").splitlines()
    for reads in map(str.split, known):
        if (mesh_file := cache.path(mesh_key(reads), ".npz")).is_file():
            with suppress(InputError):
                return Mesh.load(mesh_file), reads

    # A failure is kept too, so that a resumed run neither waits for it again nor words it differently.
    error_file = cache.path((*key, values, blender.identity, repr(blender.policy)), ".txt")
    if error_file.is_file():
        with error_file.open("rb") as file:
            raise PartError(_printable(file.read(MAX_MESSAGE_BYTES)))

    run = blender.run_script(name, source, asset_size, json.dumps(values))
    if run.ending == "killed":  # from outside, so no fault of the script's
        run = blender.run_script(name, source, asset_size, json.dumps(values))
    reads = []
    if run.result.startswith(READS_MARK):
        line, _, result = run.result[1:].partition(b"\n")
        reads, run = line[:MAX_READS_BYTES].decode(errors="replace").split(), replace(run, result=result)
    try:
        mesh = _mesh_from(run, name, source, blender.policy)
    except PartError as error:
        text = _printable(str(error).encode(errors="replace")[:MAX_MESSAGE_BYTES])
        if run.ending not in ("killed", "stalled"):
            with suppress(OSError):  # the folder may be read-only
                write_file(error_file, text)
        raise PartError(text) from None
    with suppress(OSError):
        mesh.save(cache.path(mesh_key(reads), ".npz"))
        if " ".join(reads) not in known:
            with reads_file.open("a", encoding="utf-8") as index:
                index.write(" ".join(reads) + "\n")
    return mesh, reads


def _mesh_from(run: ScriptRun, name: str, source: str, policy: Policy) -> Mesh:
    if run.ending != "finished":
        raise PartError(_last_position(run.stack, name, source) + _explain_ending(run, policy))
    mark, content = run.result[:1], run.result[1:]
    if mark == ERROR_MARK:
        raise PartError(_printable(content[:MAX_MESSAGE_BYTES]))
    if mark != MESH_MARK:
        raise PartError("The script ended its process instead of returning an object.")
    try:
        mesh = Mesh.from_bytes(content, f"The result of {name}.py")
    except InputError as error:
        raise PartError(str(error)) from None
    except Exception:  # a forged archive can make its readers raise nearly anything
        raise PartError(f"The result of {name}.py is not a usable mesh.") from None
    if not "".join(mesh.region_names + mesh.clear_of).isprintable():
        raise PartError("A material's name, or the clear_of property, has a control character in it.")
    return mesh


def _explain_ending(run: ScriptRun, policy: Policy) -> str:
    lighter = "Use fewer segments and subdivision levels, a coarser remesh, and booleans on simple closed meshes."
    memory = f"its memory limit of {policy.memory_bytes / 1e6:g} MB"
    return {
        "time": f"The script was stopped at its time limit of {policy.cpu_seconds} s. Does every loop end? {lighter}",
        "stalled": f"The script was stopped at its time limit. Does every loop end, and nothing wait? {lighter}",
        "memory": f"The script was stopped at {memory}. {lighter}",
        "output": f"The script was stopped at its output limit of {policy.result_bytes / 1e6:g} MB. {lighter}",
        "crashed": f"Blender crashed, or reached {memory}. Don't use a mesh, a BMesh element or an object after it "
        f"was freed, joined or removed. {lighter}",
        "killed": "The Blender that ran the script was killed from outside, twice. Is the computer short of memory?",
    }[run.ending]


def _last_position(stack: bytes, name: str, source: str) -> str:
    lines = source.splitlines()
    found = re.search(rb'File "%s\.py", line (\d{1,7})' % re.escape(name.encode()), stack)
    if not found or not 0 < int(found[1]) <= len(lines):
        return ""
    return f'  File "{name}.py", line {int(found[1])}\n    {lines[int(found[1]) - 1].strip()[:300]}\n'


def _printable(data: bytes) -> str:
    """Without control characters, which could drive the user's terminal."""
    return "".join(c for c in data.decode(errors="replace") if c.isprintable() or c == "\n")
