"""The last screen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..asset.phrases import counted
from ..substrate.workspace import Workspace
from .console import go_on_with, near


def finding_lines(findings: list[dict[str, Any]]) -> list[str]:
    return [f"  {f['severity']:<8}{f['code']}: {f['message']}".replace("\n", "\n          ") for f in findings]


def _cost(report: dict[str, Any]) -> str:
    calls, cost, about = report["model_calls"], report["cost_usd"], "about " if report["cost_estimated"] else ""
    if report["replay"]:
        return f"nothing: a replay of {counted(calls, 'recorded answer')}"
    if report["backend"] == "handoff":
        return f"{calls} answers handed in; an estimated ${cost or 0:.2f} at API prices"
    if cost is None:
        return f"{calls} model calls, {about}{sum(report['tokens'].values()):,} tokens; the model's price is unknown"
    return f"{about}${cost:.2f} for {calls} model calls"


def last_screen(directory: Path, report: dict[str, Any], stopped: bool, flags: Sequence[str] = ()) -> str:
    from ..backends.handoff import pending_requests

    folder = near(directory)
    lines = ["", report["message"]]
    if verdict := report["verdict"]:
        lines.append(f"Score    {verdict['score']:.2f}")
        lines += [f"  {entry['score']:.2f}   {entry['name'].replace('_', ' ')}" for entry in verdict["criteria"]]
    if asked := report.get("requirements"):
        lines.append(f"Request  {sum(one['met'] for one in asked)} of {len(asked)} requirements met")
        lines += [
            f"  no     {one['text']}: {one['evidence']}" for one in asked if not one["met"] and one["by"] == "judge"
        ]
    if report["findings"] and report["stop_reason"] != "handoff":
        lines += ["Findings", *finding_lines(report["findings"])]
    lines += [f"Note     {note}" for note in report["notes"]]
    if report.get("mass_kg"):
        lines.append(f"Mass     {report['mass_kg']:,g} kg")
    if report["model_calls"]:
        lines.append(f"Cost     {_cost(report)}{'' if report['replay'] else ', so far'}")
    lines.append(f"Time     {report['seconds']:.0f} s on this asset so far")
    files = [name for name in report["files"] if not name.startswith("artifacts/view_")]
    if files:
        lines += ["Files", *(f"  {folder / name}" for name in (*files, "report.html"))]
    if report["stop_reason"] == "handoff":
        lines.append(f"Requests (see {folder / 'handoff' / 'README.md'})")
        lines += [f"  {near(pending.request)}" for pending in pending_requests(Workspace(directory))]
    if stopped:
        lines.append(go_on_with(report["continue_with"], directory, flags))
    return "\n".join(lines)
