"""The list of parts, and the review."""

from pathlib import Path
from typing import Any

from bpy.types import Menu, Object, Panel, UILayout, UIList

from ..opentopos_addon.client import upkeep
from ..opentopos_addon.client.status import Status, has_shape, part_status, read_status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.scene.tags import json_field, tag_of
from ..opentopos_addon.selection import active_asset
from .common import AssetPanel, paragraph

STATES: dict[str, tuple[str, Any]] = {
    "waiting": ("Waiting", "SHADING_BBOX"),
    "writing": ("Writing", "GREASEPENCIL"),
    "built": ("Built", "MESH_CUBE"),
    "review": ("To review", "QUESTION"),
    "accepted": ("Accepted", "MESH_CUBE"),
    "failed": ("Failed", "ERROR"),
}
MAX_ROWS = 8


class OPENTOPOS_UL_parts(UIList):
    def draw_item(
        self,
        _context: Context,
        layout: UILayout,
        view: Any,
        item: Any,
        _icon: Any,
        _active: Any,
        _property: Any,
        *_: Any,
    ) -> None:
        part = part_status(read_status(Path(view.folder)), item.name)
        if not part:
            return
        word, icon = STATES[part["state"]]
        copies = f"  \N{MULTIPLICATION SIGN}{len(part['instances'])}" if len(part["instances"]) > 1 else ""
        layout.label(text=part["name"] + copies, icon=icon, translate=False)
        end = layout.row(align=True)
        end.alignment = "RIGHT"
        remark = end.row()
        remark.alignment, remark.active = "RIGHT", has_shape(part)
        if not has_shape(part):
            remark.label(text=word)
        elif part["score"] is not None:
            remark.label(text=f"{part['score']:.2f}")
        if part["state"] in ("waiting", "writing") or part.get("own"):
            return
        if part["locked"]:
            end.operator("opentopos.unlock", text="", icon="LOCKED", emboss=False).part = part["name"]
        elif has_shape(part):
            end.operator("opentopos.accept", text="", icon="CHECKMARK", emboss=False).part = part["name"]
        end.operator("opentopos.reject", text="", icon="X", emboss=False).part = part["name"]


def _draw_versions(layout: Any, part: Status) -> None:
    row = layout.row(align=True)
    row.label(text="Your shape" if part["edited"] else f"Version {part['version']} of {part['versions']}")
    earlier = part["version"] if part["edited"] else part["version"] - 1
    for version, icon in ((earlier, "TRIA_LEFT"), (part["version"] + 1, "TRIA_RIGHT")):
        step = row.row(align=True)
        step.enabled = 1 <= version <= part["versions"]
        use = step.operator("opentopos.use_version", text="", icon=icon)
        use.part, use.version = part["name"], version


def _materials_of(obj: Object, materials: Status) -> dict[str, str]:
    """The label of each of the design's materials on this part, by the name that `change_material` takes."""
    part, found = tag_of(obj)["part"], {}
    for material in (slot.material for slot in obj.material_slots if slot.material):
        names = [name for name, entry in materials.items() if entry.get("name") == tag_of(material).get("name", "")]
        if names:
            name = part if part in names else names[0]
            found[name] = name.replace("_", " ")
    return found


class OPENTOPOS_MT_materials(Menu):
    layout: Any
    bl_label = "Colour and Finish"
    bl_description = "Change one of this part's materials, keeping its pattern. Calls no model"

    def draw(self, context: Context) -> None:
        asset, obj = active_asset(context), context.view_layer.objects.active
        self.layout.operator_context = "INVOKE_DEFAULT"
        materials = _materials_of(obj, read_status(asset.folder).get("materials", {})) if asset and obj else {}
        for name, label in materials.items():
            self.layout.operator("opentopos.change_material", text=f"{label}…", translate=False).material = name


def _draw_active_part(layout: UILayout, context: Context, asset: Asset, status: Status) -> None:
    obj = context.view_layer.objects.active
    part = part_status(status, tag_of(obj).get("part", ""))
    if not part or tag_of(obj)["asset"] != asset.id:
        return
    if _materials_of(obj, status.get("materials", {})):
        layout.menu("OPENTOPOS_MT_materials", icon="MATERIAL")
    if part["versions"] > 1 or (part["edited"] and not part.get("own")):
        _draw_versions(layout, part)
    if "offered" not in tag_of(obj) and (obj.mode == "EDIT" or upkeep.is_reshaped(asset, obj)):
        row = layout.row(align=True)
        row.operator("opentopos.keep_shape", icon="EDITMODE_HLT").part = part["name"]
        row.operator("opentopos.revert_shape", icon="LOOP_BACK").part = part["name"]
    if tag_of(obj).get("aside"):
        layout.operator("opentopos.restore_shape", icon="RECOVER_LAST").part = part["name"]


def _draw_deleted(layout: UILayout, asset: Asset, parts: list[Status]) -> None:
    deleted = (json_field(asset.collection, "tree") or {}).keys() - asset.objects("part").keys()
    for part in [part for part in parts if deleted.intersection(part["instances"])][:MAX_ROWS]:
        row, gone = layout.row(), deleted.intersection(part["instances"])
        row.label(text=f"{gone.pop() if len(gone) == 1 else part['name']} deleted", translate=False)
        row.operator("opentopos.bring_back").part = part["name"]


class OPENTOPOS_PT_parts(AssetPanel, Panel):
    bl_label = "Parts"
    bl_parent_id = "OPENTOPOS_PT_asset"

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return bool(status.get("parts")) and not status.get("proposal")

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        view, parts = context.window_manager.opentopos, status.get("parts", [])
        view.list_parts(str(asset.folder), [part["name"] for part in parts])
        rows = min(max(len(parts), 2), MAX_ROWS)
        self.layout.template_list("OPENTOPOS_UL_parts", "", view, "parts", view, "part_index", rows=rows, maxrows=rows)
        if drawn := status.get("rendering"):
            textures = f", {drawn['texture_size']}\N{NO-BREAK SPACE}px" if drawn["texture_size"] else ""
            text = f"{drawn['triangles']:,} triangles, {drawn['draw_calls']} draw calls{textures}"
            paragraph(self.layout, context, text, dim=True)
        if mass := status.get("mass_kg"):
            row = self.layout.split(factor=0.5)
            row.label(text="Mass")
            row.operator("opentopos.change_mass", text=f"{float(f'{mass:.3g}'):,g} kg", translate=False)
        _draw_active_part(self.layout, context, asset, status)
        _draw_deleted(self.layout, asset, parts)
        if waiting := sum(part["state"] == "review" for part in parts):
            row = self.layout.row()
            row.label(text=f"{waiting} to review")
            row.operator("opentopos.accept_all", icon="CHECKMARK")


CLASSES = (OPENTOPOS_MT_materials, OPENTOPOS_UL_parts, OPENTOPOS_PT_parts)
