"""Which models to use, what they may cost, and where workspaces go."""

from typing import Any

from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import AddonPreferences

from ..panels.preferences import draw_preferences
from .context import Context
from .keys import KEY_VARIABLES, PACKAGE, store_key, stored_key

BACKENDS = (
    ("anthropic", "Anthropic", "Claude, through Anthropic's API. Needs an API key"),
    ("claude-cli", "Claude Code", "The claude command on this computer, with its subscription"),
    ("openai", "OpenAI or Compatible", "OpenAI's API, or a compatible server such as Ollama or OpenRouter"),
    ("gemini", "Gemini", "Google's Gemini API. Needs an API key"),
    ("handoff", "Handoff", "No key: requests are written as files, for your own coding agent or chat to answer"),
)


def _key_property(backend: str) -> Any:
    # With a getter and a setter, Blender has no copy of the value to save.
    return StringProperty(
        name="API Key",
        description=f"Kept in a private file, never in a .blend. If empty, {KEY_VARIABLES[backend]} is used",
        subtype="PASSWORD",
        options={"SKIP_SAVE"},
        get=lambda _self: stored_key(backend),
        set=lambda _self, key: store_key(backend, key),
    )


def _forget_model(self: "Preferences", _context: Context) -> None:
    self.model = ""
    if self.judge_backend == "same":
        self.judge_model = ""


def _forget_judge_model(self: "Preferences", _context: Context) -> None:
    self.judge_model = ""


class Preferences(AddonPreferences):
    bl_idname = PACKAGE

    backend: EnumProperty(
        name="Backend", description="What designs the asset and writes its parts", items=BACKENDS, update=_forget_model
    )
    model: StringProperty(name="Model", description="The model's name. If empty, the backend's default")
    base_url: StringProperty(
        name="Address", description="A compatible server, such as http://localhost:11434/v1. If empty, OpenAI itself"
    )
    judge_backend: EnumProperty(
        name="Backend",
        description="What scores the renders. It must be able to see images",
        items=(("same", "Same as Agents", "Judge with the agents' backend"), *BACKENDS),
        update=_forget_judge_model,
    )
    judge_model: StringProperty(name="Model", description="The judge's model. If empty, the default")
    judge_base_url: StringProperty(name="Address", description="A compatible server. If empty, OpenAI itself")
    anthropic_key: _key_property("anthropic")
    openai_key: _key_property("openai")
    gemini_key: _key_property("gemini")
    server_key: _key_property("server")
    max_cost: FloatProperty(
        name="Cost Cap ($)",
        description="The most that one asset may cost, in US dollars. A run that reaches it stops, and can be resumed",
        default=5.0,
        min=0.01,
        soft_max=50.0,
        step=50,
    )
    workers: IntProperty(
        name="Workers",
        description="How many agents work at once. 0 starts with 4, and widens to 16 while a hosted service keeps up",
        min=0,
        max=64,
    )
    output_folder: StringProperty(
        name="Output Folder",
        description="Where each asset gets its workspace. If empty, OpenTopos in your home folder",
        subtype="DIR_PATH",
    )

    def draw(self, context: Context) -> None:
        draw_preferences(self.layout, context, self)


CLASSES = (Preferences,)
