"""`export`: the asset as one program wants it, in a folder of the user's. Only the workspace's cache is written."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..asset.finding import Finding
from ..orchestrator.state import StateFile
from ..orchestrator.triangle_budget import asked_budget
from ..substrate.errors import InputError
from ..substrate.files import real_path
from ..tools.exports.targets import TARGETS, Shipment
from .check import measuring
from .host import Host


@dataclass(frozen=True)
class ExportResult:
    files: list[Path]  # the one to open comes first
    notes: list[str]
    findings: list[Finding]  # the asset's errors, and the target's own warnings

    @property
    def exit_status(self) -> int:
        return int(any(finding.is_error for finding in self.findings))


def export(
    directory: Path, target: str, folder: Path, triangles: int | None, options: dict[str, Any], host: Host
) -> ExportResult:
    if not (write := TARGETS.get(target.strip().lower())):
        raise InputError(f"There is no target {target!r}. The targets: {', '.join(TARGETS)}.")
    if triangles is not None and triangles < 1:
        raise InputError(f"--triangles must be at least 1, not {triangles}.")
    folder = real_path(folder)
    if folder.is_file():
        raise InputError(f"{folder}: this is a file, where a folder is needed.")
    with measuring(directory, options, host) as (workspace, sources, inspector, blender):
        if (
            any(folder.is_relative_to(workspace.path(own)) for own in ("src", "cache"))
            or folder == workspace.artifact()
        ):
            raise InputError(f"{folder}: the workspace keeps its own files there. Choose another folder.")
        inspection = inspector.inspect()
        if inspection.missing_parts:
            raise InputError(f"{directory}: {inspection.errors[0].message}")
        triangles = triangles or asked_budget(StateFile(workspace, writable=False).state, sources.design())
        written = write(Shipment(workspace, inspection.assembly, blender, folder, triangles))
    files = [*filter(None, [written.path]), *written.companions]
    return ExportResult(files, written.notes, [*inspection.errors, *written.findings])
