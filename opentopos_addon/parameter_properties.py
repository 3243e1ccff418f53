"""`window_manager.opentopos_parameters`: a property for each parameter of the asset whose sliders are in sight.

Blender fixes a property's range when it is registered, so a timer registers the group anew for each family.
"""

import json
import math
import time
from collections.abc import Callable
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty
from bpy.types import PropertyGroup, WindowManager

from .client import runs, sliders
from .client.status import Status, read_status
from .scene.assets import Asset

ATTACHMENT = "opentopos_parameters"
BUSY_SECONDS, IDLE_SECONDS, LOOK_SECONDS = 0.01, 0.5, 20


class _Group:
    wanted = registered = ""  # as JSON: the parameters without their values, and the scene's units
    cls: Any = None
    looked = 0.0


def property_name(parameter: str) -> str:
    """A parameter may be called `name`, as a property that every group has is."""
    return f"p_{parameter}"


def show(asset: Asset, status: Status) -> bool:
    """For the panel to call as it draws. False until the properties are this family's."""
    fixed = {name: entry | {"value": None} for name, entry in status["parameters"].items()}
    _Group.wanted = json.dumps([fixed, asset.units_per_metre])
    sliders.in_sight(asset.folder)
    if _Group.wanted != _Group.registered or not bpy.app.timers.is_registered(tick):
        hurry()
    return _Group.wanted == _Group.registered


def hurry() -> None:
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
    bpy.app.timers.register(tick)


def tick() -> float | None:
    now, shown = time.monotonic(), sliders.current()
    if shown is None or now > shown.seen + sliders.KEEP_WARM_SECONDS or not read_status(shown.folder).get("parameters"):
        sliders.close()
        return None
    changed = _Group.wanted != _Group.registered
    if changed:
        _register_group(*json.loads(_Group.wanted))
    if shown.folder not in runs.running and shown.step():
        changed = True
        runs.ensure_timer()
    if changed or now > _Group.looked + LOOK_SECONDS:  # only a panel that is drawn can say that it is in sight
        _Group.looked = now
        runs.redraw_panels()
    return BUSY_SECONDS if shown.is_awaited else IDLE_SECONDS / 5 if shown.is_busy else IDLE_SECONDS


def _property(name: str, entry: Status, units_per_metre: float) -> Any:
    label = entry["label"] or name.replace("_", " ").capitalize()
    options, unit = entry["options"], entry["unit"]

    def bound(shown: Callable[[Any], Any], stored: Callable[[Any], Any]) -> dict[str, Any]:
        def read(_: object) -> Any:
            value = one.value(name) if (one := sliders.current()) else None
            return shown(entry["default"] if value is None else value)

        def write(_: object, value: Any) -> None:
            if (one := sliders.current()) and one.folder not in runs.running and stored(value) != one.value(name):
                one.move({name: stored(value)})
                runs.outcomes.pop(one.folder, None)  # it spoke of another setting
                hurry()

        description = f"The design's parameter {name}. The parts follow it, with no model call"
        return {"description": description, "options": set(), "get": read, "set": write}

    if options == [False, True] and isinstance(options[0], bool):
        return BoolProperty(name=label, default=entry["default"], **bound(bool, bool))
    if options:
        items = [(str(option), str(option).replace("_", " ").capitalize(), "") for option in options]
        numbers = {option: number for number, option in enumerate(options)}
        return EnumProperty(name=label, items=items, **bound(lambda value: numbers.get(value, 0), options.__getitem__))
    lower, upper = entry["range"]
    if entry["type"] == "integer":
        ends: dict[str, Any] = {"min": math.ceil(lower), "max": math.floor(upper), "default": int(entry["default"])}
        return IntProperty(name=label, **ends, **bound(int, int))
    scale, decimals = units_per_metre if unit == "m" else 1.0, entry["decimals"]
    subtype: Any = {"m": "DISTANCE", "rad": "ANGLE"}.get(unit, "NONE")
    return FloatProperty(
        name=f"{label} ({unit})" if unit and subtype == "NONE" else label,
        subtype=subtype,
        min=lower * scale,
        max=upper * scale,
        default=entry["default"] * scale,
        precision=1 if unit == "rad" else min(decimals, 6),
        # Blender's floats are 32-bit, so an end of the range may come back just outside it.
        **bound(lambda value: value * scale, lambda value: min(max(round(value / scale, decimals + 1), lower), upper)),
    )


def _register_group(parameters: dict[str, Status], units_per_metre: float) -> None:
    _unregister_group()
    annotations = {property_name(name): _property(name, entry, units_per_metre) for name, entry in parameters.items()}
    _Group.cls = type("OpenToposParameters", (PropertyGroup,), {"__annotations__": annotations})
    bpy.utils.register_class(_Group.cls)
    setattr(WindowManager, ATTACHMENT, PointerProperty(type=_Group.cls))  # type: ignore[func-returns-value]
    _Group.registered = _Group.wanted


def _unregister_group() -> None:
    if _Group.cls:
        delattr(WindowManager, ATTACHMENT)
        bpy.utils.unregister_class(_Group.cls)
    _Group.cls, _Group.registered = None, ""


def register() -> None:
    """Nothing yet: there is no family in sight."""


def unregister() -> None:
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
    sliders.close()
    _unregister_group()
