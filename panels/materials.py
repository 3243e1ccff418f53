"""The asset's materials."""

from bpy.types import Panel

from ..opentopos_addon.client.status import Status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from .common import AssetPanel


class OPENTOPOS_PT_materials(AssetPanel, Panel):
    bl_label = "Materials"
    bl_parent_id = "OPENTOPOS_PT_parts"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return bool(status.get("materials") and asset.materials)

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        column, ours = self.layout.column(align=True), asset.materials
        for name, entry in status["materials"].items():
            row = column.split(factor=0.2, align=True)
            if material := ours.get(entry["name"]):
                row.template_node_socket(color=(*material.diffuse_color[:3], 1))
            else:
                row.label()
            text = f"{name}, {entry['finish']}" if entry["finish"] else name
            row.operator("opentopos.change_material", text=text.replace("_", " "), translate=False).material = name


CLASSES = (OPENTOPOS_PT_materials,)
