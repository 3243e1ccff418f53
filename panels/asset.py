"""The active asset: its run's progress, how the run ended, and what can be done next."""

import time
from typing import Any

from bpy.types import Menu, Panel, UILayout

from ..opentopos_addon.client import runs
from ..opentopos_addon.client.status import Status, is_unfinished
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset, assets_in
from .common import AssetPanel, note, outcome_icon, paragraph, value_row

ACTIVITIES = {"check": "Checking", "build": "Exporting", "restore": "Restoring"}


class OPENTOPOS_MT_assets(Menu):
    layout: Any
    bl_label = "Asset"
    bl_description = "The asset that these panels are about"

    def draw(self, context: Context) -> None:
        for asset in assets_in(context.scene):
            choose = self.layout.operator("opentopos.choose_asset", text=asset.collection.name, translate=False)
            choose.asset_id = asset.id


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


def _draw_result(layout: UILayout, context: Context, asset: Asset, status: Status) -> None:
    command, outcome = runs.outcomes.get(asset.folder, (None, None))
    if outcome and command == "build" and outcome.exit_status in (0, 1):
        paragraph(layout, context, f"Exported. {outcome.message}", outcome_icon(outcome))
    elif outcome and (command != "check" or outcome.is_error):
        paragraph(layout, context, outcome.message, outcome_icon(outcome))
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
        row.operator("opentopos.export", icon="EXPORT")


class OPENTOPOS_PT_asset(AssetPanel, Panel):
    bl_label = "Asset"

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        run = runs.running.get(asset.folder)
        row = self.layout.row(align=True)
        row.menu("OPENTOPOS_MT_assets", text=asset.collection.name, icon="OUTLINER_COLLECTION", translate=False)
        row.operator("opentopos.frame", text="", icon="VIEWZOOM")
        reload = row.row(align=True)
        reload.enabled = run is None
        reload.operator("opentopos.load", text="", icon="FILE_REFRESH").directory = str(asset.folder)
        row.operator("opentopos.open_folder", text="", icon="FILE_FOLDER")
        if run:
            _draw_progress(self.layout, run, status)
            if run.notice:
                note(self.layout, context, run.notice, "ERROR")
        elif asset.folder.is_dir():
            _draw_result(self.layout, context, asset, status)
        else:
            note(self.layout, context, f"The workspace is missing: {asset.folder}", "ERROR")


CLASSES = (OPENTOPOS_MT_assets, OPENTOPOS_PT_asset)
