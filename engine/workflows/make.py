"""The workflows that call a model: make and articulate, demo, resume and edit."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..backends.budget import Budget
from ..backends.choice import BackendChoice, open_backend
from ..backends.gateway import Gateway
from ..backends.image_models import ImageModel
from ..backends.replay import find_example, list_examples
from ..orchestrator.planning import PLAN, plan_has
from ..orchestrator.ranges import fit_ranges, measuring_ahead, needs_check
from ..orchestrator.report import Ending, measured_ending
from ..orchestrator.rounds import run_to_the_end
from ..orchestrator.run import Run
from ..orchestrator.state import StateFile
from ..substrate.blender import Blender
from ..substrate.errors import InputError
from ..substrate.folder_names import slug
from ..substrate.workspace import Workspace
from ..tools.render.renderer import warming_renderers
from .host import Host, existing_workspace
from .importing import store_original
from .new_workspace import Order, checked_text, create_workspace, new_folder
from .own_skills import checked_skills, keep_skills
from .session import RunResult, open_session
from .settings import Settings, remember_settings, resolve_settings

FAMILY_SECONDS = 30
NO_HINT = "Make it move as the real object does."


def make(order: Order, out: Path | None, options: dict[str, Any], host: Host) -> RunResult:
    settings = resolve_settings(options)
    if order.model:
        order = replace(order, prompt=order.prompt.strip() or NO_HINT)
    with new_folder(out, slug(order.model.stem if order.model else checked_text(order.prompt, "prompt"))) as workspace:
        return _generate(workspace, settings, host, create=partial(_create, workspace, order, settings))


def demo(
    name: str | None,
    out: Path | None,
    options: dict[str, Any],
    host: Host,
    review: bool = False,
    review_design: bool = False,
) -> RunResult:
    examples = {example.name: example for example in list_examples()}
    name = name or next(iter(examples))
    if name not in examples and Path(name, "example.json").is_file():
        name = str(Path(name).resolve())
    example = find_example(name)
    order = Order(example.prompt, review=review, review_design=review_design, model=example.model)
    settings = _for_replay(resolve_settings(options))
    with new_folder(out, example.name) as workspace:
        create = partial(_create, workspace, order, None)
        return _generate(workspace, settings, host, replay=name, create=create)


def resume(
    directory: Path,
    options: dict[str, Any],
    host: Host,
    *,
    review: bool | None = None,
    unlock: bool = False,
    approve: bool = False,
    revise: str | None = None,
) -> RunResult:
    """`approve` and `revise` answer a design that awaits approval."""
    note = None if revise is None else checked_text(revise, "note")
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
        if approve or note:
            run.state.approve_design(note)

    return _generate(workspace, settings, host, replay=replay, unlock=unlock, prepare=prepare)


def edit(
    directory: Path,
    change: str,
    options: dict[str, Any],
    host: Host,
    *,
    review: bool = False,
    review_design: bool = False,
    unlock: bool = False,
) -> RunResult:
    change = checked_text(change, "change")
    workspace = existing_workspace(directory)

    def prepare(run: Run) -> None:
        if not run.sources.has_design:
            raise InputError(f"{directory} has no design to change yet. Resume it first.")
        if run.state.orders.edit and run.state.phase in ("designing", "working"):
            raise InputError(f"{directory} is in the middle of another change. Resume it, or restore it, first.")
        if not plan_has(workspace, "design"):
            raise InputError(f"{workspace.path(PLAN)}: the plan has no design task, which a change needs.")
        run.state.review = review
        run.state.begin_edit(change, review_design or run.state.phase == "awaiting_approval")

    return _generate(workspace, resolve_settings(options, workspace), host, unlock=unlock, prepare=prepare)


def _create(workspace: Workspace, order: Order, settings: Settings | None, blender: Blender) -> list[str]:
    """Returns notes on how a model was read."""
    notes: list[str] = []

    def fill(draft: Workspace) -> None:
        if order.model:
            notes.extend(store_original(blender, order.model, order.units, order.up, draft))

    create_workspace(workspace, order, settings, fill)
    return notes


def _for_replay(settings: Settings) -> Settings:
    """A recording only fits a run that takes the same course, and a replay calls no service."""
    return Settings(blender=settings.blender, workers=settings.workers)


def _generate(
    workspace: Workspace,
    settings: Settings,
    host: Host,
    *,
    replay: str | None = None,
    unlock: bool = False,
    create: Callable[[Blender], list[str]] | None = None,
    prepare: Callable[[Run], None] | None = None,
) -> RunResult:
    skills = checked_skills(settings.skills)
    with host.children(settings.blender) as blender:
        # Find out now, and not after the first paid call, if a model or Blender is missing.
        blender.warm_up(trusted=False)  # it starts while the SDK is imported
        recorded = BackendChoice(backend="replay", example=replay) if replay else None
        agents = open_backend(recorded or settings.choice("agent"), workspace, "agent", host.cancel)
        judge = open_backend(recorded or settings.choice("judge"), workspace, "judge", host.cancel)
        if settings.image_choice:
            ImageModel(settings.image_choice)
        warnings = list(blender.probe().warnings)
        if create:
            warnings = [*warnings, *create(blender)]
        keep_skills(workspace, skills)
        with open_session(workspace, settings, host, blender, unlock=unlock) as session:
            run = session.run
            will_render = plan_has(workspace, "views")
            run.rubric("assembly"), run.rubric("part")
            with run.store.changing() as state:
                if prepare:
                    prepare(run)
                state.replay = replay is not None
                if not state.prompt:
                    state.prompt = run.sources.design().description or run.sources.design().robot_name
            if not replay:
                remember_settings(workspace, settings)
            budget = Budget(settings.max_cost, host.budget)
            run.gateway = Gateway(workspace, agents, judge, budget, run.cancel, host.pace, settings.workers)
            run.gateway.on_retry = lambda message: run.events.emit("notice", message=message)
            model: dict[str, Any] = {"backend": agents.name, "model": agents.model}
            run.events.emit("started", workspace=str(workspace.root), prompt=state.prompt, **model)
            for warning in warnings:
                run.events.emit("notice", message=warning)

            def work() -> Ending:
                with nullcontext() if replay else measuring_ahead(run):
                    run_to_the_end(run)
                ending = measured_ending(run)
                # A replay shows the one asset; `build --fit-ranges` checks its family.
                if ending.inspection and not ending.inspection.errors and not replay and needs_check(run):
                    session.save_report(ending)  # whatever happens from here on, the asset is delivered
                    run.events.emit("notice", message="The asset is ready. Checking its family; a cancel skips that.")
                    fit_ranges(run, FAMILY_SECONDS)
                return ending

            with warming_renderers(blender) if will_render and not host.blender else nullcontext():
                return session.carry_out(work)
