"""The panel's settings. Those on the scene are saved with the file; none of them is a secret."""

import math
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Object, PropertyGroup, Text

from .client import undo
from .context import Context, current_context
from .scene import rig
from .scene.assets import asset_of
from .scene.joints import set_limit, set_type
from .scene.tags import json_field, tag_of
from .selection import active_asset, objects_named, select_only

JOINT_TYPES = (
    ("fixed", "Fixed", "The part does not move against its parent", "LOCKED", 0),
    ("revolute", "Revolute", "Turns about the axis, between two limits", "DRIVER_ROTATIONAL_DIFFERENCE", 1),
    ("continuous", "Continuous", "Turns about the axis without limit", "FILE_REFRESH", 2),
    ("prismatic", "Prismatic", "Slides along the axis, between two limits", "DRIVER_DISTANCE", 3),
    (
        "path",
        "Path",
        "Runs along a track of the design. Ask for one with Change by Prompt",
        "CURVE_PATH",
        4,
    ),
)


class OpenToposReference(PropertyGroup):
    path: StringProperty(name="File", subtype="FILE_PATH")


class OpenToposSettings(PropertyGroup):
    prompt: StringProperty(name="Prompt", description="What to make, and how it should move")
    use_text: BoolProperty(name="Use Text Block", description="Take a long prompt from a text block", options=set())
    text: PointerProperty(name="Prompt", description="The text block that holds the prompt", type=Text)
    show_options: BoolProperty(name="Options", description="Size, style and triangle budget", options=set())
    size: StringProperty(name="Size", description="In your own words, such as 0.9 m wide")
    style: StringProperty(name="Style", description="Such as Art Deco, or worn industrial")
    triangles: IntProperty(
        name="Triangles", description="A budget for the whole asset; 0 for none", min=0, options=set()
    )
    references: CollectionProperty(type=OpenToposReference)
    review: BoolProperty(
        name="Review",
        description="Wait for you to approve the design before any part is paid for, and to accept each part",
        default=True,
        options=set(),
    )
    change: StringProperty(name="Change", description="What should be different. Only the parts affected are redone")
    show_ranges: BoolProperty(
        name="Show Travel",
        description="Draw each joint's axis and range of travel in the viewport",
        default=True,
        options=set(),
    )
    chosen_asset: StringProperty(options={"HIDDEN"})
    chosen_with_object: StringProperty(options={"HIDDEN"})


def _get_part_index(self: "OpenToposView") -> int:
    return int(self.parts.find(tag_of(current_context().view_layer.objects.active).get("part", "")))


def _set_part_index(self: "OpenToposView", index: int) -> None:
    asset = active_asset(current_context())
    if asset and 0 <= index < len(self.parts):
        select_only(current_context(), objects_named(asset, [self.parts[index].name]))


class OpenToposView(PropertyGroup):
    """What the lists need in order to draw. Lives on the window manager, out of reach of undo."""

    parts: CollectionProperty(type=PropertyGroup)
    part_index: IntProperty(name="Part", description="Select the part", get=_get_part_index, set=_set_part_index)
    folder: StringProperty()
    finding_index: IntProperty()

    def list_parts(self, folder: str, names: list[str]) -> None:
        if (self.folder, self.parts.keys()) != (folder, names):
            self.folder = folder
            self.parts.clear()
            for name in names:
                self.parts.add().name = name


def _rewire(self: Any, context: Context) -> None:
    if asset := asset_of(context.scene, self.id_data):
        undo.note_change()
        for _ in rig.wire(asset):
            pass


def _get_type(self: Any) -> int:
    shown = json_field(self.id_data, "shown")
    return [item[0] for item in JOINT_TYPES].index(shown["type"]) if shown else 0


def _limit_property(end: int, subtype: Any) -> Any:
    def scale(empty: Object) -> float:
        asset = asset_of(current_context().scene, empty)
        return asset.units_per_metre if asset and subtype == "DISTANCE" else 1.0

    def read(self: Any) -> float:
        limit = (json_field(self.id_data, "shown") or {}).get("limit")
        return float(limit[end]) * scale(self.id_data) if limit else 0.0

    reach = 8 * math.pi - 1e-5 if subtype == "ANGLE" else 1e6
    return FloatProperty(
        name=("Lower", "Upper")[end],
        description=f"How far the joint can go {('against', 'along')[end]} its axis, from the rest pose",
        subtype=subtype,
        min=0.0 if end else -reach,
        max=reach if end else 0.0,
        step=100 if subtype == "ANGLE" else 1,
        precision=1 if subtype == "ANGLE" else 3,
        options=set(),
        get=read,
        set=lambda self, value: set_limit(self.id_data, end, value / scale(self.id_data)),
        update=_rewire,
    )


class OpenToposJoint(PropertyGroup):
    """A view of the joint stored on its empty, which the rig needs also where the add-on is missing."""

    type: EnumProperty(
        name="Type",
        description="How the part moves against its parent",
        items=JOINT_TYPES,
        options=set(),
        get=_get_type,
        set=lambda self, index: set_type(self.id_data, JOINT_TYPES[index][0]),
        update=_rewire,
    )
    lower_angle: _limit_property(0, "ANGLE")
    upper_angle: _limit_property(1, "ANGLE")
    lower_distance: _limit_property(0, "DISTANCE")
    upper_distance: _limit_property(1, "DISTANCE")


CLASSES = (OpenToposReference, OpenToposSettings, OpenToposView, OpenToposJoint)


ATTACHMENTS = (
    (bpy.types.Scene, "opentopos", OpenToposSettings),
    (bpy.types.WindowManager, "opentopos", OpenToposView),
    (bpy.types.Object, "opentopos_joint", OpenToposJoint),
)


def register() -> None:
    for owner, name, group in ATTACHMENTS:
        setattr(owner, name, PointerProperty(type=group))  # type: ignore[func-returns-value]


def unregister() -> None:
    for owner, name, _ in ATTACHMENTS:
        delattr(owner, name)
