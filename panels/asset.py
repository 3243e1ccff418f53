"""The active asset: its run's progress, how the run ended, and what can be done next."""

import time
from typing import Any

from bpy.types import Menu, Panel, UILayout

from ..opentopos_addon.client import runs, sliders
from ..opentopos_addon.client.status import Status, is_unfinished
from ..opentopos_addon.client.whereabouts import is_workspace
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset, assets_in
from ..opentopos_addon.scene.tags import tag_of
from ..operators.exporting import export_notes
from .common import AssetPanel, note, outcome_icon, paragraph, value_row

ACTIVITIES = {
    "check": "Checking",
    "build": "Exporting",
    "restore": "Restoring",
    "import": "Importing",
    "joint": "Fitting",
}
MAX_OFFERS = 3


class OPENTOPOS_MT_assets(Menu):
    layout: Any
    bl_label = "Asset"
    bl_description = "The asset that these panels are about"

    def draw(self, context: Context) -> None:
        for asset in assets_in(context.scene):
            choose = self.layout.operator("opentopos.choose_asset", text=asset.collection.name, translate=False)
            choose.asset_id = asset.id
        self.layout.separator()
        self.layout.operator("opentopos.render_views", icon="RENDER_STILL")


def _draw_spending(layout: UILayout, status: Status, seconds: float) -> None:
    cost, calls = status["cost_usd"], status["model_calls"]
    spent = "Replay, no cost" if status["replay"] else f"{calls} calls" if cost is None else f"${cost:.2f}"
    value_row(layout, f"{int(seconds // 60)}:{int(seconds % 60):02d}", spent, "TIME")


def _draw_progress(layout: UILayout, run: runs.Run, status: Status) -> None:
    has_progress = run.has_status and bool(status)
    stage = ACTIVITIES.get(run.command) or (status["stage"] if has_progress else "Starting")
    factor = status["done"] / max(status["total"], 1) if has_progress else 0.0
    row = layout.row(align=True)
    row.progress(factor=factor, text="Cancelling…" if run.runner.cancelled else stage[:1].upper() + stage[1:])
    row.operator("opentopos.cancel", text="", icon="X")
    if has_progress and run.command in runs.MODEL_COMMANDS:
        _draw_spending(layout, status, status["seconds"] + time.monotonic() - run.status_time)


def _draw_proposal(layout: UILayout, proposal: Status) -> None:
    box, cost, mass = layout.box(), proposal["cost_usd"], float(f"{proposal['mass_kg']:.2g}")
    column = box.column(align=True)
    value_row(column, "Size", " \N{MULTIPLICATION SIGN} ".join(f"{side:.3g}" for side in proposal["size"]) + " m")
    value_row(column, "Mass", f"about {mass:,g} kg")
    value_row(column, "Model cost", "unknown" if cost is None else f"about ${cost:.2f}")
    row = box.row()
    row.scale_y = 1.4
    row.operator("opentopos.approve_design", icon="CHECKMARK")
    row.operator("opentopos.revise_design", text="Send Back…")


def _draw_offers(layout: UILayout, context: Context, asset: Asset) -> None:
    parts = sorted({tag_of(obj)["part"] for obj in asset.objects("part").values() if "offered" in tag_of(obj)})
    for part in parts[:MAX_OFFERS]:
        row = note(layout, context, f"There is another version of {part}, which you have changed.", "QUESTION").row()
        row.operator("opentopos.keep_shape", text="Keep Mine").part = part
        row.operator("opentopos.revert_shape", text="Use That").part = part


def _draw_result(layout: UILayout, context: Context, asset: Asset, status: Status) -> None:
    command, outcome = runs.outcomes.get(asset.folder, (None, None))
    if outcome and command == "build" and outcome.exit_status in (0, 1):
        paragraph(layout, context, f"Exported. {outcome.message}", outcome_icon(outcome))
        if notes := export_notes(asset):
            note(layout, context, "\n".join(notes), "INFO")
    elif outcome and (command != "check" or outcome.is_error):
        paragraph(layout, context, outcome.message, outcome_icon(outcome))
    elif (moved := sliders.current()) and moved.folder == asset.folder and moved.is_busy:
        layout.label(text="Checking…", icon="TIME")
    elif is_unfinished(status):
        paragraph(layout, context, status["message"] or "The run was interrupted.", "PAUSE")
    elif status.get("passed"):
        layout.label(text="Passed." if status["verdict"] else "No errors.", icon="CHECKMARK")
    elif status:
        layout.label(text="Not passed.", icon="ERROR")
    if status.get("model_calls") and command in runs.MODEL_COMMANDS:
        _draw_spending(layout, status, status["seconds"])
    row = layout.column() if status.get("stop_reason") == "locked" else layout.row()
    row.scale_y = 1.4
    if status.get("stop_reason") == "locked":
        row.operator("opentopos.resume", text="Unlock and Resume", icon="UNLOCKED").unlock = True
    elif is_unfinished(status):
        row.operator("opentopos.resume", icon="PLAY")
    if asset.objects("part"):
        row.operator("opentopos.export", text="Export…", icon="EXPORT")


class OPENTOPOS_PT_asset(AssetPanel, Panel):
    bl_label = "Asset"

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        run = runs.running.get(asset.folder)
        row = self.layout.row(align=True)
        row.menu("OPENTOPOS_MT_assets", text=asset.collection.name, icon="OUTLINER_COLLECTION", translate=False)
        row.operator("opentopos.frame", text="", icon="VIEWZOOM")
        reload = row.row(align=True)
        reload.enabled = run is None and is_workspace(asset.folder)
        reload.operator("opentopos.load", text="", icon="FILE_REFRESH").directory = str(asset.folder)
        row.operator("opentopos.open_folder", text="", icon="FILE_FOLDER")
        if run:
            _draw_progress(self.layout, run, status)
            if run.notice:
                note(self.layout, context, run.notice, "ERROR")
        elif not is_workspace(asset.folder):
            box = note(self.layout, context, f"The workspace is missing: {asset.folder}", "ERROR")
            box.operator("opentopos.locate", text="Locate…", icon="VIEWZOOM")
        elif not status.get("proposal"):
            _draw_result(self.layout, context, asset, status)
        if status.get("proposal"):
            _draw_proposal(self.layout, status["proposal"])
        _draw_offers(self.layout, context, asset)


CLASSES = (OPENTOPOS_MT_assets, OPENTOPOS_PT_asset)
