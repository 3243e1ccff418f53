"""Small pictures of image files. Blender reads them off the UI thread."""

from pathlib import Path
from typing import Any

import bpy.utils.previews

from ..opentopos_addon.client.status import stamp_of

_collections: list[Any] = []


def thumbnail(path: Path) -> int:
    """An icon id, or 0 if the file is missing."""
    stamp, previews = stamp_of(path), _collections[0]
    key = f"{path} {stamp}"
    if stamp and key not in previews:
        previews.load(key, str(path), "IMAGE", force_reload=True)
    return int(previews[key].icon_id) if stamp else 0


def register() -> None:
    _collections.append(bpy.utils.previews.new())


def unregister() -> None:
    bpy.utils.previews.remove(_collections.pop())
