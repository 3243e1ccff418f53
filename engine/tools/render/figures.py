"""What the full asset costs to draw."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from PIL import Image

from ...asset.assembly import Assembly
from ...asset.materials import Material
from ...substrate.errors import InputError
from ...substrate.workspace import Workspace
from .textures import texture_maps
from .weathering import map_side


def rendering_figures(workspace: Workspace, assembly: Assembly) -> dict[str, int]:
    """As in object.glb. The texture size is the longest side of any map, and 0 if there is none."""
    looks: list[Material] = []
    sides = [0]
    for name, mesh in assembly.meshes.items():
        materials = assembly.materials(name)
        sides.append(map_side(assembly, name))  # without baking them, which takes seconds
        looks += {replace(materials[region], density=0.0) for region in np.flatnonzero(np.bincount(mesh.regions))}
    for look in {look for look in looks if not look.wear}:
        with suppress(InputError, OSError):  # the exports report a picture that can't be read
            for path in filter(None, vars(texture_maps(workspace, look)).values()):
                with Image.open(path) as image:
                    sides += image.size
    triangles = sum(len(mesh.triangles) for mesh in assembly.meshes.values())
    return {"triangles": triangles, "draw_calls": len(looks), "texture_size": max(sides)}
