"""Looking at an asset: its poses, joints, findings and the judge's words."""

import textwrap
from collections.abc import Mapping
from typing import Any

from bpy.props import FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Operator
from mathutils import Vector

from ..opentopos_addon.client.status import read_status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene import rig
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.scene.baseline import baseline
from ..opentopos_addon.scene.joints import current_joint, set_axis
from ..opentopos_addon.selection import active_joint, objects_named, select_only
from .base import OnAsset, Reporting


def _pose(asset: Asset, values: Mapping[str, float]) -> None:
    """The values are those of the asset as it was checked, at its scale."""
    scale = Vector(baseline(asset)["scale"])
    for name, empty in asset.objects("joint").items():
        if rig.has_slider(empty):
            joint = current_joint(empty)
            stretch = (scale * Vector(joint["axis"])).length if joint["type"] == "prismatic" else 1
            rig.set_value(empty, values.get(name, 0.0) / stretch)


class OPENTOPOS_OT_rest_pose(OnAsset, Operator):
    """Set every joint back to 0"""

    bl_idname = "opentopos.rest_pose"
    bl_label = "Rest Pose"
    bl_options = {"UNDO"}

    def run_on(self, _context: Context, asset: Asset) -> None:
        _pose(asset, {})


class OPENTOPOS_OT_frame(OnAsset, Operator):
    """Move the view to the asset"""

    bl_idname = "opentopos.frame"
    bl_label = "Frame Asset"

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        return None if asset.objects("part") else "The asset has no parts yet"

    def run_on(self, _context: Context, asset: Asset) -> None:
        from ..opentopos_addon.viewport import frame

        frame(asset)


class OPENTOPOS_OT_select_joint(OnAsset, Operator):
    """Select the joint's empty. Move or turn it to change the joint's origin and axis"""

    bl_idname = "opentopos.select_joint"
    bl_label = "Select Joint"
    bl_options = {"UNDO", "INTERNAL"}

    joint: StringProperty()

    def run_on(self, context: Context, asset: Asset) -> None:
        select_only(context, [empty for name, empty in asset.objects("joint").items() if name == self.joint])


class OPENTOPOS_OT_aim_axis(OnAsset, Operator):
    """Lay the axis along one of the asset's own, or reverse it. For any other direction, turn the empty"""

    bl_idname = "opentopos.aim_axis"
    bl_label = "Set Axis"
    bl_options = {"UNDO", "INTERNAL"}

    axis: FloatVectorProperty(name="Axis")

    def run_on(self, context: Context, asset: Asset) -> None:
        if empty := active_joint(context, asset):
            set_axis(empty, self.axis[:])


class OPENTOPOS_OT_show_finding(OnAsset, Operator):
    """Select the parts concerned, and pose the asset where it happens"""

    bl_idname = "opentopos.show_finding"
    bl_label = "Show Finding"
    bl_options = {"UNDO", "INTERNAL"}

    index: IntProperty(min=0)

    def run_on(self, context: Context, asset: Asset) -> None:
        context.window_manager.opentopos.finding_index = self.index
        for finding in read_status(asset.folder).get("findings", [])[self.index : self.index + 1]:
            _pose(asset, finding["pose"])
            select_only(context, objects_named(asset, finding["parts"]))


class OPENTOPOS_OT_show_feedback(Reporting, Operator):
    bl_idname = "opentopos.show_feedback"
    bl_label = "Judge's Feedback"
    bl_options = {"INTERNAL"}

    title: StringProperty()
    feedback: StringProperty()

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        return str(properties.feedback).rstrip(".")

    def run(self, context: Context) -> None:
        lines = textwrap.wrap(self.feedback, 70)

        def draw(menu: Any, _context: Context) -> None:
            for line in lines:
                menu.layout.label(text=line, translate=False)

        context.window_manager.popup_menu(draw, title=self.title)


CLASSES = (
    OPENTOPOS_OT_aim_axis,
    OPENTOPOS_OT_frame,
    OPENTOPOS_OT_show_feedback,
    OPENTOPOS_OT_rest_pose,
    OPENTOPOS_OT_select_joint,
    OPENTOPOS_OT_show_finding,
)
