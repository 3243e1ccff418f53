"""Reads a GLB, glTF, FBX, OBJ or STL file into a mesh file for each object, and looks."""

import codecs
import os
import re
from pathlib import Path
from typing import Any

import addon_utils
import bpy
import numpy as np

from ....engine.substrate.errors import InputError
from ....engine.substrate.files import write_file
from ....engine.tools.imports.locating import LEVELS_UP, is_near, locate
from ...scene.own_models import write_objects

MTLLIB = re.compile(rb"^[ \t]*mtllib[ \t]+(.*)", re.MULTILINE)
AS_WRITTEN: dict[str, Any] = {"forward_axis": "Y", "up_axis": "Z"}


def run(arguments: dict[str, Any]) -> dict[str, Any]:
    path = Path(arguments["path"])
    try:
        _import(path, Path(arguments["folder"]))
        return _read(path, Path(arguments["folder"]))
    except (InputError, RuntimeError) as error:
        lines = [line for line in str(error).strip().splitlines() if not line.startswith("Location:")]
        return {"refused": lines[-1].removeprefix("Error: ") if lines else "it is damaged"}


def _import_obj(path: Path, scratch: Path) -> None:
    """From copies, since Blender skips a line that begins with a byte order mark, and minds the case of file names."""
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    names = [name.decode(errors="replace").strip().strip('"') for name in MTLLIB.findall(content)]
    found = (locate(path, name) for name in (*names, path.with_suffix(".mtl").name))
    libraries = [file for file in dict.fromkeys(found) if file and is_near(path, file)]
    copy = scratch.joinpath(*["obj"] * LEVELS_UP, path.name)  # with room for ../textures
    write_file(copy, MTLLIB.sub(b"", content))
    # Blender also reads the library that has the file's own name.
    write_file(copy.with_suffix(".mtl"), b"\n".join(f.read_bytes().removeprefix(codecs.BOM_UTF8) for f in libraries))
    bpy.ops.wm.obj_import(filepath=str(copy), **AS_WRITTEN)
    for image in (image for image in bpy.data.images if Path(image.filepath_raw).is_relative_to(scratch)):
        name = Path(os.path.relpath(image.filepath_raw, copy.parent))
        places = (locate(library, str(written)) for written in (name, name.name) for library in libraries)
        image.filepath = str(next(filter(None, places), path.parent / name))


def _import(path: Path, scratch: Path) -> None:
    operators: Any = bpy.ops
    suffix = path.suffix.lower()
    if suffix in (".obj", ".stl"):  # a robot has dozens, and loading an empty file takes longer than reading one
        data: Any = bpy.data
        data.batch_remove([*data.objects, *data.meshes, *data.materials, *data.images])
        _import_obj(path, scratch) if suffix == ".obj" else operators.wm.stl_import(filepath=str(path), **AS_WRITTEN)
        return
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if suffix == ".fbx":
        addon_utils.enable("io_scene_fbx")
        operators.import_scene.fbx(filepath=str(path), use_anim=False, use_image_search=False)
    else:
        addon_utils.enable("io_scene_gltf2")
        operators.import_scene.gltf(filepath=str(path), import_pack_images=False, merge_vertices=True)
        # Or else the first clip would pose the objects.
        for obj in bpy.data.objects:
            obj.animation_data_clear()


def _read(path: Path, folder: Path) -> dict[str, Any]:
    notes = []
    for image in [image for image in bpy.data.images if not image.packed_file and image.source == "FILE"]:
        if not is_near(path, Path(bpy.path.abspath(image.filepath_raw))):
            notes.append(f"the image {image.filepath_raw} is too far from it, and is left out.")
            for material in bpy.data.materials:
                nodes: Any = material.node_tree.nodes if material.node_tree else ()
                for node in [node for node in nodes if getattr(node, "image", None) == image]:
                    nodes.remove(node)

    bone_shapes = {bone.custom_shape for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones}
    objects = [obj for obj in bpy.data.objects if obj.type == "MESH" and obj not in bone_shapes]
    if bpy.data.actions or bpy.data.armatures:
        notes.append("its animations and bones are left out.")
    written = write_objects(objects, np.eye(4), folder)
    return written | {"notes": [*notes, *written["notes"]]}
