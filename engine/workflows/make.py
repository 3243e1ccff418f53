"""The workflows that call a model: make, demo, resume and edit."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from ..asset.finding import Finding
from ..asset.phrases import counted
from ..backends.backend import Backend
from ..backends.budget import Budget
from ..backends.choice import BackendChoice, open_backend
from ..backends.gateway import Gateway
from ..backends.image_models import ImageModel
from ..backends.replay import list_examples
from ..orchestrator.expansion import PLAN, load_plan
from ..orchestrator.narrowing import MIN_TRAVEL_KEPT, narrowed_shares
from ..orchestrator.report import Ending
from ..orchestrator.rounds import is_judged, run_to_the_end
from ..orchestrator.run import Run
from ..orchestrator.sources import DESIGN
from ..orchestrator.state import Orders, Revision, StateFile
from ..substrate.blender import Blender
from ..substrate.errors import InputError
from ..substrate.folder_names import slug
from ..substrate.workspace import Workspace
from ..tools.render.renderer import warming_renderers
from .new_workspace import Order, checked_text, create_workspace, new_folder
from .own_skills import checked_skills, keep_skills
from .session import Host, RunResult, children, existing_workspace, open_session
from .settings import Settings, remember_settings, resolve_settings

_WHY_IT_ENDED = {
    "max_iterations": "the fix rounds are used up",
    "regression": "two fix rounds running made it worse",
    "saturation": "fixing no longer helps",
}


def make(order: Order, out: Path | None, options: dict[str, Any], host: Host) -> RunResult:
    settings = resolve_settings(options)
    with new_folder(out, slug(checked_text(order.prompt, "prompt"))) as workspace:
        return _generate(workspace, settings, host, create=lambda: create_workspace(workspace, order, settings))


def demo(name: str | None, out: Path | None, options: dict[str, Any], host: Host, review: bool = False) -> RunResult:
    examples = {example.name: example for example in list_examples()}
    name = name or next(iter(examples))
    if name not in examples:
        raise InputError(f"There is no example named {name}. The examples: {', '.join(examples)}.")
    order = Order(examples[name].prompt, review=review)
    settings = _for_replay(resolve_settings(options))
    with new_folder(out, name) as workspace:
        create = partial(create_workspace, workspace, order, None)
        return _generate(workspace, settings, host, replay=name, create=create)


def resume(
    directory: Path, options: dict[str, Any], host: Host, *, review: bool | None = None, unlock: bool = False
) -> RunResult:
    workspace = existing_workspace(directory)
    state, settings = StateFile(workspace).state, resolve_settings(options, workspace)
    replay = None
    if state.replay and not options.get("backend"):
        replay = next((example.name for example in list_examples() if example.prompt == state.prompt), None)
        if replay is None:
            raise InputError(f"{directory} replays an example that is not installed. Pass --backend to use a model.")
        settings = _for_replay(settings)

    def prepare(run: Run) -> None:
        run.state.review = run.state.review if review is None else review

    return _generate(workspace, settings, host, replay=replay, unlock=unlock, prepare=prepare)


def edit(
    directory: Path, change: str, options: dict[str, Any], host: Host, *, review: bool = False, unlock: bool = False
) -> RunResult:
    change = checked_text(change, "change")
    workspace = existing_workspace(directory)

    def prepare(run: Run) -> None:
        state = run.state
        if not run.sources.has_design:
            raise InputError(f"{directory} has no design to change yet. Resume it first.")
        if state.orders.edit and state.outcome is None and not state.round_ran:
            raise InputError(f"{directory} is in the middle of another change. Resume it, or restore it, first.")
        if not any(task.action == "design" for task in load_plan(workspace).tasks):
            raise InputError(f"{workspace.path(PLAN)}: the plan has no design task, which a change needs.")
        snapshot = run.sources.snapshot()
        locked = [name for name, record in state.parts.items() if record.locked]
        state.revisions.append(Revision(snapshot=snapshot, changes=state.changes, outcome=state.outcome, locked=locked))
        state.changes = [*state.changes, change]
        state.review = review
        state.begin_series(Orders(design=snapshot[DESIGN], edit=change))

    return _generate(workspace, resolve_settings(options, workspace), host, unlock=unlock, prepare=prepare)


def _for_replay(settings: Settings) -> Settings:
    """A recording only fits a run that takes the same course, and a replay calls no service."""
    return Settings(blender=settings.blender, workers=settings.workers)


def _open_backends(workspace: Workspace, settings: Settings, replay: str | None, host: Host) -> tuple[Backend, Backend]:
    recorded = BackendChoice(backend="replay", example=replay) if replay else None
    agents = open_backend(recorded or settings.choice("agent"), workspace, "agent", host.cancel)
    return agents, open_backend(recorded or settings.choice("judge"), workspace, "judge", host.cancel)


def _generate(
    workspace: Workspace,
    settings: Settings,
    host: Host,
    *,
    replay: str | None = None,
    unlock: bool = False,
    create: Callable[[], None] | None = None,
    prepare: Callable[[Run], None] | None = None,
) -> RunResult:
    skills = checked_skills(settings.skills)
    with children(host, settings) as blender:
        agents, judge = _ready_to_spend(workspace, settings, blender, replay, host)
        if create:
            create()
        keep_skills(workspace, skills)
        with open_session(workspace, settings, host, blender, unlock=unlock) as session:
            run = session.run
            plan = load_plan(workspace)
            run.rubric("assembly"), run.rubric("part")
            with run.store.changing() as state:
                if prepare:
                    prepare(run)
                state.replay, state.stopped_for = replay is not None, None
                if not state.prompt:
                    state.prompt = run.sources.design().description or run.sources.design().robot_name
            if not replay:
                remember_settings(workspace, settings)
            run.gateway = Gateway(
                workspace,
                agents,
                judge,
                Budget(settings.max_cost, host.budget),
                run.cancel,
                host.pace,
                settings.workers,
            )
            run.events.emit(
                "started", workspace=str(workspace.root), prompt=state.prompt, backend=agents.name, model=agents.model
            )

            for warning in blender.probe().warnings:
                run.events.emit("notice", message=warning)

            def work() -> Ending:
                run_to_the_end(run, session.board)
                return finished_ending(run)

            will_render = any(task.action == "views" for task in plan.tasks)
            with warming_renderers(blender) if will_render and not host.blender else nullcontext():
                return session.carry_out(work)


def _ready_to_spend(
    workspace: Workspace, settings: Settings, blender: Blender, replay: str | None, host: Host
) -> tuple[Backend, Backend]:
    """Find out now, and not after the first paid call, if a model or Blender is missing."""
    blender.warm_up(trusted=False)  # it starts while the SDK is imported
    backends = _open_backends(workspace, settings, replay, host)
    if settings.image_choice:
        ImageModel(settings.image_choice)
    blender.probe()
    return backends


def narrowing_findings(narrowed: dict[str, float]) -> tuple[Finding, ...]:
    return tuple(
        Finding(
            code="limit_narrowed",
            severity="warning",
            joint=joint,
            agent="joints",
            message=f"{joint} collided, so its limit was narrowed to the free range: {share:.0%} of its travel. "
            "Delete its entry from src/joints.yaml to get the design's back.",
        )
        for joint, share in narrowed.items()
    )


def finished_ending(run: Run) -> Ending:
    outcome, inspection = run.state.outcome, run.inspector.inspect()
    assert outcome is not None
    verdict, narrowed = outcome.iteration.verdict, narrowed_shares(run)
    faults = [f"it has {counted(len(inspection.errors), 'error')}"] if inspection.errors else []
    if verdict and not verdict.passed:
        faults.append("the judge did not pass it")
    if not verdict and is_judged(run):
        faults.append("it was too incomplete to judge")
    faults += [
        f"{joint} keeps only {share:.0%} of its travel" for joint, share in narrowed.items() if share < MIN_TRAVEL_KEPT
    ]
    faults += [failure.splitlines()[0] for failure in run.failed_artifacts]
    if faults:
        why = _WHY_IT_ENDED.get(outcome.stop_reason)
        message = f"Not passed: {'; '.join(faults)}." + (f" It ended because {why}." if why else "")
    else:
        message = f"Passed, with narrowed limits on {', '.join(narrowed)}." if narrowed else "Passed."
    status = 1 if faults else 0
    return Ending(
        status, not faults, outcome.stop_reason, message, inspection, verdict, narrowing_findings(narrowed), narrowed
    )
