"""Eight judge views against Blender's default EEVEE, at 512 px. Meant for a machine with no GPU.

EEVEE needs EGL (Debian: libegl1, libegl-mesa0, libgl1-mesa-dri). `--quick` gives it 2 samples, to check the set-up.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from opentopos.engine.substrate.blender import Blender
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.render.scene_file import write_scene
from opentopos.engine.tools.render.views import VIEW_SIZE, render_poses, render_views
from opentopos.tests.support.mechanisms import cabinet

TARGET = 40


def time_eevee(root: Path, quick: bool) -> None:
    """Blender's start-up scene with its settings and its lamp, and the asset in place of the cube."""
    import bpy
    from mathutils import Matrix
    from opentopos.opentopos_addon.scene.materials import material_from
    from opentopos.opentopos_addon.scene.meshes import mesh_from_file

    data, scene = json.loads((root / "cache" / "scene.json").read_bytes()), bpy.context.scene
    bpy.data.objects.remove(next(item for item in scene.objects if item.type == "MESH"))
    materials = {key: material_from(entry, root) for key, entry in data["materials"].items()}
    for instance in data["instances"]:
        mesh = mesh_from_file(root / instance["mesh"], instance["name"])
        for key in instance["materials"]:
            mesh.materials.append(materials[key])
        item = bpy.data.objects.new(instance["name"], mesh)
        item.matrix_world = Matrix(instance["matrix"])
        scene.collection.objects.link(item)
    if quick:
        scene.eevee.taa_render_samples = 2
    seconds = []
    # The first, tiny picture compiles the shaders, and is not counted.
    for size, turn in ((16, 0), (VIEW_SIZE, 0), (VIEW_SIZE, 3)):
        scene.render.resolution_x = scene.render.resolution_y = size
        samples = scene.eevee.taa_render_samples
        scene.eevee.taa_render_samples = samples if size == VIEW_SIZE else 1
        scene.camera.rotation_euler = (1.2, 0, 0.6 + turn)
        direction = scene.camera.rotation_euler.to_matrix()
        scene.camera.location = direction.col[2] * 1.5
        scene.camera.location.z += 0.34
        start = time.perf_counter()
        bpy.ops.render.render()
        seconds.append(time.perf_counter() - start)
        scene.eevee.taa_render_samples = samples
    (root / "eevee.json").write_text(json.dumps(seconds[1:]), encoding="utf-8")


def compare(quick: bool) -> bool:
    with TemporaryDirectory() as folder:
        workspace, assembly = Workspace(Path(folder)), cabinet()
        with Blender() as blender:
            render_poses(blender, workspace, assembly, [{}], 16)
            start = time.perf_counter()
            ours = len(render_views(blender, workspace, assembly))
            ours_each = (time.perf_counter() - start) / ours
        write_scene(workspace, assembly)
        command = [sys.executable, __file__, "--eevee", folder, *(["--quick"] if quick else [])]
        child = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
        if not workspace.path("eevee.json").is_file():
            sys.exit(f"EEVEE did not run; is EGL installed?\n{child.stderr[-2000:]}")
        seconds = json.loads(workspace.path("eevee.json").read_bytes())
    ratio = sum(seconds) / len(seconds) / ours_each
    print(f"OpenTopos: {ours_each:.2f} s a view ({ours} views)")
    print(f"EEVEE{' at 2 samples' if quick else ''}: {sum(seconds) / len(seconds):.1f} s a view ({len(seconds)} views)")
    print("No ratio: EEVEE was not at its defaults" if quick else f"{ratio:.0f} times faster (target: {TARGET})")
    return quick or ratio >= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--eevee", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.eevee:
        time_eevee(options.eevee, options.quick)
    else:
        sys.exit(0 if compare(options.quick) else 1)
