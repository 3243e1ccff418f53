"""File > Import: a URDF or a mesh file becomes an asset."""

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Event, Operator

from ..engine.substrate.errors import InputError
from ..engine.substrate.folder_names import free_folder, slug
from ..opentopos_addon.client import runs
from ..opentopos_addon.context import Context
from ..opentopos_addon.folders import output_folder, user_path
from .base import Reporting, Result
from .generate import UNSAVED, start_in_scene


class OPENTOPOS_OT_import_file(Reporting, Operator):
    """Make an asset of a URDF, or of a GLB, FBX, OBJ, STL or DAE file. The file stays as it is"""

    bl_idname = "opentopos.import_file"
    bl_label = "Import Asset"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File", subtype="FILE_PATH", options=UNSAVED)
    units: EnumProperty(
        name="Units",
        items=[
            ("auto", "Automatic", "As the file says, or as its size shows. You are asked if that leaves doubt"),
            *((unit, name, "") for unit, name in (("m", "Metres"), ("cm", "Centimetres"), ("mm", "Millimetres"))),
            ("in", "Inches", ""),
        ],
        options=UNSAVED,
    )
    up: EnumProperty(
        name="Up Axis",
        description="Of a mesh file, or of a URDF's glTF meshes",
        items=[
            ("auto", "Automatic", "As the file says, or as is usual for its format"),
            ("y", "Y", ""),
            ("z", "Z", ""),
        ],
        options=UNSAVED,
    )
    output_dir: StringProperty(name="Workspace", options={"HIDDEN", "SKIP_SAVE"})
    filter_glob: StringProperty(default="*.urdf;*.glb;*.gltf;*.fbx;*.obj;*.stl;*.dae", options={"HIDDEN"})

    def invoke(self, context: Context, _event: Event) -> Result:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: Context) -> runs.Key | None:
        file = user_path(self.filepath)
        if not file.is_file():
            raise InputError(f"{file}: no such file")
        name = slug(file.stem)
        folder = user_path(self.output_dir) if self.output_dir else free_folder(name, output_folder(), runs.running)
        options = [
            f"--{option}={value}" for option, value in (("units", self.units), ("up", self.up)) if value != "auto"
        ]
        return start_in_scene(context, folder, ["import", str(file), f"--out={folder}", *options])


def _draw_entry(menu: Any, _context: Any) -> None:
    menu.layout.operator(OPENTOPOS_OT_import_file.bl_idname, text="OpenTopos Asset (.urdf/.glb/.fbx/.obj/.stl)")


def register() -> None:
    bpy.types.TOPBAR_MT_file_import.append(_draw_entry)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_draw_entry)


CLASSES = (OPENTOPOS_OT_import_file,)
