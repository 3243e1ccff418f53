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
from ..opentopos_addon.client.whereabouts import design_name, is_workspace, orphan_named
from ..opentopos_addon.context import Context
from ..opentopos_addon.folders import output_folder, user_path
from ..opentopos_addon.scene.assets import Asset, assets_in
from ..opentopos_addon.scene.tags import set_tag, tag_of
from ..opentopos_addon.selection import active_asset, choose_asset
from .base import Reporting, Result, is_reviewing

UNSAVED = {"SKIP_SAVE"}


def start_in_scene(
    context: Context, folder: Path, arguments: Sequence[str], texts: Mapping[str, str] | None = None
) -> runs.Key | None:
    known = [asset for asset in assets_in(context.scene) if asset.folder == folder]
    asset = known[0] if known else Asset.create(context.scene, folder.name, str(folder))
    asset.ensure_root()
    if not asset.objects("part"):
        set_tag(asset.collection, tree=None, baseline=None)  # the asset was deleted, not its parts one by one
    elif not asset.is_current:
        from ..opentopos_addon.scene.migration import migrate

        migrate(asset)  # before a run replaces the cache that it needs
    try:
        key = runs.start(asset, arguments, texts) if arguments else None
    except InputError:
        if not known:
            asset.discard_if_empty()
        raise
    choose_asset(context, asset)
    runs.outcomes.pop(runs.NO_ASSET, None)
    return key


def _workspace(directory: str) -> Path:
    folder = user_path(directory)
    if not (directory and is_workspace(folder)):
        raise InputError(f"{folder}: not a workspace: it has no src/design.json")
    return folder


def _open(context: Context, folder: Path) -> runs.Key | None:
    # A run that stopped before it had a design has nothing to show, but can be resumed.
    has_design = (folder / "src" / "design.json").is_file()
    return start_in_scene(context, folder, ["check", str(folder)] if has_design else [])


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
            given = {"prompt": prompt, "size": settings.size.strip(), "style": settings.style.strip()}
            texts = {f"{option}-file": text for option, text in given.items() if text}
            arguments += [f"--triangles={settings.triangles}"] if settings.triangles else []
        arguments += ["--review-design"] if is_reviewing(context) else []
        # Accepting locks the parts, which a recording's fix rounds would have to change.
        if is_reviewing(context) and not (self.example and has_fix_rounds(self.example)):
            arguments.append("--review")
        folder = user_path(self.output_dir) if self.output_dir else free_folder(name, output_folder(), runs.running)
        return start_in_scene(context, folder, [*arguments, f"--out={folder}"], texts)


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
        folder, assets = _workspace(self.directory), assets_in(context.scene)
        if all(asset.folder != folder for asset in assets) and (orphan := orphan_named(assets, folder)):
            set_tag(orphan.collection, folder=str(folder))
        return _open(context, folder)


class OPENTOPOS_OT_locate(Reporting, Operator):
    """Find this asset's workspace, which has been moved"""

    bl_idname = "opentopos.locate"
    bl_label = "Locate Workspace"
    bl_options = {"UNDO"}

    directory: StringProperty(name="Workspace", subtype="DIR_PATH", options=UNSAVED)

    @classmethod
    def poll(cls, context: Context) -> bool:
        asset = active_asset(context)
        return asset is not None and asset.folder not in runs.running

    def invoke(self, context: Context, _event: Event) -> Result:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: Context) -> runs.Key | None:
        folder, asset = _workspace(self.directory), active_asset(context)
        assert asset, "poll found one"
        if user := next((one for one in assets_in(context.scene) if one != asset and one.folder == folder), None):
            raise InputError(f"{folder} is the workspace of {user.collection.name}, in this scene")
        if (title := tag_of(asset.collection).get("title")) and (found := design_name(folder)) != title:
            raise InputError(f"{folder} holds {found or 'no design'}, not {title}")
        set_tag(asset.collection, folder=str(folder))
        return _open(context, folder)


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
    OPENTOPOS_OT_locate,
    OPENTOPOS_OT_batch,
    OPENTOPOS_OT_cancel_batch,
    OPENTOPOS_OT_test_connection,
)
