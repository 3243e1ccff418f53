"""Operators that bring an asset into being, or into the scene."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bpy.props import FloatProperty, StringProperty
from bpy.types import Event, Operator

from ..engine.substrate.errors import InputError
from ..engine.substrate.folder_names import free_folder, slug
from ..opentopos_addon.client import connection, runs
from ..opentopos_addon.client.status import examples, has_fix_rounds
from ..opentopos_addon.context import Context
from ..opentopos_addon.folders import output_folder, user_path
from ..opentopos_addon.scene.assets import Asset, assets_in
from ..opentopos_addon.selection import choose_asset
from .base import Reporting, Result, review_option

UNSAVED = {"SKIP_SAVE"}


def _start_in_scene(
    context: Context, folder: Path, arguments: Sequence[str], texts: Mapping[str, str] | None = None
) -> runs.Key | None:
    known = [asset for asset in assets_in(context.scene) if asset.folder == folder]
    asset = known[0] if known else Asset.create(context.scene, folder.name, str(folder))
    asset.ensure_root()
    if known:
        from ..opentopos_addon.scene.disturbance import undo_disturbance

        undo_disturbance(asset)
    try:
        key = runs.start(asset, arguments, texts) if arguments else None
    except InputError:
        if not known:
            asset.discard_if_empty()
        raise
    choose_asset(context, asset)
    runs.outcomes.pop(runs.NO_ASSET, None)
    return key


class OPENTOPOS_OT_generate(Reporting, Operator):
    bl_idname = "opentopos.generate"
    bl_label = "Generate Asset"
    bl_options = {"UNDO"}

    prompt: StringProperty(name="Prompt", description="What to make. If empty, the panel's prompt", options=UNSAVED)
    example: StringProperty(name="Example", description="Replay this recorded run instead", options=UNSAVED)
    output_dir: StringProperty(
        name="Workspace", description="A new or empty folder. If not given, one in the output folder", options=UNSAVED
    )

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        if properties.example:
            return f"Replay recorded model answers, at no cost, for:\n{examples().get(properties.example, '')}"
        return "Design, model, check and judge an articulated asset from the prompt, at the 3D cursor"

    def run(self, context: Context) -> runs.Key | None:
        settings, texts = context.scene.opentopos, {}
        if self.example:
            if self.prompt:
                raise InputError("Give either a prompt or an example, not both")
            if self.example not in examples():
                raise InputError(f"No example is named {self.example!r}. There are: {', '.join(examples())}")
            name, arguments = self.example, ["demo", self.example]
        else:
            from_text = settings.text.as_string() if settings.text else ""
            prompt = (self.prompt or (from_text if settings.use_text else settings.prompt)).strip()
            if not prompt:
                raise InputError("The prompt is empty: describe the asset to make")
            images = [f"--image={user_path(reference.path)}" for reference in settings.references]
            name, arguments = slug(prompt), ["make", *images, *connection.model_options()]
            texts["prompt-file"] = prompt
        # Accepting locks the parts, which a recording's fix rounds would have to change.
        if review_option(context) == "--review" and not (self.example and has_fix_rounds(self.example)):
            arguments.append("--review")
        folder = user_path(self.output_dir) if self.output_dir else free_folder(name, output_folder(), runs.running)
        return _start_in_scene(context, folder, [*arguments, f"--out={folder}"], texts)


class OPENTOPOS_OT_load(Reporting, Operator):
    """Bring an earlier workspace into the scene, rigged, with any changes made to its files"""

    bl_idname = "opentopos.load"
    bl_label = "Open Workspace"
    bl_options = {"UNDO"}

    directory: StringProperty(name="Workspace", subtype="DIR_PATH", options=UNSAVED)

    def invoke(self, context: Context, _event: Event) -> Result:
        if self.directory:
            return self.execute(context)
        if (folder := output_folder()).is_dir():
            self.directory = str(folder)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: Context) -> runs.Key | None:
        folder = user_path(self.directory)
        if not (self.directory and any((folder / name).is_file() for name in ("src/design.json", "plan.json"))):
            raise InputError(f"{folder}: not a workspace: it has no src/design.json")
        # A run that stopped before it had a design has nothing to show, but can be resumed.
        has_design = (folder / "src" / "design.json").is_file()
        return _start_in_scene(context, folder, ["check", str(folder)] if has_design else [])


class OPENTOPOS_OT_batch(Reporting, Operator):
    """Make an asset for each row of a text, CSV, JSON Lines or YAML file. Run it again to go on where it stopped"""

    bl_idname = "opentopos.batch"
    bl_label = "Run Batch"

    filepath: StringProperty(name="File", subtype="FILE_PATH", options=UNSAVED)
    output_dir: StringProperty(
        name="Output Folder", description="The folder of workspaces. If empty, named after the file", options=UNSAVED
    )
    max_total_cost: FloatProperty(
        name="Total Cost Cap ($)", description="For all the rows together, earlier runs included", default=100, min=0
    )
    encoding: StringProperty(name="Encoding", description="Such as cp1252, for Excel's plain CSV", default="utf-8")
    filter_glob: StringProperty(default="*.txt;*.csv;*.jsonl;*.yaml;*.yml", options={"HIDDEN"})

    def invoke(self, context: Context, _event: Event) -> Result:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, _context: Context) -> runs.Key:
        file = user_path(self.filepath)
        if not file.is_file():
            raise InputError(f"{file}: no such file")
        folder = user_path(self.output_dir) if self.output_dir else output_folder() / file.stem
        options = [f"--out={folder}", f"--max-total-cost={self.max_total_cost:.2f}", f"--encoding={self.encoding}"]
        return runs.start(runs.BATCH, ["batch", str(file), *options, *connection.model_options()])


class OPENTOPOS_OT_cancel_batch(Reporting, Operator):
    """Stop the batch. Running it again goes on where it stopped"""

    bl_idname = "opentopos.cancel_batch"
    bl_label = "Cancel Batch"
    bl_options = {"INTERNAL"}

    def run(self, _context: Context) -> None:
        if run := runs.running.get(runs.BATCH):
            run.runner.cancel()


class OPENTOPOS_OT_test_connection(Reporting, Operator):
    """Check that Blender can start its helper processes, and that the models answer"""

    bl_idname = "opentopos.test_connection"
    bl_label = "Test Connection"

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return runs.DOCTOR not in runs.running

    def run(self, _context: Context) -> runs.Key:
        return runs.start(runs.DOCTOR, ["doctor", "--connect", *connection.model_options()])


CLASSES = (
    OPENTOPOS_OT_generate,
    OPENTOPOS_OT_load,
    OPENTOPOS_OT_batch,
    OPENTOPOS_OT_cancel_batch,
    OPENTOPOS_OT_test_connection,
)
