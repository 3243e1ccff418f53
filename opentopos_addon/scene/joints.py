"""A joint as an empty: at its origin, with local Z along its axis. Reads the user's edits back from it."""

import json
import math
from collections.abc import Sequence
from typing import Any

from bpy.types import Object
from mathutils import Vector

from .tags import json_field, set_tag, tag_of

Entry = dict[str, Any]

# Blender keeps single precision. A difference below this, relative to the value, is rounding and not an edit.
ROUNDING = 5e-7
DEFAULT_LIMITS = {"revolute": [0.0, math.pi / 2], "prismatic": [0.0, 0.1], "path": [0.0, 0.1]}
SLIDING = ("prismatic", "path")
EDITABLE = ("type", "limit", "origin_xyz", "axis")


def current_joint(empty: Object) -> Entry:
    """The joint as the scene has it now. What the user has not touched keeps the workspace's exact value."""
    joint: Entry = {**json_field(empty, "loaded"), **json_field(empty, "shown")}
    frame = empty.matrix_basis
    noise = ROUNDING * max(1.0, *map(abs, joint["origin_xyz"]))
    joint["origin_xyz"] = [
        shown if abs(now - shown) <= noise else round(now, 6) + 0.0
        for now, shown in zip(frame.translation[:], joint["origin_xyz"], strict=True)
    ]
    axis = frame.col[2].xyz.normalized()
    if axis.length and (axis - Vector(joint["axis"])).length > 2 * ROUNDING:
        joint["axis"] = [round(value, 6) + 0.0 for value in axis[:]]
    if joint["type"] not in DEFAULT_LIMITS:
        joint["limit"] = None
    if joint["type"] == "fixed":
        joint.update(mimic=None, requires=None, passive=False)
    return joint


def edits(empty: Object, since: str = "loaded") -> Entry:
    """The editable fields that differ from the joint as "loaded" from the workspace, or as last "sent" to it."""
    joint, before = current_joint(empty), json_field(empty, since) or json_field(empty, "loaded")
    fields = ("type",) if joint["type"] == "fixed" else EDITABLE
    return {field: joint[field] for field in fields if joint[field] != before[field]}


def take_changes(empty: Object) -> Entry:
    """The fields to send to the workspace. Only these, since its files may have been changed by hand meanwhile."""
    if not (edits(empty) or edits(empty, since="sent")):
        return {}
    joint, earlier = current_joint(empty), [json_field(empty, since) for since in ("loaded", "sent")]
    set_tag(empty, sent=json.dumps(joint))
    return {field: value for field, value in joint.items() if any(one and one[field] != value for one in earlier)}


def load_joint(empty: Object, joint: Entry, fallback_origin: Sequence[float]) -> None:
    """Show the workspace's joint, under any edits that the user has not exported yet."""
    pending = edits(empty, since="sent") if "loaded" in tag_of(empty) else {}
    set_tag(empty, loaded=json.dumps(joint), sent=None)
    shown = {field: joint[field] for field in EDITABLE} | pending
    shown["origin_xyz"] = shown["origin_xyz"] or [round(value, 6) for value in fallback_origin]
    shown["axis"] = shown["axis"] or [0.0, 0.0, 1.0]
    empty.location = shown["origin_xyz"]
    empty.delta_location = empty.delta_rotation_euler = (0, 0, 0)  # they are in the edits already
    set_axis(empty, shown["axis"])
    _show(empty, shown)


def track_samples(empty: Object) -> list[tuple[float, Vector, float]]:
    """Values of a path joint, each with the shift in the empty's space and the turn."""
    into_own = empty.matrix_basis.to_3x3().inverted_safe()
    return [(value, into_own @ Vector(shift), turn) for value, *shift, turn in json_field(empty, "track") or ()]


def set_axis(empty: Object, axis: Sequence[float]) -> None:
    x, y, z = (value + 0.0 for value in axis)
    empty.rotation_mode = "XYZ"
    empty.rotation_euler = (math.atan2(-y, math.hypot(x, z)) + 0.0, math.atan2(x, z), 0.0)


def set_type(empty: Object, kind: str) -> None:
    shown, loaded = json_field(empty, "shown"), json_field(empty, "loaded")
    if kind != shown["type"] and (kind != "path" or loaded["type"] == "path"):  # only a design draws a track
        _show(empty, {**shown, "type": kind, "limit": loaded["limit"] if kind == loaded["type"] else None})


def set_limit(empty: Object, end: int, value: float) -> None:
    """Set the lower (0) or upper (1) limit. The range always holds 0, the rest pose."""
    shown = json_field(empty, "shown")
    shown["limit"][end] = round(max(value, 0.0) if end else min(value, 0.0), 6) + 0.0
    _show(empty, shown)


def _show(empty: Object, shown: Entry) -> None:
    set_tag(empty, shown=json.dumps({**shown, "limit": shown["limit"] or DEFAULT_LIMITS.get(shown["type"])}))
    empty.hide_viewport = shown["type"] == "fixed"
