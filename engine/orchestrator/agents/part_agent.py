"""The part agent, which writes a part's script and mends it."""

import re

from ...asset.assembly import Assembly
from ...asset.design import Part
from ...critic.part.mating import check_box, check_mating
from ...geometry.mesh import Mesh
from ...skills.kit_reference import kit_reference
from ...skills.library import select_skills
from ...skills.prompts import prompt, sections
from ...substrate.errors import TaskError
from ...substrate.files import digest
from ...tools.modelling.briefing import part_briefing
from ..conversation import Assignment, Measured, converse
from ..descriptions import bullets, describe_neighbours
from ..locks import locked_stop, unlock
from ..plan import Task
from ..run import Run
from .design_agent import references_note

# Worse than any number of missed measurements.
DID_NOT_RUN = 1000


def run_part_agent(run: Run, task: Task) -> str | None:
    name = str(task.part)
    record, blob, brief = run.state.part(name), run.sources.script_blob(name), run.sources.brief(name)
    outdated = blob is not None and record.briefs.get(blob, brief) != brief
    if record.locked:
        if not outdated:
            return None
        if not run.options.unlock:
            raise locked_stop(run, [name], "The design now asks for another shape of a locked part.")
        unlock(run, name)
    part = run.sources.design().part(name)
    if record.rejection is not None:
        return answer_rejection(run, part)
    order = sections(prompt("fix_redesigned") if outdated else "", run.state.orders.parts.get(part.name, ""))
    if blob is not None and not order:
        return None
    try:
        return _write(run, part, run.call_id(task), order, task.goal)
    except TaskError as error:
        if not _builds(run, part.name):
            raise
        return f"kept the earlier script. {error}"


def answer_rejection(run: Run, part: Part) -> str:
    record = run.state.part(part.name)
    number, order = record.rejections, prompt("fix_rejected", note=record.rejection or "none; try another approach")
    run.rewriting.add(part.name)
    try:
        message = _write(run, part, rejection_call_id(part.name, number), order, "")
    except TaskError as error:
        message = str(error)
    finally:
        run.rewriting.discard(part.name)
    with run.store.changing():
        if record.rejections == number:
            record.rejection = None
    return message


def rejection_call_id(part: str, number: int) -> str:
    return f"rejected{number}.{part}"


def _goal(run: Run, blueprint: Assembly, part: Part) -> str:
    design = blueprint.design
    own = design.materials[part.material].prompt if part.material else part.texture.prompt if part.texture else None
    skills = select_skills("part", f"{part.name} {part.geometry_strategy}", run.options.skill_folders)
    goal = prompt(
        "part_goal",
        request=run.state.request,
        description=design.description,
        dimensions=", ".join(f"{name} = {value:g}" for name, value in design.dimensions.items()) or "none",
        materials=", ".join(f'"{name}" ({entry.prompt})' for name, entry in design.materials.items()) or "none to tag",
        name=part.name,
        function="build_" + re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", part.name).lower(),
        material=own or "the part's colour",
        strategy=part.geometry_strategy,
        briefing=part_briefing(blueprint, part.name),
        neighbours=describe_neighbours(blueprint, part.name),
    )
    return sections(*(skill.text for skill in skills), goal, references_note(run))


def _faults(blueprint: Assembly, part: Part, mesh: Mesh) -> tuple[bool, list[str]]:
    """Whether the mesh meets its box, and all that is wrong with it."""
    off_box = check_box(part, mesh, blueprint.tolerance_scale)
    faults = [off_box.message] if off_box else []
    faults += check_mating(blueprint, part.name, mesh)
    known = blueprint.design.materials
    if known and (unknown := [name for name in mesh.region_names if name and name not in known]):
        faults.append(f"The design has no material {', '.join(unknown)}. Tag with one of: {', '.join(known)}.")
    if unknown := [
        n for n in mesh.clear_of if not any(n in (i.name, i.part.name) for i in blueprint.instances.values())
    ]:
        faults.append(f"clear_of names no part of the design: {', '.join(unknown)}.")
    return off_box is None, faults


def _write(run: Run, part: Part, call_id: str, order: str, extra_goal: str) -> str:
    blueprint, brief = run.sources.blueprint(), run.sources.brief(part.name)
    record = run.state.part(part.name)

    def opening() -> str:
        script = run.sources.script(part.name)
        fix = prompt("part_fix", script=script.strip(), order=order) if script else order
        return sections(_goal(run, blueprint, part), extra_goal, fix)

    def measure(source: str) -> Measured[tuple[str, bool]]:
        try:
            mesh = run.inspector.build(part.name, source)
        except TaskError as error:
            ran, met_box, faults = False, False, [f"```\n{error}\n```"]
        else:
            ran, (met_box, faults) = True, _faults(blueprint, part, mesh)
        if record.first_try_ran is None:
            with run.store.changing():
                record.first_try_ran, record.first_try_box = ran, met_box
        feedback = prompt("part_faults", faults=bullets(faults) if ran else faults[0]) if faults else ""
        return Measured((source, ran), feedback, len(faults) + (0 if met_box else 10) if ran else DID_NOT_RUN)

    def apply(answer: tuple[str, bool]) -> None:
        source, ran = answer
        # A script that raises is kept for the next round to mend, but never in place of one that works.
        if ran or not _builds(run, part.name):
            run.sources.write_script(part.name, source, brief)

    return converse(
        run,
        Assignment(
            call_id=call_id,
            subject=digest(brief, extra_goal),
            system=prompt("part_system", blender=run.blender.probe().version, kit=kit_reference()),
            opening=lambda: (opening(), run.references),
            form="python",
            measure=measure,
            apply=apply,
        ),
    )


def _builds(run: Run, part: str) -> bool:
    try:
        run.inspector.mesh(part)
    except TaskError:
        return False
    return True
