"""A slider or a menu for each parameter of the design."""

from bpy.types import Panel

from ..opentopos_addon import parameter_properties
from ..opentopos_addon.client import runs, sliders
from ..opentopos_addon.client.status import Status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from .common import AssetPanel, note


class OPENTOPOS_PT_parameters(AssetPanel, Panel):
    bl_label = "Parameters"
    bl_parent_id = "OPENTOPOS_PT_asset"

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return bool(status.get("parameters")) and not (status["running"] and status["continue_with"] == "resume")

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        if not parameter_properties.show(asset, status):
            return
        layout, group = self.layout, getattr(context.window_manager, parameter_properties.ATTACHMENT)
        column = layout.column(align=True)
        column.use_property_split, column.use_property_decorate = True, False
        column.enabled = asset.folder not in runs.running
        for name in status["parameters"]:
            column.prop(group, parameter_properties.property_name(name), slider=True, translate=False)
        if (shown := sliders.current()) and shown.fault:
            note(layout, context, shown.fault, "ERROR")
        row = layout.row()
        row.operator("opentopos.reset_parameters", text="Reset", icon="LOOP_BACK")
        row.operator("opentopos.variants", text="Variants…", icon="IMGDISPLAY")


CLASSES = (OPENTOPOS_PT_parameters,)
