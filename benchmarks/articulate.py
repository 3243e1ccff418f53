"""Objects with known joints, each flattened to one nameless STL, and articulated through the `handoff` backend.

    pip install scene-synthesizer                     beside the packages of the tests
    python benchmarks/articulate.py prepare FOLDER    writes a request for each object, and lists them
    python benchmarks/articulate.py score FOLDER      once each request has its answer.md

Give each request to a fresh model that sees only the request's own folder. Only that first answer is scored, with no
feedback and no fix round. The objects come from the procedural generators of NVIDIA's scene-synthesizer (Apache-2.0).
`--seed` gives them other sizes: 0 is for reporting, so tune on any other.
"""

import argparse
import json
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import trimesh
import yourdfpy
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Joint
from opentopos.engine.asset.family import Family
from opentopos.engine.backends.handoff import pending_requests, read_answer
from opentopos.engine.collision.penetration import shared_volume
from opentopos.engine.collision.scene import Scene
from opentopos.engine.orchestrator.articulation import fit_design
from opentopos.engine.orchestrator.replies import code_block, parse_reply
from opentopos.engine.substrate.blender import Blender
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.modelling.cuts import cut_clearances
from opentopos.engine.tools.rigging.original import Original
from opentopos.engine.workflows.host import Host
from opentopos.engine.workflows.make import make
from opentopos.engine.workflows.new_workspace import Order
from scipy.spatial import KDTree

MAX_DEGREES, MAX_PIVOT = 3, 0.02
POSES = 8
# A category, its generator, the sizes that the seed varies, and the other arguments of each object.
FRIDGE, OVEN, UNIT = (0.76, 0.76, 1.64), (0.76, 0.73, 0.92), (0.76, 0.6, 0.9)
CATEGORIES: tuple[tuple[str, str, tuple[float, ...], list[dict[str, Any]]], ...] = (
    ("refrigerator", "Refrigerator", FRIDGE, [{}, {"handle_left": False}, {"freezer_compartment_height": 0.35}]),
    ("microwave", "Microwave", (0.58, 0.39, 0.35), [{}, {"handle_left": True}]),
    ("range", "Range", OVEN, [{}, {}]),
    ("dishwasher", "Dishwasher", OVEN, [{}, {}]),
    ("sink cabinet", "SinkCabinet", (0.9, 0.73, 0.92), [{}, {}]),
    ("base cabinet", "BaseCabinet", UNIT, [{}, {"lower_compartment_types": ("door_left",), "num_drawers_vertical": 2}]),
    ("chest of drawers", "BaseCabinet", UNIT, [{"lower_compartment_types": ("drawer",), "num_drawers_vertical": 2}]),
    ("wall cabinet", "WallCabinet", (0.76, 0.3, 0.76), [{}, {"compartment_types": ("door_left",)}]),
    ("kitchen island", "KitchenIsland", (1.22, 0.64, 0.91), [{}, {}]),
    ("CNC machine", "CNCMachine", (5.3, 3.1, 2.3), [{}]),
    (
        "safety switch",
        "SafetySwitch",
        (0.2, 0.12, 0.35),
        [{"lever_length": 0.15}, {"lever_length": 0.12, "lever_right_of_box": False}],
    ),
)


def robots(seed: int) -> Iterator[tuple[str, yourdfpy.URDF]]:
    from scene_synthesizer import procedural_assets

    rng = np.random.default_rng(seed)
    for category, generator, sizes, variants in CATEGORIES:
        for more in variants:
            drawn = (np.array(sizes) * rng.uniform(0.9, 1.15, 3)).round(3).tolist()
            with TemporaryDirectory() as folder:
                getattr(procedural_assets, f"{generator}Asset")(*drawn, **more).scene().export(f"{folder}/object.urdf")
                yield category, yourdfpy.URDF.load(f"{folder}/object.urdf")


def flattened(robot: yourdfpy.URDF) -> tuple[trimesh.Trimesh, list[str], list[dict[str, Any]]]:
    """One mesh, the joint that moves each of its faces ("" for none), and those joints."""
    robot.update_cfg(np.zeros(robot.num_actuated_joints))
    graph, above = robot.scene.graph, {joint.child: joint for joint in robot.robot.joints}
    meshes, movers = [], []
    for node in graph.nodes_geometry:
        (matrix, name), link = graph[node], graph.transforms.parents[node]
        while link not in robot.link_map:
            link = graph.transforms.parents[link]
        while link in above and above[link].type == "fixed":
            link = above[link].parent
        shape = robot.scene.geometry[name]
        meshes.append(trimesh.Trimesh(shape.vertices, shape.faces, process=False).apply_transform(matrix))
        movers += [above[link].name if link in above else ""] * len(shape.faces)
    joints = [
        {
            "name": joint.name,
            "type": joint.type,
            "axis": (at[:3, :3] @ joint.axis).tolist(),
            "origin": at[:3, 3].tolist(),
        }
        for joint in robot.robot.joints
        if joint.name in movers
        for at in [robot.get_transform(joint.child)]
    ]
    return trimesh.util.concatenate(meshes), movers, joints


