"""Operators on a family: its parameters, and variants of it."""

from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Event, Operator

from ..engine.substrate.errors import InputError
from ..opentopos_addon import parameter_properties
from ..opentopos_addon.client import runs, sliders
from ..opentopos_addon.client.edits import send_edits
from ..opentopos_addon.client.status import read_status, send_decision
from ..opentopos_addon.context import Context
from ..opentopos_addon.folders import user_path
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.selection import active_asset
from .base import OnAsset, Reporting, Result

UNSAVED = {"SKIP_SAVE"}


class OPENTOPOS_OT_set_parameter(OnAsset, Operator):
    """Change a parameter of the design, and check the result. No model is called"""

    bl_idname = "opentopos.set_parameter"
    bl_label = "Set Parameter"
    bl_options = {"INTERNAL"}
    needs_idle_asset = True

    name: StringProperty(name="Parameter", options=UNSAVED)
    value: StringProperty(name="Value", description="Such as 0.6, knob or true", options=UNSAVED)

    def run_on(self, _context: Context, asset: Asset) -> runs.Key:
        sliders.close()  # their runner would take the decision, and keep a refusal to itself
        send_decision(asset.folder, "parameters", values={self.name: self.value})
        return runs.start(asset, ["check", str(asset.folder)])


class OPENTOPOS_OT_reset_parameters(OnAsset, Operator):
    """Put every parameter back to what the prompt asked for"""

    bl_idname = "opentopos.reset_parameters"
    bl_label = "Reset Parameters"
    bl_options = {"INTERNAL"}
    needs_idle_asset = True

    def run_on(self, _context: Context, asset: Asset) -> None:
        parameters = read_status(asset.folder).get("parameters", {})
        sliders.in_sight(asset.folder).move({name: entry["default"] for name, entry in parameters.items()})
        runs.outcomes.pop(asset.folder, None)
        parameter_properties.hurry()


class OPENTOPOS_OT_variants(Reporting, Operator):
    """Make checked and exported variants of an asset, spread over its parameters. No model is called"""

    bl_idname = "opentopos.variants"
    bl_label = "Make Variants"

    directory: StringProperty(
        name="Workspace", description="If empty, the active asset's", options={"HIDDEN", *UNSAVED}
    )
    count: IntProperty(name="Count", default=12, min=1, max=100_000)
    seed: IntProperty(name="Seed", description="The same seed gives the same variants")
    render: BoolProperty(name="Pictures", description="Render each for the gallery", default=True)
    output_dir: StringProperty(
        name="Folder", description="If empty, beside the workspace", subtype="DIR_PATH", options=UNSAVED
    )

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return runs.BATCH not in runs.running

    def invoke(self, context: Context, _event: Event) -> Result:
        return set(context.window_manager.invoke_props_dialog(self))

    def run(self, context: Context) -> runs.Key:
        if self.directory:
            folder = user_path(self.directory)
        elif asset := active_asset(context):
            sliders.give_way(asset.folder)
            send_edits(asset, offered_too=True)
            folder = asset.folder
        else:
            raise InputError("There is no OpenTopos asset in this scene: name a workspace as `directory`")
        out = user_path(self.output_dir) if self.output_dir else folder.with_name(f"{folder.name}-variants-{self.seed}")
        options = [f"--count={self.count}", f"--seed={self.seed}", f"--out={out}", *["--no-render"] * (not self.render)]
        return runs.start(runs.BATCH, ["variants", str(folder), *options])


CLASSES = (OPENTOPOS_OT_set_parameter, OPENTOPOS_OT_reset_parameters, OPENTOPOS_OT_variants)
