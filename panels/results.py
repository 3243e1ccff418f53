"""What was measured and judged."""

from typing import Any

from bpy.types import Panel, UILayout

from ..opentopos_addon.client.status import Status, read_status
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.selection import active_asset
from .common import BOX_MARGIN, PANEL_MARGIN, AssetPanel, paragraph
from .thumbnails import thumbnail

MAX_FINDINGS_LISTED = 20
VIEW_COLUMNS = 4


class ResultPanel(AssetPanel):
    """Mix-in: the header has a summary, so that the panel can stay closed."""

    bl_parent_id = "OPENTOPOS_PT_asset"

    def summary(self, status: Status) -> str:
        raise NotImplementedError

    def draw_header_preset(self, context: Context) -> None:
        asset = active_asset(context)
        if asset and self.is_shown(asset, status := read_status(asset.folder)):
            self.layout.label(text=f"{self.summary(status)}  ", translate=False)


def _draw_finding(layout: UILayout, context: Context, index: int, finding: Status, is_open: bool) -> None:
    column = layout.box().column(align=True)
    row = column.row()
    row.alignment = "LEFT"
    title = f"{finding['code'].replace('_', ' ').capitalize()}: {finding['joint'] or ', '.join(finding['parts'][:2])}"
    icon: Any = "CANCEL" if finding["severity"] == "error" else "ERROR"
    row.operator("opentopos.show_finding", text=title.rstrip(": "), icon=icon, emboss=False).index = index
    if is_open:
        paragraph(column, context, finding["message"], margin=PANEL_MARGIN + BOX_MARGIN)


class OPENTOPOS_PT_findings(ResultPanel, Panel):
    bl_label = "Findings"

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return bool(status.get("findings"))

    def summary(self, status: Status) -> str:
        errors = sum(finding["severity"] == "error" for finding in status["findings"])
        count, word = (errors, "error") if errors else (len(status["findings"]), "warning")
        return f"{count} {word}{'s' * (count > 1)}"

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        findings, opened = status.get("findings", []), context.window_manager.opentopos.finding_index
        column = self.layout.column(align=True)
        errors_first = sorted(enumerate(findings), key=lambda entry: entry[1]["severity"] != "error")
        for index, finding in errors_first[:MAX_FINDINGS_LISTED]:
            _draw_finding(column, context, index, finding, index == opened)
        if len(findings) > MAX_FINDINGS_LISTED:
            self.layout.operator("opentopos.open_report", text=f"{len(findings) - MAX_FINDINGS_LISTED} More…")
        if any(finding["code"] == "collision" and finding["free_range"] for finding in findings):
            self.layout.operator("opentopos.fit_limits", icon="CON_ROTLIMIT")


class OPENTOPOS_PT_verdict(ResultPanel, Panel):
    bl_label = "Verdict"

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return bool(status.get("verdict"))

    def summary(self, status: Status) -> str:
        return f"{'' if status['verdict']['passed'] else 'Not passed, '}{status['verdict']['score']:.2f}"

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        column = self.layout.column()
        column.scale_y = 0.9
        for criterion in status["verdict"]["criteria"] if status.get("verdict") else ():
            split = column.split(factor=0.62)
            name = criterion["name"].replace("_", " ").capitalize()
            split.label(text=name, translate=False)
            row = split.row(align=True)
            row.progress(factor=criterion["score"], text=f"{criterion['score']:.2f}")
            icon = "ERROR" if criterion["score"] < (criterion["floor"] or 0) else "INFO"
            explain = row.operator("opentopos.show_feedback", text="", icon=icon, emboss=False)
            explain.title, explain.feedback = name, criterion["feedback"]
        for answer in (status.get("verdict") or {}).get("requirements", ()):
            if not answer["met"]:
                paragraph(column, context, f"Not met: {answer['text']}. {answer['evidence']}", "ERROR")


class OPENTOPOS_PT_views(AssetPanel, Panel):
    bl_label = "Views"
    bl_parent_id = "OPENTOPOS_PT_asset"

    @classmethod
    def is_shown(cls, asset: Asset, status: Status) -> bool:
        return bool(status.get("views"))

    def draw_asset(self, context: Context, asset: Asset, status: Status) -> None:
        width = context.region.width / context.preferences.system.ui_scale - PANEL_MARGIN
        grid = self.layout.grid_flow(row_major=True, columns=VIEW_COLUMNS, even_columns=True, align=True)
        for view in status.get("views", ()):
            grid.template_icon(thumbnail(asset.folder / view), scale=max(width / VIEW_COLUMNS / 20, 1))
        self.layout.operator("opentopos.open_report", icon="URL")


CLASSES = (OPENTOPOS_PT_findings, OPENTOPOS_PT_verdict, OPENTOPOS_PT_views)
