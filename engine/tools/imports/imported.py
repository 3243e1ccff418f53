"""What the readers give, and what a workspace is made from."""

import io
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from PIL import Image

from ...asset.design import MAX_NAME_LENGTH
from ...asset.overrides import Look, Picture
from ...geometry.mesh import Mesh
from ...substrate.documents import read_bytes
from ...substrate.errors import InputError
from ...substrate.files import digest, write_file
from ...substrate.folder_names import RESERVED_ON_WINDOWS
from ...substrate.images import MAX_IMAGE_BYTES, MAX_PIXELS
from ...substrate.workspace import Workspace
from ..exports.frames import identifier, unused
from .locating import is_near, locate

MAX_FILE_BYTES = 200_000_000
ON_THE_FLOOR = 0.002


@dataclass(frozen=True)
class Piece:
    """One object of a file."""

    name: str
    mesh: Mesh
    parent: int | None = None  # among the file's pieces


@dataclass(frozen=True)
class MeshFile:
    pieces: list[Piece]  # in the file's own axes, with their transforms applied
    up: str  # "y" or "z": as the file says, or as is usual for its format
    is_in_metres: bool  # it states its units


@dataclass
class Surroundings:
    """What files bring besides their shapes. Images go straight into the workspace."""

    workspace: Workspace
    looks: dict[str, Look] = field(default_factory=dict)  # by the name of a mesh's region
    notes: list[str] = field(default_factory=list)
    taken: Container[str] = ()  # names that the workspace's materials have already

    def add_look(self, name: str, look: Look) -> str:
        """Its name as a region: files may use one name for different looks."""
        stem = name[:200] or "material"
        names = (f"{stem}_{number}" if number else stem for number in count())
        free = next(one for one in names if self.looks.get(one, look) == look and one not in self.taken)
        self.looks[free] = look
        return free

    def add_picture(self, file: Path, reference: str) -> Picture | None:
        path = locate(file, reference)
        if path is None or not is_near(file, path):
            self.notes.append(f"{file.name}: the image {reference} is missing, or too far from it, and is left out.")
            return None
        content, buffer = read_bytes(path, MAX_IMAGE_BYTES), io.BytesIO()
        try:
            with Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "TGA", "TIFF", "BMP", "WEBP")) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise ValueError(f"it has over {MAX_PIXELS // 1_000_000} megapixels")
                image.load()
                if not (suffix := {"PNG": "png", "JPEG": "jpg"}.get(image.format or "")):
                    image.convert("RGBA").save(buffer, "PNG")
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"{path}: not a usable image: {error}") from None
        name = f"{digest(content)}.{suffix or 'png'}"
        write_file(self.workspace.path("src", "textures", name), buffer.getvalue() or content)
        return Picture(file=name)


@dataclass(frozen=True)
class Imported:
    design: dict[str, Any]  # as design.json holds it
    meshes: Mapping[str, Mesh]  # by part, in the world at rest


def with_regions(mesh: Mesh, names: Mapping[str, str]) -> Mesh:
    return replace(mesh, region_names=tuple(names.get(name, name) for name in mesh.region_names))


def design_names(wanted: list[str]) -> list[str]:
    """A name for each that a design takes: its own if that will do."""
    taken, names = {"world"}, dict[int, str]()
    for index, name in enumerate(wanted):
        is_valid = name.isascii() and name.isidentifier() and len(name) <= MAX_NAME_LENGTH
        if is_valid and name.lower() not in taken and not RESERVED_ON_WINDOWS.fullmatch(name.lower()):
            taken.add(name.lower())
            names[index] = name
    taken.update(wanted)
    for index in sorted(set(range(len(wanted))) - set(names)):
        stem = identifier(wanted[index])[: MAX_NAME_LENGTH - 6]
        names[index] = unused(f"{stem}_" if RESERVED_ON_WINDOWS.fullmatch(stem.lower()) else stem, taken)
        taken.add(names[index])
    return [names[index] for index in range(len(wanted))]


def mounting_of(meshes: Iterable[Mesh]) -> dict[str, str]:
    """Nothing is moved, so only what its file has on the floor must stand there."""
    lowest = min(mesh.bounds[0, 2] for mesh in meshes)
    return {} if abs(lowest) <= ON_THE_FLOOR else {"mounting": "handheld"}
