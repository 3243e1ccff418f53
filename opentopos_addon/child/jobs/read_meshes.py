"""Reads a GLB, glTF, FBX, OBJ or STL file into a mesh file for each object, and looks."""

import math
from pathlib import Path
from typing import Any

import addon_utils
import bpy
import numpy as np
from bpy.types import Material

from ....engine.substrate.errors import InputError
from ....engine.substrate.workspace import Workspace
from ....engine.tools.imports.locating import is_near
from ...scene.looks import LookReader
from ...scene.reshaping import shape_of

AS_WRITTEN = {"forward_axis": "Y", "up_axis": "Z"}
MAX_OBJECTS = 5000


def run(arguments: dict[str, Any]) -> dict[str, Any]:
    path = Path(arguments["path"])
    try:
        _import(path)
        return _read(path, Path(arguments["folder"]), Workspace(Path(arguments["workspace"])))
    except (InputError, RuntimeError) as error:
        lines = [line for line in str(error).strip().splitlines() if not line.startswith("Location:")]
        return {"refused": lines[-1].removeprefix("Error: ") if lines else "it is damaged"}


def _import(path: Path) -> None:
    operators: Any = bpy.ops
    suffix = path.suffix.lower()
    if suffix in (".obj", ".stl"):  # a robot has dozens, and loading an empty file takes longer than reading one
        data: Any = bpy.data
        data.batch_remove([*data.objects, *data.meshes, *data.materials, *data.images])
        importer = operators.wm.obj_import if suffix == ".obj" else operators.wm.stl_import
        importer(filepath=str(path), **AS_WRITTEN)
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


def _read(path: Path, folder: Path, workspace: Workspace) -> dict[str, Any]:
    notes, looks, layers = [], {}, dict[str, str | None]()
    for image in [image for image in bpy.data.images if not image.packed_file and image.source == "FILE"]:
        if not is_near(path, Path(bpy.path.abspath(image.filepath_raw))):
            notes.append(f"the image {image.filepath_raw} is too far from it, and is left out.")
            for material in bpy.data.materials:
                nodes: Any = material.node_tree.nodes if material.node_tree else ()
                for node in [node for node in nodes if getattr(node, "image", None) == image]:
                    nodes.remove(node)

    def naming(material: Material | None) -> tuple[str, str | None]:
        if material and material.name not in looks:
            reader = LookReader(workspace, material)
            looks[material.name], layers[material.name] = reader.look, reader.layer
            notes.extend(reader.notes)
        return (material.name, layers[material.name]) if material else ("", None)

    depsgraph = bpy.context.evaluated_depsgraph_get()
    bone_shapes = {bone.custom_shape for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones}
    objects = [obj for obj in bpy.data.objects if obj.type == "MESH" and obj not in bone_shapes]
    if len(objects) > MAX_OBJECTS:
        raise InputError(f"it has {len(objects):,} objects")
    # A mesh file limits its coordinates, and these may be millimetres. A power of two loses no digit.
    corners = [np.c_[np.array(obj.bound_box), np.ones(8)] @ np.array(obj.matrix_world).T for obj in objects]
    if not np.isfinite(reach := np.abs(corners).max(initial=1)):
        raise InputError("a coordinate is not a number")
    scale, shaped = 2.0 ** math.ceil(math.log2(reach)), dict[Any, int]()
    for obj in objects:
        matrix = np.diag([1 / scale] * 3 + [1]) @ np.array(obj.matrix_world, float)
        if mesh := shape_of(obj, matrix, depsgraph, naming):
            mesh.save(folder / f"{len(shaped)}.npz")
            shaped[obj] = len(shaped)

    def parent_of(obj: Any) -> int | None:
        while (obj := obj.parent) and obj not in shaped:
            pass
        return shaped.get(obj)

    if bpy.data.actions or bpy.data.armatures:
        notes.append("its animations and bones are left out.")
    return {"objects": [(obj.name, parent_of(obj)) for obj in shaped], "scale": scale, "looks": looks, "notes": notes}
