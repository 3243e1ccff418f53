"""What the GLB, URDF and MJCF cost: from nothing, after one joint has changed, and for more instances of a part.

The asset is the row of cabinets of checks.py. With CoACD installed, one drawer is decomposed by both.
"""

import argparse
import importlib
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_glb, export_mjcf, export_urdf
from opentopos.engine.tools.physics import prepare_part

CHANGED_JOINT_TARGET = 0.3


def timed(work: Callable[[Workspace], object], folder: str | None = None) -> float:
    with tempfile.TemporaryDirectory() as fresh:
        start = time.process_time()
        work(Workspace(Path(folder or fresh)))
        return time.process_time() - start


def exports(assembly: Assembly, folder: str | None = None) -> float:
    return timed(lambda workspace: [f(workspace, assembly) for f in (export_glb, export_urdf, export_mjcf)], folder)


def stack(mesh: Mesh, copies: int) -> Assembly:
    box = {"world_xyz": mesh.bounds.mean(axis=0).tolist(), "world_extents": (mesh.bounds[1] - mesh.bounds[0]).tolist()}
    parts = [{"name": "Tray", **box, "instances": [{"translation": (0, 0, 0.25 * n)} for n in range(copies)]}]
    joints = [{"parent": "Tray_0", "child": f"Tray_{n}", "type": "fixed"} for n in range(1, copies)]
    return Assembly.of(Design.model_validate({"parts": parts, "joints": joints}), {"Tray": mesh})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cabinets", type=int, default=5)
    parser.add_argument("--no-coacd", action="store_true")
    arguments = parser.parse_args()
    assembly = importlib.import_module("checks").row(arguments.cabinets, 0.0)
    narrowed = (assembly.joints[0].model_copy(update={"limit": (0, 0.2)}), *assembly.joints[1:])
    with tempfile.TemporaryDirectory() as folder:
        first, changed = exports(assembly, folder), exports(replace(assembly, joints=narrowed), folder)
        hulls = Path(folder, "artifacts", "object.xml").read_text(encoding="utf-8").count('collision" mesh=')
    triangles = sum(len(mesh.triangles) for mesh in assembly.meshes.values())
    print(f"{len(assembly.instances)} parts, {triangles:,} triangles, {hulls} hulls: {first:.2f} s of CPU")
    print(f"one joint changed / from nothing: {changed / first:.2f} (target: at most {CHANGED_JOINT_TARGET})")
    drawer = assembly.meshes["Drawer0"]
    one, twenty = exports(stack(drawer, 1)), exports(stack(drawer, 20))
    print(f"twenty instances / one: {twenty / one:.2f}")
    if not arguments.no_coacd:
        try:
            import coacd
        except ImportError:
            return
        coacd.set_log_level("error")
        theirs = timed(lambda _: coacd.run_coacd(coacd.Mesh(drawer.vertices, drawer.triangles)))
        moved = replace(drawer, vertices=drawer.vertices + 1)  # a mesh whose solid is not yet in memory
        print(f"CoACD / ours, on one drawer: {theirs / timed(lambda workspace: prepare_part(workspace, moved)):.0f}")


if __name__ == "__main__":
    main()
