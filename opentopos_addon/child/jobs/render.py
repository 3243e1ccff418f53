"""Renders shots of one scene: of each, the window that holds the asset, and a small picture without the asset."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...scene.materials import material_from
from ...scene.meshes import mesh_from_file
from ..cycles_setup import gpu_kind, has_denoiser, sample_count, set_up_cycles
from ..studio import Studio


def _add_instances(scene: Any, studio: Studio, arguments: dict[str, Any]) -> list[Any]:
    root = Path(arguments["root"])
    materials = {key: material_from(entry, root) for key, entry in arguments["materials"].items()}
    for material in materials.values():
        studio.adapt(material)
    meshes: dict[tuple[str, ...], Any] = {}
    objects = []
    for instance in arguments["instances"]:
        bends = instance["name"] in arguments["shots"][0]["bent"]
        look = (instance["name" if bends else "mesh"], *instance["materials"])
        if look not in meshes:
            meshes[look] = mesh_from_file(root / instance["mesh"], "Part")
            for key in instance["materials"]:
                meshes[look].materials.append(materials[key])
        objects.append(bpy.data.objects.new("Part", meshes[look]))
        objects[-1]["instance"] = instance["name"]
        scene.collection.objects.link(objects[-1])
    return objects


def _aim(camera: Any, shot: dict[str, Any]) -> None:
    camera.matrix_world = Matrix(shot["camera"]["matrix"])
    lens = camera.data
    lens.lens = lens.sensor_width * shot["camera"]["focal_length"]
    lens.shift_x, lens.shift_y = shot["camera"]["shift"]
    lens.clip_start, lens.clip_end = 0.01, 1000


def _crop(render: Any, window: list[int]) -> None:
    # Blender counts rows from the bottom, and rounds down.
    size, (left, top, right, bottom) = render.resolution_x, window
    render.border_min_x, render.border_max_x = (left + 0.25) / size, (right + 0.25) / size
    render.border_min_y, render.border_max_y = (size - bottom + 0.25) / size, (size - top + 0.25) / size


def _shoot(
    scene: Any, studio: Studio, objects: list[Any], shots: list[dict[str, Any]], samples: int, file: str
) -> None:
    placed: list[Any] = [None] * len(objects)
    for shot in shots:
        for target, before, matrix in zip(objects, placed, shot["matrices"], strict=False):
            if matrix != before:
                target.matrix_world = Matrix(matrix)
            if shape := shot["bent"].get(target["instance"]):
                target.data.vertices.foreach_set("co", np.load(shape).ravel())
                target.data.update()
        placed = shot["matrices"]
        scene.cycles.samples = max(round(samples * shot["quality"]), 1)
        _crop(scene.render, shot["window"])
        _aim(scene.camera, shot)
        studio.arrange(shot["camera"]["light_turn"], shot["floor"])
        bpy.ops.render.render()
        # Unlike render.filepath, this takes a path literally: a "#" in a folder's name is no frame number.
        result = next(image for image in bpy.data.images if image.type == "RENDER_RESULT")
        result.save_render(shot[file], scene=scene)


def run(arguments: dict[str, Any]) -> dict[str, Any]:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene: Any = bpy.context.scene
    gpu = gpu_kind() if arguments["allow_gpu"] else None
    set_up_cycles(scene, gpu)
    scene.render.resolution_x = scene.render.resolution_y = arguments["size"]
    studio = Studio(scene, arguments["backdrop"])
    objects = _add_instances(scene, studio, arguments)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)

    scene.render.use_border = scene.render.use_crop_to_border = True
    _shoot(scene, studio, objects, arguments["shots"], sample_count(gpu), "output")
    if not has_denoiser():
        studio.stop_tracing_light()
        _shoot(scene, studio, objects, arguments["shots"], sample_count(gpu), "guide")
    scene.render.resolution_x = scene.render.resolution_y = arguments["surroundings_size"]
    scene.render.use_border = scene.cycles.use_denoising = False
    scene.cycles.filter_width = 0.01
    bpy.data.batch_remove(objects)
    _shoot(scene, studio, [], arguments["shots"], 1, "surroundings")
    return {"device": gpu or "CPU", "denoised": has_denoiser()}
