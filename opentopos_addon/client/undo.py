"""Keeps Undo and Redo safe, and true to what the user did.

Blender's undo reads again only the datablocks that differ between two steps, and keeps the others as they are in
memory. A timer pushes no step. So an object that a timer gave a new mesh was kept, pointing at that mesh, which undo
freed. Pushing steps of our own would cost the user their Redo. Instead, the first undo after any change of ours runs
with Global Undo off, which has Blender read the whole step.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..context import current_context
from ..scene.assets import Asset, all_assets
from ..scene.baseline import Work, baseline, set_baseline, with_differences
from ..scene.tags import json_field, set_tag, tag_of


@dataclass
class _State:
    is_unrecorded: bool = False  # the data has changed outside any undo step
    switched_off: tuple[int, bool] | None = None  # where the data was, and whether the preferences were unsaved
    sent: dict[str, list[tuple[float, Work, dict[str, str]]]] = field(default_factory=lambda: defaultdict(list))


_state = _State()


def note_change() -> None:
    _state.is_unrecorded = True


def remember(asset: Asset, work: Work | None = None, joints: dict[str, str] | None = None) -> None:
    """What was sent to the workspace, which an undo does not take back."""
    moment = max(time.time(), tag_of(asset.collection).get("sent_at", 0) + 1e-3)
    _state.sent[asset.id].append((moment, work or {}, joints or {}))
    set_tag(asset.collection, sent_at=moment)


def forget() -> None:
    _state.sent.clear()


def before_step() -> None:
    preferences: Any = current_context().preferences
    if _state.is_unrecorded and preferences.edit.use_global_undo:
        _state.switched_off = bpy.data.as_pointer(), preferences.is_dirty
        preferences.edit.use_global_undo = False


def after_step() -> None:
    preferences: Any = current_context().preferences
    if _state.switched_off:
        (address, was_dirty), _state.switched_off = _state.switched_off, None
        preferences.edit.use_global_undo, preferences.is_dirty = True, was_dirty
        _state.is_unrecorded = bpy.data.as_pointer() == address  # a step within Edit Mode reads nothing
    for asset in all_assets():
        _recall(asset)


def _recall(asset: Asset) -> None:
    """An edit that was exported and then undone is now a change to be exported, not one to be loaded again."""
    for moment, work, joints in _state.sent.get(asset.id, ()):
        if moment > tag_of(asset.collection).get("sent_at", 0):
            note_change()
            set_baseline(asset, with_differences(baseline(asset), work))
            for empty in asset.objects("joint").values():
                if sent := joints.get(json_field(empty, "loaded")["child"]):
                    set_tag(empty, sent=sent)
            set_tag(asset.collection, sent_at=moment)
