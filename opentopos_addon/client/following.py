"""Keeps the scene in step with workspaces, a few milliseconds at a time."""

import time
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...engine.substrate.errors import InputError
from ...engine.substrate.workspace import Workspace
from ..context import current_context
from ..scene.assets import Asset, all_assets
from ..scene.tags import set_tag, tag_of
from . import undo
from .status import stamp_of

SLOW = 0.05  # seconds

_followed: set[Path] = set()
_behind: dict[Path, bool] = {}  # the value is `settled`, as sync_steps takes it
_at_work: list[Path] = []
_work_sent_at: dict[Path, float] = {}


def mark_behind(folder: Path, settled: bool = False) -> None:
    _followed.add(folder)
    _behind[folder] = settled


def await_work(folder: Path) -> None:
    """Pass over scenes from before the work that is now sent: they would seem to take it back."""
    _work_sent_at[folder] = time.time()


def is_behind() -> bool:
    return bool(_behind)


def is_at_work() -> bool:
    """Whether an update is under way, whose half-made objects handlers must leave alone."""
    return bool(_at_work)


def drop(folder: Path) -> None:
    _behind.pop(folder, None)


def forget() -> None:
    _followed.clear()
    _behind.clear()
    _work_sent_at.clear()


def notice_undo() -> None:
    """Undo takes the scene back, but not the workspace."""
    for asset in all_assets():
        if asset.folder in _followed and tag_of(asset.collection).get("stamp") != _scene_stamp(asset.folder):
            _behind.setdefault(asset.folder, False)


def catch_up(deadline: float) -> bool:
    """Work until `deadline`, by time.monotonic(). Returns whether to call again at once."""
    if scene_is_in_use():
        return False
    for folder in list(_behind):
        settled = _behind.pop(folder)
        # An asset whose root the user has deleted stays deleted.
        for asset in [asset for asset in all_assets() if asset.folder == folder and asset.root]:
            # A part in Edit Mode keeps its mesh, so the update is made once more after that.
            is_editing = not bpy.app.background and any(obj.mode != "OBJECT" for obj in asset.objects("part").values())
            is_shown = is_editing and tag_of(asset.collection).get("stamp") == _scene_stamp(folder)
            if not (is_shown or _sync_until(asset, settled, deadline)):
                _behind[folder] = settled
                return True
            if is_editing:
                _behind[folder] = settled
    return False


def _scene_stamp(folder: Path) -> str:
    return stamp_of(folder / "cache" / "scene.json")


def scene_is_in_use() -> bool:
    """A transform or a render holds pointers to objects that we might replace."""
    windows = current_context().window_manager.windows
    modal = (operator.bl_idname for window in windows for operator in window.modal_operators if operator)
    is_rendering = bpy.app.is_job_running("RENDER")  # type: ignore[func-returns-value]
    return bool(is_rendering) or any(name.startswith("TRANSFORM_OT") for name in modal)


def _work(steps: Iterator[None], deadline: float) -> bool:
    """Finding where it left off takes long in a large asset, so it then works for at least as long again."""
    started = time.monotonic()
    for number, _ in enumerate(steps):
        if number == 0:
            deadline = max(deadline, 2 * time.monotonic() - started) if time.monotonic() - started > SLOW else deadline
        if time.monotonic() >= deadline:
            return False
    return True


def _sync_until(asset: Asset, settled: bool, deadline: float) -> bool:
    from ..scene.live import read_scene, sync_steps
    from ..scene.own_models import hide_originals
    from ..viewport import introduce

    workspace, stamp = Workspace(asset.folder), _scene_stamp(asset.folder)
    try:
        data = read_scene(workspace)
        if data is None or data.get("inbox_read_at", 0) < _work_sent_at.get(asset.folder, 0):
            return True
        undo.note_change()
        _at_work.append(asset.folder)
        is_done = _work(sync_steps(asset, workspace, data, settled), deadline)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{workspace.root}: the asset can't be shown ({error}). Reload it.") from error
    finally:
        _at_work.clear()
    is_new = "stamp" not in tag_of(asset.collection)
    if is_new and "tree" not in tag_of(asset.collection):
        return is_done
    if is_new and not hide_originals(asset) and not bpy.app.background:
        introduce(asset)
    set_tag(asset.collection, stamp=stamp if is_done else "")
    return is_done
