"""The design agent, which writes the design and revises it for an edit, and the build agent, which fixes its layout."""

from functools import partial
from pathlib import Path
from typing import Any

from ...asset.assembly import Assembly
from ...asset.design import Design
from ...asset.family import Family, keeping_defaults
from ...asset.finding import Finding
from ...asset.joints_file import differences
from ...asset.material_kinds import MATERIAL_KINDS
from ...asset.patch import patch_design
from ...critic.design.corners import check_corners
from ...critic.design.drafts import check_draft
from ...skills.library import select_skills
from ...skills.prompts import prompt, sections
from ...substrate.documents import parse_json, validate
from ...substrate.errors import InputError
from ...substrate.files import digest
from ...tools.rigging.original import Original
from ...tools.rigging.piece_views import piece_views
from ..articulation import Fitted, describe_original, fit_design
from ..conversation import Assignment, Measured, converse
from ..descriptions import bullets, describe_finding
from ..plan import Task
from ..replies import parse_reply
from ..run import Run
from ..sources import design_text
from ..state import DESIGN

DESIGN_TURNS = 4
_ALL_PARTS_FOLLOW = "Every part is, if an entry of `dimensions` changes."
ERROR_WEIGHT = 10  # an error in the asset that was asked for outweighs all those at other settings


def design_system(run: Run) -> str:
    if run.sources.original:
        return prompt("articulate_system", material_kinds=MATERIAL_KINDS)
    skills = select_skills("design", run.state.request, run.options.skill_folders)
    return prompt("design_system", material_kinds=MATERIAL_KINDS, skills=sections(*(skill.text for skill in skills)))


def references_note(run: Run) -> str:
    return prompt("references", count=len(run.references)) if run.references else ""


def run_design_agent(run: Run, task: Task) -> str | None:
    if not run.sources.has_design:
        goal = prompt("articulate_goal" if run.sources.original else "design_goal", request=run.state.request)
        return _converse(run, task, {}, goal)
    if run.state.orders.edit:
        return _revise(run, task, prompt("edit_order", change=run.state.orders.edit))
    return None


def run_build_agent(run: Run, task: Task) -> str | None:
    return _revise(run, task, prompt("build_order", report=run.state.orders.build)) if run.state.orders.build else None


def _revise(run: Run, task: Task, order: str) -> str:
    # The design as the round found it: after a crash the file may hold this task's own answer already.
    before = parse_json(run.sources.recall(run.state.orders.design), DESIGN) if run.state.orders.design else {}
    locked = [name for name in run.sources.part_names() if name in run.state.locked_parts]
    locks = f"The user has locked these parts; keep their shape unless there is no other way: {', '.join(locked)}."
    goal = prompt(
        "design_revision",
        request=run.state.request,
        design=design_text(before).strip(),
        order=order,
        dimensions=prompt("design_revision_family") if before.get("parameters") else _ALL_PARTS_FOLLOW,
        locks=locks if locked else "",
    )
    return _converse(run, task, before, sections(goal, prompt("design_patch")))