def prepare(folder: Path, seed: int) -> None:
    (folder / "truth").mkdir(parents=True)
    with Blender() as blender:
        for number, (category, robot) in enumerate(robots(seed), 1):
            mesh, movers, joints = flattened(robot)
            order = np.random.default_rng(number).permutation(len(movers))
            mesh, name = trimesh.Trimesh(mesh.vertices, mesh.faces[order], process=False), f"object{number:02}"
            mesh.export(file := folder / "truth" / f"{name}.stl")
            truth = {"category": category, "joints": joints, "movers": [movers[face] for face in order]}
            file.with_suffix(".json").write_text(json.dumps(truth), encoding="utf-8")
            wanted = Order("", model=file, units="m", review_design=True)
            make(wanted, folder / name, {"backend": "handoff", "config": False}, Host(blender=blender))
            print(pending_requests(Workspace(folder / name))[0].request, flush=True)


def faults_of(workspace: Workspace, file: Path, truth: dict[str, Any], answer: Any) -> tuple[list[str], int]:
    """For each known joint, what is wrong with it ("" for nothing), and how many joints were made up."""
    original = Original(workspace)
    fitted = fit_design(workspace, original, answer, {})
    if fitted.faults:
        raise InputError(fitted.faults[0])
    design = Family(fitted.data).design()
    scene = Scene(workspace, cut_clearances(workspace, Assembly.of(design, original.meshes(design)))[0])
    mesh, movers, meshes = trimesh.load(file, process=False), np.array(truth["movers"]), original.meshes(design)
    centres = [part.vertices[part.triangles].mean(axis=1) for part in meshes.values()]
    bodies = np.repeat([scene.mechanism.body_of[name] for name in meshes], list(map(len, centres)))
    bodies = bodies[KDTree(np.concatenate(centres)).query(mesh.triangles_center)[1]]
    joints = {joint.child: joint for joint in scene.assembly.joints if joint.moves}
    colliding = {
        name for one in fitted.findings if one.code == "collision" and one.is_error for name in one.free_ranges
    }
    faults = []
    for true in truth["joints"]:
        own = movers == true["name"]
        # The body that has most of its surface, and of whose surface it is most.
        body = max(joints, key=lambda name: mesh.area_faces[own & (bodies == name)].sum(), default="")
        if (
            mesh.area_faces[own & (bodies == body)].sum()
            <= max(mesh.area_faces[one].sum() for one in (own, bodies == body)) / 2
        ):
            faults.append("not found")
            continue
        joint = joints.pop(body)
        fault = _misplaced(joint, true, mesh.triangles_center[own].mean(axis=0), float(np.linalg.norm(mesh.extents)))
        faults.append(fault or ("collision" if joint.name in colliding or _deepens(scene, joint) else ""))
    return faults, len(joints)


def _misplaced(joint: Joint, true: dict[str, Any], centre: Any, diagonal: float) -> str:
    axis, origin = np.array(true["axis"]) / np.linalg.norm(true["axis"]), np.array(true["origin"])
    if (joint.type == "prismatic") != (true["type"] == "prismatic"):
        return "type"
    if abs(axis @ joint.axis) < math.cos(math.radians(MAX_DEGREES)):
        return "axis"
    miss = np.linalg.norm(np.cross(origin + axis * ((centre - origin) @ axis) - joint.origin_xyz, joint.axis))
    return "pivot" if joint.type != "prismatic" and miss > MAX_PIVOT * diagonal else ""


def _deepens(scene: Scene, joint: Joint) -> bool:
    """The checks don't sweep bodies that overlap at rest, as some do in the source. Their overlap must not grow."""
    mechanism = scene.mechanism
    if joint not in mechanism.drivers:
        return False
    for other, shapes in scene.bodies.items():
        if other != joint.child and (
            rest := shared_volume(scene.bodies[joint.child], shapes, np.eye(4), scene.tolerance)
        ):
            for value in np.linspace(*mechanism.travel(joint), POSES):
                matrix = mechanism.relative(joint.child, other, mechanism.with_requirements({joint.name: value}))
                if (
                    shared_volume(scene.bodies[joint.child], shapes, matrix, scene.tolerance)
                    > 1.05 * rest + (10 * scene.tolerance) ** 3
                ):
                    return True
    return False


def score(folder: Path) -> None:
    print("| object | category | right | made up | faults |\n|---|---|---|---|---|")
    every, extras = [], 0
    for file in sorted((folder / "truth").glob("*.stl")):
        workspace, truth = Workspace(folder / file.stem), json.loads(file.with_suffix(".json").read_bytes())
        text = read_answer(workspace.path("handoff", "01_design.1", "answer.md"))
        try:
            faults, extra = faults_of(workspace, file, truth, parse_reply(code_block(text, "json") or ""))
        except InputError as error:
            faults, extra = [f"unusable: {str(error)[:80]}" if text else "no answer"] * len(truth["joints"]), 0
        every, extras = every + faults, extras + extra
        told = ", ".join(f"{count} {fault}" for fault, count in Counter(filter(None, faults)).items())
        print(
            f"| {file.stem} | {truth['category']} | {faults.count('')} of {len(faults)} | {extra} | {told} |",
            flush=True,
        )
    right = every.count("")
    print(f"\n{right} of {len(every)} joints are right ({right / len(every):.0%}); {extras} are made up.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=("prepare", "score"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    prepare(given.folder, given.seed) if given.step == "prepare" else score(given.folder)


if __name__ == "__main__":
    main()
