"""The part agent, which writes a part's script and fixes it."""

import re

from ...asset.assembly import Assembly
from ...asset.design import Design, NamedMaterial, Part
from ...asset.parameters import setting_text
from ...critic.design.misplaced_sites import site_faults
from ...critic.part.bbox import check_box
from ...critic.part.loose_pieces import check_loose_pieces
from ...critic.part.mating import check_mating
from ...geometry.mesh import Mesh
from ...geometry.solids import solid_of
from ...skills.kit_reference import kit_reference
from ...skills.library import select_skills
from ...skills.prompts import prompt, sections
from ...substrate.errors import TaskError
from ...substrate.files import digest
from ...tools.modelling.briefing import part_briefing
from ..briefs import staleness, surroundings
from ..conversation import Assignment, Measured, converse
from ..descriptions import bullets, describe_neighbours
from ..part_settings import describe_dimensions, describe_family, home_of, other_settings
from ..plan import Task
from ..run import Run
from ..triangle_budget import asked_budget, share_of
from .design_agent import references_note

# Worse than any number of missed measurements.
DID_NOT_RUN = 1000
# A part goes back for having this many times its share of triangles. Less is left to the game export to decimate.
TOO_HEAVY = 2
MAX_FAULTY_SETTINGS = 2  # more would say the same again


def run_part_agent(run: Run, task: Task) -> str | None:
    name = str(task.part)
    if name in run.sources.original_parts():
        return None
    redesigned, changes = staleness(run.sources, name)
    if run.state.part(name).locked:
        if not redesigned:
            return "locked, so kept though its surroundings have changed" if changes else None
        if not run.options.unlock:
            raise run.locked_stop([name], "The design now asks for another shape of a locked part.")
        run.sources.unlock(name)
    if (home := home_of(run.sources, name)) is None:
        return "no setting of the parameters has this part"
    part = home.design.part(name)
    if run.state.part(name).rejection is not None:
        return answer_rejection(run, part)
    stale = prompt("fix_redesigned") if redesigned or changes else ""
    orders = run.state.orders  # what was measured on the old design is no longer true
    ordered = orders.if_redesigned if stale and orders.build else orders.parts
    order = sections(stale, bullets(changes) if changes else "", ordered.get(name, ""))
    if run.sources.script_blob(name) and not order:
        return None
    try:
        return _write(run, part, run.call_id(task), order, task.goal)
    except TaskError as error:
        if name not in run.sources.part_names():
            return f"not modelled, so the settings that have it will be left out. {error}"
        if not _builds(run, part.name):
            raise
        return f"kept the earlier script. {error}"


def answer_rejection(run: Run, part: Part) -> str:
    record = run.state.part(part.name)
    number, order = record.rejections, prompt("fix_rejected", note=record.rejection or "none; try another approach")
    run.rewriting.add(part.name)
    try:
        message = _write(run, part, f"rejected{number}.{part.name}", order, "")
    except TaskError as error:
        message = str(error)
    finally:
        run.rewriting.discard(part.name)
    with run.store.changing() as state:
        if state.part(part.name).rejections == number:
            state.part(part.name).rejection = None
    return message


def await_review(run: Run, task: Task) -> str | None:
    """Lasts until all parts are accepted, so that the user can still turn down one that they accepted."""
    if not run.state.review:
        return None
    # Not a part that was added to the design since: it has no shape to accept until the next round.
    reviews = {other.id: str(other.part) for other in run.tasks.values() if other.action == "review"}
    while True:
        if run.state.part(str(task.part)).rejection is not None:
            answer_rejection(run, run.sources.design().part(str(task.part)))
        results, parts = run.results, set(run.sources.part_names()) - run.sources.original_parts()
        awaited = (part for name, part in reviews.items() if name not in results or results[name].status == "running")
        if all(run.state.part(part).locked or part not in parts for part in awaited):
            return "accepted"
        run.wait_for_user("Parts await your review: resume in Blender's panel, or with --no-review.")


def _triangle_share(run: Run, design: Design, part: Part) -> int | None:
    return (budget := asked_budget(run.state, design)) and share_of(budget, design, part)


def _look(material: NamedMaterial) -> str:
    color = material.color_rgba and "".join(f"{round(255 * channel):02x}" for channel in material.color_rgba[:3])
    return f"{material.prompt}, #{color}" if color else material.prompt


def _goal(run: Run, blueprint: Assembly, part: Part) -> str:
    design, family = blueprint.design, run.sources.family()
    own = design.materials[part.material].prompt if part.material else part.texture.prompt if part.texture else None
    skills = select_skills("part", f"{part.name} {part.label}", run.options.skill_folders, part.geometry_strategy)
    goal = prompt(
        "part_goal",
        request=run.state.request,
        description=" ".join(filter(None, (design.description, design.style))),
        dimensions=describe_dimensions(family, design) or "none",
        materials=", ".join(f'"{name}" ({_look(entry)})' for name, entry in design.materials.items()) or "none to tag",
        name=part.name,
        function="build_" + re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", part.name).lower(),
        argument="p" if family.parameters else "",
        material=own or "the part's colour",
        strategy=part.geometry_strategy,
        briefing=part_briefing(blueprint, part.name),
        neighbours=describe_neighbours(blueprint, part.name),
    )
    goal = sections(goal, describe_family(family, design, part.name))
    budget = prompt("part_budget", share=str(share)) if (share := _triangle_share(run, design, part)) else ""
    return sections(*(skill.text for skill in skills), goal, budget, references_note(run))


