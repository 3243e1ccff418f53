"""The runs in progress. A timer follows them; in background mode the operator does, and so blocks.

Nothing here keeps a datablock between calls, since undo and File > Open invalidate them all.
"""

import importlib
import math
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import bpy

from ...engine.substrate.errors import InputError
from ..context import current_context
from ..scene.assets import Asset, all_assets
from . import following, sliders, undo
from .connection import runner_command, runner_environment
from .runner import BAD_INPUT, STOPPED, Outcome, Runner

POLL_SECONDS = 0.1
WORK_SECONDS = 0.008
SHUTDOWN_SECONDS = 3.0
MODEL_COMMANDS = ("make", "articulate", "demo", "resume", "edit")

# A run is known by its asset's workspace, or by one of these.
BATCH, DOCTOR, NO_ASSET = "batch", "doctor", "no asset"
Key = Path | str


@dataclass
class Run:
    command: str
    runner: Runner
    scratch: tempfile.TemporaryDirectory[str]
    asset_id: str | None
    was_shown: bool  # the asset had parts when the run began
    activity: str = "Starting"
    notice: str = ""
    has_status: bool = False
    had_parts: bool = False
    abandoned: bool = False  # its asset was deleted, undone or closed
    status_time: float = field(default_factory=time.monotonic)


running: dict[Key, Run] = {}
outcomes: dict[Key, tuple[str, Outcome]] = {}  # the last command and how it ended
_last_redraw = [0.0]


def start(subject: Asset | str, arguments: Sequence[str], texts: Mapping[str, str] | None = None) -> Key:
    """Start the runner. Each of `texts` becomes an option that names a file: a prompt never is on a command line."""
    key, asset_id = (subject, None) if isinstance(subject, str) else (subject.folder, subject.id)
    if key in running:
        raise InputError(f"OpenTopos is already working on {key}")
    sliders.give_way(key)
    scratch = tempfile.TemporaryDirectory(prefix="opentopos-", ignore_cleanup_errors=True)
    options = []
    for option, text in (texts or {}).items():
        path = Path(scratch.name, f"{option}.txt")
        path.write_text(text, encoding="utf-8")
        options += [f"--{option}", str(path)]
    try:
        runner = Runner(runner_command([*arguments, *options]), runner_environment())
    except OSError as error:
        scratch.cleanup()
        raise InputError(f"This Blender can't start its Python as a process: {error}") from None
    running[key] = Run(
        arguments[0], runner, scratch, asset_id, isinstance(subject, Asset) and bool(subject.objects("part"))
    )
    outcomes.pop(key, None)
    ensure_timer()
    if asset_id and "numpy" not in sys.modules and not bpy.app.background:
        # Showing the design needs numpy, whose import would stall the UI for a tenth of a second.
        threading.Thread(target=importlib.import_module, args=("numpy",)).start()
    return key


def wait(key: Key) -> Outcome:
    """Block until the run has ended and the scene shows its result."""
    runner = running[key].runner
    try:
        while runner.outcome is None:
            runner.wait(POLL_SECONDS)
            _take_events(key, running[key])
    finally:
        runner.cancel()
    _take_events(key, running[key])
    _finish(key, runner.outcome)
    following.catch_up(math.inf)
    return runner.outcome


def ensure_timer() -> None:
    if not bpy.app.background and not bpy.app.timers.is_registered(tick):
        bpy.app.timers.register(tick, persistent=True)


def tick() -> float | None:
    started, changed = time.monotonic(), False
    for key, run in list(running.items()):
        outcome = run.runner.outcome
        if run.asset_id and not run.abandoned and _was_deleted(run):
            _abandon(key, run)
        changed |= _take_events(key, run)
        if outcome:
            _finish(key, outcome)
            changed = True
    try:
        hurry = following.catch_up(started + WORK_SECONDS)
    except InputError as error:
        outcomes[NO_ASSET], hurry, changed = ("load", Outcome(BAD_INPUT, str(error))), False, True
    if changed or started - _last_redraw[0] >= 1:
        _last_redraw[0] = started
        redraw_panels()
    if hurry:
        return 0.001
    return POLL_SECONDS if running or following.is_behind() else None


def _take_events(key: Key, run: Run) -> bool:
    events = run.runner.take_events()
    for event in events:
        if event.get("kind") == "scene" and isinstance(key, Path) and not run.abandoned:
            # On its way, a check of an asset that is there already would show it without its clearances.
            if run.command in MODEL_COMMANDS or not run.was_shown:
                following.mark_behind(key)
        elif event.get("kind") == "status":
            run.has_status, run.status_time = True, time.monotonic()
        elif event.get("kind") == "notice":
            run.notice = event["message"]
        elif event.get("kind") == "task":
            run.activity = event["title"]
            if bpy.app.background:
                print(f"OpenTopos: {event['title']}: {event['state']}", flush=True)
    return bool(events)


def _asset_of(run: Run) -> Asset | None:
    return next((asset for asset in all_assets() if asset.id == run.asset_id), None)


def _was_deleted(run: Run) -> bool:
    asset = _asset_of(run)
    if asset is None or asset.root is None:
        return True
    had_parts, run.had_parts = run.had_parts, bool(asset.objects("part"))
    return had_parts and not run.had_parts


def _abandon(key: Key, run: Run) -> None:
    run.abandoned = True
    run.runner.cancel()
    if isinstance(key, Path):
        following.drop(key)


def _finish(key: Key, outcome: Outcome) -> None:
    run = running.pop(key)
    run.scratch.cleanup()
    outcomes[key] = (run.command, outcome)
    asset = _asset_of(run)
    if asset is None or not isinstance(key, Path):
        return
    if outcome.exit_status == BAD_INPUT and not asset.objects("part"):
        outcomes[NO_ASSET] = outcomes.pop(key)
        undo.note_change()
        asset.discard_if_empty()
    elif not (outcome.is_error or run.abandoned):
        following.mark_behind(key, settled=outcome.exit_status != STOPPED)


def redraw_panels() -> None:
    for window in current_context().window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) in (("VIEW_3D", "UI"), ("PREFERENCES", "WINDOW")):
                    region.tag_redraw()


def abandon_all() -> None:
    sliders.close()
    for key, run in running.items():
        _abandon(key, run)
    following.forget()
    outcomes.clear()


def notice_undo() -> None:
    # Parts that undo takes away come back. Only undoing the asset itself ends its run.
    for run in running.values():
        run.had_parts = False
    following.notice_undo()
    ensure_timer()


def shut_down() -> None:
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
    for run in running.values():
        run.runner.wait_or_kill(SHUTDOWN_SECONDS)
        run.scratch.cleanup()
    running.clear()
