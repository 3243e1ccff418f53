"""`import`: a URDF or a mesh file becomes a workspace."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..asset.assembly import Assembly
from ..asset.design import Design
from ..asset.overrides import Look, Overrides
from ..asset.phrases import counted
from ..geometry.mesh import MAX_TRIANGLES, Mesh
from ..orchestrator.inspection import MAX_ASSET_TRIANGLES
from ..orchestrator.sources import design_text
from ..orchestrator.state import OVERRIDES
from ..substrate.blender import Blender
from ..substrate.documents import validate
from ..substrate.errors import InputError
from ..substrate.files import write_file
from ..substrate.folder_names import slug
from ..substrate.workspace import Workspace
from ..tools.imports.imported import Imported, Piece, Surroundings
from ..tools.imports.mesh_reading import SELECTION, SUFFIXES, read_mesh_files, read_selection
from ..tools.imports.static_design import settled, static_design
from ..tools.imports.urdf_design import urdf_design
from ..tools.rigging.original import save_original
from ..tools.rigging.piece_splitting import pieces_of
from .host import Host
from .new_workspace import drafting, new_folder
from .settings import resolve_settings

LONGEST_LINK = 20  # metres
URDF_SUFFIXES = (".urdf", ".xacro", ".xml")


@dataclass(frozen=True)
class ImportResult:
    directory: Path
    summary: str
    notes: list[str]


def import_file(
    file: Path, out: Path | None, options: dict[str, Any], host: Host, units: str | None = None, up: str | None = None
) -> ImportResult:
    """`up` is that of a mesh file, or of a URDF's glTF meshes."""
    is_urdf = file.suffix.lower() in URDF_SUFFIXES
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    if not is_urdf and file.suffix.lower() not in (*SUFFIXES, SELECTION):
        raise InputError(f"{file}: can't be imported. The files that can end in .urdf, {', '.join(SUFFIXES)}.")
    if is_urdf and units not in (None, "m"):
        raise InputError(f"{file}: a URDF is in metres, so it takes no other units.")
    with (
        new_folder(out, slug(file.stem)) as workspace,
        host.children(resolve_settings(options).blender) as blender,
        drafting(workspace) as draft,
    ):
        surroundings = Surroundings(draft)
        if is_urdf:
            imported = urdf_design(blender, file, surroundings, up or "z")
        else:
            imported = static_design(file.stem, read_pieces(blender, file, surroundings, units, up))
        design = write_sources(draft, imported, surroundings.looks, str(file))
    if is_urdf and (size := max(max(part.world_extents) for part in design.parts)) > LONGEST_LINK:
        surroundings.notes.append(
            f'A link is {size:,.0f} m long. A mesh in millimetres needs scale="0.001 0.001 0.001".'
        )
    moving = counted(sum(joint.moves for joint in design.joints), "moving joint")
    what = "Made an asset" if file.suffix == SELECTION else f"Imported {file.name}"
    summary = f"{what}: {counted(len(design.parts), 'part')} and {moving}."
    return ImportResult(workspace.root, summary, list(dict.fromkeys(surroundings.notes)))


def read_pieces(
    blender: Blender, file: Path, surroundings: Surroundings, units: str | None, up: str | None
) -> list[Piece]:
    """A mesh file's objects, in metres with Z up."""
    if file.suffix == SELECTION:
        return read_selection(file, surroundings)
    pieces, reading = settled(file, read_mesh_files(blender, [file], surroundings)[file], units, up)
    surroundings.notes.insert(0, reading)
    return pieces


def store_original(blender: Blender, file: Path, units: str | None, up: str | None, draft: Workspace) -> list[str]:
    """What `articulate` begins with: a mesh file, split into pieces. Returns notes on how it was read."""
    surroundings = Surroundings(draft)
    objects = [(piece.name, piece.mesh) for piece in read_pieces(blender, file, surroundings, units, up)]
    if (count := sum(len(mesh.triangles) for _, mesh in objects)) > MAX_TRIANGLES:
        raise InputError(f"{file}: it has {count:,} triangles; the limit for articulate is {MAX_TRIANGLES:,}.")
    save_original(draft, pieces_of(objects), file.stem)
    write_looks(draft, surroundings.looks)
    return surroundings.notes


def write_looks(workspace: Workspace, looks: dict[str, Look]) -> None:
    if looks:
        text = Overrides(looks=looks).model_dump_json(indent=1, exclude_none=True)
        write_file(workspace.path("src", OVERRIDES), text + "\n")


def write_sources(workspace: Workspace, imported: Imported, looks: Mapping[str, Look], source: str) -> Design:
    """The src/ of a workspace whose parts are meshes. `source` names their origin in errors."""
    design = validate(imported.design, Design, source)
    Assembly.of(design, source=source)
    if (triangles := sum(len(mesh.triangles) for mesh in imported.meshes.values())) > MAX_ASSET_TRIANGLES:
        raise InputError(f"{source}: it has {triangles:,} triangles; the limit is {MAX_ASSET_TRIANGLES:,}.")
    for name, mesh in imported.meshes.items():
        content = mesh.to_bytes()
        Mesh.from_bytes(content, f"{source}: {design.alias(name)}")
        write_file(workspace.edited_mesh(name), content)
    used = {region for mesh in imported.meshes.values() for region in mesh.region_names}
    write_looks(workspace, {name: look for name, look in looks.items() if name in used})
    write_file(workspace.design_file, design_text(imported.design))
    return design
