"""Directing an asset at no cost: the answer to its design, its materials' colour and finish, and its mass."""

from typing import Any

from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import Event, Operator

from ..engine.substrate.errors import InputError
from ..opentopos_addon.client import runs
from ..opentopos_addon.client.status import read_status, send_decision
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.selection import active_asset
from .asset import resume
from .base import OnAsset, Result
from .review import Deciding, have_taken

UNSAVED = {"SKIP_SAVE"}
FINISHES = (
    ("keep", "Natural", "As the material has it now"),
    ("matte", "Matte", ""),
    ("satin", "Satin", ""),
    ("gloss", "Gloss", ""),
)


class OnDesign(OnAsset):
    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        return None if read_status(asset.folder).get("proposal") else "No design is waiting for an answer"

    def answer(self, context: Context, asset: Asset, action: str, **details: str) -> runs.Key | None:
        from ..opentopos_addon.client.edits import send_edits

        send_edits(asset, offered_too=False)
        send_decision(asset.folder, action, **details)
        return None if asset.folder in runs.running else resume(context, asset)


class OPENTOPOS_OT_approve_design(OnDesign, Operator):
    """Have the parts of this design modelled"""

    bl_idname = "opentopos.approve_design"
    bl_label = "Approve"

    def run_on(self, context: Context, asset: Asset) -> runs.Key | None:
        return self.answer(context, asset, "approve_design")


class OPENTOPOS_OT_revise_design(OnDesign, Operator):
    """Have the design changed before any part is paid for"""

    bl_idname = "opentopos.revise_design"
    bl_label = "Send Back"
    bl_property = "note"
    layout: Any

    note: StringProperty(name="Note", description="What the design should do differently", options=UNSAVED)

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        return (
            "A replay has only its recorded design"
            if read_status(asset.folder).get("replay")
            else super().obstacle(asset)
        )

    def invoke(self, context: Context, _event: Event) -> Result:
        return set(context.window_manager.invoke_props_dialog(self, width=380, confirm_text="Send Back"))

    def draw(self, _context: Context) -> None:
        self.layout.prop(self, "note", text="", placeholder="What should be different?")

    def run_on(self, context: Context, asset: Asset) -> runs.Key | None:
        return self.answer(context, asset, "revise_design", note=self.note.strip())


class OPENTOPOS_OT_change_material(OnAsset, Operator):
    """Change this material's colour and finish, keeping its pattern. Calls no model"""

    bl_idname = "opentopos.change_material"
    bl_label = "Change Material"
    layout: Any

    material: StringProperty(name="Material", description="Its name in the design, or a part's", options={"HIDDEN"})
    color: FloatVectorProperty(name="Colour", subtype="COLOR_GAMMA", min=0, max=1, options=UNSAVED)
    finish: EnumProperty(name="Finish", items=FINISHES, options=UNSAVED)

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        return Deciding.obstacle(asset)

    def _entry(self, asset: Asset) -> Any:
        from ..opentopos_addon.scene.changes import is_material_changed

        materials = read_status(asset.folder).get("materials", {})
        if self.material not in materials:
            raise InputError(f"The asset has no material named {self.material!r}. It has: {', '.join(materials)}")
        entry = materials[self.material]
        if (ours := asset.materials.get(entry["name"])) and (is_material_changed(ours) or entry["has_look"]):
            raise InputError(f"{ours.name} has been edited in Blender, so change it there, in the Material tab")
        return entry

    def invoke(self, context: Context, _event: Event) -> Result:
        asset = active_asset(context)
        assert asset, "poll found one"
        try:
            entry = self._entry(asset)
        except InputError:
            return self.execute(context)  # which reports it, before the user has picked a colour in vain
        self.color, self.finish = entry["color"], entry["finish"] or "keep"
        return set(context.window_manager.invoke_props_dialog(self, title=self.material, confirm_text="Change"))

    def draw(self, _context: Context) -> None:
        self.layout.template_color_picker(self, "color", value_slider=True)
        self.layout.prop(self, "color", text="")
        self.layout.prop(self, "finish", expand=True)

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        entry = self._entry(asset)
        is_new = self.properties.is_property_set("color") and any(
            abs(now - before) > 1e-4 for now, before in zip(self.color, entry["color"], strict=True)
        )
        finish = None if self.finish == "keep" else self.finish
        send_decision(
            asset.folder, "material", material=self.material, color=self.color[:] if is_new else None, finish=finish
        )
        return have_taken(asset)


class OPENTOPOS_OT_change_mass(OnAsset, Operator):
    """Say what the whole asset weighs. Its parts keep their shares, and its joints' forces follow. Calls no model"""

    bl_idname = "opentopos.change_mass"
    bl_label = "Change Mass"
    bl_property = "mass"

    mass: FloatProperty(name="Mass (kg)", min=1e-6, max=1e9, default=1, precision=3, options=UNSAVED)

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        return Deciding.obstacle(asset)

    def invoke(self, context: Context, _event: Event) -> Result:
        asset = active_asset(context)
        assert asset, "poll found one"
        self.mass = read_status(asset.folder).get("mass_kg") or 1
        return set(context.window_manager.invoke_props_dialog(self, confirm_text="Change"))

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        send_decision(asset.folder, "mass", mass=self.mass)
        return have_taken(asset)


CLASSES = (
    OPENTOPOS_OT_approve_design,
    OPENTOPOS_OT_revise_design,
    OPENTOPOS_OT_change_material,
    OPENTOPOS_OT_change_mass,
)
