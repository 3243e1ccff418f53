"""What makes joints move, in plain Blender features that need neither the add-on nor scripts.

A joint's empty has the slider, a custom property. A simple-expression driver turns or slides a hidden pivot by it, and
a constraint applies the pivot's motion to the child part in the empty's space. At value 0 that motion is the identity
wherever the empty is, which is why moving the empty drags nothing along.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import bpy
from bpy.types import Object

from ...engine.substrate.files import digest
from .assets import Asset
from .joints import SLIDING, Entry, current_joint, track_samples
from .tags import json_field, set_tag, tag_of

VALUE = "value"
VALUE_PATH = f'["{VALUE}"]'
CONSTRAINT = "OpenTopos Joint"
UNLIMITED = 1e6
# An F-curve takes any position within 1e-4 of a key for that key, so its horizontal axis is in thousandths.
CURVE_SCALE = 1000
SLACK = 1e-5  # drivers work in single precision


class Reading(NamedTuple):
    """An object's `value`, held within a limit: scripts can set a slider beyond its ends."""

    source: Object
    limit: list[float] | None


def leader_of(empty: Object) -> str | None:
    """The joint that this one follows, as a mimic or as a passive joint of a linkage."""
    joint = current_joint(empty)
    link = joint["mimic"] or (joint["passive"] and json_field(empty, "follows"))
    return link["joint"] if link else None


def has_slider(empty: Object) -> bool:
    return empty.get(VALUE) is not None


def is_posable(empty: Object) -> bool:
    """Whether the joint has a slider of its own, rather than following another or being fixed."""
    return has_slider(empty) and current_joint(empty)["type"] != "fixed" and not leader_of(empty)


def set_value(empty: Object, value: float) -> None:
    empty[VALUE] = float(value)
    empty.update_tag()


def wire(asset: Asset) -> Iterator[None]:
    """Bring drivers and constraints in line with the joints, yielding after each joint that needed work."""
    empties, parts, pivots = asset.objects("joint"), asset.objects("part"), asset.objects("pivot")
    joints = {name: current_joint(empty) for name, empty in empties.items()}
    moving = {name: joint for name, joint in joints.items() if joint["type"] != "fixed" and joint["child"] in parts}
    for name in pivots.keys() - moving.keys():
        bpy.data.objects.remove(pivots[name])
    for name in parts.keys() - {joint["child"] for joint in moving.values()}:
        unwire(parts[name])
    for name in moving.keys() - pivots.keys():
        pivots[name] = asset.add("pivot", name, f"{name} pivot")
        pivots[name].hide_viewport = pivots[name].hide_select = True
        pivots[name].parent = empties[name]
        yield

    def reading(name: str | None) -> Reading | None:
        """Of the value that takes effect: a joint that requires another has it on its pivot."""
        if name not in moving:
            return None
        is_gated = (moving[name]["requires"] or {}).get("joint") in moving
        return Reading(pivots[name], None) if is_gated else Reading(empties[name], _own_limit(moving[name]))

    for name, joint in moving.items():
        empty, child, pivot, leader = empties[name], parts[joint["child"]], pivots[name], leader_of(empties[name])
        followed, required = reading(leader), reading((joint["requires"] or {}).get("joint"))
        read = [(one.source.session_uid, one.limit) for one in (followed, required) if one]
        curves = [tag_of(empty).get(field) for field in ("follows", "track")]
        state = digest([obj.session_uid for obj in (empty, child, pivot)], joint, read, curves)
        if tag_of(pivot).get("state") == state and CONSTRAINT in child.constraints:
            continue
        _add_slider(empty, joint, in_metres=asset.units_per_metre == 1)
        if leader and followed:
            _follow(empty, joint, followed, is_cyclic=moving[leader]["type"] == "continuous")
        _drive_pivot(pivot, empty, joint, required)
        _constrain(child, pivot, empty)
        set_tag(pivot, state=state)
        yield
    share_actions(asset)


def unwire(part: Object) -> None:
    if constraint := part.constraints.get(CONSTRAINT):
        part.constraints.remove(constraint)
    _stash(part, None)


def is_blocked(empty: Object, empties: Mapping[str, Object]) -> bool:
    """Whether the joint that this one requires is outside its range."""
    needed = current_joint(empty)["requires"]
    if not needed or (other := empties.get(needed["joint"])) is None or not has_slider(other):
        return False
    value = 0.0 if is_blocked(other, empties) else other[VALUE]
    return not needed["range"][0] - SLACK <= value <= needed["range"][1] + SLACK


def share_actions(asset: Asset) -> bool:
    """Stash each slider's action on the parts that it moves. Exporters sample only objects that have an action.

    Returns whether anything changed.
    """
    empties, parts, changed = asset.objects("joint"), asset.objects("part"), False
    for empty in empties.values():
        if (part := parts.get(json_field(empty, "loaded")["child"])) and CONSTRAINT in part.constraints:
            chain = [empty]
            while (leader := empties.get(leader_of(chain[-1]) or "")) and leader not in chain:
                chain.append(leader)
            changed |= _stash(part, chain[-1])
    return changed


