"""The process behind the panel's sliders. It keeps Blender warm, and holds the workspace only while it works."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..orchestrator.report import Ending, measured_ending
from ..substrate.errors import InputError, Stopped
from ..substrate.events import Listener
from ..substrate.processes import usable_cores
from ..substrate.progress import ticking, watching
from ..substrate.workspace import Workspace
from .build import open_workspace
from .host import Host, existing_workspace
from .settings import resolve_settings

POLL_SECONDS = 0.01
QUIET_SECONDS = 0.5  # before the checks begin, so that they take no time from a slider that is still moving


def follow(directory: Path, options: dict[str, Any], host: Host, tell: Listener) -> None:
    """Until it is cancelled. Each change is answered with `shown` or `refused`, and `idle` says that work is over."""
    workspace = existing_workspace(directory, with_design=True)
    with host.children(resolve_settings(options).blender) as blender:
        show_and_check = partial(_show_and_check, workspace, options, replace(host, blender=blender), tell)
        blender.probe()
        tell({"kind": "idle"})
        while not host.cancel.wait(POLL_SECONDS):
            if changes := _changes(workspace, "json"):
                try:
                    show_and_check()
                except InputError as error:
                    for path in (*changes, *_changes(workspace, "refused")):
                        path.unlink(missing_ok=True)
                    tell({"kind": "refused", "message": str(error).replace(f"{workspace.design_file}: ", "")})
                    with suppress(InputError):
                        show_and_check()  # the setting before it, whose checks this one may have cut short
                if not _changes(workspace, "json"):
                    tell({"kind": "idle"})


def _changes(workspace: Workspace, suffix: str) -> list[Path]:
    """The inbox's decisions about parameters. Any others wait for the command that they were sent with."""
    found = []
    for path in sorted((workspace.root / "inbox").glob(f"[0-9]*.{suffix}")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            found += [path] if json.loads(path.read_bytes())["action"] == "parameters" else []
    return found


def _show_and_check(workspace: Workspace, options: dict[str, Any], host: Host, tell: Listener) -> None:
    with open_workspace(workspace.root, options, host) as session:
        run, outdated = session.run, threading.Event()
        with ThreadPoolExecutor(usable_cores()) as pool:
            for part in run.sources.part_names():
                pool.submit(run.inspector.mesh, part)  # the checks tell of one that fails
        run.is_sliding = True
        session.conclude(Ending(1, "built", "Not checked yet."), save_report=False)
        run.is_sliding = False
        tell({"kind": "shown"})

        def is_outdated() -> bool:
            if host.cancel.is_set() or _changes(workspace, "json"):
                outdated.set()
            return outdated.is_set()

        if any(is_outdated() or outdated.wait(POLL_SECONDS) for _ in range(round(QUIET_SECONDS / POLL_SECONDS))):
            return
        with suppress(Stopped), ticking(is_outdated), watching(outdated, lambda *_: None):
            session.conclude(measured_ending(run), save_report=False)
