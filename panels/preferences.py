"""The add-on's page in the preferences."""

from typing import Any

from bpy.types import UILayout

from ..opentopos_addon.client import connection, runs
from ..opentopos_addon.context import Context
from ..opentopos_addon.keys import KEY_VARIABLES, key_in_environment
from .common import note, outcome_icon

PREFERENCES_MARGIN = 90


def _draw_access(layout: UILayout, preferences: Any, role: str, prefix: str = "") -> None:
    if getattr(preferences, f"{prefix}backend") == "openai":
        layout.prop(preferences, f"{prefix}base_url", placeholder="OpenAI")
    names = connection.key_names()
    if (name := names.get(role)) and (role == "agents" or name != names.get("agents")):
        hint = f"From {KEY_VARIABLES[name]}" if key_in_environment(name) else "Optional" if name == "server" else ""
        layout.prop(preferences, f"{name}_key", placeholder=hint)


def _section(layout: UILayout, title: str) -> UILayout | None:
    header, body = layout.panel(f"opentopos_{title.lower()}")
    header.label(text=title)
    return body.column() if body else None


def draw_preferences(layout: UILayout, context: Context, preferences: Any) -> None:
    layout.use_property_split = True
    if agents := _section(layout, "Agents"):
        agents.prop(preferences, "backend")
        if preferences.backend != "handoff":
            agents.prop(preferences, "model", placeholder="Default")
        _draw_access(agents, preferences, "agents")
    if judge := _section(layout, "Judge"):
        judge.prop(preferences, "judge_backend")
        judge.prop(preferences, "judge_model", placeholder="Default")
        _draw_access(judge, preferences, "judge", "judge_")
    if limits := _section(layout, "Runs"):
        limits.prop(preferences, "max_cost")
        limits.prop(preferences, "workers")
        limits.prop(preferences, "output_folder", placeholder="~/OpenTopos")
    layout.operator("opentopos.test_connection", text="Testing…" if runs.DOCTOR in runs.running else None, icon="URL")
    if connection.is_offline():
        note(layout, context, connection.offline_message(), "INTERNET_OFFLINE", PREFERENCES_MARGIN)
    elif runs.DOCTOR in runs.outcomes:
        _, outcome = runs.outcomes[runs.DOCTOR]
        note(layout, context, outcome.message, outcome_icon(outcome), PREFERENCES_MARGIN)
