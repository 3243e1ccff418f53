"""How long all checks take from cached meshes, against the start-up of the bpy wheel and against asset size.

The asset is a row of cabinets. Each has 6 parts and 2 joints: a drawer that rests on its carcass, and a wheel that
turns on its axle with 0.3 mm of clearance. No two parts are alike, so that nothing is measured once for several.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from manifold3d import Manifold
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.geometry.solids import arrays_of
from opentopos.engine.substrate.workspace import Workspace

TRIANGLES_A_PART = 200_000 / 30
PARTS_A_CABINET = 6
START_UP_TARGET = 10
SCALING_TARGET = 15


def box(low: tuple[float, ...], high: tuple[float, ...]) -> Manifold:
    return Manifold.cube(tuple(np.subtract(high, low))).translate(low)


def rod(radius: float, bottom: float, top: float) -> Manifold:
    return Manifold.cylinder(top - bottom, radius, radius, 96).translate((0.2, 0.2, bottom))


def cabinet() -> dict[str, Manifold]:
    return {
        "Carcass": box((0, 0, 0), (0.4, 0.4, 0.3)) - box((0.02, -1, 0.02), (0.38, 0.38, 0.28)),
        "Drawer": box((0.0203, -0.01, 0.02), (0.3797, 0.37, 0.27)) - box((0.03, 0, 0.03), (0.37, 0.36, 1)),
        "Knob": Manifold.sphere(0.02, 64).translate((0.2, -0.028, 0.15)),
        "Axle": rod(0.01, 0.295, 0.36),
        "Wheel": rod(0.15, 0.3003, 0.34) - rod(0.0103, 0, 1),
        "Grip": rod(0.012, 0.335, 0.42).translate((0.11, 0, 0)),
    }


def dense(solid: Manifold) -> Mesh:
    length = (solid.surface_area() / TRIANGLES_A_PART) ** 0.5
    while (refined := solid.refine_to_length(length)).num_tri() > TRIANGLES_A_PART * 1.1:
        length *= 1.03
    return Mesh.flat_shaded(*arrays_of(refined))


def row(cabinets: int, offset: float) -> Assembly:
    meshes: dict[str, Mesh] = {}
    joints: list[dict[str, Any]] = []
    originals = {name: dense(solid) for name, solid in cabinet().items()}
    for n in range(cabinets):
        place = np.eye(4)
        place[0, 3] = offset + 0.4 * n
        meshes |= {f"{name}{n}": mesh.transformed(place) for name, mesh in originals.items()}
        origin = (place[0, 3] + 0.2, 0.2, 0.3)
        for parent, child, more in (
            ("Carcass", "Drawer", {"type": "prismatic", "origin_xyz": origin, "axis": (0, -1, 0), "limit": (0, 0.3)}),
            ("Carcass", "Wheel", {"type": "continuous", "origin_xyz": origin, "axis": (0, 0, 1)}),
            ("Carcass", "Axle", {}),
            ("Drawer", "Knob", {}),
            ("Wheel", "Grip", {}),
        ):
            joints.append({"parent": f"{parent}{n}", "child": f"{child}{n}", "type": "fixed", **more})
        if n:
            joints.append({"parent": f"Carcass{n - 1}", "child": f"Carcass{n}", "type": "fixed"})
    parts = [
        {"name": name, "world_xyz": mesh.bounds.mean(axis=0).tolist(), "world_extents": np.ptp(mesh.bounds, 0).tolist()}
        for name, mesh in meshes.items()
    ]
    return Assembly.of(Design.model_validate({"parts": parts, "joints": joints}), meshes)


def measure(assembly: Assembly) -> float:
    with tempfile.TemporaryDirectory() as folder:
        seconds = []
        for _ in ("first", "again"):
            start = time.perf_counter(), time.process_time()
            findings = check_assembly(Workspace(Path(folder)), assembly)
            seconds.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    if findings:
        sys.exit(f"The asset is sound, but: {findings[0].message}")
    triangles = sum(len(mesh.triangles) for mesh in assembly.meshes.values())
    print(
        f"{len(assembly.instances)} parts, {sum(joint.moves for joint in assembly.joints)} moving joints, "
        f"{triangles:,} triangles: {seconds[0][0]:.2f} s ({seconds[0][1]:.2f} s of CPU); again {seconds[1][0]:.2f} s"
    )
    return seconds[0][0]


def bpy_start_up() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import bpy"], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=30, help="in the smaller asset; the targets are for 30")
    cabinets = max(parser.parse_args().parts // PARTS_A_CABINET, 1)
    start_up = min(bpy_start_up() for _ in range(3))
    print(f"import bpy: {start_up:.2f} s")
    small, large = measure(row(cabinets, 0.0)), measure(row(10 * cabinets, 0.01))
    print(f"checks / bpy start-up: {small / start_up:.1f} (target: at most {START_UP_TARGET})")
    print(f"ten times the parts / checks: {large / small:.1f} (target: at most {SCALING_TARGET})")


if __name__ == "__main__":
    main()
