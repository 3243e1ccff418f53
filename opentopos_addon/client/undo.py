"""Keeps Undo and Redo safe, and true to what the user did.

Blender's undo reads again only the datablocks that differ between two steps, and keeps the others as they are in
memory. A timer pushes no step. So an object that a timer gave a new mesh was kept, pointing at that mesh, which undo
freed. Pushing steps of our own would cost the user their Redo. Instead, once we have changed the data, each undo runs
with Global Undo off, which has Blender read the whole step. That lasts until another file is loaded: a whole reading
moves every datablock, and a partial one then confuses the addresses in earlier steps with today's, and crashes too.
"""

from dataclasses import dataclass
from typing import Any

from ..context import current_context
from ..scene.assets import all_assets
from .journal import recall


@dataclass
class _State:
    has_changed_data: bool = False  # outside any undo step
    were_preferences_dirty: bool | None = None  # while Global Undo is switched off


_state = _State()


def note_change() -> None:
    _state.has_changed_data = True


def forget() -> None:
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
        recall(asset)