def _converse(run: Run, task: Task, start: dict[str, Any], goal: str) -> str:
    draft, told_of_corners = start, task.action != "design"
    protected = _part_names(start).intersection(run.state.locked_parts) if task.action == "build_agent" else set()

    told_errors = set[tuple[str, str | None]]()

    def removed_locks() -> list[str]:
        removed = ", ".join(sorted(protected - _part_names(draft)))
        return [f"The user has locked {removed}, which must stay in the design."] if removed else []

    def load(plain: dict[str, Any]) -> Assembly:
        return run.sources.interpret(validate(plain, Design, DESIGN), DESIGN)[0]

    def measure(block: str) -> Measured[dict[str, Any]]:
        nonlocal draft, told_of_corners
        try:
            draft = patch_design(draft, parse_reply(block))
            family = Family(keeping_defaults(start, draft))
            plain = family.plain()
        except InputError as error:
            faults, findings = [str(error)], list[Finding]()
        else:
            faults, findings = check_draft(plain, load)
            faults += removed_locks()
        # A new design's doubtful physics go back too.
        errors = sum(finding.is_error or (not start and finding.code in ("mass", "falls")) for finding in findings)
        told = prompt("design_faults", faults=bullets([*faults, *map(describe_finding, findings)]))
        how = prompt("design_patch") if draft else "Answer with the whole design."
        if faults or errors:
            return Measured(None if faults else family.written, sections(told, how), ERROR_WEIGHT * errors)
        # One turn at most goes to other settings: what is left of their faults only narrows a range.
        elsewhere = check_corners(family) if not start or family.digest != Family(start).digest else []
        told = "" if told_of_corners or not elsewhere else prompt("design_corners", faults=bullets(elsewhere))
        told_of_corners |= bool(elsewhere)
        return Measured(family.written, told and sections(told, how), len(elsewhere))

    def measure_articulation(original: Original, block: str) -> Measured[dict[str, Any]]:
        nonlocal draft, told_errors
        try:
            draft = patch_design(draft, parse_reply(block))
            fitted = fit_design(run.workspace, original, draft, start)
        except InputError as error:
            fitted = Fitted(draft, [str(error)])
        faults, errors = fitted.faults + removed_locks(), [one for one in fitted.findings if one.is_error]
        # What outlasts a turn may be in the model itself, and is left to the fix rounds.
        signatures = {(one.code, one.joint) for one in errors}
        is_news, told_errors = signatures != told_errors, signatures
        told = sections(
            prompt("articulate_fitted", changes=bullets(fitted.changes)) if fitted.changes else "",
            prompt("design_faults", faults=bullets([*faults, *map(describe_finding, errors)])),
            prompt("design_patch") if draft else "Answer with the whole design.",
        )
        return Measured(None if faults else fitted.data, told if faults or (errors and is_news) else "", len(errors))

    def opening() -> tuple[str, tuple[Path, ...]]:
        if not (original := run.sources.original):
            return sections(goal, references_note(run), task.goal), run.references
        looks = run.sources.stored_overrides().looks
        text = sections(references_note(run), describe_original(original, looks), goal, task.goal)
        return text, (*run.references, *piece_views(run.workspace, original, looks))

    def apply(design: dict[str, Any]) -> None:
        with run.store.changing():
            # A design that the user edited in the meantime stands.
            run.sources.notice_edits(DESIGN)
            if not run.sources.has_design or run.sources.design_data() == start:
                if start and task.action == "design":
                    _unlock_for_revision(run, design)
                run.sources.write_design(design)

    return converse(
        run,
        Assignment(
            call_id=run.call_id(task),
            subject=digest(run.state.request, start, task.goal),
            system=design_system(run),
            opening=opening,
            form="json",
            measure=partial(measure_articulation, run.sources.original) if run.sources.original else measure,
            apply=apply,
            effort="medium",
            max_turns=DESIGN_TURNS,
            max_tokens=32_000,
        ),
        result_lost=not run.sources.has_design,
    )


def _unlock_for_revision(run: Run, design: dict[str, Any]) -> None:
    """Before a revised design removes a locked part or joint, or changes a field that the user has edited."""
    before = run.sources.latest_joints()
    after = run.sources.interpret(Family(design).design(), DESIGN)[1].compiled
    parts = sorted(set(run.sources.part_names()).intersection(run.state.locked_parts) - _part_names(design))
    only_values = Family(design).digest == run.sources.family().digest  # as with a slider, the user's edits stay
    overruled = {
        child: fields
        for child, edit in ({} if only_values else before.edits).items()
        if (fields := edit.keys() & (differences(after[child], before.compiled[child]) if child in after else edit))
    }
    if (parts or overruled) and not run.options.unlock:
        names = [*parts, *(before.current[child].name for child in overruled)]
        how = "Resume with --unlock to allow that, or restore the version before."
        raise run.locked_stop(names, "The change would remove or alter what you locked.", how)
    for part in parts:
        run.sources.unlock(part)
    if overruled:
        run.sources.write_joints(before.without_edits(overruled))


def _part_names(design: dict[str, Any]) -> set[str]:
    parts = design.get("parts")
    return {str(part.get("name")) for part in parts if isinstance(part, dict)} if isinstance(parts, list) else set()
