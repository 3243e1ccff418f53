"""Export: the asset as the viewport shows it, checked, in the formats and the place that the user chooses."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Event, Operator

from ..engine.substrate.errors import InputError
from ..engine.substrate.folder_names import refuse_as_file_name
from ..opentopos_addon.client import runs
from ..opentopos_addon.context import Context
from ..opentopos_addon.folders import output_folder, user_path
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.scene.tags import json_field, set_tag, tag_of
from ..opentopos_addon.selection import active_asset
from .asset import start_with_edits
from .base import OnAsset, Result

FORMATS = (
    ("game", "Game", "A light GLB and FBX, with one baked material, levels of detail, colliders and clips"),
    ("glb", "GLB", "At full detail, with an animation for each joint"),
    ("usd", "USD", "A .usdz with physics"),
    ("urdf", "URDF", "For ROS and PyBullet, in a folder with its meshes"),
    ("mjcf", "MJCF", "For MuJoCo, in a folder with its meshes"),
    ("blend", "Blend", "The rigged asset alone"),
)
SUFFIXES = (".glb", ".fbx", ".usdz", ".urdf", ".xml", ".blend")
UNSAVED = {"SKIP_SAVE"}


def export_notes(asset: Asset) -> list[str]:
    """What the last export could not hold."""
    tag, notes = tag_of(asset.collection), json_field(asset.collection, "notes") or []
    if tag.get("has_layers") and {"urdf", "mjcf"} & set(tag.get("export_formats", "").split()):
        return [*notes, "URDF and MJCF hold one UV map, no vertex colours, and no map but the colour's."]
    return list(notes)


class OPENTOPOS_OT_export(OnAsset, Operator):
    """Check the asset as it is in the viewport, with all your changes, and export it. Calls no model"""

    bl_idname = "opentopos.export"
    bl_label = "Export"
    needs_idle_asset = True
    layout: Any

    directory: StringProperty(
        name="Folder", description="If empty, only the workspace's artifacts", subtype="DIR_PATH", options=UNSAVED
    )
    filename: StringProperty(name="Name", description="If empty, the asset's", subtype="FILE_NAME", options=UNSAVED)
    formats: EnumProperty(
        name="Formats",
        items=FORMATS,
        default={name for name, *_ in FORMATS} - {"game"},
        options={"ENUM_FLAG", "SKIP_SAVE"},
    )
    triangles: IntProperty(
        name="Triangles", description="The game export's budget. At 0, as few as show no difference", min=0
    )
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"})

    def invoke(self, context: Context, _event: Event) -> Result:
        asset = active_asset(context)
        assert asset, "poll found one"
        tag = tag_of(asset.collection)
        earlier = user_path(tag["export_folder"]) if "export_folder" in tag else None
        home = Path(bpy.data.filepath).parent if bpy.data.filepath else asset.folder.parent
        self.directory = str(next((one for one in (earlier, home) if one and one.is_dir()), output_folder()))
        self.filename = tag.get("export_name", bpy.path.clean_name(asset.collection.name))
        self.formats = set(tag.get("export_formats", "glb").split()) if earlier else {"glb"}
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.column(align=True).prop(self, "formats")
        self.layout.label(text="Shift-click for several", icon="INFO")
        if "game" in self.formats:
            self.layout.prop(self, "triangles")

    def run_on(self, _context: Context, asset: Asset) -> runs.Key:
        formats = [name for name, *_ in FORMATS if name in self.formats]
        if not formats:
            raise InputError("Choose at least one format")
        options = ["--no-render", f"--formats={','.join(formats)}"]
        if "game" in formats:
            if not self.directory:
                raise InputError("Choose a folder for the game export")
            options += [f"--triangles={self.triangles}"] if self.triangles else []
        if self.directory:
            folder, file = user_path(self.directory), Path(self.filename)
            name = self.filename[: -len(file.suffix)] if file.suffix.lower() in SUFFIXES else self.filename
            if name:
                refuse_as_file_name(name)
                if "blend" in formats and folder / f"{name}.blend" == Path(bpy.data.filepath).resolve():
                    raise InputError(f"{name}.blend is the file that you are working in. Choose another name")
            options += [f"--to={folder}", *([f"--name={name}"] if name else [])]
            is_beside = bpy.data.filepath and folder.is_relative_to(Path(bpy.data.filepath).resolve().parent)
            place = bpy.path.relpath(str(folder)) if is_beside else str(folder)
            set_tag(asset.collection, export_folder=place, export_name=name or None)
        set_tag(asset.collection, export_formats=" ".join(formats))
        key = start_with_edits(asset, "build", *options)
        for note in export_notes(asset) if bpy.app.background else ():
            self.report({"WARNING"}, note)
        return key


class OPENTOPOS_OT_fit_limits(OnAsset, Operator):
    """Narrow the limits of each joint that collides to its free range"""

    bl_idname = "opentopos.fit_limits"
    bl_label = "Fit Limits"
    needs_idle_asset = True

    def run_on(self, _context: Context, asset: Asset) -> runs.Key:
        return start_with_edits(asset, "build", "--no-render", "--fit-limits")


class OPENTOPOS_OT_render_views(OnAsset, Operator):
    """Make the workspace's pictures and all its exports again, with your changes. Calls no model"""

    bl_idname = "opentopos.render_views"
    bl_label = "Render Views"
    needs_idle_asset = True

    def run_on(self, _context: Context, asset: Asset) -> runs.Key:
        return start_with_edits(asset, "build")


CLASSES = (OPENTOPOS_OT_export, OPENTOPOS_OT_fit_limits, OPENTOPOS_OT_render_views)
