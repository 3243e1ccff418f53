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
from ..substrate.documents import validate
from ..substrate.errors import InputError
from ..tools.exports.destination import Destination, copy_exports
from ..tools.exports.frames import identifier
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
) -> RunResult:
    """`material` holds the `material`, `color` and `finish` of a change to make first, and `values` parameters'."""
    checked_formats(formats or ())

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
        files = listing([file.name for file in copy_exports(run.workspace, made, destination.folder, name)])
        return replace(ending, message=f"{ending.message} Wrote {files or 'nothing'} to {destination.folder}.")

    with open_workspace(directory, options, host) as session:
        for action, fields in (("parameters", values and {"values": values}), ("material", material)):
            if fields:
                with session.run.store.changing():
                    decision = validate({"action": action, **fields}, Decision, f"the {action}")
                    decide(session.run.workspace, session.run.sources, decision)
        return session.carry_out(lambda: work(session.run))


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
                raise InputError(f"{directory} has no earlier version: it has not been changed with `edit`.")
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
