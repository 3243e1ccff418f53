"""Keeps Undo and Redo safe, and true to what the user did.

Blender's undo reads again only the datablocks that differ between two steps, and keeps the others as they are in
memory. A timer pushes no step. So an object that a timer gave a new mesh was kept, pointing at that mesh, which undo
freed. Pushing steps of our own would cost the user their Redo. Instead, once we have changed the data, each undo runs
with Global Undo off, which has Blender read the whole step. That lasts until another file is loaded: a whole reading
moves every datablock, and a partial one then confuses the addresses in earlier steps with today's, and crashes too.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ..context import current_context
from ..scene.assets import Asset, all_assets
from ..scene.baseline import Work, baseline, set_baseline, with_differences
from ..scene.tags import json_field, set_tag, tag_of


@dataclass
class _State:
    has_changed_data: bool = False  # outside any undo step
    were_preferences_dirty: bool | None = None  # while Global Undo is switched off
    sent: dict[str, list[tuple[float, Work, dict[str, str]]]] = field(default_factory=lambda: defaultdict(list))


_state = _State()


def note_change() -> None:
    _state.has_changed_data = True


def remember(asset: Asset, work: Work | None = None, joints: dict[str, str] | None = None) -> None:
    """What was sent to the workspace, which an undo does not take back."""
    moment = max(time.time(), tag_of(asset.collection).get("sent_at", 0) + 1e-3)
    _state.sent[asset.id].append((moment, work or {}, joints or {}))
    set_tag(asset.collection, sent_at=moment)


def forget() -> None:
    _state.sent.clear()
    _state.has_changed_data = False


def before_step() -> None:
    preferences: Any = current_context().preferences
    if _state.has_changed_data and preferences.edit.use_global_undo:
        _state.were_preferences_dirty = preferences.is_dirty
        preferences.edit.use_global_undo = False


def after_step() -> None:
    preferences: Any = current_context().preferences
    if _state.were_preferences_dirty is not None:
        preferences.edit.use_global_undo = True
        preferences.is_dirty, _state.were_preferences_dirty = _state.were_preferences_dirty, None
    for asset in all_assets():
        _recall(asset)


def _recall(asset: Asset) -> None:
    """An edit that was exported and then undone is now a change to be exported, not one to be loaded again."""
    for moment, work, joints in _state.sent.get(asset.id, ()):
        if moment > tag_of(asset.collection).get("sent_at", 0):
            set_baseline(asset, with_differences(baseline(asset), work))
            for empty in asset.objects("joint").values():
                if sent := joints.get(json_field(empty, "loaded")["child"]):
                    set_tag(empty, sent=sent)
            set_tag(asset.collection, sent_at=moment)
