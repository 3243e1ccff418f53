"""Runs a plan's tasks against a run, and records how each went and which version each artifact shows."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from ..substrate.progress import watching
from .actions import ACTIONS, task_title
from .plan import Plan, Task
from .planning import default_plan, load_plan, plan_for_parts
from .run import Run
from .scheduler import Result, Scheduler
from .state import TaskRecord
from .tool_tasks import EXPORTS

# Which stop the user hears of, if tasks stopped for several reasons: the first, after any that is not listed.
_URGENCY = {reason: rank for rank, reason in enumerate(("cancel", "budget", "backend", "locked", "handoff", "review"))}
_FILES = {"simulation": ("simulation.gif",), **{name: action.files for name, action in ACTIONS.items()}}


def execute_plan(run: Run, plan: Plan) -> None:
    """Raises Stopped if any task waits, once nothing else can go on."""
    run.tasks, run.results = {task.id: task for task in plan.tasks}, {}
    workers = run.gateway.workers if run.gateway else 1
    results = Scheduler(partial(_execute, run), partial(_observe, run), workers, run.cancel).run(plan)
    if stops := [result.stop for result in results.values() if result.stop]:
        raise min(reversed(stops), key=lambda stop: _URGENCY.get(stop.reason, 0))


def failures(run: Run) -> dict[str, str]:
    """Of the plan that ran last, by action."""
    return {t.action: f"{task_title(t)}: {run.results[t.id].message}" for t in run.tasks_that_are("failed")}


def deliver(run: Run, render: bool = True, formats: Collection[str] | None = None) -> None:
    """Write the artifacts of the assembly that the user gets, and remove those of any other version."""
    skipped = EXPORTS.keys() - (EXPORTS if formats is None else formats)
    actions = {name for name, action in ACTIONS.items() if action.rebuilds and (render or not action.renders)}
    plan = load_plan(run.workspace) if formats is None else default_plan()
    run.delivering = True
    while True:
        run.export_notes.clear()
        execute_plan(run, plan.only(actions - skipped))
        run.sources.notice_edits()
        made = {run.state.artifacts.get(task.action) for task in run.tasks_that_are("done")}
        if made <= {None, run.sources.version()}:  # or else the user changed something meanwhile
            break
    for path in outdated_artifacts(run):
        path.unlink()


def outdated_artifacts(run: Run) -> set[Path]:
    version, found = run.sources.version(), {True: set[Path](), False: set[Path]()}
    for name, patterns in _FILES.items():
        for pattern in patterns:
            folder, _, files = pattern.rpartition("/")
            found[run.state.artifacts.get(name) == version].update(run.workspace.artifact(folder).glob(files))
    return found[False] - found[True]


def _execute(run: Run, task: Task) -> str | Plan | None:
    if task.kind == "subgraph":
        return plan_for_parts(run.workspace, run.sources.family().part_names if run.sources.has_design else [])
    # A part that only other settings have is modelled too. The user may take one out of the design in mid-round.
    if task.part and task.part not in (
        run.sources.family().part_names if task.action == "part" else run.sources.part_names()
    ):
        return None
    action = ACTIONS[task.action]
    version = run.sources.version() if action.files else None
    if version and run.state.artifacts.get(task.action, version) != version:
        with run.store.changing() as state:
            del state.artifacts[task.action]
    with watching(run.cancel, partial(run.note_progress, task.id)):
        message = action.run(run, task)
    if version and message is not None:
        with run.store.changing() as state:
            state.artifacts[task.action] = version
    return message


def _observe(run: Run, task: Task, result: Result) -> None:
    call_id = run.call_id(task)
    run.results[task.id] = result
    run.progress.pop(task.id, None)
    if result.expanded:
        run.tasks = {task.id: task for task in result.expanded.tasks}
    if result.status != "running":
        _record(run, call_id, task, result)
    run.events.emit(
        "task",
        id=call_id,
        title=task_title(task),
        action=task.action,
        state=result.status,
        message=result.message,
        seconds=round(result.seconds, 3),
        cost_usd=run.gateway.totals(call_id).cost_usd if run.gateway and task.kind == "agent" else 0.0,
        quiet=ACTIONS[task.action].quiet,
    )


def _record(run: Run, call_id: str, task: Task, result: Result) -> None:
    """A task that is resumed keeps its row, and adds to its time. The row is saved with the next change."""
    with run.store.lock:
        tasks = run.state.tasks
        earlier = tasks.pop(call_id, None)
        if result.status != "idle":
            seconds = round(result.seconds + (earlier.seconds if earlier else 0), 3)
            tasks[call_id] = TaskRecord(kind=task.kind, status=result.status, seconds=seconds, message=result.message)
        elif earlier and earlier.status not in ("skipped", "failed") and (earlier.seconds or earlier.message):
            message = earlier.message if earlier.status == "done" else ""
            tasks[call_id] = earlier.model_copy(update={"status": "done", "message": message})
