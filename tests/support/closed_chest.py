"""A chest of drawers that is only a skin: a solid block with three fronts on it. As a script, it writes a GLB."""

import sys
from pathlib import Path

import numpy as np
import trimesh
from manifold3d import Manifold
from opentopos.tests.support.mechanisms import box, cylinder, mesh_of

LEVELS = (0.08, 0.28, 0.48)  # the fronts' lower edges


def _eased(low, high, edge=0.003):
    insets = (edge * (1 - np.eye(3)[axis]) for axis in range(3))
    return Manifold.batch_hull([box(low + inset, high - inset) for inset in insets])


def closed_chest():
    """Y up, as glTF has it."""
    body = [box((-0.3, -0.2, 0.06), (0.3, 0.2, 0.69)), _eased((-0.32, -0.23, 0.69), (0.32, 0.2, 0.715))]
    body += [cylinder((x, y, 0), (x, y, 0.06), 0.022) for x in (-0.26, 0.26) for y in (-0.16, 0.16)]
    fronts = [_eased((-0.285, -0.218, z), (0.285, -0.2, z + 0.192)) for z in LEVELS]
    pulls = [
        cylinder((-0.08, -0.25, z), (0.08, -0.25, z), 0.006)
        + cylinder((-0.06, -0.217, z), (-0.06, -0.25, z), 0.004)
        + cylinder((0.06, -0.217, z), (0.06, -0.25, z), 0.004)
        for z in np.add(LEVELS, 0.096)
    ]
    scene = trimesh.Scene()
    for name, solids, colour, metallic in (
        ("walnut", body, (0.17, 0.08, 0.035, 1), 0),
        ("paint", fronts, (0.2, 0.33, 0.28, 1), 0),
        ("brass", pulls, (0.8, 0.55, 0.2, 1), 1),
    ):
        shapes = [
            trimesh.Trimesh(mesh.vertices[:, [0, 2, 1]] * (1, 1, -1), mesh.triangles) for mesh in map(mesh_of, solids)
        ]
        mesh = trimesh.util.concatenate([trimesh.graph.smooth_shade(shape, facet_minarea=None) for shape in shapes])
        material = trimesh.visual.material.PBRMaterial(
            name, baseColorFactor=np.array(colour, float), metallicFactor=metallic, roughnessFactor=0.45
        )
        mesh.visual = trimesh.visual.TextureVisuals(material=material)
        scene.add_geometry(mesh, name, name)
    return scene.export(file_type="glb", include_normals=True)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(closed_chest())
