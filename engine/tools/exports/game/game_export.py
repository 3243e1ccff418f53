"""`export --for game`, step by step."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ....asset.assembly import Assembly
from ....asset.phrases import counted, millimetres
from ....motion.mechanism import Mechanism
from ....substrate.blender import Blender
from ....substrate.errors import InputError
from ....substrate.files import replacing, write_file, write_json
from ....substrate.folder_names import refuse_as_file_name
from ....substrate.workspace import Workspace
from ..frames import identifier
from ..stamps import Export
from .baking import baked
from .decimation import diagonal_of, pieces_of
from .game_fbx import write_fbx
from .game_glb import game_glb
from .game_rig import drawn_with, rig_of, with_weights
from .layout import Primitive, laid_out
from .levels import Levels


def export_game(
    blender: Blender,
    workspace: Workspace,
    assembly: Assembly,
    folder: Path,
    triangles: int | None = None,
    name: str | None = None,
) -> Export:
    """Nothing is written if the budget is refused."""
    mechanism, diagonal = Mechanism(assembly), diagonal_of(assembly)
    pieces = pieces_of(workspace, blender, assembly, diagonal)
    if not pieces:
        raise InputError("The asset has no face with any area.")
    levels = Levels(mechanism, pieces).all(triangles)
    rig = rig_of(workspace, mechanism)
    primitives, size = laid_out(levels, drawn_with(rig), diagonal)
    primitives = [with_weights(rig, primitive) for primitive in primitives]
    open_meshes = {piece.instance for piece in pieces if not piece.closed}
    images = baked(workspace, rig, primitives, open_meshes, size, diagonal)

    stem = name or _file_name(assembly.design.robot_name)
    textures = {role: folder / f"{stem}_{role}.png" for role in images}
    for role, image in images.items():
        with replacing(textures[role]) as scratch:
            image.save(scratch, compress_level=2)
    materials = {material for name in assembly.meshes for material in assembly.materials(name)}
    transmission = min((material.transmission for material in materials if material.see_through), default=0.0)
    by_level = [[primitive for primitive in primitives if primitive.lod == lod] for lod in range(len(levels))]
    files = [folder / (f"{stem}_LOD{lod}.glb" if lod else f"{stem}.glb") for lod in range(len(levels))]
    for lod, path in enumerate(files):
        with TemporaryDirectory(prefix="opentopos-") as smaller:  # what is seen from afar needs fewer texels
            own = {role: Path(smaller, file.name) for role, file in textures.items()} if lod else textures
            for role, image in images.items() if lod else ():
                image.reduce(2**lod).save(own[role], compress_level=2)
            write_file(path, game_glb(rig, by_level[lod], own, transmission, first=not lod))
    fbx, report = folder / f"{stem}.fbx", folder / f"{stem}.json"
    notes = write_fbx(blender, rig, primitives, textures, fbx)

    rows = [_figures(level, diagonal) for level in by_level]
    colliders = sum(len(body.colliders) for body in rig.bodies.values())
    clips = [clip.name for clip in rig.clips]
    moves = {clip.name: [mechanism.joints[joint].child for joint in clip.tracks] for clip in rig.clips}
    figures = {"lods": rows, "texture_size": size, "colliders": colliders, "clips": clips, "moves": moves}
    write_json(report, {"version": 1, **figures})
    first, second, third = rows
    summary = [
        f"{first['triangles']:,} triangles, {counted(len(by_level[0]), 'draw call')}, {size} px textures.",
        f"Within {millimetres(first['error'])} of the full mesh ({first['error_share']:.2%} of its diagonal). "
        f"LODs of {second['triangles']:,} and {third['triangles']:,} triangles, "
        f"{counted(colliders, 'collider')}, {counted(len(clips), 'clip')}.",
    ]
    return Export(files[0], summary + notes, companions=[fbx, *files[1:], *textures.values(), report])


def _file_name(robot_name: str) -> str:
    try:
        refuse_as_file_name(robot_name)
    except InputError:
        return f"{identifier(robot_name)}_asset"
    return robot_name


def _figures(primitives: Sequence[Primitive], diagonal: float) -> dict[str, float]:
    error = max(float(primitive.errors.max()) for primitive in primitives)
    return {
        "triangles": sum(len(primitive.triangles) for primitive in primitives),
        "draw_calls": len(primitives),
        "materials": len({primitive.clear for primitive in primitives}),
        "error": round(error, 6),
        "error_share": round(error / diagonal, 6),
    }
