"""Runs a plan's tasks against a run, and records how each went."""

from collections.abc import Callable
from functools import partial

from ..substrate.errors import Stopped
from . import tool_tasks
from .agents.design_agent import run_build_agent, run_design_agent
from .agents.joints_agent import run_joints_agent
from .agents.judges import run_assembly_judge, run_part_judge
from .agents.part_agent import run_part_agent
from .decisions import await_review
from .expansion import plan_for_parts
from .plan import EXPORTS, Plan, Task
from .run import Run
from .scheduler import Result, Scheduler
from .state import TaskRecord
from .status_board import StatusBoard, task_title

HANDLERS: dict[str, Callable[[Run, Task], str | Plan | None]] = {
    "design": run_design_agent,
    "build_agent": run_build_agent,
    "joints": tool_tasks.compile_joints,
    "joints_agent": run_joints_agent,
    "parts": lambda run, task: plan_for_parts(run.workspace, [part.name for part in run.sources.design().parts]),
    "part": run_part_agent,
    "texture": tool_tasks.texture,
    "verify": tool_tasks.verify,
    "shapes": tool_tasks.shapes,
    "render_part": tool_tasks.part_views,
    "judge_part": run_part_judge,
    "review": await_review,
    "build": tool_tasks.build,
    "checks": tool_tasks.checks,
    "views": tool_tasks.views,
    "limits": tool_tasks.views,
    "judge": run_assembly_judge,
    **dict.fromkeys((*EXPORTS, "motion"), tool_tasks.export),
}
# Which stop the user hears of, if tasks stopped for several reasons.
_URGENCY = ("cancel", "budget", "backend", "locked", "handoff", "review")


def execute_plan(run: Run, board: StatusBoard, plan: Plan) -> dict[str, str]:
    """Returns the failures' messages by action. Raises Stopped if any task waits, once nothing else can go on."""
    failures: dict[str, str] = {}
    run.unreviewable.clear()
    board.begin(plan)

    def observe(task: Task, result: Result) -> None:
        call_id = run.call_id(task)
        if task.action == "review" and result.status in ("failed", "skipped", "waiting"):
            run.unreviewable.add(str(task.part))
        if result.status == "failed":
            failures[task.action] = f"{task_title(task)}: {result.message}"
        board.update(task, result)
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
        )

    scheduler = Scheduler(partial(_execute, run), observe, run.gateway.workers if run.gateway else 1, run.cancel)
    stops = [result.stop for result in scheduler.run(plan).values() if result.stop]
    if stops:
        raise min(reversed(stops), key=_urgency)
    return failures


def _execute(run: Run, task: Task) -> str | Plan | None:
    if task.part and not any(part.name == task.part for part in run.sources.design().parts):
        return None  # the person took it out of the design in mid-round
    return HANDLERS[task.action](run, task)


def _urgency(stop: Stopped) -> int:
    return _URGENCY.index(stop.reason) if stop.reason in _URGENCY else 0


def _record(run: Run, call_id: str, task: Task, result: Result) -> None:
    """A task that is resumed keeps its row, and adds to its time."""
    with run.store.lock:
        tasks = run.state.tasks
        earlier = tasks.pop(call_id, None)
        if result.status != "idle":
            seconds = round(result.seconds + (earlier.seconds if earlier else 0), 3)
            tasks[call_id] = TaskRecord(kind=task.kind, status=result.status, seconds=seconds, message=result.message)
        elif earlier and earlier.status not in ("skipped", "failed") and (earlier.seconds or earlier.message):
            message = earlier.message if earlier.status == "done" else ""
            tasks[call_id] = earlier.model_copy(update={"status": "done", "message": message})
