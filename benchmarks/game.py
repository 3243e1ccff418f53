"""`export --for game` on the examples: its CPU time, its triangles, its distance from the full mesh, and its joints.

python benchmarks/game.py [--against OLD_PYTHON] [--picture FILE] [EXAMPLE or WORKSPACE ...]

An example is replayed first. The export starts from a copy of src/ alone, so its time includes building and checking.
OLD_PYTHON is that of an environment with 0.1.0, whose replay the export is held against. The last three columns count
triangles at the default error, hidden ones too: decimated, built again by a coarser kit, and the fewer for each part.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.backends.replay import list_examples
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.geometry.triangle_tree import TriangleTree
from opentopos.engine.geometry.triangles import triangle_array
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.orchestrator.inspection import Inspector
from opentopos.engine.orchestrator.sources import Sources
from opentopos.engine.tools.exports import export_glb
from opentopos.engine.tools.exports.game.decimation import DEFAULT_ERROR, Piece, diagonal_of, pieces_of
from opentopos.engine.tools.exports.game.visibility import exposures, revealing_poses
from opentopos.engine.tools.render.shadows import surface_points
from opentopos.engine.workflows.check import measuring
from opentopos.engine.workflows.host import Host
from opentopos.tests.support.glb_files import Glb
from opentopos.tests.support.light_joints import joint_faults
from opentopos.tests.support.simulators import gltf_errors
from opentopos.tests.support.three_js import three_js
from PIL import Image

VISIBLE = 0.0025  # of the diagonal: a pixel where the asset fills 512
POINTS = 5000
# Shading is left to the normal map, as it is after decimation.
COARSE_KIT = "import kit.segments as _kit; _kit.RELATIVE_ERROR, _kit._SHADING_ERROR, _kit.MAX_ERROR = 1, 1, {}\n"


def cpu_seconds(python: str, *arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([python, "-I", "-m", "opentopos", *map(str, arguments)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def mesh_of(corners: np.ndarray) -> Mesh:
    return Mesh.flat_shaded(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))


def distances(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    mesh = mesh_of(target)
    tree = TriangleTree(triangle_array(mesh.vertices, mesh.triangles))
    return tree.nearest(surface_points(mesh_of(source), POINTS).T)[0]


def deviation(assembly: Assembly, light: np.ndarray) -> tuple[float, float]:
    """The most from the light mesh to the full one; and the 99th percentile back, from faces that lie open."""
    meshes = {name: assembly.world_mesh(name) for name in assembly.meshes}
    faces = [(name, mesh.vertices[mesh.triangles], False) for name, mesh in meshes.items()]
    full = np.concatenate([corners for _, corners, _ in faces])
    shown = np.concatenate(exposures(faces, revealing_poses(Mechanism(assembly))[:3])) > 0.05
    return distances(light, full).max(), np.quantile(distances(full[shown], light), 0.99)


def against_rebuilding(
    sources: Sources, inspector: Inspector, assembly: Assembly, pieces: list[Piece], error: float
) -> dict[str, int]:
    counts = []
    for name in assembly.meshes:
        part = assembly.instances[name].part.name
        rebuilt, _ = inspector.build(part, COARSE_KIT.format(error) + str(sources.script(part)))
        decimated = sum(len(piece.within(DEFAULT_ERROR).triangles) for piece in pieces if piece.instance == name)
        counts.append((decimated, len(rebuilt.triangles), min(decimated, len(rebuilt.triangles))))
    return dict(zip(("decimated", "rebuilt", "the fewer"), np.sum(counts, axis=0).tolist(), strict=True))


def draw(pairs: list[tuple[Path, Path]], path: Path) -> None:
    sheet = Image.new("RGB", (512 * len(pairs), 1024))
    with three_js() as viewer:
        for column, pair in enumerate(pairs):
            for row, file in enumerate(pair):
                viewer.load(file)
                sheet.paste(viewer.draw(512, same_frame=bool(row))[0], (512 * column, 512 * row))
    sheet.save(path, quality=90)


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("assets", nargs="*", default=[one.name for one in list_examples() if not one.model])
    parser.add_argument("--against", metavar="OLD_PYTHON")
    parser.add_argument("--picture", type=Path, help="full meshes above light ones, drawn by three.js")
    arguments, rows, pairs = parser.parse_args(), [], []
    for asset in arguments.assets:
        name, made = Path(asset).name, Path(asset)
        if not (made / "src").is_dir():
            cpu_seconds(sys.executable, "demo", name, "--out", made := scratch / f"{name}-replay")
        folder, out = shutil.copytree(made / "src", scratch / name / "src").parent, scratch / f"{name}-game"
        row = {"CPU s": cpu_seconds(sys.executable, "export", folder, "--for", "game", "--to", out)}
        if arguments.against:
            row["of 0.1.0's replay"] = row["CPU s"] / cpu_seconds(arguments.against, "demo", name, "--out", out / "old")
        report = next(out.glob("*.json"))
        figures = json.loads(report.read_bytes())["lods"][0]
        with measuring(folder, {}, Host()) as (workspace, sources, inspector, blender):
            assembly = inspector.assemble().assembly
            diagonal = diagonal_of(assembly)
            pieces = pieces_of(workspace, blender, assembly, diagonal)
            faults = joint_faults(assembly, pieces, VISIBLE * diagonal)
            ways = against_rebuilding(sources, inspector, assembly, pieces, DEFAULT_ERROR * diagonal)
        there, back = deviation(assembly, Glb(report.with_suffix(".glb")).corners())
        row |= {"full": sum(len(mesh.triangles) for mesh in assembly.meshes.values())}
        row |= {key: figures[key] for key in ("triangles", "draw_calls", "materials")}
        row |= {"% from full": 100 * there / diagonal, "% back": 100 * back / diagonal, "joint faults": len(faults)}
        row |= {"validator errors": len(gltf_errors(out, f"{report.stem}.glb")), **ways}
        print(name, *(f"{key} {round(value, 2)}" for key, value in row.items()), *faults, sep=" | ", flush=True)
        rows.append(row)
        if arguments.picture:
            pairs.append((export_glb(workspace, assembly).path, report.with_suffix(".glb")))
    print("median", *(f"{key} {round(statistics.median(row[key] for row in rows), 2)}" for key in rows[0]), sep=" | ")
    if arguments.picture:
        draw(pairs, arguments.picture)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
