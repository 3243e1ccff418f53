"""The tool tasks. All are cached, so a round redoes only what changed."""

import re
from collections.abc import Callable

from ..asset.assembly import Assembly
from ..asset.materials import Material, material_for
from ..critic.part.bbox import check_box
from ..skills.prompts import prompt
from ..substrate.errors import InputError, TaskError
from ..substrate.files import digest, write_file
from ..tools.exports import Export, export_glb, export_mjcf, export_urdf, export_usd
from ..tools.exports.blend_file import export_blend
from ..tools.exports.usd import THUMBNAIL
from ..tools.physics.colliders import colliders_of
from ..tools.render.textures import adopt_image, adopted_image, texture_maps
from ..tools.render.views import render_limits, render_motion, render_part, render_views
from .agents.judges import assembly_verdict, part_verdict
from .plan import Task
from .run import Run

BUILD_SCRIPT = '''"""Rebuilds this asset from the files beside it. The part scripts run in OpenTopos's sandbox."""

import sys
from pathlib import Path

from opentopos.engine.cli.main import main

raise SystemExit(main(["build", str(Path(__file__).resolve().parent.parent), *sys.argv[1:]]))
'''

_MESHES = ("meshes/*-*.obj", "meshes/texture-*", "object.json")
# By format: patterns for its files in artifacts/, and what writes them.
EXPORTS: dict[str, tuple[tuple[str, ...], Callable[[Run, Assembly], Export]]] = {
    "glb": (("object.glb",), lambda run, assembly: export_glb(run.workspace, assembly)),
    "urdf": (("object.urdf", "object.srdf", *_MESHES), lambda run, assembly: export_urdf(run.workspace, assembly)),
    "mjcf": (("object.xml", "scene.xml", *_MESHES), lambda run, assembly: export_mjcf(run.workspace, assembly)),
    "usd": (("object.usdz", THUMBNAIL, "object.json"), lambda run, assembly: export_usd(run.workspace, assembly)),
    "blend": (
        ("object.blend",),
        lambda run, _: Export(export_blend(run.blender, run.workspace, run.inspector.preview())),
    ),
}


def compile_joints(run: Run, task: Task) -> str | None:
    with run.store.changing():
        joints = run.sources.latest_joints()
        return f"{len(joints.joints)} joints" if run.sources.write_joints(joints) else None


def texture(run: Run, task: Task) -> str | None:
    design = run.sources.design()
    part = design.part(str(task.part))
    regions = ["", *sorted(design.materials.keys() & re.findall(r"\w+", part.geometry_strategy))]
    materials = [material_for(design, part, region) for region in regions]
    for material in materials:
        _paint(run, material)
        texture_maps(run.workspace, material)
    return ", ".join(dict.fromkeys(material.kind for material in materials))


def _paint(run: Run, material: Material) -> None:
    """A picture would only spoil glass or polished metal, whose look comes from their surroundings."""
    reflects = material.transparency or (material.metallic and material.pattern == "plain")
    if (
        not run.options.image_model
        or not material.prompt
        or reflects
        or adopted_image(run.workspace, material).exists()
    ):
        return
    request = prompt("texture_image", material=material.prompt)
    try:
        image = run.models.generate_image(f"texture.{digest(request)}", run.options.image_model, request)
    except TaskError as error:
        run.events.emit("notice", message=f"No picture of {material.prompt}: {error}; the built-in texture is used")
        return
    try:
        adopt_image(run.workspace, material, image)
    except InputError as error:
        run.events.emit("notice", message=f"{error}; the built-in texture is used")


def verify(run: Run, task: Task) -> str | None:
    blueprint = run.sources.blueprint()
    mesh = run.inspector.mesh(str(task.part))
    off_box = check_box(blueprint.design.part(str(task.part)), mesh, blueprint.tolerance_scale)
    return off_box.message if off_box else f"{len(mesh.triangles):,} triangles"


def shapes(run: Run, task: Task) -> str | None:
    """Made now, so that the exports find them in the cache."""
    part = str(task.part)
    colliders_of(run.workspace, run.inspector.with_meshes({part: run.inspector.mesh(part)}))
    return ""


def part_views(run: Run, task: Task) -> str | None:
    part = str(task.part)
    mesh, record = run.inspector.mesh(part), run.state.part(part)
    if run.state.replay or record.locked or part in run.sources.original_parts() or part_verdict(run, part):
        return None
    return f"{len(render_part(run.blender, run.workspace, run.inspector.with_meshes({part: mesh}), part))} views"


def build(run: Run, task: Task) -> str | None:
    write_file(run.workspace.path("src", "build.py"), BUILD_SCRIPT)
    return f"{len(run.inspector.assemble().assembly.meshes)} instances"


def views(run: Run, task: Task) -> str | None:
    if run.state.replay and task.action != "views":  # a recorded judge looks at nothing
        return None
    assembly = run.inspector.assemble().assembly
    render = render_views if task.action == "views" else render_limits
    return f"{len(render(run.blender, run.workspace, assembly))} views" if assembly.meshes else None


def _worth_exporting(run: Run) -> Assembly | None:
    """Not once it is known that a fix round will change it, unless it is what gets delivered."""
    inspection = run.inspector.inspect()
    verdict = assembly_verdict(run, inspection.assembly)
    will_change = inspection.errors or (verdict and not verdict.passed)
    return inspection.assembly if inspection.assembly.meshes and (run.delivering or not will_change) else None


def export(run: Run, task: Task) -> str | None:
    if (assembly := _worth_exporting(run)) is None:
        return None
    result = EXPORTS[task.action][1](run, assembly)
    run.export_notes[task.action] = (result.notes, result.findings)
    return run.workspace.relative(result.path) if result.path else "skipped"


def motion(run: Run, task: Task) -> str | None:
    if (assembly := _worth_exporting(run)) is None:
        return None
    path = render_motion(run.blender, run.workspace, assembly)
    return run.workspace.relative(path) if path else "skipped"
