"""Assets with flexible parts, made with the kit in this process, and with their meshes as the engine leaves them."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.tools.flexible.skins import bendable_meshes
from opentopos.opentopos_addon import kit
from opentopos.opentopos_addon.kit.blender_objects import final_surface
from opentopos.tests.support.mechanisms import Y, Z, assemble, joint

FOLDED, RAISED, SQUEEZED = {"fold_0": 1.15}, {"shoulder": -0.6, "elbow": 0.7}, {"press": -0.08}
SPRING_ENDS = (-0.04, 0.025, 0.05), (0, 0.025, 0.22)


def kit_mesh(solid):
    surface = final_surface(solid)
    flat = Mesh.flat_shaded(surface.vertices, surface.triangles)
    return replace(flat, normals=surface.normals.astype(np.float32))


def bendable(name, solids, joints, part_fields, **fields):
    meshes = {part: solid if isinstance(solid, Mesh) else kit_mesh(solid) for part, solid in solids.items()}
    assembly = assemble(name, meshes, joints, part_fields=part_fields, **fields)
    return replace(assembly, meshes={**assembly.meshes, **bendable_meshes(assembly)})


@cache
def umbrella(ribs=6, lift=0.004, ties=("Rib",)):
    """1 m across. The middle of its cloth lies `lift` above that of its ribs, which are 6 mm thick."""
    line = np.array(kit.smooth([(0.02, 0.9), (0.27, 0.82), (0.5, 0.68)]))
    angles = np.linspace(0, math.tau, ribs + 1)
    seam = [(0, 0.905), *np.add(line, (0, lift))]
    rows = [[(r * math.cos(angle), r * math.sin(angle), z) for r, z in seam] for angle in angles]
    solids = {
        "Shaft": kit.cylinder((0, 0, 0), (0, 0, 0.95), 0.005) + kit.cylinder((0, 0, 0.895), (0, 0, 0.9), 0.0135),
        "Rib": kit.pipe([(x, 0, z) for x, z in line], 0.003) + kit.sphere((0.02, 0, 0.9), 0.0035),
        "Canopy": kit.sheet(rows, 0.001),
    }
    joints = [
        joint("fold", "Shaft", "Rib", "revolute", (0.02, 0, 0.9), Y, (0, 1.15), mimic={"joint": "fold_0"}),
        joint("canopy_mount", "Shaft", "Canopy"),
    ]
    fields = {
        "Rib": {"instances": [{"rotation_euler": (0, 0, angle)} for angle in angles[:-1]]},
        "Canopy": {"flexible": {"ties": ties}, "color_rgba": (0.7, 0.1, 0.1, 1), "mass": 0.1},
    }
    return bendable("umbrella", solids, joints, fields, mounting="handheld")


@cache
def boom():
    """Two arms, with a spring on each side of the first, and a cable that clips hold 8 mm off them."""

    def pin(x, z, half=0.028):
        return kit.cylinder((x, -half, z), (x, half, z), 0.003)

    def clip(x, z, out):
        return kit.box((x - 0.004, -0.004, z - 0.004), (x + 0.004, 0.004, z + 0.004)).move(np.multiply(out, 0.009))

    start, end = np.array(SPRING_ENDS)
    inwards = (end - start) / np.linalg.norm(end - start) * 0.004
    route = [(-0.08, 0, 0.02), (-0.08, 0, 0.1), (-0.015, 0, 0.13), (-0.015, 0, 0.34), (-0.05, 0, 0.43)]
    route += [(0, 0, 0.47), (0.07, 0, 0.415), (0.3, 0, 0.415)]
    base = kit.cylinder((0, 0, 0), (0, 0, 0.02), 0.12) + pin(-0.04, 0.05)
    base += kit.box((-0.05, 0.0055, 0.01), (0.012, 0.011, 0.062)).pair("y")
    lower = kit.box((-0.005, -0.005, 0.04), (0.005, 0.005, 0.39)) + pin(0, 0.22)
    lower += kit.box((-0.005, 0.0045, 0.37), (0.005, 0.008, 0.405)).pair("y") - kit.box(
        (-1, -0.0055, 0.391), (1, 0.0055, 1)
    )
    upper = kit.box((-0.004, -0.005, 0.395), (0.31, 0.005, 0.405))
    solids = {
        "Base": base,
        "Lower": lower + clip(0, 0.16, (-1, 0, 0)) + clip(0, 0.31, (-1, 0, 0)),
        "Upper": upper + clip(0.1, 0.4, Z) + clip(0.29, 0.4, Z),
        "Spring": kit.spring(start + inwards, end - inwards, 0.007, 0.001, 14),
        "Cable": kit.pipe(route, 0.002, 0.03),
    }
    joints = [
        joint("shoulder", "Base", "Lower", "revolute", (0, 0, 0.05), Y, (-0.6, 0.8)),
        joint("elbow", "Lower", "Upper", "revolute", (0, 0, 0.4), Y, (-0.6, 0.7)),
        joint("spring_mount", "Base", "Spring"),
        joint("cable_mount", "Base", "Cable"),
    ]
    fields = {
        "Spring": {"flexible": {"ties": ("Lower", "Base"), "ends": SPRING_ENDS}, "instances": [{}, {"mirror": "y"}]},
        "Cable": {"flexible": {"ties": ("Lower", "Upper")}, "color_rgba": (0.8, 0.2, 0.05, 1)},
    }
    return bendable("boom", solids, joints, fields)


@cache
def bellows():
    """An open sheet with eight folds, between a foot and a plate that slides down a post."""
    heights, angles = np.linspace(0.01, 0.17, 17), np.linspace(0, math.tau, 24, endpoint=False)
    radii = 0.04 + 0.012 * (np.arange(17) % 2)
    vertices = [(r * math.cos(a), r * math.sin(a), z) for r, z in zip(radii, heights, strict=True) for a in angles]
    quads = [(i, i - i % 24 + (i + 1) % 24) for i in range(16 * 24)]
    faces = [face for a, b in quads for face in ((a, b, b + 24), (a, b + 24, a + 24))]
    post = kit.cylinder((0.08, 0, 0), (0.08, 0, 0.2), 0.006)
    solids = {
        "Foot": kit.box((-0.06, -0.06, 0), (0.1, 0.06, 0.01)) + post,
        "Plate": kit.box((-0.06, -0.06, 0.17), (0.1, 0.06, 0.18)) - kit.cylinder((0.08, 0, 0), (0.08, 0, 1), 0.0065),
        "Bellows": Mesh.flat_shaded(vertices, faces),
    }
    joints = [
        joint("press", "Foot", "Plate", "prismatic", (0.08, 0, 0.175), Z, (-0.08, 0)),
        joint("bellows_mount", "Foot", "Bellows"),
    ]
    return bendable("pump", solids, joints, {"Bellows": {"flexible": {"ties": ("Plate",)}}})