def _faults(blueprint: Assembly, part: Part, mesh: Mesh) -> tuple[bool, list[str]]:
    """Whether the mesh meets its box, and all that is wrong with it."""
    off_box = check_box(part, mesh, blueprint.tolerance_scale)
    faults = [off_box.message] if off_box else []
    faults += [f"Build it from closed solids: {problem}." for problem in solid_of(mesh).problems[:3]]
    faults += check_mating(blueprint, part.name, mesh) + check_loose_pieces(blueprint, part.name, mesh)
    faults += site_faults(part, mesh, blueprint.tolerance_scale)
    known = blueprint.design.materials
    if known and (unknown := [name for name in mesh.region_names if name and name not in known]):
        faults.append(f"The design has no material {', '.join(unknown)}. Tag with one of: {', '.join(known)}.")
    if unknown := [
        n for n in mesh.clear_of if not any(n in (i.name, i.part.name) for i in blueprint.instances.values())
    ]:
        faults.append(f"clear_of names no part of the design: {', '.join(unknown)}.")
    return off_box is None, faults


def _faults_elsewhere(run: Run, home: Assembly, part: str, source: str, reads: list[str]) -> list[str]:
    """At other settings of the parameters."""
    family, read, faults = run.sources.family(), set(reads), []
    for blueprint in other_settings(run.sources, part, home):
        try:
            mesh, reads = run.inspector.build(part, source, blueprint.design)
            found = _faults(blueprint, blueprint.design.part(part), mesh)[1]
        except TaskError as error:
            found = [f"\n```\n{error}\n```"]
        read.update(reads)
        faults += [f"With {setting_text(blueprint.design.parameters)}: {' '.join(found)}"] if found else []
        if len(faults) == MAX_FAULTY_SETTINGS:
            break
    ignored = sorted(family.shaping(part) - family.parameters_behind(read))
    return [*faults, *(f"It never reads p.{name}, which its brief says that it follows." for name in ignored)]


def _write(run: Run, part: Part, call_id: str, order: str, extra_goal: str) -> str:
    blueprint, brief = home_of(run.sources, part.name) or run.sources.blueprint(), run.sources.brief(part.name)
    told_of_others, share = False, _triangle_share(run, blueprint.design, part)
    told = surroundings(run.sources, part.name)
    with run.store.changing() as state:
        moved = state.part(part.name).surroundings.setdefault(call_id, told) != told  # since the conversation began

    def opening() -> str:
        script = run.sources.script(part.name)
        fix = prompt("part_fix", script=script.strip(), order=order) if script else order
        return sections(_goal(run, blueprint, part), extra_goal, fix)

    def measure(source: str) -> Measured[tuple[str, bool]]:
        nonlocal told_of_others
        try:
            mesh, reads = run.inspector.build(part.name, source, blueprint.design)
        except TaskError as error:
            ran, met_box, faults = False, False, [f"```\n{error}\n```"]
        else:
            ran, (met_box, faults) = True, _faults(blueprint, part, mesh)
        with run.store.changing() as state:
            if (record := state.part(part.name)).first_try_ran is None:
                record.first_try_ran, record.first_try_box = ran, met_box
        lesser = [] if faults else _faults_elsewhere(run, blueprint, part.name, source, reads)
        if not faults and share and len(mesh.triangles) > (1 if blueprint.design.most_triangles else TOO_HEAVY) * share:
            lesser.append(f"It has {len(mesh.triangles):,} triangles, where its share of the budget is {share:,}.")
        if lesser:
            # One turn at most goes to these, and they count for less than any fault of the part that was asked for.
            feedback, told_of_others = "" if told_of_others else prompt("part_faults", faults=bullets(lesser)), True
            return Measured((source, ran), feedback, len(lesser) / (len(lesser) + 1))
        feedback = prompt("part_faults", faults=bullets(faults) if ran else faults[0]) if faults else ""
        return Measured((source, ran), feedback, len(faults) + (0 if met_box else 10) if ran else DID_NOT_RUN)

    def apply(answer: tuple[str, bool]) -> None:
        source, ran = answer
        # A script that raises is kept for the next round to fix, but never in place of one that works.
        if ran or not _builds(run, part.name):
            run.sources.write_script(part.name, source, brief, told)

    return converse(
        run,
        Assignment(
            call_id=call_id,
            subject=digest(brief, extra_goal, *(told if moved else ())),
            system=prompt("part_system", blender=run.blender.probe().version, kit=kit_reference()),
            opening=lambda: (opening(), run.references),
            form="python",
            measure=measure,
            apply=apply,
        ),
    )


def _builds(run: Run, part: str) -> bool:
    if part not in run.sources.part_names():
        return run.sources.has_shape(part)
    try:
        run.inspector.mesh(part)
    except TaskError:
        return False
    return True
