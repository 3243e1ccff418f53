"""The workflows that change a workspace and call no model."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..asset.phrases import listing
from ..orchestrator import ranges
from ..orchestrator.decisions import Decision, decide
from ..orchestrator.executor import deliver, outdated_artifacts
from ..orchestrator.narrowing import narrow_limits, widen_limits
from ..orchestrator.report import Ending, measured_ending
from ..orchestrator.run import Run
from ..orchestrator.tool_tasks import EXPORTS
from ..orchestrator.triangle_budget import asked_budget
from ..substrate.documents import validate
from ..substrate.errors import InputError
from ..substrate.files import real_path
from ..substrate.progress import watching
from ..tools.exports.destination import Destination, copy_exports
from ..tools.exports.frames import identifier
from ..tools.exports.stamps import Export
from .host import Host, existing_workspace
from .session import RunResult, Session, open_session
from .settings import resolve_settings
from .simulate import SimulationResult, simulate


@contextmanager
def open_workspace(directory: Path, options: dict[str, Any], host: Host) -> Iterator[Session]:
    workspace, settings = existing_workspace(directory, with_design=True), resolve_settings(options)
    with host.children(settings.blender) as blender, open_session(workspace, settings, host, blender) as session:
        yield session


def checked_formats(formats: Collection[str]) -> Collection[str]:
    if unknown := [name for name in formats if name not in EXPORTS]:
        raise InputError(f"There is no format {unknown[0]!r}. The formats: {', '.join(EXPORTS)}.")
    return formats


def build(
    directory: Path,
    options: dict[str, Any],
    host: Host,
    *,
    render: bool = True,
    fit_limits: bool = False,
    fit_ranges: bool = False,
    formats: Collection[str] | None = None,
    material: dict[str, Any] | None = None,
    values: dict[str, Any] | None = None,
    destination: Destination | None = None,
    triangles: int | None = None,
) -> RunResult:
    """`material` holds the `material`, `color` and `finish` of a change to make first, and `values` parameters'."""
    for_game = "game" in (formats or ())  # which is no artifact, but is written straight to the destination
    formats = formats and checked_formats([name for name in formats if name != "game"])
    if for_game and destination is None:
        raise InputError("The game export needs a folder: give --to as well.")
    if triangles is not None and (triangles < 1 or not for_game):
        raise InputError("--triangles is a budget, of at least 1, for --formats game.")

    def work(run: Run) -> Ending:
        if fit_limits:
            before = run.sources.joints().current
            with run.store.changing():
                widen_limits(run.sources, requested=True)
            inspection = run.inspector.inspect()
            with run.store.changing() as state:
                narrow_limits(run.sources, inspection.assembly, inspection.findings, requested=True)
                if run.sources.joints().current != before:
                    state.user_changed()
        if fit_ranges and run.sources.family().parameters:
            ranges.fit_ranges(run, math.inf)
        deliver(run, render, formats)
        ending = measured_ending(run)
        if destination is None:
            return ending
        name = destination.name or identifier(run.sources.design().robot_name)
        made = [patterns for kind, (patterns, _) in EXPORTS.items() if kind in run.export_notes]
        written, figures = copy_exports(run.workspace, made, destination.folder, name), ""
        if for_game:
            stem = f"{name}_game" if "glb" in run.export_notes else name
            try:
                game = _export_game(run, real_path(destination.folder), stem, triangles)
            except InputError as error:  # no fault of the asset's, whose verdict stands
                return replace(ending, exit_status=2, message=str(error))
            written, figures = [*written, *filter(None, [game.path]), game.companions[0]], f" {' '.join(game.notes)}"
        files = listing([file.name for file in written]) or "nothing"
        return replace(ending, message=f"{ending.message} Wrote {files} to {destination.folder}.{figures}")

    with open_workspace(directory, options, host) as session:
        for action, fields in (("parameters", values and {"values": values}), ("material", material)):
            if fields:
                with session.run.store.changing():
                    decision = validate({"action": action, **fields}, Decision, f"the {action}")
                    decide(session.run.workspace, session.run.sources, decision)
        return session.carry_out(lambda: work(session.run))


def _export_game(run: Run, folder: Path, name: str, triangles: int | None) -> Export:
    from ..tools.exports.game.game_export import export_game

    inspection, budget = run.inspector.assemble(), triangles or asked_budget(run.state, run.sources.design())
    if inspection.missing_parts:
        raise InputError(inspection.errors[0].message)
    with watching(run.cancel, lambda *_: None):
        return export_game(run.blender, run.workspace, inspection.assembly, folder, budget, name)


def refresh(directory: Path, options: dict[str, Any], host: Host) -> RunResult:
    """`check` for the panel, which also needs its decisions kept, and the scene and the status brought up to date."""
    with open_workspace(directory, options, host) as session:
        return session.carry_out(lambda: measured_ending(session.run), save_report=False)


def restore(directory: Path, options: dict[str, Any], host: Host) -> RunResult:
    """Go back to the version before the last edit."""

    def work(run: Run) -> Ending:
        deliver(run)
        return measured_ending(run)

    with open_workspace(directory, options, host) as session:
        with session.run.store.changing() as state:
            if not state.revisions:
                raise InputError(f"{directory} has no earlier version: `edit` leaves one, and `restore` uses it up.")
            if not session.run.sources.can_restore(state.revisions[-1].snapshot):
                raise InputError(f"{directory}: the earlier version's files are missing from history/.")
            session.run.sources.restore(state.undo_edit())
        return session.carry_out(lambda: work(session.run))


def simulate_workspace(directory: Path, options: dict[str, Any], host: Host) -> SimulationResult:
    with open_workspace(directory, options, host) as session:
        run = session.run
        assembled = run.inspector.assemble()
        if assembled.missing_parts:
            raise InputError(f"{directory}: {assembled.errors[0].message}")
        if outdated_artifacts(run):
            session.withdraw_report()
        with run.store.changing() as state:
            state.artifacts = {name: one for name, one in state.artifacts.items() if name not in ("mjcf", "simulation")}
        result = simulate(run.blender, run.workspace, assembled.assembly)
        with run.store.changing() as state:
            state.artifacts |= dict.fromkeys(("mjcf", "simulation"), run.sources.version())
        return result
