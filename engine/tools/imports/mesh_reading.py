"""Mesh files as plain meshes and looks. Blender's importers read them in a child, and pycollada reads DAE."""

import json
import struct
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import numpy as np

from ...asset.overrides import Look, Picture
from ...geometry.arrays import Array
from ...geometry.mesh import MAX_TRIANGLES, Mesh
from ...substrate.blender import Blender
from ...substrate.documents import Document, parse_json, read_bytes, validate
from ...substrate.errors import InputError, TaskError
from ...substrate.files import write_file
from ...substrate.images import image_size
from ...substrate.progress import counting
from ...substrate.workspace import Workspace
from ..exports.frames import Y_UP
from .imported import MAX_FILE_BYTES, MeshFile, Piece, Surroundings, with_regions
from .locating import is_near

SUFFIXES = (".glb", ".gltf", ".fbx", ".obj", ".stl", ".dae")
GLTF = (".glb", ".gltf")
SELECTION = ".selection"
MAX_SECONDS = 300


def read_mesh_files(blender: Blender, paths: Iterable[Path], surroundings: Surroundings) -> dict[Path, MeshFile]:
    """The files are only read."""
    unique = list(dict.fromkeys(paths))
    for path in unique:
        _refuse_if_unfit(path)
    files = {}
    for path in counting("Reading meshes", unique):
        if path.suffix.lower() == ".dae":
            from .collada_reading import read_collada

            files[path] = read_collada(path, surroundings)
        else:
            files[path] = _read_in_blender(blender, path, surroundings)
        if not files[path].pieces:
            raise InputError(f"{path}: no faces were found in it")
    return files


def _refuse_if_unfit(path: Path) -> None:
    """What can be told before any geometry is read."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: not a mesh file that can be read. Those end in {', '.join(SUFFIXES)}.")
    content, counts = read_bytes(path, MAX_FILE_BYTES), []
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: only a Git LFS pointer. Run `git lfs pull` to get the mesh.")
    if suffix == ".stl" and len(content) == 84 + 50 * int.from_bytes(content[80:84], "little"):
        counts = [(len(content) - 84) // 50]
    elif suffix in GLTF:
        try:
            counts = _gltf_triangles(path, content)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error):
            raise InputError(f"{path}: damaged, or not a glTF 2 file") from None
    if max(counts, default=0) > MAX_TRIANGLES:
        raise InputError(f"{path}: an object has {max(counts):,} triangles; the limit is {MAX_TRIANGLES:,}.")


def _gltf_triangles(path: Path, content: bytes) -> list[int]:
    """Of each mesh. Refuses a buffer that is not the file's own."""
    gltf = json.loads(
        content[20 : 20 + struct.unpack_from("<I", content, 12)[0]] if content[:4] == b"glTF" else content
    )
    for uri in (buffer.get("uri", "data:") for buffer in gltf.get("buffers", ())):
        if not uri.startswith("data:"):
            other = path.parent / unquote(uri)
            if Path(unquote(uri)).anchor or not is_near(path, other):
                raise InputError(f"{path}: its buffer {uri} lies outside its folder")
            read_bytes(other, MAX_FILE_BYTES)
    return [
        sum(gltf["accessors"][one.get("indices", one["attributes"]["POSITION"])]["count"] for one in mesh["primitives"])
        // 3
        for mesh in gltf.get("meshes", ())
    ]


def _read_in_blender(blender: Blender, path: Path, surroundings: Surroundings) -> MeshFile:
    suffix = path.suffix.lower()
    with TemporaryDirectory(prefix="opentopos-") as folder:
        try:
            read: dict[str, Any] = blender.call(
                "read_meshes", {"path": str(path.absolute()), "folder": folder}, MAX_SECONDS
            )
        except TaskError as error:
            read = {"refused": str(error).strip().splitlines()[-1]}
        if "refused" in read:
            raise InputError(f"{path}: can't be read: {read['refused']}")
        turn = Y_UP if suffix in GLTF else np.eye(3)  # Blender has turned a glTF
        pieces = _pieces(path, validate(read, _Written, str(path)), Path(folder), turn, surroundings)
    return MeshFile(pieces, "y" if suffix in (*GLTF, ".obj") else "z", is_in_metres=suffix not in (".obj", ".stl"))


def read_selection(path: Path, surroundings: Surroundings) -> list[Piece]:
    """Objects that the add-on has written out, in metres with Z up."""
    return _pieces(
        path,
        validate(parse_json(read_bytes(path), str(path)), _Written, str(path)),
        path.parent,
        np.eye(3),
        surroundings,
    )


class _Written(Document):
    """Beside it are a numbered mesh file for each object, and the images in src/textures/."""

    objects: list[tuple[str, int | None]]  # each with its parent
    scale: float
    looks: dict[str, Look]
    notes: list[str]


def _pieces(path: Path, written: _Written, folder: Path, turn: Array, surroundings: Surroundings) -> list[Piece]:
    regions = {}
    for name, look in written.looks.items():
        for picture in (value for _, value in look if isinstance(value, Picture)):
            image = Workspace(folder).path("src", "textures", picture.file)
            try:
                image_size(image)
            except InputError as error:
                raise InputError(f"{path}: an image of {name} is unusable: {str(error).rpartition(': ')[2]}") from None
            write_file(surroundings.workspace.path("src", "textures", picture.file), image.read_bytes())
        regions[name] = surroundings.add_look(name, look)
    surroundings.notes += [note if path.suffix == SELECTION else f"{path.name}: {note}" for note in written.notes]
    matrix = np.eye(4)
    matrix[:3, :3] = written.scale * turn
    return [
        Piece(name, with_regions(Mesh.load(folder / f"{index}.npz"), regions).transformed(matrix), parent)
        for index, (name, parent) in enumerate(written.objects)
    ]
