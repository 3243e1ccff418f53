"""What to tell a model whose script raised, for the mistakes that recur."""

import difflib
import inspect
import re
import sys
from typing import Any

from .arguments import KitError

# (pattern in "ErrorType: message", hint); the first match is given.
_KNOWN = (
    (
        r"use_auto_smooth|auto_smooth_angle|calc_normals|create_normals_split|free_normals_split",
        "Blender 4.1 removed auto smooth and calc_normals. Delete the line, or use mesh.shade_smooth() and then "
        "mesh.set_sharp_from_angle(angle=0.6).",
    ),
    (
        r'enum "(FAST|FLOAT|MANIFOLD)" not found',
        'Boolean solvers have other names in other Blender versions: use solver = "EXACT" with use_self = True, '
        "or the kit's + - &.",
    ),
    (r"ensure_lookup_table|outdated internal index", "Call bm.verts.ensure_lookup_table() (or faces, edges) first."),
    (
        r"(BMesh data|StructRNA) of type \w+ has been removed",
        "That element no longer exists: join, remove, bm.free() and most bmesh.ops invalidate what they consume. "
        "Use what the operation returns.",
    ),
    (
        r'keyword "diameter[12]?" is invalid',
        "bmesh.ops take radius, radius1 and radius2 (half the size), not diameter.",
    ),
    (
        r"poll\(\) failed|context is incorrect|Context missing active object",
        "That operator needs an active, selected object in the right mode, or a window. Use bmesh or the kit; "
        "modifiers need not be applied.",
    ),
    (
        r"not in View Layer|does not contain object",
        "Link the object first: bpy.context.scene.collection.objects.link(obj).",
    ),
    (
        r"Principled BSDF|node_tree|use_nodes|Specular|Transmission",
        'Scripts make geometry only. Name a material of the design with .tag("name"), or with a material slot.',
    ),
    (r"face already exists|faces.new.*multiple times", "Two faces use the same vertices, or one repeats a vertex."),
    (
        r"Element-wise multiplication|unsupported operand.*\*.*'Matrix'",
        "Multiply matrices and vectors with @, not *.",
    ),
    (
        r"multiply sequence by non-int|unsupported operand.*'(tuple|list)' and '(tuple|list|float|int)'",
        "Tuples are not vectors: write out each coordinate, or use numpy.array.",
    ),
    (r"name '(kit|bpy|bmesh|math|mathutils)' is not defined", r"Add `import \1` at the top."),
    (r"name '(Vector|Matrix|Euler|Quaternion)' is not defined", r"Add `from mathutils import \1` at the top."),
    (r"name 'np' is not defined", "Add `import numpy as np` at the top."),
    (r"No module named", "Only kit, bpy, bmesh, mathutils, numpy and the standard library can be imported."),
    (
        r"'list' object has no attribute '(tag|move|rotate|mirror|pair|repeat|around|copies|fit|scale|wrap|rounded)'",
        "That is a list. Join a list of solids with kit.union(...); extrude an outline before moving it.",
    ),
)


def _signature(function: Any) -> str:
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return f"{function.__name__}{inspect.Signature([p for p in parameters if p.name != 'self'])}"


def _kit_hint(message: str) -> str | None:
    package = vars(sys.modules[str(__package__)])
    if "Solid" not in package:  # no manifold3d
        return None
    functions = {name: package[name] for name in package["__all__"] if inspect.isfunction(package[name])}
    methods = {
        name: member for name, member in vars(package["Solid"]).items() if name[0] != "_" and inspect.isfunction(member)
    }
    if called := re.match(r"TypeError: (Solid\.)?(\w+)\(\) (got|missing|takes)", message):
        function = (methods if called[1] else functions).get(called[2])
        return f"The call is {'solid' if called[1] else 'kit'}.{_signature(function)}." if function else None
    if missing := re.search(r"(module '[\w.]*kit'|'Solid' object) has no attribute '(\w+)'", message):
        name = missing[2]
        if name in methods or name in functions:
            return (
                f"Write solid.{_signature(methods[name])}."
                if name in methods
                else (f"Write kit.{_signature(functions[name])}.")
            )
        owner, known = ("A solid", methods) if "Solid" in missing[1] else ("The kit", functions)
        near = difflib.get_close_matches(name, known, 1)
        return f"{f'Did you mean {near[0]}? ' if near else ''}{owner} has: {', '.join(known)}."
    return None


def hint_for(error: BaseException, source: str) -> str | None:
    """One or two sentences on how to fix the script, if the mistake is a known one."""
    if isinstance(error, KitError):
        return None
    message = f"{type(error).__name__}: {error}"
    if "kit" in source and (hint := _kit_hint(message)):
        return hint
    for pattern, hint in _KNOWN:
        if found := re.search(pattern, message):
            return found.expand(hint)
    if "'NoneType' object" in message and re.search(r"context\.(active_)?object", source):
        return "There is no active object until an operator adds one: keep what bpy.data.objects.new returns."
    return None
