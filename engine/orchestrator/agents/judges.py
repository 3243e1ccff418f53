"""The part judge and the assembly judge. A verdict is paid for once for each thing judged."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...asset.assembly import Assembly
from ...asset.parameters import setting_text
from ...asset.phrases import kilograms
from ...critic.design.requirement import read_requirements
from ...critic.rubric import ARTICULATION, PLACEMENT, Rubric, Verdict, verdict_from, verdict_schema
from ...geometry.mesh import Mesh
from ...skills.prompts import prompt, sections
from ...substrate.errors import InputError
from ...substrate.files import digest
from ...tools.physics.mass import world_inertials
from ...tools.render.cameras import PART_VIEW_NAMES, VIEW_NAMES
from ...tools.render.views import render_limits, render_part, render_views
from ..conversation import Assignment, Measured, converse
from ..descriptions import bullets, describe_finding, describe_joints, millimetres
from ..inspection import Inspection
from ..plan import Task
from ..replies import parse_reply
from ..run import Run
from .design_agent import references_note

# Cuts that the engine made are no fault of the asset, and the requirements are listed apart.
_NOT_FOR_THE_JUDGE = ("bore_cut", "clearance_cut", "requirement")


def _summary(verdict: Verdict) -> str:
    return f"{verdict.score:.2f}, {'passed' if verdict.passed else 'not passed'}"


def _judge(
    run: Run,
    task: Task,
    rubric: Rubric,
    verdicts: Callable[[], dict[str, Verdict]],
    key: str,
    targets: list[str],
    opening: Callable[[], tuple[str, tuple[Path, ...]]],
    asked: dict[str, str] | None = None,
) -> str | None:
    def measure(block: str) -> Measured[Verdict]:
        try:
            return Measured(verdict_from(parse_reply(block), rubric, targets, asked))
        except InputError as error:
            return Measured(None, f"{error}\n\nAnswer again, in full.")

    def apply(verdict: Verdict) -> None:
        with run.store.changing():
            verdicts()[key] = verdict

    if key in verdicts():
        return None
    criteria = bullets(f"`{criterion.name}`: {criterion.description}" for criterion in rubric.criteria)
    system = sections(prompt("judge_system", criteria=criteria), "" if asked is None else prompt("judge_requirements"))
    schema = verdict_schema(rubric, targets, asked)
    assignment = Assignment(
        run.call_id(task), key, system, opening, "json", measure, apply, "judge", max_tokens=8000, schema=schema
    )
    converse(run, assignment, result_lost=True)
    return _summary(verdicts()[key])


def run_part_judge(run: Run, task: Task) -> str | None:
    part = run.sources.design().part(str(task.part))
    mesh = run.inspector.mesh(part.name)
    if run.state.part(part.name).locked or part.is_original:
        return None

    def opening() -> tuple[str, tuple[Path, ...]]:
        alone = run.inspector.with_meshes({part.name: mesh})
        views = [] if run.state.replay else render_part(run.blender, run.workspace, alone, part.name)
        size = millimetres(np.ptp(mesh.bounds, axis=0))
        text = prompt(
            "judge_part",
            request=run.state.request,
            name=part.name,
            size=size,
            views="; ".join(PART_VIEW_NAMES),
            strategy=sections(part.geometry_strategy, setting_text(run.sources.design().parameters)),
        )
        return sections(text, task.goal), tuple(views)

    key = _part_key(run, part.name, mesh)
    return _judge(run, task, run.rubric("part"), lambda: run.state.part(part.name).verdicts, key, [part.name], opening)


def _part_key(run: Run, part: str, mesh: Mesh) -> str:
    """In a family it is the script that is judged, so that a new value of a parameter costs no verdict."""
    follows = run.sources.family().parameters and not run.sources.edited_mesh(part)
    return (follows and run.sources.script_blob(part)) or mesh.digest


def part_verdict(run: Run, part: str) -> Verdict | None:
    mesh = run.inspector.mesh_if_built(part)
    return run.state.part(part).verdicts.get(_part_key(run, part, mesh)) if mesh else None


def _verdict_key(run: Run, assembly: Assembly) -> str:
    return digest(assembly.digest, run.state.request, run.rubric("assembly").model_dump())


def assembly_verdict(run: Run, assembly: Assembly) -> Verdict | None:
    return run.state.verdicts.get(_verdict_key(run, assembly))


def run_assembly_judge(run: Run, task: Task) -> str | None:
    inspection = run.inspector.inspect()
    assembly = inspection.assembly
    targets = [*(part.name for part in assembly.design.parts), PLACEMENT, ARTICULATION]
    unmeasured = (requirement.text for requirement in assembly.design.requirements if not requirement.measure)
    asked = {f"R{number}": text for number, text in enumerate(unmeasured, 1)}

    def opening() -> tuple[str, tuple[Path, ...]]:
        views = render_views(run.blender, run.workspace, assembly)
        limits = [] if run.state.replay else render_limits(run.blender, run.workspace, assembly)
        images = f"{len(views)} images show the asset at rest. In order: {'; '.join(VIEW_NAMES)}."
        if limits:
            images += f" The last {len(limits)} show it in other poses or more closely, as their captions say."
        text = _measurements(run, inspection, sections(references_note(run), images), asked)
        return sections(text, task.goal), (*run.references, *views, *limits)

    key = _verdict_key(run, assembly)
    return _judge(run, task, run.rubric("assembly"), lambda: run.state.verdicts, key, targets, opening, asked)


def _measurements(run: Run, inspection: Inspection, images: str, asked: dict[str, str]) -> str:
    assembly = inspection.assembly
    findings = [finding for finding in inspection.findings if finding.code not in _NOT_FOR_THE_JUDGE]
    readings = read_requirements(assembly, run.workspace).values()
    return prompt(
        "judge_assembly",
        request=run.state.request,
        measured=bullets(f"{one.text}: {one.evidence}{'' if one.met else ' (missed)'}" for one in readings),
        asked=bullets(f"{key}: {text}" for key, text in asked.items()),
        mass=kilograms(sum(one.mass for one in world_inertials(run.workspace, assembly).values())),
        images=images,
        size=millimetres(np.ptp(assembly.bounds, axis=0)),
        parts=bullets(
            f"{part.name}: {len(part.instance_names)} of {millimetres(part.world_extents)} mm"
            + (", flexible" if part.flexible else "")
            for part in assembly.design.parts
        ),
        joints=bullets(describe_joints(assembly)),
        findings=bullets(map(describe_finding, findings)),
        placement=PLACEMENT,
        articulation=ARTICULATION,
    )
