"""Where an asset's workspace is: found again after a move, and copied for a copy of the asset."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from ...engine.substrate.folder_names import free_folder
from ..scene.assets import Asset, all_assets
from ..scene.tags import set_tag, tag_of

# The engine never writes into these files, it only replaces them, so two workspaces can share them.
_SHARED = ("cache", "history")


def is_workspace(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("src/design.json", "plan.json"))


def design_name(folder: Path) -> str | None:
    with suppress(OSError, ValueError, AttributeError):
        return str(json.loads((folder / "src" / "design.json").read_bytes()).get("robot_name", "asset"))
    return None


def store_relative_paths(blend_file: Path) -> None:
    for asset in all_assets():
        if is_workspace(asset.folder):
            try:
                relative = Path(os.path.relpath(asset.folder, blend_file.resolve().parent)).as_posix()
            except ValueError:  # another drive
                relative = None
            set_tag(asset.collection, relative=relative)


def find_workspaces(blend_file: Path) -> None:
    """The workspace that was moved or copied with the file comes before the one that it was saved with."""
    for asset in all_assets():
        tag, home = tag_of(asset.collection), blend_file.parent
        name = tag["folder"].replace("\\", "/").rpartition("/")[2]
        places = [home / tag["relative"]] if "relative" in tag else []
        for place in (*places, asset.folder, home / name, home):
            if is_workspace(place) and (place == asset.folder or design_name(place) == tag.get("title")):
                set_tag(asset.collection, folder=str(place.resolve()))
                break


def copy_workspace(source: Path) -> Path:
    """Beside it, without its exports."""

    def copy(file: str, target: str) -> None:
        with suppress(FileNotFoundError):  # a run may be at work there
            if Path(file).relative_to(source).parts[0] in _SHARED:
                with suppress(OSError):
                    os.link(file, target)
                    return
            shutil.copy2(file, target)

    def left_out(folder: str, names: list[str]) -> list[str]:
        is_top = Path(folder) == source
        theirs = [
            n
            for n in names
            if is_top and (n in ("artifacts", "report.html") or ".blend" in n or is_workspace(source / n))
        ]
        return [*theirs, *(name for name in names if name.startswith("."))]

    target = free_folder(source.name, source.parent)
    shutil.copytree(source, target, symlinks=True, ignore=left_out, copy_function=copy)
    return target


def orphan_named(assets: list[Asset], folder: Path) -> Asset | None:
    """The asset whose lost workspace this seems to be."""
    lost = [
        one
        for one in assets
        if not is_workspace(one.folder) and tag_of(one.collection).get("title") == design_name(folder)
    ]
    return min(lost, key=lambda one: one.folder.name != folder.name, default=None)
