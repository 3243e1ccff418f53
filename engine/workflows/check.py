"""`check`: measure a workspace, and write nothing but its cache. Imports no agent, renderer or export."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..orchestrator.decisions import take_decisions
from ..orchestrator.inspection import Inspection, Inspector
from ..orchestrator.sources import Sources
from ..orchestrator.state import StateFile
from ..substrate.blender import Blender
from ..substrate.errors import InputError
from ..substrate.progress import watching
from ..substrate.workspace import Workspace
from .host import Host, existing_workspace
from .settings import resolve_settings


def check(directory: Path, options: dict[str, Any], host: Host) -> tuple[Inspection, list[str]]:
    """With notes on where joints.yaml overrides the design."""
    with measuring(directory, options, host) as (_, sources, inspector, _):
        return inspector.inspect(), sources.overrides()


@contextmanager
def measuring(
    directory: Path, options: dict[str, Any], host: Host
) -> Iterator[tuple[Workspace, Sources, Inspector, Blender]]:
    """A workspace opened for reading, so that it may be read-only or in the middle of a run."""

    def report(title: str, done: int, total: int) -> None:
        if host.listener and done < total:
            host.listener({"kind": "status", "stage": f"{title} {done}/{total}", "progress": title})

    workspace, settings = existing_workspace(directory, with_design=True), resolve_settings(options)
    try:
        store = StateFile(workspace, writable=False)
        sources = Sources(workspace, store)
        sources.notice_edits()
        take_decisions(workspace, store, sources)
        with host.children(settings.blender) as blender, watching(host.cancel, report):
            yield workspace, sources, Inspector(workspace, sources, blender), blender
    except OSError as error:
        raise InputError(f"{error.filename or directory}: {error.strerror or error}") from error
