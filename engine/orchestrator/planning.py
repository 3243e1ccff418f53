"""The default plan, reading one, and turning its subgraph into tasks for each part."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..substrate.documents import read_document, validate
from ..substrate.errors import InputError
from ..substrate.files import digest, write_json
from ..substrate.workspace import Workspace
from .actions import ACTIONS, PART_STEPS
from .plan import Plan, Task

PLAN, EXPANDED_PLAN = "plan.json", "plan.expanded.json"


def make_task(task_id: str, action: str, *needs: str, part: str | None = None, goal: str = "") -> Task:
    kind = ACTIONS[action].kind
    steps = PART_STEPS if kind == "subgraph" else ()
    return Task(id=task_id, kind=kind, action=action, needs=needs, part=part, goal=goal, steps=steps)


def default_plan() -> Plan:
    ids = {name: f"{action.number:02}_{name}" for name, action in ACTIONS.items() if action.number}
    return Plan(tasks=tuple(make_task(ids[name], name, *(ids[need] for need in ACTIONS[name].needs)) for name in ids))


def read_plan(path: Path) -> Plan:
    plan = read_document(path, Plan)
    for task in plan.tasks:
        where, known = f"{path}: tasks[{task.id}]", [name for name in ACTIONS if ACTIONS[name].kind == task.kind]
        if task.action not in known:
            raise InputError(f"{where}.action: {task.action!r} is no {task.kind} action; use {', '.join(known)}")
        if (task.action in PART_STEPS) != (task.part is not None):
            raise InputError(f"{where}.part: only, and all of, these actions take a part: {', '.join(PART_STEPS)}")
        if unknown := [step for step in task.steps if step not in PART_STEPS]:
            raise InputError(f"{where}.steps: {', '.join(unknown)} is not among {', '.join(PART_STEPS)}")
    return plan


def _part_tasks(subgraph: Task, part: str) -> Iterable[Task]:
    ids = {step: f"{subgraph.id.split('_')[0]}_{step}_{part}" for step in PART_STEPS if step in subgraph.steps}
    for step, task_id in ids.items():
        needs = [ids[need] for need in ACTIONS[step].needs if need in ids]
        first = ids["part"] if ACTIONS[step].needs and "part" in ids else subgraph.id
        yield make_task(task_id, step, *(needs or [first]), part=part, goal=subgraph.goal if step == "part" else "")


def expand(plan: Plan, parts: Sequence[str]) -> Plan:
    inner = {task.id: [step for part in parts for step in _part_tasks(task, part)] for task in plan.tasks}
    entries = []
    for task in plan.tasks:
        steps = [step.id for need in task.needs for step in inner[need] if ACTIONS[step.action].essential]
        entries += [task.model_dump() | {"needs": [*task.needs, *steps]}, *map(Task.model_dump, inner[task.id])]
    return validate({"tasks": entries, "expanded_from": digest(plan.model_dump()), "expanded_for": parts}, Plan, PLAN)


def save_plan(workspace: Workspace, plan: Plan, name: str = PLAN) -> None:
    write_json(workspace.path(name), {"version": plan.version, **plan.model_dump(exclude_defaults=True)})


def unexpanded_plan(workspace: Workspace) -> Plan:
    return read_plan(workspace.path(PLAN)) if workspace.path(PLAN).exists() else default_plan()


def load_plan(workspace: Workspace) -> Plan:
    """The expanded plan, unless plan.json was edited after it was made."""
    plan, path = unexpanded_plan(workspace), workspace.path(EXPANDED_PLAN)
    expanded = read_plan(path) if path.exists() else plan
    return expanded if expanded.expanded_from == digest(plan.model_dump()) else plan


def plan_has(workspace: Workspace, action: str) -> bool:
    return any(task.action == action for task in load_plan(workspace).tasks)


def plan_for_parts(workspace: Workspace, parts: Sequence[str]) -> Plan:
    plan = load_plan(workspace)
    if plan.expanded_for != tuple(parts):
        plan = expand(unexpanded_plan(workspace), parts)
        save_plan(workspace, plan, EXPANDED_PLAN)
    for task in plan.tasks:
        if task.part and task.part not in parts:
            raise InputError(f"{workspace.path(EXPANDED_PLAN)}: tasks[{task.id}].part: the design has no {task.part}")
    return plan
