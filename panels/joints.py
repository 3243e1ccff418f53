"""A slider for each joint, and the active joint's settings."""

from typing import Any

from bpy.types import Object, Panel, UILayout

from ..opentopos_addon.client.status import Status
from ..opentopos_addon.context import Context
from ..opentopos_addon.properties import JOINT_TYPES
from ..opentopos_addon.scene import rig
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.scene.joints import SLIDING, current_joint, edits
from ..opentopos_addon.scene.tags import tag_of
from ..opentopos_addon.selection import active_asset, active_joint
from .common import AssetPanel, paragraph
from .rigging import draw_adding, draw_joint_tools

ICONS: dict[str, Any] = {kind: icon for kind, _name, _description, icon, _number in JOINT_TYPES}


def _draw_slider(layout: UILayout, name: str, empty: Object, is_active: bool, is_blocked: bool) -> None:
    row = layout.row(align=True)
    icon: Any = "LOCKED" if is_blocked else ICONS[current_joint(empty)["type"]]
    row.operator("opentopos.select_joint", text="", icon=icon, depress=is_active).joint = name
    slider = row.row(align=True)
    slider.enabled = not is_blocked
    slider.prop(empty, rig.VALUE_PATH, text=name, slider=True, translate=False)


def _draw_axis(layout: UILayout, axis: list[float]) -> None:
    split = layout.split(factor=0.4)
    label = split.row()
    label.alignment = "RIGHT"
    label.label(text="Axis")
    row = split.row(align=True)
    for index, letter in enumerate("XYZ"):
        is_along, sign = abs(axis[index]) > 1 - 1e-9, -1.0 if axis[index] < -0.7 else 1.0
        aim = row.operator(
            "opentopos.aim_axis", text=f"-{letter}" if is_along and sign < 0 else letter, depress=is_along
        )
        aim.axis = [sign * (other == index) for other in range(3)]
    row.operator("opentopos.aim_axis", text="", icon="ARROW_LEFTRIGHT").axis = [-value for value in axis]


class OPENTOPOS_PT_joints(AssetPanel, Panel):
    bl_label = "Joints"
    bl_parent_id = "OPENTOPOS_PT_asset"

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return bool(asset.objects("part"))

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        layout, active, empties = self.layout, active_joint(context, asset), asset.objects("joint")
        drivers = {name: empty for name, empty in empties.items() if rig.is_posable(empty)}
        if drivers:
            column = layout.column(align=True)
            for name in sorted(drivers):
                _draw_slider(
                    column, name, drivers[name], drivers[name] == active, rig.is_blocked(drivers[name], empties)
                )
            row = layout.row()
            row.prop(context.scene.opentopos, "show_ranges")
            row.operator("opentopos.rest_pose")
        elif active is None:
            paragraph(layout, context, "Nothing moves. Select a part to give it a moving joint.", dim=True)
        draw_adding(layout, context, asset)
        if edited := sum(bool(edits(empty)) for empty in empties.values()):
            layout.label(text=f"{edited} edited, not yet exported", icon="INFO")


class OPENTOPOS_PT_active_joint(AssetPanel, Panel):
    bl_label = ""
    bl_parent_id = "OPENTOPOS_PT_joints"

    @classmethod
    def poll(cls, context: Context) -> bool:
        asset = active_asset(context)
        return asset is not None and active_joint(context, asset) is not None

    def draw_header(self, context: Context) -> None:
        if asset := active_asset(context):
            self.layout.label(text=tag_of(active_joint(context, asset)).get("name", ""), translate=False)

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        layout = self.layout
        empty: Any = active_joint(context, asset)
        if empty is None:
            return
        joint, settings = current_joint(empty), empty.opentopos_joint
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(settings, "type")
        if joint["limit"]:
            quantity = "distance" if joint["type"] in SLIDING else "angle"
            column = layout.column(align=True)
            column.prop(settings, f"lower_{quantity}", text="Limit Lower")
            column.prop(settings, f"upper_{quantity}")
        if joint["type"] not in ("fixed", "path"):
            layout.prop(empty, "location", text="Origin")
            _draw_axis(layout, joint["axis"])
        draw_joint_tools(layout, joint, status)
        if rest := joint.get("rest"):
            value = f"{rest:.4g} m" if joint["type"] in SLIDING else f"{rest:.4g} rad"
            paragraph(layout, context, f"Counted from rest, which is {value} in the exports", "INFO")
        if leader := rig.leader_of(empty):
            paragraph(layout, context, f"Follows {leader}", "LINKED")
        if joint["requires"]:
            paragraph(layout, context, f"Needs {joint['requires']['joint']} opened first", "INFO")


CLASSES = (OPENTOPOS_PT_joints, OPENTOPOS_PT_active_joint)
