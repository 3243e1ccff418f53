"""What an export made, and whether that is still what the asset would give."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ...asset.assembly import Assembly
from ...asset.finding import Finding
from ...substrate.cache import cache_key
from ...substrate.documents import Document, read_document
from ...substrate.errors import InputError
from ...substrate.files import digest, patiently, write_file
from ...substrate.workspace import Workspace
from ..render.textures import adopted_image


@dataclass(frozen=True)
class Export:
    path: Path | None  # None if it was skipped
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    companions: list[Path] = field(default_factory=list)  # the files that it refers to


class _Stamp(Document):
    key: str
    files: dict[str, str]
    notes: list[str]
    findings: list[Finding]


def file_digest(path: Path) -> str:
    return digest(patiently(path.read_bytes)) if path.is_file() else ""


def asset_key(workspace: Workspace, assembly: Assembly) -> str:
    materials = {material for name in assembly.meshes for material in assembly.materials(name)}
    looks = sorted((repr(material), file_digest(adopted_image(workspace, material))) for material in materials)
    return cache_key(assembly.digest, looks)


def unless_current(workspace: Workspace, assembly: Assembly, name: str, write: Callable[[Path], Export]) -> Export:
    """Have `write` make artifacts/<name>, unless it and its companions are, byte for byte, what this asset gave."""
    path, stamp_file = workspace.artifact(name), workspace.cache("exports", f"{name}.json")
    key = asset_key(workspace, assembly)
    try:
        stamp = read_document(stamp_file, _Stamp)
        files = [workspace.path(relative) for relative in stamp.files]
        if stamp.key == key and path in files and _digests(workspace, files) == stamp.files:
            return Export(path, stamp.notes, stamp.findings, [file for file in files if file != path])
    except InputError:
        pass
    export = write(path)
    if export.path:
        digests = _digests(workspace, [path, *export.companions])
        stamp = _Stamp(key=key, files=digests, notes=export.notes, findings=export.findings)
        write_file(stamp_file, stamp.model_dump_json())
    return export


def _digests(workspace: Workspace, files: Iterable[Path]) -> dict[str, str]:
    return {workspace.relative(file): file_digest(file) for file in files}
