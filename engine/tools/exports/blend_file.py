"""artifacts/object.blend: the rigged asset, with its textures packed."""

from pathlib import Path

from ...asset.assembly import Assembly
from ...substrate.blender import Blender
from ...substrate.cache import cache_key
from ...substrate.files import replacing, write_file
from ...substrate.workspace import Workspace
from ..render.scene_file import scene_data


def export_blend(blender: Blender, workspace: Workspace, assembly: Assembly) -> Path:
    path, stamp = workspace.artifact("object.blend"), workspace.cache("object.blend.digest")
    scene = scene_data(workspace, assembly)
    key = cache_key(scene).encode()
    if path.is_file() and stamp.is_file() and stamp.read_bytes() == key:
        return path
    stamp.unlink(missing_ok=True)
    with replacing(path) as scratch:
        blender.call(
            "blend",
            {
                "workspace": str(workspace.root),
                "scene": scene,
                "bounds": assembly.bounds.tolist(),
                "path": str(scratch),
            },
        )
    write_file(stamp, key)
    return path
