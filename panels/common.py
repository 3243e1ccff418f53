"""Base classes, and text that wraps."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import blf
from bpy.types import UILayout

from ..opentopos_addon.client.runner import Outcome
from ..opentopos_addon.client.status import Status, read_status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.selection import active_asset

# In pixels at scale 1: the tabs and panel margins, a box's padding, and an icon.
PANEL_MARGIN, BOX_MARGIN, ICON_WIDTH = 58, 12, 22


class SidebarPanel:
    bl_space_type: Any = "VIEW_3D"
    bl_region_type: Any = "UI"
    bl_category = "OpenTopos"
    layout: Any


class AssetPanel(SidebarPanel):
    """Mix-in for a panel about the active asset."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        asset = active_asset(context)
        return asset is not None and cls.is_shown(asset, read_status(asset.folder))

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return True

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        raise NotImplementedError

    def draw(self, context: Context) -> None:
        if asset := active_asset(context):
            self.draw_asset(context, asset, read_status(asset.folder))


def _lines(paragraph: str, width: float) -> Iterator[str]:
    """Break at a space where there is one; paths and Chinese text have none."""
    while paragraph:
        end = min(len(paragraph), 200)
        while end > 1 and (needed := blf.dimensions(0, paragraph[:end])[0]) > width:
            end = max(1, min(end - 1, int(end * width / needed) + 3))
        if end < len(paragraph) and (space := paragraph.rfind(" ", 0, end + 1)) > 0:
            end = space
        yield paragraph[:end]
        paragraph = paragraph[end:].lstrip()


@lru_cache(maxsize=128)
def wrap(text: str, width: float, font_size: float, max_lines: int) -> list[str]:
    blf.size(0, font_size)
    lines = [line for paragraph in text[: 200 * max_lines].splitlines() for line in _lines(paragraph.strip(), width)]
    return lines if len(lines) <= max_lines else [*lines[: max_lines - 1], f"{lines[max_lines - 1][:-2]}…"]


def paragraph(
    layout: UILayout,
    context: Context,
    text: str,
    icon: Any = "NONE",
    *,
    margin: int = PANEL_MARGIN,
    dim: bool = False,
    max_lines: int = 14,
) -> None:
    scale = context.preferences.system.ui_scale
    width = context.region.width - (margin + (icon != "NONE") * ICON_WIDTH) * scale
    column = layout.column(align=True)
    column.scale_y = 0.8
    column.active = not dim
    font_size = context.preferences.ui_styles[0].widget.points * scale
    for number, line in enumerate(wrap(text, max(width, 40), font_size, max_lines)):
        column.label(text=line, icon="BLANK1" if number and icon != "NONE" else icon, translate=False)


def note(layout: UILayout, context: Context, text: str, icon: Any, margin: int = PANEL_MARGIN) -> UILayout:
    box = layout.box()
    paragraph(box, context, text, icon, margin=margin + BOX_MARGIN)
    return box


def outcome_icon(outcome: Outcome) -> str:
    return {0: "CHECKMARK", 1: "ERROR", 3: "PAUSE", 2: "CANCEL", None: "CANCEL"}.get(outcome.exit_status, "INFO")


def value_row(layout: UILayout, left: str, right: str, icon: Any = "NONE") -> None:
    row = layout.row()
    row.label(text=left, icon=icon, translate=False)
    end = row.row()
    end.alignment = "RIGHT"
    end.label(text=right, translate=False)
