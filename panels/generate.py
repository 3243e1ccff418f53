"""The prompt, and what a first use needs."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Menu, Panel, UILayout

from ..opentopos_addon.client import connection, runs
from ..opentopos_addon.client.status import examples
from ..opentopos_addon.context import Context
from ..opentopos_addon.folders import user_path
from ..opentopos_addon.keys import PACKAGE
from ..opentopos_addon.selection import active_asset
from .common import SidebarPanel, note, outcome_icon, paragraph
from .rigging import draw_selection
from .thumbnails import thumbnail

FIELD_CHARACTERS = 30


class OPENTOPOS_MT_examples(Menu):
    layout: Any
    bl_label = "Play an Example"
    bl_description = "Replay a recorded run. It needs no model and costs nothing"

    def draw(self, _context: Context) -> None:
        for name in examples():
            self.layout.operator("opentopos.generate", text=name.replace("-", " ").title()).example = name


class OPENTOPOS_MT_more(Menu):
    layout: Any
    bl_label = "More"
    bl_description = "Open a workspace, import a file, play an example or run a batch"

    def draw(self, _context: Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        self.layout.operator("opentopos.load", text="Open Workspace…", icon="FILE_FOLDER")
        self.layout.operator("opentopos.import_file", text="Import URDF or Mesh…", icon="IMPORT")
        self.layout.menu("OPENTOPOS_MT_examples", icon="PLAY")
        self.layout.operator("opentopos.batch", text="Run Batch…", icon="DOCUMENTS")
        self.layout.separator()
        self.layout.operator("preferences.addon_show", text="Preferences…", icon="PREFERENCES").module = PACKAGE


def _draw_first_use(layout: UILayout, context: Context) -> None:
    if connection.lacks_key():
        box = note(layout, context, "Connect a model with an API key, Claude Code or a local server.", "INFO")
        box.operator("preferences.addon_show", text="Connect a Model…", icon="PREFERENCES").module = PACKAGE
    elif connection.is_offline():
        box = note(layout, context, connection.offline_message(), "INTERNET_OFFLINE")
        if not bpy.app.online_access_override:
            box.operator("screen.userpref_show", text="Open Preferences…", icon="PREFERENCES").section = "SYSTEM"
    else:
        return
    if examples() and active_asset(context) is None:
        row = box.row(align=True)
        row.operator("opentopos.generate", text="Play an Example", icon="PLAY").example = next(iter(examples()))
        row.menu("OPENTOPOS_MT_examples", text="", icon="DOWNARROW_HLT")


def _draw_prompt(layout: UILayout, context: Context) -> None:
    settings = context.scene.opentopos
    row = layout.row(align=True)
    if settings.use_text:
        row.template_ID(settings, "text", new="opentopos.new_prompt_text")
    else:
        row.prop(settings, "prompt", text="", placeholder="Describe an object…")
    row.prop(settings, "use_text", text="", icon="TEXT")
    row.operator("opentopos.add_references", text="", icon="IMAGE_DATA")
    if settings.use_text and settings.text:
        paragraph(layout, context, settings.text.as_string(), dim=True, max_lines=5)
    elif not settings.use_text and len(settings.prompt) > FIELD_CHARACTERS:
        paragraph(layout, context, settings.prompt, dim=True, max_lines=5)
    for index, reference in enumerate(settings.references):
        row, icon = layout.row(align=True), thumbnail(user_path(reference.path))
        row.alert = not icon
        row.label(text=Path(reference.path).name, icon_value=icon, translate=False)
        row.operator("opentopos.remove_reference", text="", icon="X", emboss=False).index = index


def _draw_options(layout: UILayout, settings: Any) -> None:
    """One that is set stays in sight, since it would otherwise shape the next asset unseen."""
    row = layout.row()
    row.prop(settings, "review")
    toggle = row.row()
    toggle.alignment = "RIGHT"
    toggle.prop(settings, "show_options", icon="DOWNARROW_HLT" if settings.show_options else "RIGHTARROW", emboss=False)
    column = layout.column(align=True)
    for name, hint in (("size", "Size, such as 0.9 m wide"), ("style", "Style, such as Art Deco")):
        if settings.show_options or getattr(settings, name):
            column.prop(settings, name, text="", placeholder=hint)
    if settings.show_options or settings.triangles:
        column.prop(settings, "triangles", text="Triangles" if settings.triangles else "Triangles (0: any)")


class OPENTOPOS_PT_generate(SidebarPanel, Panel):
    bl_label = "Generate"

    def draw(self, context: Context) -> None:
        layout = self.layout
        _draw_first_use(layout, context)
        _draw_prompt(layout, context)
        _draw_options(layout, context.scene.opentopos)
        row = layout.row(align=True)
        row.scale_y = 1.4
        row.operator("opentopos.generate", icon="SHADERFX")
        row.menu("OPENTOPOS_MT_more", text="", icon="DOWNARROW_HLT")
        draw_selection(layout, context)
        if batch := runs.running.get(runs.BATCH):
            note(layout, context, f"Batch: {batch.activity}", "SORTTIME").operator("opentopos.cancel_batch")
        for key in (runs.NO_ASSET, runs.BATCH):
            if key in runs.outcomes:
                _, outcome = runs.outcomes[key]
                note(layout, context, outcome.message, outcome_icon(outcome))


CLASSES = (OPENTOPOS_MT_examples, OPENTOPOS_MT_more, OPENTOPOS_PT_generate)
