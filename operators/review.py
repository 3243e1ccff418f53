"""The user's decisions about parts."""

from typing import Any

from bpy.props import IntProperty, StringProperty
from bpy.types import Event, Operator

from ..engine.substrate.errors import InputError
from ..opentopos_addon.client import connection, runs
from ..opentopos_addon.client.status import Status, has_shape, part_status, read_status, send_decision
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from .asset import start_with_edits
from .base import OnAsset, Result, review_option


class Deciding(OnAsset):
    part: StringProperty(name="Part", options={"HIDDEN"})

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        run = runs.running.get(asset.folder)
        is_listening = run is None or (run.command in runs.MODEL_COMMANDS and not run.runner.cancelled)
        return None if is_listening else "Wait for the run to end"

    def status_of_part(self, asset: Asset) -> Status:
        if status := part_status(read_status(asset.folder), self.part):
            return status
        raise InputError(f"The asset has no part named {self.part!r}")


def refuse_if_own(status: Status) -> None:
    if status.get("own"):
        raise InputError(f"{status['name']} is your own mesh, and has no script to go back to")


def have_taken(asset: Asset) -> runs.Key | None:
    """A running runner takes decisions at once. Otherwise one is started for that, which calls no model."""
    return None if asset.folder in runs.running else runs.start(asset, ["check", str(asset.folder)])


def _give_way(asset: Asset, part: str) -> None:
    from ..opentopos_addon.client.edits import give_way

    give_way(asset, part, dropped=True)


def _accept(asset: Asset, parts: list[str]) -> runs.Key | None:
    """What is accepted is what the user sees, so a reshaped part is kept as it is."""
    from ..opentopos_addon.client.edits import send_shapes

    send_shapes(asset, parts)
    for part in parts:
        send_decision(asset.folder, "accept", part=part)
    return have_taken(asset)


class OPENTOPOS_OT_accept(Deciding, Operator):
    """Take this part as it is, and lock it against the agents"""

    bl_idname = "opentopos.accept"
    bl_label = "Accept"

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        if not has_shape(self.status_of_part(asset)):
            raise InputError(f"{self.part} is not built yet")
        return _accept(asset, [self.part])


class OPENTOPOS_OT_accept_all(Deciding, Operator):
    """Take every part that is built as it is, and lock them against the agents"""

    bl_idname = "opentopos.accept_all"
    bl_label = "Accept All"

    @staticmethod
    def undecided(asset: Asset) -> list[str]:
        parts = read_status(asset.folder).get("parts", ())
        return [part["name"] for part in parts if part["state"] in ("built", "review")]

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        return super().obstacle(asset) if cls.undecided(asset) else "No built part is left to accept"

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        return _accept(asset, self.undecided(asset))


class OPENTOPOS_OT_reject(Deciding, Operator):
    """Have this part made again, with a note for its agent. The other parts go on meanwhile"""

    bl_idname = "opentopos.reject"
    bl_label = "Reject"
    bl_property = "note"
    layout: Any

    note: StringProperty(name="Note", description="What the part's agent should do differently", options={"SKIP_SAVE"})

    @classmethod
    def obstacle(cls, asset: Asset) -> str | None:
        run = runs.running.get(asset.folder)
        if run and read_status(asset.folder).get("replay"):
            return "A replay has only its recorded answers. Reject parts once it has ended, with a model connected"
        return super().obstacle(asset)

    def invoke(self, context: Context, _event: Event) -> Result:
        title = f"Reject {self.part}"
        return set(context.window_manager.invoke_props_dialog(self, width=380, title=title, confirm_text="Reject"))

    def draw(self, _context: Context) -> None:
        self.layout.prop(self, "note", text="", placeholder="What should be different?")

    def run_on(self, context: Context, asset: Asset) -> runs.Key | None:
        refuse_if_own(self.status_of_part(asset))
        options = None if asset.folder in runs.running else connection.model_options()
        _give_way(asset, self.part)
        send_decision(asset.folder, "reject", part=self.part, note=self.note.strip())
        return None if options is None else start_with_edits(asset, "resume", review_option(context), *options)


class OPENTOPOS_OT_unlock(Deciding, Operator):
    """Accepted, and locked against the agents. Click to hand it back to them; a mesh of yours is set aside"""

    bl_idname = "opentopos.unlock"
    bl_label = "Unlock"

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        refuse_if_own(self.status_of_part(asset))
        _give_way(asset, self.part)
        send_decision(asset.folder, "unlock", part=self.part)
        return have_taken(asset)


class OPENTOPOS_OT_use_version(Deciding, Operator):
    """Go to another version of this part"""

    bl_idname = "opentopos.use_version"
    bl_label = "Use Version"

    version: IntProperty(name="Version")

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        if not 1 <= self.version <= self.status_of_part(asset)["versions"]:
            raise InputError(f"{self.part} has no version {self.version}")
        _give_way(asset, self.part)
        send_decision(asset.folder, "use_version", part=self.part, version=self.version)
        return have_taken(asset)


CLASSES = (
    OPENTOPOS_OT_accept,
    OPENTOPOS_OT_accept_all,
    OPENTOPOS_OT_reject,
    OPENTOPOS_OT_unlock,
    OPENTOPOS_OT_use_version,
)
