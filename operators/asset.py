"""Operators on the active asset as a whole."""

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Event, Operator

from ..engine.substrate.errors import InputError
from ..engine.substrate.workspace import Workspace
from ..opentopos_addon.client import connection, runs
from ..opentopos_addon.client.status import read_status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset, assets_in
from ..opentopos_addon.selection import active_asset, choose_asset
from .base import OnAsset, Reporting, Result, review_option


def start_with_edits(asset: Asset, command: str, *options: str, change: str | None = None) -> runs.Key:
    """Run a command on the workspace, once it has been told of the user's work."""
    from ..opentopos_addon.client.edits import send_edits

    # An export is what the viewport shows. Before agents work, a choice between two versions is left open.
    send_edits(asset, offered_too=command == "build")
    return runs.start(asset, [command, str(asset.folder), *options], {"change-file": change} if change else None)


def resume(context: Context, asset: Asset, *options: str) -> runs.Key:
    status = read_status(asset.folder)
    if status.get("continue_with") == "build":
        return start_with_edits(asset, "build", "--no-render")
    model = [] if status.get("replay") else connection.model_options()
    return start_with_edits(asset, "resume", review_option(context), *options, *model)


class OPENTOPOS_OT_cancel(OnAsset, Operator):
    """Stop the run. Nothing that was paid for is lost, and it can be resumed"""

    bl_idname = "opentopos.cancel"
    bl_label = "Cancel"

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        run = runs.running.get(asset.folder)
        return None if run and not run.runner.cancelled else "Nothing is running"

    def execute(self, context: Context) -> Result:
        if asset := active_asset(context):
            runs.running[asset.folder].runner.cancel()
        return {"FINISHED"}


class OPENTOPOS_OT_resume(OnAsset, Operator):
    """Go on from where the run stopped, without paying for anything twice"""

    bl_idname = "opentopos.resume"
    bl_label = "Resume"
    needs_idle_asset = True

    unlock: BoolProperty(name="Unlock", description="Let agents change accepted parts", options={"SKIP_SAVE"})

    def run_on(self, context: Context, asset: Asset) -> runs.Key:
        return resume(context, asset, *(["--unlock"] if self.unlock else []))


class OPENTOPOS_OT_edit(OnAsset, Operator):
    """Revise the design as described, and redo only the parts that this affects"""

    bl_idname = "opentopos.edit"
    bl_label = "Apply Change"
    needs_idle_asset = True

    change: StringProperty(name="Change", description="If empty, the panel's", options={"SKIP_SAVE"})
    unlock: BoolProperty(name="Unlock", description="Let the change alter accepted parts", options={"SKIP_SAVE"})

    def run_on(self, context: Context, asset: Asset) -> runs.Key:
        change = (self.change or context.scene.opentopos.change).strip()
        if not change:
            raise InputError("Describe the change first")
        options = [review_option(context), *(["--unlock"] if self.unlock else []), *connection.model_options()]
        return start_with_edits(asset, "edit", *options, change=change)


class OPENTOPOS_OT_restore(OnAsset, Operator):
    """Go back to the asset as it was before the last change by prompt"""

    bl_idname = "opentopos.restore"
    bl_label = "Restore Previous"
    needs_idle_asset = True

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        return super().obstacle(asset) if read_status(asset.folder).get("can_restore") else "No change has been applied"

    def invoke(self, context: Context, event: Event) -> Result:
        message = "The asset goes back to how it was before the last change."
        return set(context.window_manager.invoke_confirm(self, event, message=message, confirm_text="Restore"))

    def run_on(self, _context: Context, asset: Asset) -> runs.Key:
        return runs.start(asset, ["restore", str(asset.folder)])


class OPENTOPOS_OT_open_folder(OnAsset, Operator):
    """Show the workspace, with its exports in artifacts, in the file manager"""

    bl_idname = "opentopos.open_folder"
    bl_label = "Open Folder"

    def run_on(self, _context: Context, asset: Asset) -> None:
        bpy.ops.wm.path_open(filepath=str(asset.folder))


class OPENTOPOS_OT_open_report(OnAsset, Operator):
    """Show the run's report, with the views at full size, in the browser"""

    bl_idname = "opentopos.open_report"
    bl_label = "Open Report"

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        return None if (asset.folder / "report.html").is_file() else "There is no report yet"

    def run_on(self, _context: Context, asset: Asset) -> None:
        bpy.ops.wm.path_open(filepath=str(Workspace(asset.folder).path("report.html")))


class OPENTOPOS_OT_choose_asset(Reporting, Operator):
    """Work on this asset"""

    bl_idname = "opentopos.choose_asset"
    bl_label = "Choose Asset"
    bl_options = {"INTERNAL"}

    asset_id: StringProperty()

    def run(self, context: Context) -> None:
        for asset in assets_in(context.scene):
            if asset.id == self.asset_id:
                choose_asset(context, asset)


CLASSES = (
    OPENTOPOS_OT_cancel,
    OPENTOPOS_OT_resume,
    OPENTOPOS_OT_edit,
    OPENTOPOS_OT_restore,
    OPENTOPOS_OT_open_folder,
    OPENTOPOS_OT_open_report,
    OPENTOPOS_OT_choose_asset,
)