def _stash(part: Any, slider: Any) -> bool:
    animation = slider and slider.animation_data
    action, slot = animation and animation.action, getattr(animation, "action_slot", None)
    changed = bool(action)
    for track in list(part.animation_data.nla_tracks) if part.animation_data else ():
        if [strip.name.startswith(CONSTRAINT) for strip in track.strips] == [True]:
            if (track.strips[0].action, getattr(track.strips[0], "action_slot", None)) == (action, slot):
                return False
            part.animation_data.nla_tracks.remove(track)
            changed = True
    if action:
        track = part.animation_data_create().nla_tracks.new()
        track.name, track.mute, track.lock = slider.name, True, True  # glTF merges the tracks of one name
        strip = track.strips.new(CONSTRAINT, int(action.frame_range[0]), action)
        strip.name = CONSTRAINT
        if slot:
            strip.action_slot = slot
    return changed


def _own_limit(joint: Entry) -> Any:
    return None if joint["mimic"] or joint["passive"] else joint["limit"]


def _add_slider(empty: Any, joint: Entry, in_metres: bool) -> None:
    lower, upper = _own_limit(joint) or (-UNLIMITED, UNLIMITED)
    soft_lower, soft_upper = joint["limit"] or (-math.pi, math.pi)
    if VALUE in empty:
        empty.driver_remove(VALUE_PATH)
    set_value(empty, min(max(empty.get(VALUE, 0.0), lower), upper))
    slides = joint["type"] in SLIDING
    empty.id_properties_ui(VALUE).update(
        min=lower,
        max=upper,
        soft_min=soft_lower,
        soft_max=soft_upper,
        default=0.0,
        precision=3 if slides else 1,
        subtype=("DISTANCE" if in_metres else "NONE") if slides else "ANGLE",
        description="Pose of the joint; 0 is the rest pose",
    )


def _driver(owner: Object, path: str, index: int, expression: str, **readings: Reading) -> Any:
    """Each of `readings` stands in braces in the expression."""
    curve: Any = owner.driver_add(path, index)
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()
    terms = {}
    for name, (source, limit) in readings.items():
        variable = curve.driver.variables.new()
        variable.name, variable.targets[0].id, variable.targets[0].data_path = name, source, VALUE_PATH
        terms[name] = f"min(max({name}, {float(limit[0])!r}), {float(limit[1])!r})" if limit else name
    curve.driver.expression = expression.format(**terms)
    return curve


def _follow(empty: Object, joint: Entry, leader: Reading, is_cyclic: bool) -> None:
    if joint["mimic"]:
        _driver(empty, VALUE_PATH, -1, f"{float(joint['mimic']['multiplier'])!r} * {{value}}", value=leader)
        return
    _look_up(empty, VALUE_PATH, -1, leader, json_field(empty, "follows")["samples"], is_cyclic)


def _look_up(
    owner: Object, path: str, index: int, value: Reading, samples: Sequence[Sequence[float]], is_cyclic: bool = False
) -> None:
    curve = _driver(owner, path, index, f"{CURVE_SCALE} * {{value}}", value=value)
    points = curve.keyframe_points
    points.add(len(samples))
    points.foreach_set("co", [number for x, y in samples for number in (x * CURVE_SCALE, y)])
    for point in points:
        point.interpolation = "LINEAR"
    curve.extrapolation = "CONSTANT"
    if is_cyclic:
        cycles: Any = curve.modifiers.new("CYCLES")
        cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET"
    curve.update()


def _drive_pivot(pivot: Object, empty: Object, joint: Entry, required: Reading | None) -> None:
    pivot.animation_data_clear()
    pivot.parent = empty
    pivot.location = pivot.rotation_euler = (0, 0, 0)
    value = Reading(empty, _own_limit(joint))
    if required:
        lower, upper = joint["requires"]["range"]
        pivot[VALUE] = 0.0
        gate = f"{{value}} * ({lower - SLACK:.7g} <= {{other}} <= {upper + SLACK:.7g})"
        _driver(pivot, VALUE_PATH, -1, gate, value=value, other=required)
        value = Reading(pivot, None)
    if joint["type"] != "path":
        _driver(pivot, "location" if joint["type"] == "prismatic" else "rotation_euler", 2, "{value}", value=value)
        return
    samples = track_samples(empty)
    for index in (0, 1):
        _look_up(pivot, "location", index, value, [(at, shift[index]) for at, shift, _ in samples])
    _look_up(pivot, "rotation_euler", 2, value, [(at, turn) for at, _, turn in samples])


def _constrain(child: Object, pivot: Object, empty: Object) -> None:
    constraint: Any = child.constraints.get(CONSTRAINT) or child.constraints.new("COPY_TRANSFORMS")
    constraint.name = CONSTRAINT
    constraint.target, constraint.target_space = pivot, "LOCAL"
    constraint.space_object, constraint.owner_space = empty, "CUSTOM"
    constraint.mix_mode = "BEFORE_FULL"
