"""Naming workspaces and exported files. Standard library only, so Blender may import it."""

import itertools
import re
import unicodedata
from collections.abc import Container
from pathlib import Path

from .errors import InputError

MAX_SLUG_LENGTH = 40
RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def slug(prompt: str) -> str:
    """A folder name that is valid on every system, in the prompt's own script."""
    kept = (c if unicodedata.category(c)[0] in "LNM" else " " for c in unicodedata.normalize("NFC", prompt).lower())
    name = "-".join("".join(kept).split())[:MAX_SLUG_LENGTH].strip("-") or "asset"
    return f"{name}-asset" if RESERVED_ON_WINDOWS.fullmatch(name) else name


def refuse_as_file_name(name: str) -> None:
    """Unless it is valid on every system."""
    is_reserved = RESERVED_ON_WINDOWS.fullmatch(name.lower().partition(".")[0])
    if (
        not 0 < len(name.encode(errors="replace")) <= 200
        or re.search(r'[<>:"/\\|?*\x00-\x1f]|[. ]$', name)
        or is_reserved
    ):
        raise InputError(
            f"{name[:60]!r} can't be a file's name. Use up to 200 characters, none of < > : \" / \\ | ? *, with no dot "
            "or space at the end, and no name that Windows keeps for a device."
        )


def free_folder(name: str, parent: Path = Path("outputs"), promised: Container[object] = ()) -> Path:
    """`promised` holds the folders of runs that have started but not yet made theirs."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    folders = (parent / candidate for candidate in names)
    return next(folder for folder in folders if not folder.exists() and folder not in promised)
