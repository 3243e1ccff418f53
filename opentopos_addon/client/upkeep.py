"""Blender's handlers: what follows a duplication, a keyframe, an undo, a save or a load."""

from pathlib import Path
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Object

from ..context import current_context
from ..scene import applying
from ..scene.assets import Asset, all_assets
from ..scene.placement import settle
from ..scene.rig import share_actions
from ..scene.tags import set_tag, tag_of
from . import following, journal, runs, undo, whereabouts
from .runner import BAD_INPUT, Outcome

_counts: list[object] = [None]  # of objects and actions, when they were last looked at
_copies: dict[int, tuple[str, Path]] = {}  # so that a Shift+D which is undone and redone keeps its workspace
_changed: dict[int, bool] = {}


def is_reshaped(asset: Asset, obj: Object) -> bool:
    """Cheap enough to call while drawing."""
    from ..scene import changes

    if obj.session_uid not in _changed:
        _changed[obj.session_uid] = asset.is_current and changes.is_reshaped(asset, obj)
    return _changed[obj.session_uid]


def _count() -> object:
    return len(bpy.data.objects), len(bpy.data.actions)


def catch_up() -> None:
    """One pass over the objects finds the assets that need more, since a scene may hold hundreds."""
    _counts[0] = _count()
    seen, copied, orphaned, scattered, animated = set(), set(), set(), set(), set()
    for obj in bpy.data.objects:
        if asset_id := (tag := tag_of(obj)).get("asset"):
            key, animation = (asset_id, tag["role"], tag["name"]), obj.animation_data
            if key in seen:
                copied.add(asset_id)
            seen.add(key)
            if tag["role"] == "part" and not obj.parent:
                orphaned.add(asset_id)
            if applying.is_scattered(obj):
                scattered.add(asset_id)
            if animation and (animation.action or animation.nla_tracks):
                animated.add(asset_id)
    for asset in all_assets():
        if asset.id in scattered and asset.root:
            undo.note_change()
            applying.restore_rig(asset)
        if asset.id in orphaned and asset.is_current and asset.root:
            undo.note_change()
            settle(asset)
        if asset.id in copied and asset.copies():
            _separate(asset)
        if asset.id in animated and share_actions(asset):
            undo.note_change()
    _counts[0] = _count()


def _separate(asset: Asset) -> None:
    from ..scene.copies import separate_copies

    undo.note_change()
    for copy, number in separate_copies(asset):
        try:
            if number not in _copies and whereabouts.is_workspace(asset.folder):
                _copies[number] = copy.id, whereabouts.copy_workspace(asset.folder)
        except OSError as error:
            runs.outcomes[runs.NO_ASSET] = "copy", Outcome(BAD_INPUT, f"The workspace could not be copied: {error}")
        # Without a workspace of its own, the copy waits to be given one with Locate.
        asset_id, folder = _copies.get(number, (copy.id, asset.folder.with_name(f"{asset.folder.name}-{copy.id[:6]}")))
        copy.identify(asset_id)
        set_tag(copy.collection, folder=str(folder), relative=None, export_name=None)


def _when_free() -> float | None:
    if following.scene_is_in_use():
        return runs.POLL_SECONDS
    catch_up()
    current_context().view_layer.update()
    applying.remember(bpy.data.objects)
    return None


def _schedule() -> None:
    if bpy.app.background:
        catch_up()
    elif not bpy.app.timers.is_registered(_when_free):
        bpy.app.timers.register(_when_free)


def _look_again() -> None:
    """No update is reported after an undo or a load."""
    _counts[0] = None
    if not bpy.app.background:
        _schedule()


@persistent  # type: ignore[untyped-decorator]
def _on_update(_scene: Any, depsgraph: Any = None) -> None:
    if depsgraph is None or depsgraph.mode != "VIEWPORT":
        return
    if any(depsgraph.id_type_updated(kind) for kind in ("MESH", "OBJECT")):
        _changed.clear()
    updated = (obj for update in depsgraph.updates if isinstance(obj := update.id.original, Object))
    is_whole = applying.remember(updated if _counts[0] == _count() else bpy.data.objects)
    if not following.is_at_work() and (not is_whole or _counts[0] != _count() or depsgraph.id_type_updated("ACTION")):
        _schedule()


@persistent  # type: ignore[untyped-decorator]
def _before_undo(*_: object) -> None:
    undo.before_step()


@persistent  # type: ignore[untyped-decorator]
def _after_undo(*_: object) -> None:
    undo.after_step()
    _changed.clear()
    _look_again()
    runs.notice_undo()


@persistent  # type: ignore[untyped-decorator]
def _before_save(path: str = "", *_: object) -> None:
    if path:
        whereabouts.store_relative_paths(Path(path))


@persistent  # type: ignore[untyped-decorator]
def _before_load(*_: object) -> None:
    runs.abandon_all()
    undo.forget()
    applying.forget()
    _copies.clear()
    _changed.clear()


@persistent  # type: ignore[untyped-decorator]
def _after_load(*_: object) -> None:
    if bpy.data.filepath:
        whereabouts.find_workspaces(Path(bpy.data.filepath))
        for asset in all_assets():
            journal.recall(asset)
    _look_again()


_HANDLERS = {
    "depsgraph_update_post": _on_update,
    "frame_change_post": _on_update,
    "undo_pre": _before_undo,
    "redo_pre": _before_undo,
    "undo_post": _after_undo,
    "redo_post": _after_undo,
    "save_pre": _before_save,
    "load_pre": _before_load,
    "load_post": _after_load,
}


def register() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).append(handler)
    if hasattr(bpy.data, "filepath"):
        _after_load()
    else:  # Blender hides its data while it enables an add-on
        bpy.app.timers.register(_after_load)


def unregister() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)
    for timer in (_when_free, _after_load):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)
    _before_load()
    runs.shut_down()
