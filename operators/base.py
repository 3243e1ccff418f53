"""What the operators share: errors become reports, and background mode blocks."""

from typing import Any

import bpy

from ..engine.substrate.errors import InputError
from ..opentopos_addon.client import runs, undo, upkeep
from ..opentopos_addon.client.whereabouts import is_workspace
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.selection import active_asset

Result = set[Any]


class Reporting:
    """Mix-in: implement `run`, and return the key of the run that it started, if any."""

    report: Any
    poll_message_set: Any

    def run(self, context: Context) -> runs.Key | None:
        raise NotImplementedError

    def execute(self, context: Context) -> Result:
        undo.note_change()
        try:
            upkeep.catch_up()
            key = self.run(context)
            if key is not None and bpy.app.background:
                outcome = runs.wait(key)
                context.view_layer.update()
                if outcome.is_error:
                    raise InputError(outcome.message)
                self.report({"WARNING" if outcome.exit_status else "INFO"}, outcome.message)
        except (InputError, OSError) as error:
            # Called from Python, this makes the operator raise RuntimeError.
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class OnAsset(Reporting):
    """Mix-in for the active asset: implement `run_on`."""

    needs_idle_asset = False

    @classmethod
    def poll(cls, context: Context) -> bool:
        asset = active_asset(context)
        obstacle = cls.obstacle(asset) if asset else "There is no OpenTopos asset in this scene"
        if obstacle:
            cls.poll_message_set(obstacle)
        return not obstacle

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        if cls.needs_idle_asset and asset.folder in runs.running:
            return "Wait for the run to end, or cancel it"
        return None

    def run_on(self, context: Context, asset: Asset) -> runs.Key | None:
        raise NotImplementedError

    def run(self, context: Context) -> runs.Key | None:
        asset = active_asset(context)
        assert asset, "poll found one"
        if not (is_workspace(asset.folder) or asset.folder in runs.running):
            raise InputError(f"{asset.folder}: the asset's workspace is no longer there. Press Locate")
        return self.run_on(context, asset)


def is_reviewing(context: Context) -> bool:
    return context.scene.opentopos.review and not bpy.app.background


def review_option(context: Context) -> str:
    return "--review" if is_reviewing(context) else "--no-review"
