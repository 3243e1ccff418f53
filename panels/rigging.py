"""The buttons for rigging by hand. Each shows only while the selection is one that it works on."""

from typing import Any

from bpy.types import UILayout

from ..opentopos_addon.client.status import Status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.scene.joints import current_joint
from ..opentopos_addon.scene.tags import tag_of
from ..opentopos_addon.selection import active_joint
from ..operators.rigging import is_users, selected_model


def draw_selection(layout: UILayout, context: Context) -> None:
    if context.mode == "OBJECT" and selected_model(context):
        row = layout.row(align=True)
        row.operator("opentopos.make_asset")
        row.operator("opentopos.articulate", text="Articulate…")


def draw_adding(layout: UILayout, context: Context, asset: Asset) -> None:
    obj, empty = context.active_object, active_joint(context, asset)
    if is_users(obj) and obj.select_get():
        layout.operator("opentopos.add_part", text="Add Part…", icon="ADD")
    elif current_joint(empty)["type"] == "fixed" if empty else tag_of(obj).get("role") == "part":
        layout.operator("opentopos.add_joint", text="Add Joint…", icon="ADD")


def draw_joint_tools(layout: UILayout, joint: dict[str, Any], status: Status) -> None:
    if joint["type"] == "fixed":
        return
    row = layout.row(align=True)
    fit = row.row(align=True)
    fit.enabled = bool(joint["limit"]) and not (joint["mimic"] or joint["passive"])
    fit.operator("opentopos.fit_joint", icon="CON_ROTLIMIT")
    row.operator("opentopos.add_joint", text="", icon="LIGHT")
    row.operator("opentopos.remove_joint", text="", icon="X")
    ends = [part for part in status.get("parts", ()) if {joint["child"], joint["parent"]} & set(part["instances"])]
    overlaps = any(one["code"] == "overlap" and one["joint"] == joint["name"] for one in status.get("findings", ()))
    if (allowed := any(part.get("may_cut") for part in ends)) or (overlaps and any(part["edited"] for part in ends)):
        icon: Any = "CHECKBOX_HLT" if allowed else "CHECKBOX_DEHLT"
        layout.operator("opentopos.allow_bores", icon=icon, emboss=False).allow = not allowed
