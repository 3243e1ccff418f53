"""Finding the files that an imported file names. Standard library only, so Blender may import it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from ...substrate.files import real_path

SHARED_FOLDERS = ("textures", "texture", "materials", "images", "maps", "meshes")
LEVELS_UP = 3


def is_near(file: Path, other: Path) -> bool:
    """Whether a file may bring another with it. One from a stranger must not copy the user's own pictures."""
    folder, other = real_path(file.parent), real_path(other)
    shared = (above for above in folder.parents[:2] if other.is_relative_to(above) and other != above)
    return other.is_relative_to(folder) or any(
        other.relative_to(above).parts[0].lower() in SHARED_FOLDERS for above in shared
    )


def locate(file: Path, reference: str) -> Path | None:
    """For a path, or a `file://`, `package://` or `model://` address. Never one on another computer."""
    text = reference.strip().replace("\\", "/")
    spellings = dict.fromkeys([text, unquote(text)])
    candidates = (pair for spelling in spellings for pair in _candidates(file.absolute(), spelling))
    return next(filter(None, (_in_any_case(folder, rest) for folder, rest in candidates)), None)


def _candidates(file: Path, text: str) -> Iterator[tuple[Path, str]]:
    scheme, _, rest = text.rpartition("://")
    if scheme in ("package", "model"):
        package, _, inside = rest.partition("/")
        for folder in file.parents:
            if folder.name == package:
                yield folder, inside
            yield folder, rest
        for variable, below in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
            folders = filter(None, os.environ.get(variable, "").split(os.pathsep))
            yield from ((Path(folder, below), rest) for folder in folders)
        # A package that was downloaded often has another name.
        yield from ((folder, inside) for folder in file.parents[:LEVELS_UP])
    elif scheme in ("", "file") and not rest.startswith("//"):
        rest = re.sub(r"^/(?=[A-Za-z]:)", "", rest)
        yield from ((folder, rest) for folder in file.parents[:LEVELS_UP])


def _in_any_case(folder: Path, rest: str) -> Path | None:
    """Files written on Windows name `base.STL` as `base.stl`."""
    try:
        for step in Path(re.sub("^/+", "/", rest)).parts:
            if (folder / step).exists():
                folder /= step
            else:
                (folder,) = (entry for entry in folder.iterdir() if entry.name.lower() == step.lower())
        return folder if folder.is_file() else None
    except (OSError, ValueError):
        return None
