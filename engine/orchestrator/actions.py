"""Every action that a task can have. A line here, or in `tool_tasks.EXPORTS`, puts a new one in the default plan."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from . import tool_tasks as tools
from .agents.design_agent import run_build_agent, run_design_agent
from .agents.joints_agent import run_joints_agent
from .agents.judges import run_assembly_judge, run_part_judge
from .agents.part_agent import await_review, run_part_agent
from .plan import Kind, Task
from .run import Run


@dataclass(frozen=True)
class Action:
    kind: Kind
    number: int | None  # begins its task's id in the default plan; None for a step that is done for each part
    title: str
    run: Callable[[Run, Task], str | None]  # returns what it did, or None if there was nothing to do
    needs: tuple[str, ...] = ()
    essential: bool = False  # no agent could fix its failure; or, for a part's step, the assembly waits for it
    rebuilds: bool = False  # `build` runs it
    renders: bool = False  # but not with --no-render
    files: tuple[str, ...] = ()  # patterns for what it writes in artifacts/
    quiet: bool = False  # the terminal mentions only its failure


_agent, _tool = partial(Action, "agent"), partial(Action, "tool")
_build = partial(_tool, essential=True, rebuilds=True)
_render = partial(_build, renders=True)

ACTIONS: dict[str, Action] = {
    "design": _agent(1, "Designing", run_design_agent, essential=True),
    "build_agent": _agent(1, "Revising the design", run_build_agent, ("design",)),
    "joints": _build(2, "Compiling joints", tools.compile_joints, ("build_agent",), quiet=True),
    "joints_agent": _agent(2, "Revising joints", run_joints_agent, ("joints",)),
    "parts": Action("subgraph", 3, "Planning parts", lambda run, task: None, ("joints_agent",), quiet=True),
    "part": _agent(None, "Modelling", run_part_agent, essential=True),
    "texture": _tool(None, "Texturing", tools.texture, essential=True, quiet=True),
    "verify": _tool(None, "Measuring", tools.verify, ("part",), essential=True),
    "shapes": _tool(None, "Making collision shapes for", tools.shapes, ("verify",), quiet=True),
    "render_part": _tool(None, "Rendering", tools.part_views, ("verify", "texture"), quiet=True),
    "judge_part": _agent(None, "Judging", run_part_judge, ("render_part", "verify")),
    "review": _tool(None, "Awaiting review of", await_review, ("verify",), essential=True),
    "build": _build(4, "Assembling", tools.build, ("parts",)),
    "checks": _build(4, "Checking fit and motion", lambda run, task: run.inspector.inspect().summary, ("build",)),
    "views": _render(5, "Rendering views", tools.views, ("build",), files=("view_*.png",)),
    "limits": _render(5, "Rendering joint limits", tools.views, ("build",)),
    "judge": _agent(6, "Judging the asset", run_assembly_judge, ("checks", "views", "limits"), essential=True),
    # After the judge's renders, so that this work fills the wait for the verdict instead of delaying it.
    **{
        name: _tool(
            7, f"Exporting {name.upper()}", tools.export, ("checks", "views", "limits"), False, True, files=files
        )
        for name, (files, _) in tools.EXPORTS.items()
    },
    # Last, since it takes longest, and a verdict that fails the asset meanwhile spares it.
    "motion": _render(
        8, "Rendering motion", tools.motion, ("urdf", "usd", "blend"), essential=False, files=("motion.gif",)
    ),
}
PART_STEPS = tuple(name for name, action in ACTIONS.items() if action.number is None)


def task_title(task: Task) -> str:
    return f"{ACTIONS[task.action].title} {task.part or ''}".strip()
