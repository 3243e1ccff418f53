"""Change by prompt."""

from bpy.types import Panel

from ..opentopos_addon.client import runs
from ..opentopos_addon.client.status import Status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from .common import AssetPanel, paragraph
from .generate import FIELD_CHARACTERS


class OPENTOPOS_PT_change(AssetPanel, Panel):
    bl_label = "Change by Prompt"
    bl_parent_id = "OPENTOPOS_PT_asset"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return bool(status.get("parts")) and asset.folder not in runs.running

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        layout, settings = self.layout, context.scene.opentopos
        layout.prop(settings, "change", text="", placeholder="Make the handles brass…")
        if len(settings.change) > FIELD_CHARACTERS:
            paragraph(layout, context, settings.change, dim=True, max_lines=5)
        row = layout.row(align=True)
        row.operator("opentopos.edit", icon="SHADERFX")
        row.operator("opentopos.restore", text="", icon="LOOP_BACK")


CLASSES = (OPENTOPOS_PT_change,)
