"""Storing what the user made in Blender: their meshes in src/parts/, and the rest in src/overrides.json."""

from typing import Annotated

from pydantic import Field

from ..asset.design import Name
from ..asset.overrides import Look, LookName, Overrides, Scale
from ..geometry.mesh import Mesh
from ..substrate.documents import Document, read_bytes, validate
from ..substrate.errors import InputError
from ..substrate.workspace import Workspace
from .sources import MAX_BYTES, Sources, mesh_name
from .state import OVERRIDES

InboxMesh = Annotated[str, Field(pattern=r"^inbox/[\w-]+\.npz$")]


class WorkChanges(Document):
    """None removes an entry."""

    meshes: dict[Name, InboxMesh | None] = {}  # by instance or added object
    looks: dict[LookName, Look | None] = {}
    added: dict[Name, Name | None] = {}
    removed: dict[Name, bool | None] = {}
    scale: Scale | None = None


def store_work(workspace: Workspace, sources: Sources, changes: WorkChanges) -> None:
    """Within a change of the state."""
    sources.notice_edits()
    before, stored, design = sources.snapshot(), sources.stored_overrides(), sources.design()
    removed = [name for name, is_gone in (dict.fromkeys(stored.removed, True) | changes.removed).items() if is_gone]
    if sources.blueprint().instances.keys() <= set(removed):
        raise InputError("Every part has been deleted, so there is nothing to export.")
    fields = {
        "looks": {name: look for name, look in (stored.looks | changes.looks).items() if look},
        "added": {name: parent for name, parent in (stored.added | changes.added).items() if parent},
        "removed": removed,
        "scale": changes.scale or stored.scale,
    }
    store_overrides(sources, overrides := validate(fields, Overrides, OVERRIDES))
    files = {path: _read_mesh(workspace, path) for path in set(changes.meshes.values()) if path}
    meshes = {name: files[path] if path else None for name, path in changes.meshes.items()}
    for part in design.parts:
        if meshes.keys() & set(part.instance_names):
            _store_part(
                sources,
                part.name,
                {name: meshes.get(name, _stored(sources, part.name, name)) for name in part.instance_names},
            )
    for name in meshes.keys() & (stored.added | overrides.added).keys():
        sources.write(mesh_name(name), meshes[name])
    if sources.snapshot() != before:
        sources.state.user_changed()


def store_overrides(sources: Sources, overrides: Overrides) -> None:
    if overrides != sources.stored_overrides():
        text = overrides.model_dump_json(indent=1, exclude_none=True) + "\n"
        sources.write(OVERRIDES, None if overrides == Overrides() else text.encode())


def _read_mesh(workspace: Workspace, name: str) -> bytes:
    path = workspace.path(name)
    content = read_bytes(path, MAX_BYTES[".npz"])
    Mesh.from_bytes(content, str(path))
    return content


def _stored(sources: Sources, part: str, instance: str) -> bytes | None:
    blob = sources.state.files.get(mesh_name(instance)) or sources.state.files.get(mesh_name(part))
    return sources.recall(blob) if blob else None


def _store_part(sources: Sources, part: str, meshes: dict[str, bytes | None]) -> None:
    """One file if all copies are alike. A part without a script keeps its last mesh, having no other shape."""
    shared = set(meshes.values()).pop() if len(set(meshes.values())) == 1 else None
    if shared or sources.script_blob(part):
        sources.write(mesh_name(part), shared)
    for name in meshes.keys() - {part}:
        sources.write(mesh_name(name), None if shared else meshes[name])
    record = sources.state.part(part)
    record.locked, record.rejection = any(meshes.values()), None
    if record.locked and (blob := sources.script_blob(part)):
        record.add_version(blob, sources.brief(part))
